//! What a command found, on one screen.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::detail::{fault, first_example, subject};
use super::text::{command, count, counted, plain, table, ulp};
use crate::corpus::{Finding, Status};
use crate::reference::Tolerance;
use crate::run::search::{Recorder, Summary, Tested};

/// Up to so many new findings are shown one by one; more are grouped by cause.
const LISTED: usize = 5;
const CAUSES_PER_VERDICT: usize = 3;
const LINES_PER_TOPIC: usize = 2;

pub fn render(summary: &Summary, corpus: &Path) -> String {
    let findings = summary.findings.iter();
    let new: Vec<_> = findings.filter(|each| each.status == Status::New).collect();
    let mut text = headline(summary);
    if new.len() <= LISTED {
        text.extend(new.iter().copied().map(brief));
    } else {
        text += &by_cause(&new);
    }
    text += &first_lines(&largest_errors(summary), "more largest error");
    text += &first_lines(&warnings(summary), "more warning");
    text += &first_lines(&skipped(summary), "more reason");
    text += &first_lines(&unjudged(summary), "more count");
    let known = summary.findings.len() - new.len();
    text += &format!("{}, {known} known.", counted(new.len(), "new finding"));
    text + &next_steps(summary, new.first().copied(), corpus) + "\n"
}

/// The first few lines, and how many are left out.
fn first_lines(lines: &[String], noun: &str) -> String {
    let mut text = String::new();
    for line in lines.iter().take(LINES_PER_TOPIC) {
        text += &(plain(line) + "\n");
    }
    if lines.len() > LINES_PER_TOPIC {
        let rest = counted(lines.len() - LINES_PER_TOPIC, noun);
        text += &format!("  --json has {rest}\n");
    }
    text
}

fn next_steps(summary: &Summary, first_new: Option<&Finding>, corpus: &Path) -> String {
    let mut text = String::new();
    if let Some(first) = first_new {
        let show = command(&["triage", "show", &first.id], corpus);
        text += &format!(" Look closer with: {show}");
    }
    if first_new.is_some() && summary.first_on_device {
        let mut words = vec!["triage", "accept", "--all"];
        words.extend(["--device", &summary.device.key, "--note", "baseline"]);
        let accept = command(&words, corpus);
        text += &format!("\nAccept them as this device's baseline with: {accept}");
    }
    if summary.outdated > 0 {
        text += &format!(
            "\nThe corpus has {} from before the kernel was edited. See what is fixed with: {}",
            counted(summary.outdated, "other finding"),
            command(&["replay"], corpus)
        );
    }
    text
}

pub fn headline(summary: &Summary) -> String {
    let reached = summary.tested.iter().filter(|each| each.tally.cases > 0);
    let reached = reached.count();
    let all = counted(summary.tested.len(), "kernel");
    let kernels = match &summary.tested[..] {
        tested if reached < tested.len() => format!("{} of {all}", count(reached as u64)),
        [only] => format!("{} {}", only.contract.label, only.kernel),
        _ => all,
    };
    let mut text = format!(
        "{}: {} cases on {kernels} in {:.1} s",
        summary.device,
        count(summary.cases()),
        summary.seconds
    );
    if let Some(seed) = summary.seed {
        text += &format!(", seed {seed}");
    }
    if let Some(first) = summary.tested.first()
        && !first.contract.limits.is_default()
    {
        text += &format!(", within {}", first.contract.limits);
    }
    plain(&text) + "\n"
}

/// A finding in three lines, or four if it was reopened.
pub fn brief(finding: &Finding) -> String {
    let mut forms = format!("fails as {}", finding.failing_forms().join(" "));
    if !finding.forms.passes.is_empty() {
        forms += &format!("; passes as {}", finding.forms.passes.join(" "));
    }
    let mut lines = vec![
        format!("{}  {}: {}", finding.id, fault(finding), subject(finding)),
        format!("    {}  ({forms})", first_example(finding)),
        format!("    {}", finding.reason),
    ];
    if let Some(why) = &finding.reopened {
        lines.push(format!("    reopened: {why}"));
    }
    lines.iter().map(|line| plain(line) + "\n").collect()
}

/// The findings are in order, so like is beside like.
fn by_cause(findings: &[&Finding]) -> String {
    let mut rows = Vec::new();
    for group in findings.chunk_by(|left, right| left.class.verdict == right.class.verdict) {
        let mut causes: Vec<_> = group
            .chunk_by(|left, right| left.class == right.class)
            .collect();
        // What goes wrong on ordinary numbers, for a reason that has a name, and in many places,
        // matters most.
        causes.sort_by_key(|alike| {
            let best = most_ordinary(alike);
            let is_unnamed = best.class.cause.is_symptom();
            (best.examples[0].region, is_unnamed, Reverse(alike.len()))
        });
        let rest = causes.split_off(causes.len().min(CAUSES_PER_VERDICT));
        rows.extend(causes.into_iter().map(cause_row));
        if !rest.is_empty() {
            rows.push(vec![
                group[0].class.verdict.to_string(),
                counted(rest.len(), "other cause"),
                rest.concat().len().to_string(),
                String::new(),
                String::new(),
            ]);
        }
    }
    table(&["verdict", "cause", "new", "id", "for example"], rows)
}

fn most_ordinary<'a>(alike: &[&'a Finding]) -> &'a Finding {
    let best = alike.iter().min_by_key(|each| each.examples[0].region);
    best.expect("no group is empty")
}

fn cause_row(alike: &[&Finding]) -> Vec<String> {
    let best = most_ordinary(alike);
    vec![
        best.class.verdict.to_string(),
        best.class.cause.to_string(),
        alike.len().to_string(),
        best.id.clone(),
        format!("{} {}", best.contract.label.dtype, first_example(best)),
    ]
}

fn warnings(summary: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    for warning in &summary.warnings {
        lines.push(format!(
            "warning: {} {} may fail on another device, at {}: {}",
            warning.contract.label,
            warning.kernel,
            warning.contract.show_call(warning.operands),
            warning.reason
        ));
    }
    lines
}

fn largest_errors(summary: &Summary) -> Vec<String> {
    summary.tested.iter().filter_map(largest_error).collect()
}

fn largest_error(tested: &Tested) -> Option<String> {
    let contract = &tested.contract;
    let worst = tested.tally.worst?;
    // A formula's default is easily overlooked, and passes errors that look huge in ULP.
    let allowance = match contract.tolerance {
        Some(Tolerance {
            absolute, relative, ..
        }) if absolute > 0.0 => {
            format!(" (any result passes within atol {absolute:e} and rtol {relative:e})")
        }
        _ => String::new(),
    };
    Some(format!(
        "largest error of {} {}: {} at {} = {}{allowance}",
        contract.label,
        tested.kernel,
        ulp(worst.error),
        contract.show_call(worst.operands),
        contract.signature.show_results(worst.got)
    ))
}

fn unjudged(summary: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    for tested in &summary.tested {
        let Tested {
            contract,
            kernel,
            tally,
            ..
        } = tested;
        let cases = |cases: u64| format!("{} cases of {} {kernel}", count(cases), contract.label);
        if tally.undecided > 0 {
            lines.push(format!(
                "the oracle could not decide {}, which were skipped",
                cases(tally.undecided)
            ));
        }
        if tally.outside_domain > 0 {
            let mut line = format!(
                "{} have no right answer, and were skipped",
                cases(tally.outside_domain)
            );
            if !contract.signature.output(0).is_float() {
                line += "; an integer result must be whole and fit, so write any round, trunc or // into the formula";
            }
            lines.push(line);
        }
    }
    lines
}

/// A line for each reason, the commonest first.
fn skipped(summary: &Summary) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (label, _, reason) in summary.skipped() {
        by_reason.entry(reason).or_default().push(label);
    }
    let mut by_reason = Vec::from_iter(by_reason);
    by_reason.sort_by_key(|(_, labels)| Reverse(labels.len()));
    let mut lines = Vec::new();
    for (reason, labels) in by_reason {
        lines.push(match labels.len() - 1 {
            0 => format!("left out {}: {reason}", labels[0]),
            more => format!("left out {} and {more} more: {reason}", labels[0]),
        });
    }
    lines
}

/// How far a search has come, in one line.
pub fn status(recorder: &Recorder) -> String {
    let summary = &recorder.summary;
    let new = recorder
        .findings()
        .filter(|each| each.status == Status::New);
    let reached = summary.tested.iter().filter(|each| each.tally.cases > 0);
    plain(&format!(
        "{}: {} cases, {} of {}, {}",
        summary.device.key,
        count(summary.cases()),
        reached.count(),
        counted(summary.tested.len(), "kernel"),
        counted(new.count(), "new finding")
    ))
}

/// For findings that no corpus keeps, so that no command can show more of them.
pub fn render_unstored(summary: &Summary) -> String {
    let mut text = headline(summary);
    text.extend(summary.findings.iter().map(brief));
    let notes = [largest_errors(summary), skipped(summary), unjudged(summary)];
    text.extend(notes.iter().flatten().map(|line| plain(line) + "\n"));
    text
}
