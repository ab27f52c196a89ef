//! All that is known of one finding.

use super::text::{table, ulp};
use crate::corpus::{Example, Finding, Measurement, RegionFailures};
use crate::kernel::{self, SOUND};
use crate::number::Dtype;
use crate::reference::{Label, OPERAND_NAMES, Results};

/// The command that prints a kernel which is right, if there is one for the finding's op and dtype.
pub fn fix(finding: &Finding) -> Option<String> {
    let Label { op, dtype } = finding.contract.label;
    let exists = finding.kernel != SOUND
        && kernel::built_in(&finding.contract.reference)
            .iter()
            .any(|kernel| kernel.name == SOUND);
    exists.then(|| format!("the kernel shaders/{op}/{SOUND}.glsl is right on every conformant device; `ulpfuzz kernel {op} {dtype}` prints it"))
}

/// Each fact with its label.
pub fn facts(finding: &Finding) -> Vec<(&'static str, String)> {
    let Finding {
        class,
        contract,
        forms,
        ..
    } = finding;
    let history: Vec<_> = finding
        .history
        .iter()
        .map(|event| format!("{} on {}", event.outcome, event.device))
        .collect();
    let artifacts: Vec<_> = finding
        .artifacts
        .iter()
        .map(|artifact| format!("{} of the target {}", artifact.sha1, artifact.target))
        .collect();
    let facts = [
        ("id", finding.id.clone()),
        (
            "op",
            format!("{}: {}", contract.label, contract.reference.meaning()),
        ),
        ("kernel", finding.kernel.clone()),
        ("verdict", format!("{}: {}", class.verdict, finding.reason)),
        (
            "cause",
            format!("{}: {}", class.cause, class.cause.meaning()),
        ),
        (
            "status",
            format!(
                "{} on {}",
                finding.status,
                finding.scope().unwrap_or("every device")
            ),
        ),
        ("note", finding.note.clone().unwrap_or_default()),
        ("reopened", finding.reopened.clone().unwrap_or_default()),
        ("limits", finding.contract.limits.to_string()),
        ("fails as", finding.failing_forms().join(" ")),
        (
            "passes as",
            if forms.fails.is_empty() {
                "no other form has been tried yet".into()
            } else {
                forms.passes.join(" ")
            },
        ),
        (
            "measured",
            finding
                .measurements
                .iter()
                .filter_map(measured)
                .collect::<Vec<_>>()
                .join("; "),
        ),
        ("history", history.join("; ")),
        ("artifact", artifacts.join("; ")),
        ("fix", fix(finding).unwrap_or_default()),
    ];
    facts
        .into_iter()
        .filter(|(_, fact)| !fact.is_empty())
        .collect()
}

/// The share of the fixed cases that fail in each region. `None` if none does.
fn measured(measurement: &Measurement) -> Option<String> {
    let share =
        |each: &RegionFailures| format!("{} of {} {}", each.failed, each.cases, each.region);
    let shares = measurement
        .regions
        .iter()
        .map(share)
        .reduce(|all, next| all + ", " + &next)?;
    Some(format!(
        "{shares} cases fail as {} on {}",
        measurement.form, measurement.device
    ))
}

/// Each value of an example: its name, then as a decimal, a hex float and bits.
pub fn values(finding: &Finding, example: &Example) -> Vec<[String; 4]> {
    let signature = finding.contract.signature;
    let row = |name: &str, dtype: Dtype, bits: u64| {
        [
            name.into(),
            dtype.show(bits),
            dtype.show_hex_float(bits),
            dtype.show_bits(bits),
        ]
    };
    let results = |name: &'static str, results: Results| {
        signature
            .outputs()
            .zip(results)
            .map(move |(dtype, bits)| row(name, dtype, bits))
    };
    let operands = signature
        .inputs()
        .zip(example.operands)
        .zip(OPERAND_NAMES)
        .map(|((dtype, bits), name)| row(name, dtype, bits));
    operands
        .chain(results("expected", example.expected))
        .chain(example.got.into_iter().flat_map(|got| results("got", got)))
        .collect()
}

pub fn render(finding: &Finding) -> String {
    let mut text = table(
        &[],
        facts(finding)
            .into_iter()
            .map(|(label, fact)| [label.into(), fact]),
    );
    for example in &finding.examples {
        text += &format!(
            "\n{}, as {}: {}",
            example.region,
            example.form,
            finding.describe(example)
        );
        text.extend(
            example
                .largest_error
                .map(|error| format!("; errors there reach {}", ulp(error))),
        );
        text += "\n";
        text += &table(&[], values(finding, example));
    }
    text
}
