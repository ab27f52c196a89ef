//! The objects that `--json` prints. Values are bits in hex.

use serde_json::{Value, json};

use crate::corpus::{Example, Finding, Measurement};
use crate::number::Dtype;
use crate::reference::{Contract, Operands, Results, Signature};
use crate::run::search::{Summary, Tested};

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
    json!({
        "inputs": operands(signature, example.operands),
        "expected": results(signature, example.expected),
        "got": example.got.map(|got| results(signature, got)),
        "text": finding.describe(example),
        "region": example.region,
        "form": example.form,
        "largest_error": example.largest_error,
    })
}

fn measurement(
    Measurement {
        device,
        form,
        regions,
        ..
    }: &Measurement,
) -> Value {
    json!({"device": device.key, "version": device.version, "form": form, "failures": regions})
}

pub fn finding(finding: &Finding) -> Value {
    let examples: Vec<_> = finding
        .examples
        .iter()
        .map(|each| example(finding, each))
        .collect();
    let history: Vec<_> = finding.history.iter().map(|event| json!({"device": event.device.key, "version": event.device.version, "outcome": event.outcome.to_string()})).collect();
    json!({
        "id": finding.id,
        "op": finding.contract.label.op,
        "dtype": finding.contract.label.dtype,
        "kernel": finding.kernel,
        "forms": finding.failing_forms(),
        "passing_forms": finding.forms.passes,
        "verdict": finding.class.verdict,
        "reason": finding.reason,
        "cause": finding.class.cause,
        "status": finding.status,
        "note": finding.note,
        "reopened": finding.reopened,
        "device": finding.scope(),
        "history": history,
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

fn tested(
    Tested {
        contract,
        kernel,
        tally,
        ..
    }: &Tested,
) -> Value {
    let Contract {
        label,
        signature,
        limits,
        ..
    } = contract;
    let largest = tally.worst.map(|worst| json!({"ulp": worst.error, "inputs": operands(*signature, worst.operands), "got": results(*signature, worst.got)}));
    json!({"op": label.op, "dtype": label.dtype, "kernel": kernel, "limits": limits, "cases": tally.cases, "wrong": tally.wrong, "outside_domain": tally.outside_domain, "undecided": tally.undecided, "largest_error": largest})
}

pub fn summary(summary: &Summary) -> Value {
    let skipped = summary.skipped().into_iter().map(|(label, kernel, reason)| json!({"op": label.op, "dtype": label.dtype, "kernel": kernel, "reason": reason}));
    let warnings = summary.warnings.iter().map(|warning| {
        let Contract { label, signature, .. } = warning.contract;
        json!({"op": label.op, "dtype": label.dtype, "kernel": warning.kernel, "inputs": operands(signature, warning.operands), "reason": warning.reason})
    });
    json!({
        "cases": summary.cases(),
        "wrong": summary.tested.iter().map(|tested| tested.tally.wrong).sum::<u64>(),
        "seconds": summary.seconds,
        "seed": summary.seed,
        "device": summary.device.key,
        "version": summary.device.version,
        "findings": summary.findings.iter().map(finding).collect::<Value>(),
        "warnings": warnings.collect::<Value>(),
        "tested": summary.tested.iter().filter(|each| each.tally.cases > 0).map(tested).collect::<Value>(),
        "skipped": skipped.collect::<Value>(),
    })
}

/// One object for the work on several devices: `runs` has each, and the keys that every command prints cover them all.
pub fn together(mut runs: Vec<Value>) -> Value {
    if runs.len() == 1 {
        return runs.remove(0);
    }
    let all = |key: &str| {
        runs.iter()
            .filter_map(|run| run[key].as_array())
            .flatten()
            .cloned()
            .collect::<Value>()
    };
    json!({
        "cases": runs.iter().filter_map(|run| run["cases"].as_u64()).sum::<u64>(),
        "seconds": runs.iter().filter_map(|run| run["seconds"].as_f64()).sum::<f64>(),
        "findings": all("findings"),
        "runs": runs,
    })
}
