//! The text of one corpus file. `docs/corpus.md` describes it.

use std::num::NonZeroU8;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::finding::{
    Artifact, Comparison, Event, Example, Finding, Forms, Status, UserKernel, configuration,
};
use super::measurement::{Measurement, RegionFailures, three_digits};
use super::migration;
use crate::device::DeviceId;
use crate::kernel::{Form, Mode};
use crate::number::Dtype;
use crate::reference::{Cause, Contract, Label, Limits, OpName, Results, Signature};
use crate::triage::{Class, Culprit, Verdict};

pub const VERSION: u32 = 2;

#[derive(Deserialize)]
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
    former_kernel: Option<String>,
    verdict: Verdict,
    cause: Cause,
    part: Option<NonZeroU8>,
    status: Status,
    note: Option<String>,
    reopened: Option<String>,
    reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fails: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    passes: Vec<String>,
    history: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    short_device_keys: bool,
    #[serde(default, skip_serializing_if = "Limits::is_default")]
    limits: Limits,
    source: Option<UserKernel>,
    culprit: Option<Culprit>,
    example: Vec<ExampleText>,
    worst: Option<ExampleText>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    artifact: Vec<Artifact>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    measured: Vec<MeasurementText>,
    as_accepted: Option<Box<FindingText>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct MeasurementText {
    device: String,
    form: Option<Form>,
    case_set: String,
    cases: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ranges: Vec<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    failures: Vec<RegionFailures>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExampleText {
    inputs: String,
    expected: String,
    got: Option<String>,
    form: Option<Form>,
    index: Option<u32>,
    largest_error: Option<f64>,
}

/// The findings of a file, and its format version. Version 2 only adds keys to version 1, so one
/// parser reads both.
pub fn read(op: OpName, text: &str) -> Result<(Vec<Finding>, u32)> {
    let file = parse::<FileText>(text, |file| file.version)?;
    let mut findings = Vec::new();
    for text in file.finding {
        let id = text.id.clone();
        findings.push(finding(op, text).with_context(|| format!("in the finding {id}"))?);
    }
    Ok((findings, file.version))
}

/// Parses any file of a corpus, unless a later release wrote it.
pub fn parse<T: DeserializeOwned>(text: &str, version_of: impl Fn(&T) -> u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let file = toml::from_str::<T>(text);
    // A later format may not parse as this one, and its version is then the better thing to say.
    let version = match &file {
        Ok(file) => version_of(file),
        Err(_) => toml::from_str(text).map_or(VERSION, |file: Versioned| file.version),
    };
    ensure!(
        (1..=VERSION).contains(&version),
        "it has format version {version} and this ulpfuzz reads up to version {VERSION}; upgrade ulpfuzz"
    );
    Ok(file?)
}

pub fn write(findings: &[Finding]) -> Result<String> {
    #[derive(Serialize)]
    struct OneFinding {
        finding: [FindingText; 1],
    }
    // The library's time grows with the square of a document's tables, so each finding is its own.
    let mut file = format!("version = {VERSION}\n");
    for finding in findings {
        file.push('\n');
        file += &toml::to_string(&OneFinding {
            finding: [text(finding)],
        })?;
    }
    Ok(file)
}

fn finding(op: OpName, text: FindingText) -> Result<Finding> {
    let label = Label {
        op,
        dtype: text.dtype,
    };
    let class = Class {
        verdict: text.verdict,
        cause: text.cause,
    };
    let contract = Contract::new(label, &text.limits)?;
    let signature = contract.signature;
    let origin = text.source.as_ref().map(|user| &user.origin);
    let configuration = configuration(&contract, origin);
    let first_name = text.former_kernel.as_ref().unwrap_or(&text.kernel);
    let part = text.part.map_or(0, NonZeroU8::get);
    let own_id = Finding::id_of(&text.kernel, &configuration, label, class);
    ensure!(
        text.id == Finding::id_of_part(own_id, part)
            || text.id == Finding::id_of(first_name, "", label, class)
            || text.id == migration::spare_id(&text.kernel, label, class),
        "the id does not match its kernel, op, dtype, verdict and cause"
    );
    let mut examples = text
        .example
        .iter()
        .map(|text| example(&contract, text))
        .collect::<Result<Vec<_>>>()?;
    examples.sort_by_key(|example| example.region);
    let worst = text
        .worst
        .map(|text| example(&contract, &text))
        .transpose()?;
    let history = text.history.iter().map(|line| {
        event(line).with_context(|| format!("`{line}` is not like `fails on DEVICE @ VERSION`"))
    });
    let history = history.collect::<Result<Vec<_>>>()?;
    ensure!(
        !examples.is_empty() && !history.is_empty(),
        "it needs an example and a line of history"
    );
    let measurements = text
        .measured
        .into_iter()
        .map(|text| measurement(signature, text))
        .collect::<Result<_>>()?;
    let as_accepted = text
        .as_accepted
        .map(|text| finding(op, *text))
        .transpose()?;
    let mut user_kernel = text.source;
    // A generated program is the same however an earlier release wrote it in GLSL.
    if let (Some(user), Some(program)) = (&mut user_kernel, contract.reference.program()) {
        user.copy = program.glsl();
    }
    Ok(Finding {
        id: text.id,
        configuration,
        contract,
        kernel: text.kernel,
        class,
        part,
        status: text.status,
        note: text.note,
        reopened: text.reopened,
        reason: text.reason,
        culprit: text.culprit,
        examples,
        worst,
        forms: Forms {
            fails: text.fails,
            passes: text.passes,
        },
        history,
        user_kernel,
        artifacts: text.artifact,
        measurements,
        as_accepted: as_accepted.map(Box::new),
        comparison: Comparison::NotMade,
        filed_under: None,
        sets_severity: false,
        is_split: false,
        former_kernel: text.former_kernel,
        short_device_keys: text.short_device_keys,
    })
}

fn device(text: &str) -> Option<DeviceId> {
    let (key, version) = text.split_once(" @ ")?;
    Some(DeviceId {
        key: key.into(),
        version: version.into(),
    })
}

fn device_text(device: &DeviceId) -> String {
    format!("{} @ {}", device.key, device.version)
}

fn event(line: &str) -> Option<Event> {
    let (outcome, place) = line.split_once(" on ")?;
    Some(Event {
        device: device(place)?,
        outcome: outcome.parse().ok()?,
    })
}

/// A form is left out of the file where it is this one.
fn plain_form(signature: Signature) -> Form {
    Form::buffers(signature.arity(), Mode::default())
}

fn measurement(signature: Signature, text: MeasurementText) -> Result<Measurement> {
    Ok(Measurement {
        device: device(&text.device)
            .with_context(|| format!("`{}` is not like `DEVICE @ VERSION`", text.device))?,
        form: text.form.unwrap_or(plain_form(signature)),
        case_set: text.case_set,
        regions: text.failures,
        cases: text.cases,
        ranges: text.ranges,
    })
}

fn example(contract: &Contract, text: &ExampleText) -> Result<Example> {
    let signature = contract.signature;
    let results = |text: &str| -> Result<Results> {
        let words: Vec<_> = text.split_whitespace().collect();
        ensure!(
            words.len() == signature.outputs().len(),
            "`{text}` is not {} result(s)",
            signature.outputs().len()
        );
        Ok([
            signature.output(0).parse(words[0])?,
            words
                .get(1)
                .map_or(Ok(0), |word| signature.output(1).parse(word))?,
        ])
    };
    let operands = contract.parse_operands(
        &text.inputs.split_whitespace().collect::<Vec<_>>(),
        Dtype::parse,
    )?;
    let expected = results(&text.expected)?;
    let form = text.form.unwrap_or(plain_form(signature));
    ensure!(
        form.arity == signature.arity(),
        "the form {form} does not have {} operand(s)",
        signature.arity()
    );
    let region = contract.regions.region(operands, expected);
    let got = text.got.as_deref().map(results).transpose()?;
    Ok(Example {
        region,
        form,
        operands,
        expected,
        got,
        index: text.index,
        largest_error: text.largest_error,
    })
}

fn text(finding: &Finding) -> FindingText {
    let signature = finding.contract.signature;
    let results = |results: Results| signature.result_words(results, Dtype::show).join(" ");
    let unless_plain = |form: Form| (form != plain_form(signature)).then_some(form);
    let example = |example: &Example| ExampleText {
        inputs: signature
            .operand_words(example.operands, Dtype::show_exact)
            .join(" "),
        expected: results(example.expected),
        got: example.got.map(results),
        form: unless_plain(example.form),
        index: example.index,
        largest_error: example.largest_error.map(three_digits),
    };
    let measurement = |measurement: &Measurement| MeasurementText {
        device: device_text(&measurement.device),
        form: unless_plain(measurement.form),
        case_set: measurement.case_set.clone(),
        cases: measurement.cases,
        ranges: measurement.ranges.clone(),
        failures: measurement.regions.clone(),
    };
    let event = |event: &Event| format!("{} on {}", event.outcome, device_text(&event.device));
    FindingText {
        id: finding.id.clone(),
        dtype: finding.contract.label.dtype,
        kernel: finding.kernel.clone(),
        former_kernel: finding.former_kernel.clone(),
        verdict: finding.class.verdict,
        cause: finding.class.cause,
        part: NonZeroU8::new(finding.part),
        status: finding.status,
        note: finding.note.clone(),
        reopened: finding.reopened.clone(),
        reason: finding.reason.clone(),
        fails: finding.forms.fails.clone(),
        passes: finding.forms.passes.clone(),
        history: finding.history.iter().map(event).collect(),
        short_device_keys: finding.short_device_keys,
        limits: finding.contract.limits.clone(),
        source: finding.user_kernel.clone(),
        culprit: finding.culprit.clone(),
        example: finding.examples.iter().map(example).collect(),
        worst: finding.worst.as_ref().map(example),
        artifact: finding.artifacts.clone(),
        measured: finding.measurements.iter().map(measurement).collect(),
        as_accepted: finding.as_accepted.as_deref().map(text).map(Box::new),
    }
}
