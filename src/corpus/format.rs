//! The text of one corpus file. `docs/corpus.md` describes it.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::finding::{Artifact, Event, Example, Finding, Forms, Status, UserKernel};
use crate::backend::Device;
use crate::explain::{Cause, Class, Verdict};
use crate::kernel::{Form, Mode};
use crate::number::Dtype;
use crate::op::{Limits, Op, RegionMap, Results, Signature};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FileText {
    version: u32,
    #[serde(default)]
    finding: Vec<FindingText>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FindingText {
    id: String,
    dtype: Dtype,
    kernel: String,
    verdict: Verdict,
    cause: Cause,
    status: Status,
    note: Option<String>,
    reopened: Option<String>,
    reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fails: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    passes: Vec<String>,
    history: Vec<String>,
    #[serde(default, skip_serializing_if = "Limits::is_default")]
    limits: Limits,
    source: Option<UserKernel>,
    example: Vec<ExampleText>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    artifact: Vec<Artifact>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExampleText {
    inputs: String,
    expected: String,
    got: Option<String>,
    form: Option<Form>,
    largest_error: Option<f64>,
}

pub fn read(op: Op, text: &str) -> Result<Vec<Finding>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let file = toml::from_str::<FileText>(text);
    // A later format may not parse as this one, and its version is then the better thing to say.
    let version = file
        .as_ref()
        .map(|file| file.version)
        .or_else(|error| toml::from_str(text).map(|Versioned { version }| version).map_err(|_| error.clone()))?;
    ensure!(
        version == VERSION,
        "it has format version {version} and this ulpfuzz reads version {VERSION}; upgrade ulpfuzz"
    );
    file?
        .finding
        .into_iter()
        .map(|text| {
            let id = text.id.clone();
            finding(op, text).with_context(|| format!("in the finding {id}"))
        })
        .collect()
}

pub fn write(findings: &[Finding]) -> Result<String> {
    Ok(toml::to_string(&FileText { version: VERSION, finding: findings.iter().map(text).collect() })?)
}

fn finding(op: Op, text: FindingText) -> Result<Finding> {
    let (signature, class) = (Signature::new(op, text.dtype)?, Class { verdict: text.verdict, cause: text.cause });
    ensure!(
        text.id == Finding::id_of(&text.kernel, signature, class),
        "the id does not match its kernel, op, dtype, verdict and cause"
    );
    let mut examples = text.example.iter().map(|text| example(signature, text)).collect::<Result<Vec<_>>>()?;
    examples.sort_by_key(|example| example.region);
    let history = text
        .history
        .iter()
        .map(|line| event(line).with_context(|| format!("`{line}` is not like `fails on DEVICE @ VERSION`")));
    let history = history.collect::<Result<Vec<_>>>()?;
    ensure!(!examples.is_empty() && !history.is_empty(), "it needs an example and a line of history");
    Ok(Finding {
        id: text.id,
        signature,
        kernel: text.kernel,
        class,
        status: text.status,
        note: text.note,
        reopened: text.reopened,
        reason: text.reason,
        examples,
        forms: Forms { fails: text.fails, passes: text.passes },
        history,
        limits: text.limits,
        user_kernel: text.source,
        artifacts: text.artifact,
    })
}

fn event(line: &str) -> Option<Event> {
    let (outcome, device) = line.split_once(" on ")?;
    let (key, version) = device.split_once(" @ ")?;
    Some(Event { device: Device { key: key.into(), version: version.into() }, outcome: outcome.parse().ok()? })
}

fn example(signature: Signature, text: &ExampleText) -> Result<Example> {
    let results = |text: &str| -> Result<Results> {
        let words: Vec<_> = text.split_whitespace().collect();
        ensure!(words.len() == signature.outputs().len(), "`{text}` is not {} result(s)", signature.outputs().len());
        Ok([signature.output(0).parse(words[0])?, words.get(1).map_or(Ok(0), |word| signature.output(1).parse(word))?])
    };
    let operands = signature.parse_operands(&text.inputs.split_whitespace().collect::<Vec<_>>(), Dtype::parse)?;
    let (expected, form) =
        (results(&text.expected)?, text.form.unwrap_or(Form::buffers(signature.arity(), Mode::default())));
    ensure!(form.arity == signature.arity(), "the form {form} does not have {} operand(s)", signature.arity());
    let (region, got) =
        (RegionMap::new(signature).region(operands, expected), text.got.as_deref().map(results).transpose()?);
    Ok(Example { region, form, operands, expected, got, largest_error: text.largest_error })
}

fn text(finding: &Finding) -> FindingText {
    let signature = finding.signature;
    let results = |results: Results| signature.result_words(results, Dtype::show).join(" ");
    let example = |example: &Example| ExampleText {
        inputs: signature.operand_words(example.operands, Dtype::show_exact).join(" "),
        expected: results(example.expected),
        got: example.got.map(results),
        form: Some(example.form).filter(|&form| form != Form::buffers(signature.arity(), Mode::default())),
        largest_error: example.largest_error.map(|error| format!("{:.2e}", error.min(1e300)).parse().unwrap_or(error)),
    };
    let Finding { id, kernel, class, status, note, reopened, reason, forms, limits, user_kernel, artifacts, .. } =
        finding.clone();
    FindingText {
        id,
        dtype: signature.dtype,
        kernel,
        verdict: class.verdict,
        cause: class.cause,
        status,
        note,
        reopened,
        reason,
        fails: forms.fails,
        passes: forms.passes,
        history: finding
            .history
            .iter()
            .map(|event| format!("{} on {} @ {}", event.outcome, event.device.key, event.device.version))
            .collect(),
        limits,
        source: user_kernel,
        example: finding.examples.iter().map(example).collect(),
        artifact: artifacts,
    }
}
