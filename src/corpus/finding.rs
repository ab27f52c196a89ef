//! A finding: the failures of one kernel that share a verdict and a cause.

use serde::{Deserialize, Serialize};

use super::{Measurement, short_hash};
use crate::device::{DeviceId, is_poison};
use crate::kernel::{Form, Mode, Origin};
use crate::reference::{Cause, Contract, Label, Mismatch, Operands, Region, Results};
use crate::triage::{Class, Culprit, Verdict};

const MAX_ARTIFACTS: usize = 8;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    New,
    Known,
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Example {
    pub region: Region,
    pub form: Form,
    pub operands: Operands,
    pub expected: Results,
    /// `None` after a crash or hang, and for a fault in where the kernel writes.
    pub got: Option<Results>,
    /// In a form with a length, the element that is wrong, unwritten or wrongly written.
    pub index: Option<u32>,
    /// For an inaccurate kernel, the largest error seen anywhere in the region, in ULP.
    pub largest_error: Option<f64>,
}

impl Example {
    pub fn of(form: Form, mismatch: &Mismatch) -> Self {
        Self {
            region: mismatch.region,
            form,
            operands: mismatch.operands,
            expected: mismatch.expected,
            got: Some(mismatch.got),
            index: None,
            largest_error: None,
        }
    }

    pub fn without_result(contract: &Contract, form: Form, operands: Operands) -> Self {
        let expected = contract.expected(operands);
        Self {
            region: contract.regions.region(operands, expected),
            form,
            operands,
            expected,
            got: None,
            index: None,
            largest_error: None,
        }
    }
}

/// The forms in which the first example fails and passes. `any` stands for every way to feed the
/// operands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Forms {
    pub fails: Vec<String>,
    pub passes: Vec<String>,
}

impl Forms {
    /// Whether a name is among the failing forms, itself or as one of `any`.
    pub fn fails_as(&self, name: &str) -> bool {
        let mode = name.find('+').map_or("", |start| &name[start..]);
        let whole_mode = format!("any{mode}");
        self.fails
            .iter()
            .any(|own| own == name || *own == whole_mode)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Fails,
    Passes,
}

/// How the finding fared on one version of one driver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub device: DeviceId,
    pub outcome: Outcome,
}

/// A user's kernel: where it came from, and a copy for when that has gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserKernel {
    pub origin: Origin,
    pub copy: String,
    /// A hash of its files. Unlike the copy, it is the same for every dtype.
    pub digest: Option<String>,
}

impl UserKernel {
    pub fn is_same_source(&self, other: &Self) -> bool {
        let has_same_files = self.digest.is_some() && self.digest == other.digest;
        let has_same_text = has_same_files || self.copy == other.copy;
        self.origin == other.origin && (has_same_text || self.origin.is_library())
    }
}

/// The libFuzzer input that found it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    pub sha1: String,
    pub target: String,
    pub generator: u32,
}

/// How an edited kernel compares with the text that was accepted, when both were run.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Comparison {
    #[default]
    NotMade,
    NoWorse,
    Worse(String),
}

/// All disagreements that share kernel, configuration, op, dtype, verdict and cause. One that does
/// not belong to the kernel is stored, and accepted, once for each device.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// What people call it. A finding from format version 1 keeps the id that it had there.
    pub id: String,
    /// See [`configuration`].
    pub configuration: String,
    pub contract: Contract,
    pub kernel: String,
    pub class: Class,
    /// 0, unless the failures of its class need several fixes, and so are several findings.
    pub part: u8,
    /// Whether its class has other parts, whose failures its measurements count too.
    pub is_split: bool,
    pub status: Status,
    /// Why it was accepted; present from then on, even if empty.
    pub note: Option<String>,
    /// Why it is new again, with the note that it had.
    pub reopened: Option<String>,
    pub reason: String,
    /// That of the first example.
    pub culprit: Option<Culprit>,
    /// One for each region, the most ordinary first. Never empty.
    pub examples: Vec<Example>,
    /// The worst case that was seen, not shrunk. Format version 1 has none.
    pub worst: Option<Example>,
    /// Empty until every form has been tried.
    pub forms: Forms,
    /// Oldest first. Never empty.
    pub history: Vec<Event>,
    pub user_kernel: Option<UserKernel>,
    pub artifacts: Vec<Artifact>,
    pub measurements: Vec<Measurement>,
    /// How it stood before a worsening reopened it, so that undoing the change brings the
    /// acceptance back.
    pub as_accepted: Option<Box<Finding>>,
    /// Only a sighting has one; it is not stored.
    pub comparison: Comparison,
    /// For a sighting: the bug that the corpus has it under, where an edit may have changed a line.
    pub filed_under: Option<String>,
    /// For a sighting: whether its command is the first to learn an accepted finding's severity.
    pub sets_severity: bool,
    /// The kernel's name in format version 1, if that was another.
    pub former_kernel: Option<String>,
    /// Whether its devices' keys are those of format version 1, which left out what a name has in
    /// brackets.
    pub short_device_keys: bool,
}

/// A class, the kernel that has it with its configuration, and the device.
type ClassKey<'a> = (Verdict, Cause, Label, &'a str, &'a str, Option<&'a str>);

/// All that makes one kernel's text another kernel, however it was spelt. It is empty for the
/// defaults.
pub fn configuration(contract: &Contract, origin: Option<&Origin>) -> String {
    contract.fingerprint() + &origin.map(Origin::fingerprint).unwrap_or_default()
}

impl Finding {
    pub fn id_of(kernel: &str, configuration: &str, label: Label, class: Class) -> String {
        let Label { op, dtype } = label;
        let key = format!(
            "{kernel}\n{op}\n{dtype}\n{}\n{}{configuration}",
            class.verdict, class.cause
        );
        short_hash(&key)
    }

    /// The id that it would get if it were first seen now.
    pub fn current_id(&self) -> String {
        let id = Self::id_of(
            &self.kernel,
            &self.configuration,
            self.contract.label,
            self.class,
        );
        Self::id_of_part(id, self.part)
    }

    pub fn id_of_part(id: String, part: u8) -> String {
        match part {
            0 => id,
            _ => short_hash(&format!("{id}\n{part}")),
        }
    }

    /// A sighting without what only sightings have.
    pub(super) fn to_store(&self) -> Finding {
        Finding {
            comparison: Comparison::NotMade,
            filed_under: None,
            sets_severity: false,
            ..self.clone()
        }
    }

    /// The device for which it is accepted; `None` for all of them.
    pub fn scope(&self) -> Option<&str> {
        (!self.class.verdict.belongs_to_kernel()).then_some(&self.history[0].device.key)
    }

    pub fn applies_to(&self, device: &DeviceId) -> bool {
        self.scope().is_none_or(|key| key == device.key)
    }

    /// Whether it is about a kernel of this name, whatever its text and contract were.
    pub fn is_about(&self, label: Label, kernel: &str) -> bool {
        self.contract.label == label && self.kernel == kernel
    }

    pub fn is(&self, other: &Finding) -> bool {
        self.order() == other.order()
    }

    /// Accusations first, and like beside like. No two findings share it.
    pub fn order(&self) -> (ClassKey<'_>, u8) {
        let class = (
            self.class.verdict,
            self.class.cause,
            self.contract.label,
            self.kernel.as_str(),
            self.configuration.as_str(),
            self.scope(),
        );
        (class, self.part)
    }

    /// Whether they differ at most in their part.
    pub fn is_part_of_same(&self, other: &Finding) -> bool {
        self.order().0 == other.order().0
    }

    /// The text of a user's kernel.
    pub fn text(&self) -> Option<&str> {
        self.user_kernel.as_ref().map(|user| user.copy.as_str())
    }

    pub fn has_same_text(&self, other: &Finding) -> bool {
        self.text() == other.text()
    }

    /// Generated programs with the same ops share a finding, but the examples and figures of one
    /// say nothing of another.
    pub fn is_about_another_program(&self, other: &Finding) -> bool {
        self.contract.limits.tree != other.contract.limits.tree
    }

    pub fn sort(findings: &mut [Finding]) {
        findings.sort_by(|left, right| left.order().cmp(&right.order()));
    }

    /// In [`Self::order`], each once.
    pub fn in_order(mut findings: Vec<Finding>) -> Vec<Finding> {
        Self::sort(&mut findings);
        findings.dedup_by(|left, right| left.is(right));
        findings
    }

    /// Whether it is a crash or hang.
    pub fn is_crash_or_hang(&self) -> bool {
        matches!(self.class.cause, Cause::Crash | Cause::Hang)
    }

    /// The forms in which it is known to fail.
    pub fn failing_forms(&self) -> Vec<String> {
        if self.forms.fails.is_empty() {
            vec![self.examples[0].form.to_string()]
        } else {
            self.forms.fails.clone()
        }
    }

    /// An example as a person says it: `41 // 41 = 0, expected 1`.
    pub fn describe(&self, example: &Example) -> String {
        let signature = self.contract.signature;
        let call = self.contract.show_call(example.operands);
        let length = example.form.mode.length;
        let index = example.index.unwrap_or(0);
        let text = match (example.got, self.class.cause) {
            (Some(_), _) if self.is_never_stored(example) => format!(
                "{call} is never stored, expected {}",
                signature.show_results(example.expected)
            ),
            (Some(got), _) => format!(
                "{call} = {}, expected {}",
                signature.show_results(got),
                signature.show_results(example.expected)
            ),
            (None, Cause::Unwritten) => {
                return format!("with n = {length}, element {index} is never written");
            }
            (None, Cause::WritePastEnd) => {
                return format!("with n = {length}, it writes element {index}, past the end");
            }
            (None, Cause::OperandOverwritten) => {
                return format!("with n = {length}, it overwrites element {index} of an operand");
            }
            (None, _) => format!("{call} gives no result"),
        };
        match example.index {
            Some(index) if length > 1 => format!("{text}, at element {index} of {length}"),
            _ => text,
        }
    }

    /// Whether the device dropped the store, so that the result is only what its buffer held.
    fn is_never_stored(&self, example: &Example) -> bool {
        let dtype = self.contract.signature.output(0);
        let holds_poison = example.got.is_some_and(|got| is_poison(dtype, got[0]));
        // One byte is so too often by chance.
        holds_poison && dtype.bits > 8 && self.class.verdict != Verdict::Kernel
    }

    /// Takes in the regions that `other` adds, and the larger errors that it has seen.
    pub fn extend(&mut self, other: &Finding) {
        if self.is_about_another_program(other) {
            return;
        }
        for example in &other.examples {
            match self
                .examples
                .binary_search_by_key(&example.region, |own| own.region)
            {
                Ok(index) if example.largest_error > self.examples[index].largest_error => {
                    self.examples[index].largest_error = example.largest_error
                }
                Ok(_) => {}
                Err(index) => {
                    self.examples.insert(index, *example);
                    if index == 0 {
                        self.reason = other.reason.clone();
                        self.culprit = other.culprit.clone();
                        self.forms = other.forms.clone();
                    }
                }
            }
        }
        if let Some(worst) = &other.worst
            && (self.worst.is_none() || self.badness_of(worst) > self.badness())
        {
            self.worst = other.worst;
        }
        self.complete_forms(other);
        self.comparison = other.comparison.clone().max(self.comparison.clone());
        other
            .measurements
            .iter()
            .for_each(|measurement| self.keep_measurement(measurement));
    }

    /// It is measured as users ship a kernel, and in the form of its first example.
    pub fn measured_forms(&self) -> Vec<Form> {
        let mut forms = vec![
            Form::buffers(self.contract.signature.arity(), Mode::default()),
            self.examples[0].form,
        ];
        forms.dedup();
        forms
    }

    pub(super) fn keep_measurement(&mut self, measurement: &Measurement) {
        match self
            .measurements
            .iter_mut()
            .find(|own| own.is_of_same(measurement))
        {
            Some(own) => *own = measurement.clone(),
            None => self.measurements.push(measurement.clone()),
        }
    }

    fn complete_forms(&mut self, other: &Finding) {
        if self.forms.fails.is_empty() && self.examples[0].operands == other.examples[0].operands {
            self.forms = other.forms.clone();
        }
    }

    /// Whether it has been run on any version of this device.
    pub fn has_met(&self, device: &DeviceId) -> bool {
        self.history
            .iter()
            .any(|event| event.device.key == device.key)
    }

    /// Where it last failed.
    pub fn last_failure(&self) -> &DeviceId {
        &self
            .history
            .iter()
            .rfind(|event| event.outcome == Outcome::Fails)
            .unwrap_or(&self.history[0])
            .device
    }

    /// How it last fared on this very version of a driver.
    pub fn outcome_on(&self, device: &DeviceId) -> Option<Outcome> {
        self.history
            .iter()
            .rfind(|event| event.device == *device)
            .map(|event| event.outcome)
    }

    /// The last two events on one device that differ in outcome, the earlier first.
    pub fn last_turn(&self, key: &str) -> Option<(&Event, &Event)> {
        let events: Vec<_> = self
            .history
            .iter()
            .filter(|event| event.device.key == key)
            .collect();
        events
            .windows(2)
            .rfind(|pair| pair[0].outcome != pair[1].outcome)
            .map(|pair| (pair[0], pair[1]))
    }

    pub fn attach(&mut self, artifacts: &[Artifact]) {
        self.artifacts.extend_from_slice(artifacts);
        self.artifacts.sort();
        self.artifacts.dedup();
        self.artifacts.truncate(MAX_ARTIFACTS);
    }

    pub fn has_region(&self, region: Region) -> bool {
        self.examples.iter().any(|example| example.region == region)
    }
}
