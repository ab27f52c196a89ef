//! The objects that `--json` prints. Values are bits in hex.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::corpus::{Bug, Event, Example, Finding, Measurement};
use crate::number::Dtype;
use crate::reference::program::GeneratedProgram;
use crate::reference::{Cause, Label, Operands, Results, Signature, Worst};
use crate::run::search::{Summary, Tested, Warning};
use crate::triage::Culprit;

pub fn operands(signature: Signature, operands: Operands) -> Value {
    signature.operand_words(operands, Dtype::show_bits).into()
}

/// One word, or a list for an op with two results.
pub fn results(signature: Signature, results: Results) -> Value {
    let mut words = signature.result_words(results, Dtype::show_bits);
    if words.len() == 1 {
        words.remove(0).into()
    } else {
        words.into()
    }
}

fn example(finding: &Finding, example: &Example) -> Value {
    let signature = finding.contract.signature;
    let cause = finding.class.cause;
    let mut object = json!({
        "inputs": operands(signature, example.operands),
        "text": finding.describe(example),
        "region": example.region,
        "form": example.form,
        "largest_error": example.largest_error,
    });
    if !cause.is_about_writes() || cause == Cause::Unwritten {
        object["expected"] = results(signature, example.expected);
    }
    if !cause.is_about_writes() {
        object["got"] = example.got.map(|got| results(signature, got)).into();
    }
    if example.form.mode.length > 0 {
        object["n"] = example.form.mode.length.into();
    }
    if let Some(index) = example.index {
        object["index"] = index.into();
    }
    object
}

fn measurement(measurement: &Measurement) -> Value {
    json!({
        "device": measurement.device.key,
        "version": measurement.device.version,
        "form": measurement.form,
        "failures": measurement.regions,
    })
}

fn event(event: &Event) -> Value {
    json!({
        "device": event.device.key,
        "version": event.device.version,
        "outcome": event.outcome.to_string(),
    })
}

pub fn finding(finding: &Finding) -> Value {
    let examples = finding.examples.iter().map(|each| example(finding, each));
    let examples: Vec<_> = examples.collect();
    json!({
        "id": finding.id,
        "bug": finding.bug_id(),
        "severity": finding.severity(),
        "op": finding.contract.label.op,
        "dtype": finding.contract.label.dtype,
        "kernel": finding.kernel,
        "stage": finding.stage(),
        "program": finding.contract.reference.program().map(GeneratedProgram::glsl),
        "forms": finding.failing_forms(),
        "passing_forms": finding.forms.passes,
        "verdict": finding.class.verdict,
        "reason": finding.reason,
        "cause": finding.class.cause,
        "status": finding.status,
        "note": finding.note,
        "reopened": finding.reopened,
        "device": finding.scope(),
        "history": finding.history.iter().map(event).collect::<Value>(),
        "limits": finding.contract.limits,
        "measured": finding.measurements.iter().map(measurement).collect::<Value>(),
        "inputs": examples[0]["inputs"],
        "expected": examples[0]["expected"],
        "got": examples[0]["got"],
        "examples": examples,
    })
}

pub fn findings(findings: &[Finding]) -> Value {
    findings.iter().map(finding).collect()
}

pub(super) fn culprit(culprit: &Culprit) -> Value {
    let location = culprit.location.as_ref();
    json!({
        "instruction": culprit.instruction,
        "file": location.map(|location| &location.file),
        "line": location.map(|location| location.line),
        "source": location.map(|location| &location.text),
        "operands": culprit.operands,
        "result": culprit.result,
        "exact": culprit.exact,
    })
}

fn bug(bug: &Bug) -> Value {
    let plainest = bug.plainest();
    let worst = bug.worst();
    let mut ids: Vec<_> = bug.findings.iter().map(|finding| &finding.id).collect();
    // Several suites may have seen one finding.
    let mut listed = HashSet::new();
    ids.retain(|&id| listed.insert(id));
    let culprit = bug
        .culprit()
        .filter(|each| each.instruction.is_some())
        .map(culprit);
    json!({
        "id": bug.id,
        "title": bug.title(),
        "verdict": bug.verdict,
        "severity": bug.severity,
        "status": bug.status,
        "note": bug.note(),
        "reopened": bug.reopened(),
        "device": bug.device(),
        "culprit": culprit,
        "reason": plainest.reason,
        "simplest": example(plainest, &plainest.examples[0]),
        "worst": example(worst, worst.worst_example()),
        "findings": ids,
    })
}

pub fn bugs<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Value {
    Bug::group(findings).iter().map(bug).collect()
}

fn tested(tested: &Tested) -> Value {
    let contract = &tested.contract;
    let tally = &tested.tally;
    json!({
        "op": contract.label.op,
        "dtype": contract.label.dtype,
        "kernel": tested.kernel,
        "limits": contract.limits,
        "cases": tally.cases,
        "programs": tally.programs,
        "wrong": tally.wrong,
        "outside_domain": tally.outside_domain,
        "undecided": tally.undecided,
        "largest_error": tally.worst.map(|worst| largest_error(contract.signature, worst)),
    })
}

fn largest_error(signature: Signature, worst: Worst) -> Value {
    json!({
        "ulp": worst.error,
        "inputs": operands(signature, worst.operands),
        "got": results(signature, worst.got),
    })
}

fn warning(warning: &Warning) -> Value {
    let contract = &warning.contract;
    json!({
        "op": contract.label.op,
        "dtype": contract.label.dtype,
        "kernel": warning.kernel,
        "inputs": operands(contract.signature, warning.operands),
        "reason": warning.reason,
    })
}

pub fn summary(summary: &Summary) -> Value {
    let mut skipped = Vec::new();
    for (Label { op, dtype }, kernel, reason) in summary.skipped() {
        skipped.push(json!({"op": op, "dtype": dtype, "kernel": kernel, "reason": reason}));
    }
    let reached = summary.tested.iter().filter(|each| each.tally.cases > 0);
    json!({
        "cases": summary.cases(),
        "programs": summary.tested.iter().map(|tested| tested.tally.programs).sum::<u64>(),
        "wrong": summary.tested.iter().map(|tested| tested.tally.wrong).sum::<u64>(),
        "seconds": summary.seconds,
        "seed": summary.seed,
        "device": summary.device.key,
        "version": summary.device.version,
        "bugs": bugs(&summary.findings),
        "findings": findings(&summary.findings),
        "warnings": summary.warnings.iter().map(warning).collect::<Value>(),
        "tested": reached.map(tested).collect::<Value>(),
        "skipped": skipped,
    })
}

/// One object for the work on several devices: `runs` has each, and the keys that every command
/// prints cover them all. `seen` are the findings of all the runs.
pub fn together<'a>(mut runs: Vec<Value>, seen: impl IntoIterator<Item = &'a Finding>) -> Value {
    if runs.len() == 1 {
        return runs.remove(0);
    }
    let lists = runs.iter().filter_map(|run| run["findings"].as_array());
    let findings = lists.flatten();
    json!({
        "cases": runs.iter().filter_map(|run| run["cases"].as_u64()).sum::<u64>(),
        "seconds": runs.iter().filter_map(|run| run["seconds"].as_f64()).sum::<f64>(),
        "bugs": bugs(seen),
        "findings": findings.cloned().collect::<Value>(),
        "runs": runs,
    })
}
