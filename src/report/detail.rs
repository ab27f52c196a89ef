//! All that is known of one finding.

use super::diagnostic::conditions;
use super::text::{table, ulp};
use crate::corpus::{Artifact, Event, Example, Finding, Measurement, RegionFailures};
use crate::number::Dtype;
use crate::reference::OPERAND_NAMES;

/// As in `floor f32 own.glsl`.
pub fn subject(finding: &Finding) -> String {
    format!("{} {}", finding.contract.label, finding.kernel)
}

/// As in `41 // 41 = 0, expected 1`.
pub fn first_example(finding: &Finding) -> String {
    finding.describe(&finding.examples[0])
}

/// The titles of [`cells`].
pub const COLUMNS: [&str; 5] = ["finding", "status", "severity", "in", "example"];

/// The finding in one line.
pub fn cells(finding: &Finding) -> Vec<String> {
    vec![
        finding.id.clone(),
        finding.status.to_string(),
        finding.severity().to_string(),
        subject(finding),
        first_example(finding),
    ]
}

/// Each fact with its label.
pub fn facts(finding: &Finding) -> Vec<(&'static str, String)> {
    let contract = &finding.contract;
    let meaning = contract.reference.meaning();
    let verdict = finding.class.verdict;
    let cause = finding.class.cause;
    let scope = finding.scope().unwrap_or("every device");
    let measured: Vec<_> = finding.measurements.iter().filter_map(measured).collect();
    let history: Vec<_> = finding.history.iter().map(event).collect();
    let artifacts: Vec<_> = finding.artifacts.iter().map(artifact).collect();
    let mut facts = vec![
        ("finding", finding.id.clone()),
        ("op", format!("{}: {meaning}", contract.label)),
        ("kernel", finding.kernel.clone()),
        ("verdict", format!("{verdict}: {}", finding.reason)),
        ("cause", format!("{cause}: {}", cause.meaning())),
        ("status", format!("{} on {scope}", finding.status)),
        ("note", finding.note.clone().unwrap_or_default()),
        ("reopened", finding.reopened.clone().unwrap_or_default()),
        ("limits", contract.limits.to_string()),
        ("when", conditions::of_finding(finding).unwrap_or_default()),
        ("measured", measured.join("; ")),
        ("history", history.join("; ")),
        ("artifact", artifacts.join("; ")),
    ];
    facts.retain(|(_, fact)| !fact.is_empty());
    facts
}

fn event(event: &Event) -> String {
    format!("{} on {}", event.outcome, event.device)
}

fn artifact(artifact: &Artifact) -> String {
    format!("{} of the target {}", artifact.sha1, artifact.target)
}

/// The share of the fixed cases that fail in each region. `None` if none does.
fn measured(measurement: &Measurement) -> Option<String> {
    if measurement.regions.is_empty() {
        return None;
    }
    let share =
        |each: &RegionFailures| format!("{} of {} {}", each.failed, each.cases, each.region);
    let shares: Vec<_> = measurement.regions.iter().map(share).collect();
    Some(format!(
        "{} cases fail {} on {}",
        shares.join(", "),
        measurement.form.in_words(),
        measurement.device
    ))
}

/// A row for each value of an example: its name, then as a decimal, a hex float and bits.
pub fn values(finding: &Finding, example: &Example) -> Vec<Vec<String>> {
    let signature = finding.contract.signature;
    let mut rows = Vec::new();
    for (index, dtype) in signature.inputs().enumerate() {
        rows.push(value(OPERAND_NAMES[index], dtype, example.operands[index]));
    }
    for (dtype, bits) in signature.outputs().zip(example.expected) {
        rows.push(value("expected", dtype, bits));
    }
    for (dtype, bits) in signature.outputs().zip(example.got.into_iter().flatten()) {
        rows.push(value("got", dtype, bits));
    }
    rows
}

fn value(name: &str, dtype: Dtype, bits: u64) -> Vec<String> {
    vec![
        name.into(),
        dtype.show(bits),
        dtype.show_hex_float(bits),
        dtype.show_bits(bits),
    ]
}

pub fn render(finding: &Finding) -> String {
    let facts = facts(finding).into_iter();
    let mut text = table(&[], facts.map(|(label, fact)| [label.into(), fact]));
    for example in &finding.examples {
        let story = finding.describe(example);
        let form = example.form.in_words();
        text += &format!("\n{} case, {form}: {story}", example.region);
        if let Some(error) = example.largest_error {
            text += &format!("; errors there reach {}", ulp(error));
        }
        text += "\n";
        text += &table(&[], values(finding, example));
    }
    text
}
