//! What a command found, on one screen.

use std::collections::BTreeMap;
use std::path::Path;

use super::text::{command, count, counted, plain, table, ulp};
use crate::corpus::{Finding, Status};
use crate::run::search::{Recorder, Summary, Tested};

/// Up to so many new findings are shown one by one; more are grouped by cause.
const LISTED: usize = 5;
const CAUSES_PER_VERDICT: usize = 3;
const LINES_PER_TOPIC: usize = 2;

pub fn render(summary: &Summary, corpus: &Path) -> String {
    let new: Vec<_> = summary
        .findings
        .iter()
        .filter(|finding| finding.status == Status::New)
        .collect();
    let mut text = headline(summary);
    text += &if new.len() <= LISTED {
        new.iter().map(|finding| brief(finding)).collect()
    } else {
        by_cause(&new)
    };
    let warnings = summary.warnings.iter().map(|warning| {
        format!(
            "warning: {} {} may fail on another device, at {}: {}",
            warning.contract.label,
            warning.kernel,
            warning.contract.show_call(warning.operands),
            warning.reason
        )
    });
    for (lines, rest) in [
        (largest_errors(summary), "largest error"),
        (warnings.collect(), "warning"),
        (skipped(summary), "reason"),
        (undecided(summary), "count"),
    ] {
        text.extend(
            lines
                .iter()
                .take(LINES_PER_TOPIC)
                .map(|line| plain(line) + "\n"),
        );
        if lines.len() > LINES_PER_TOPIC {
            text += &format!(
                "  --json has {}\n",
                counted(lines.len() - LINES_PER_TOPIC, &format!("more {rest}"))
            );
        }
    }
    text += &format!(
        "{}, {} known.",
        counted(new.len(), "new finding"),
        summary.findings.len() - new.len()
    );
    if let Some(first) = new.first() {
        text += &format!(
            " Look closer with: {}",
            command(&["triage", "show", &first.id], corpus)
        );
        if summary.first_on_device {
            text += &format!(
                "\nAccept them as this device's baseline with: {}",
                command(
                    &[
                        "triage",
                        "accept",
                        "--all",
                        "--device",
                        &summary.device.key,
                        "--note",
                        "baseline"
                    ],
                    corpus
                )
            );
        }
    }
    if summary.outdated > 0 {
        text += &format!(
            "\nThe corpus has {} from before the kernel was edited. See what is fixed with: {}",
            counted(summary.outdated, "other finding"),
            command(&["replay"], corpus)
        );
    }
    text + "\n"
}

pub fn headline(summary: &Summary) -> String {
    let kernels = match summary
        .tested
        .iter()
        .filter(|tested| tested.tally.cases > 0)
        .collect::<Vec<_>>()[..]
    {
        [only] if summary.tested.len() == 1 => format!("{} {}", only.contract.label, only.kernel),
        ref several if several.len() < summary.tested.len() => {
            format!(
                "{} of {}",
                count(several.len() as u64),
                counted(summary.tested.len(), "kernel")
            )
        }
        ref several => counted(several.len(), "kernel"),
    };
    let mut text = format!(
        "{}: {} cases on {} in {:.1} s",
        summary.device,
        count(summary.cases()),
        kernels,
        summary.seconds
    );
    text.extend(summary.seed.map(|seed| format!(", seed {seed}")));
    text.extend(
        summary
            .tested
            .first()
            .filter(|tested| !tested.contract.limits.is_default())
            .map(|tested| format!(", within {}", tested.contract.limits)),
    );
    plain(&text) + "\n"
}

/// A finding in three lines, or four if it was reopened.
pub fn brief(finding: &Finding) -> String {
    let Finding {
        id,
        class,
        contract,
        kernel,
        reason,
        forms,
        ..
    } = finding;
    let passes = if forms.passes.is_empty() {
        String::new()
    } else {
        format!("; passes as {}", forms.passes.join(" "))
    };
    let lines = [
        format!(
            "{id}  {}, {}: {} {kernel}",
            class.verdict, class.cause, contract.label
        ),
        format!(
            "    {}  (fails as {}{passes})",
            finding.describe(&finding.examples[0]),
            finding.failing_forms().join(" ")
        ),
        format!("    {reason}"),
    ];
    let reopened = finding
        .reopened
        .iter()
        .map(|why| format!("    reopened: {why}"));
    lines
        .into_iter()
        .chain(reopened)
        .map(|line| plain(&line) + "\n")
        .collect()
}

fn by_cause(findings: &[&Finding]) -> String {
    let mut rows = Vec::new();
    for verdict in findings.chunk_by(|left, right| left.class.verdict == right.class.verdict) {
        let mut causes: Vec<_> = verdict
            .chunk_by(|left, right| left.class == right.class)
            .collect();
        // What goes wrong on ordinary numbers, for a reason that has a name, and in many places, matters most.
        causes.sort_by_key(|group| {
            (
                group.iter().map(|finding| finding.examples[0].region).min(),
                group[0].class.cause.is_symptom(),
                usize::MAX - group.len(),
            )
        });
        let rest = causes.split_off(causes.len().min(CAUSES_PER_VERDICT));
        for group in causes {
            let Some(best) = group
                .iter()
                .min_by_key(|finding| finding.examples[0].region)
            else {
                continue;
            };
            let example = format!(
                "{} {}",
                best.contract.label.dtype,
                best.describe(&best.examples[0])
            );
            rows.push([
                best.class.verdict.to_string(),
                best.class.cause.to_string(),
                group.len().to_string(),
                best.id.clone(),
                example,
            ]);
        }
        if !rest.is_empty() {
            rows.push([
                verdict[0].class.verdict.to_string(),
                counted(rest.len(), "other cause"),
                rest.concat().len().to_string(),
                String::new(),
                String::new(),
            ]);
        }
    }
    table(&["verdict", "cause", "new", "id", "for example"], rows)
}

pub fn largest_error(tested: &Tested) -> Option<String> {
    let (signature, worst) = (tested.contract.signature, tested.tally.worst?);
    Some(format!(
        "{} at {} = {}",
        ulp(worst.error),
        tested.contract.show_call(worst.operands),
        signature.show_results(worst.got)
    ))
}

fn largest_errors(summary: &Summary) -> Vec<String> {
    summary
        .tested
        .iter()
        .filter_map(|tested| {
            Some(format!(
                "largest error of {} {}: {}",
                tested.contract.label,
                tested.kernel,
                largest_error(tested)?
            ))
        })
        .collect()
}

fn undecided(summary: &Summary) -> Vec<String> {
    let line = |Tested {
                    contract,
                    kernel,
                    tally,
                    ..
                }: &Tested| {
        format!(
            "the oracle could not decide {} cases of {} {kernel}, which were skipped",
            count(tally.undecided),
            contract.label
        )
    };
    summary
        .tested
        .iter()
        .filter(|tested| tested.tally.undecided > 0)
        .map(line)
        .collect()
}

fn skipped(summary: &Summary) -> Vec<String> {
    let mut reasons = BTreeMap::<_, Vec<_>>::new();
    for (label, _, reason) in summary.skipped() {
        reasons.entry(reason).or_default().push(label);
    }
    let mut reasons: Vec<_> = reasons.into_iter().collect();
    reasons.sort_by_key(|(_, labels)| usize::MAX - labels.len());
    let line = |(reason, labels): (_, Vec<_>)| match labels.len() {
        1 => format!("left out {}: {reason}", labels[0]),
        count => format!("left out {} and {} more: {reason}", labels[0], count - 1),
    };
    reasons.into_iter().map(line).collect()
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
    let notes = [
        largest_errors(summary),
        skipped(summary),
        undecided(summary),
    ];
    text.extend(notes.iter().flatten().map(|line| plain(line) + "\n"));
    text
}
