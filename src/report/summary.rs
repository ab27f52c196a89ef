//! What a command found, on one screen.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::listing;
use super::text::{command, count, counted, plain, ulp};
use crate::corpus::{Bug, Finding, Status};
use crate::reference::Tolerance;
use crate::run::search::{Recorder, Summary, Tested};
use crate::terminal::StyledText;

const LINES_PER_TOPIC: usize = 2;

pub fn render(summary: &Summary, corpus: &Path) -> StyledText {
    let bugs = Bug::group(&summary.findings).into_iter();
    let (new, known): (Vec<_>, Vec<_>) = bugs.partition(|bug| bug.status == Status::New);
    let mut text = headline_and_bugs(summary, &new, Some(corpus));
    text.push_str(&first_lines(&largest_errors(summary), "more largest error"));
    text.push_str(&first_lines(&warnings(summary), "more warning"));
    text.push_str(&first_lines(&skipped(summary), "more reason"));
    text.push_str(&first_lines(&unjudged(summary), "more count"));
    text.push_str(&format!(
        "{}, {} known.{}\n",
        counted(new.len(), "new bug"),
        known.len(),
        next_steps(summary, new.first(), corpus)
    ));
    text
}

fn headline_and_bugs(summary: &Summary, bugs: &[Bug], corpus: Option<&Path>) -> StyledText {
    let mut text = StyledText::from(headline(summary));
    if !bugs.is_empty() {
        text.push_str("\n");
        text.push(&listing::render(bugs, corpus));
        text.push_str("\n");
    }
    text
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

fn next_steps(summary: &Summary, first_new: Option<&Bug>, corpus: &Path) -> String {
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
            "\nThe corpus has failures from before the kernel was edited. See what is fixed with: {}",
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
    let new: BTreeSet<_> = new.map(Finding::bug_id).collect();
    let reached = summary.tested.iter().filter(|each| each.tally.cases > 0);
    plain(&format!(
        "{}: {} cases, {} of {}, {}",
        summary.device.key,
        count(summary.cases()),
        reached.count(),
        counted(summary.tested.len(), "kernel"),
        counted(new.len(), "new bug")
    ))
}

/// For bugs that no corpus keeps, so that no command can show more of them.
pub fn render_unstored(summary: &Summary) -> StyledText {
    let mut text = headline_and_bugs(summary, &Bug::group(&summary.findings), None);
    for line in [largest_errors(summary), skipped(summary), unjudged(summary)].concat() {
        text.push_str(&(plain(&line) + "\n"));
    }
    text
}
