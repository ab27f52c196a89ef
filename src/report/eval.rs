//! One case, with the right answer beside every kernel's.

use serde_json::{Value, json};

use super::json::{culprit, operands, results};
use super::text::{plain, table, ulp};
use crate::number::Dtype;
use crate::reference::{Results, Signature};
use crate::run::commands::eval::{EvalOutcome, KernelResult, RefusedKernel};
use crate::spirv::Location;
use crate::triage::Culprit;

pub fn json(outcome: &EvalOutcome) -> Value {
    let contract = &outcome.contract;
    let signature = contract.signature;
    let kernels = outcome.results.iter().map(|each| result(signature, each));
    json!({
        "op": contract.label.op,
        "dtype": contract.label.dtype,
        "device": outcome.device.key,
        "inputs": operands(signature, outcome.operands),
        "expected": results(signature, outcome.truth.expected),
        "kernels": kernels.collect::<Value>(),
        "left_out": outcome.refusals.iter().map(refusal).collect::<Value>(),
    })
}

fn result(signature: Signature, result: &KernelResult) -> Value {
    let blame = result.blame.as_ref();
    json!({
        "kernel": result.kernel,
        "forms": result.forms,
        "got": result.got.map(|got| results(signature, got)),
        "right": blame.is_none(),
        "error": result.error,
        "verdict": blame.map(|blame| blame.judgement.verdict),
        "reason": blame.map(|blame| &blame.judgement.reason),
        "culprit": blame.and_then(|blame| blame.judgement.culprit.as_ref()).map(culprit),
        "cause": blame.map(|blame| blame.cause),
    })
}

fn refusal(refused: &RefusedKernel) -> Value {
    json!({"kernel": refused.kernel, "forms": refused.forms, "reason": refused.reason})
}

pub fn render(outcome: &EvalOutcome) -> String {
    let contract = &outcome.contract;
    let signature = contract.signature;
    let expected = outcome.truth.expected;
    let mut text = format!(
        "{} {} = {} ({})\non {}:\n",
        contract.label.dtype,
        contract.show_call(outcome.operands),
        signature.show_results(expected),
        show_bits(signature, expected),
        plain(&outcome.device.to_string())
    );
    let rows = outcome.results.iter().map(|each| row(signature, each));
    text += &table(&["kernel", "form", "result", "bits", ""], rows);
    text += &reasons(outcome);
    text.extend(refusals(outcome).into_iter().map(|line| line + "\n"));
    text
}

fn row(signature: Signature, result: &KernelResult) -> Vec<String> {
    let mut verdict = match &result.blame {
        Some(blame) => format!("WRONG: {}, {}", blame.judgement.verdict, blame.cause),
        None => "right".into(),
    };
    if let Some(error) = result.error {
        verdict += &format!(", {}", ulp(error));
    }
    let value = result.got.map(|got| signature.show_results(got));
    let bits = result.got.map(|got| show_bits(signature, got));
    vec![
        result.kernel.clone(),
        result.forms.join(" "),
        value.unwrap_or("none".into()),
        bits.unwrap_or_default(),
        verdict,
    ]
}

/// Why each wrong result is wrong, and where.
fn reasons(outcome: &EvalOutcome) -> String {
    let mut paragraphs = Vec::new();
    for result in &outcome.results {
        let (Some(_), Some(blame)) = (result.got, &result.blame) else {
            continue;
        };
        let judgement = &blame.judgement;
        let mut lines = vec![format!("{}: {}", result.kernel, judgement.reason)];
        lines.extend(judgement.culprit.iter().flat_map(culprit_lines));
        let paragraph: String = lines.iter().map(|line| plain(line) + "\n").collect();
        if !paragraphs.contains(&paragraph) {
            paragraphs.push(paragraph);
        }
    }
    paragraphs.concat()
}

fn culprit_lines(culprit: &Culprit) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(Location {
        file, line, text, ..
    }) = &culprit.location
    {
        lines.push(format!("  {file}:{line}: {}", text.trim()));
    }
    if let Some(instruction) = &culprit.instruction
        && !culprit.operands.is_empty()
    {
        let mut line = format!("  {instruction}({})", culprit.operands.join(", "));
        if let Some(result) = &culprit.result {
            line += &format!(" = {result}");
        }
        if let Some(exact) = &culprit.exact {
            line += &format!(", which should be {exact}");
        }
        lines.push(line);
    }
    lines
}

fn show_bits(signature: Signature, results: Results) -> String {
    signature.result_words(results, Dtype::show_bits).join(" ")
}

/// A line for each kernel or form that was left out.
pub fn refusals(outcome: &EvalOutcome) -> Vec<String> {
    let mut lines = Vec::new();
    for refused in &outcome.refusals {
        let mut line = format!("{} was left out", refused.kernel);
        if !refused.forms.is_empty() {
            line += &format!(" as {}", refused.forms.join(" "));
        }
        lines.push(plain(&format!("{line}: {}", refused.reason)));
    }
    lines
}

/// A line for each crash or hang.
pub fn crashes(outcome: &EvalOutcome) -> Vec<String> {
    let mut lines = Vec::new();
    for result in &outcome.results {
        if let (None, Some(blame)) = (result.got, &result.blame) {
            lines.push(plain(&format!(
                "{} ended in a {} in the form {}: {}",
                result.kernel,
                blame.cause,
                result.forms.join(" "),
                blame.judgement.reason
            )));
        }
    }
    lines
}
