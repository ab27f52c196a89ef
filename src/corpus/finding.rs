//! A finding, and how a new sighting changes the stored one.

use serde::{Deserialize, Serialize};

use crate::backend::Device;
use crate::explain::{Cause, Class, Verdict};
use crate::kernel::{Form, Origin};
use crate::op::{Limits, Operands, Region, Results, Signature};

/// An accepted error must grow by this factor to be new again.
const CLEARLY_LARGER: f64 = 4.0;
const MAX_ARTIFACTS: usize = 8;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, clap::ValueEnum,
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
    /// `None` after a crash or hang.
    pub got: Option<Results>,
    /// For an inaccurate kernel, the largest error seen anywhere in the region, in ULP.
    pub largest_error: Option<f64>,
}

/// The forms in which the first example fails and passes. `any` stands for every way to feed the operands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Forms {
    pub fails: Vec<String>,
    pub passes: Vec<String>,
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
    pub device: Device,
    pub outcome: Outcome,
}

/// A user's kernel: where it came from, and a copy for when that has gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserKernel {
    pub origin: Origin,
    pub copy: String,
}

/// The libFuzzer input that found it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    pub sha1: String,
    pub target: String,
    pub generator: u32,
}

/// All disagreements that share kernel, op, dtype, verdict and cause. One that does not belong to the kernel is stored,
/// and accepted, once for each device.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub id: String,
    pub signature: Signature,
    pub kernel: String,
    pub class: Class,
    pub status: Status,
    /// Why it was accepted; present from then on, even if empty.
    pub note: Option<String>,
    /// Why it is new again, with the note that it had.
    pub reopened: Option<String>,
    pub reason: String,
    /// One for each region, the most ordinary first. Never empty.
    pub examples: Vec<Example>,
    /// Empty until every form has been tried.
    pub forms: Forms,
    /// Oldest first. Never empty.
    pub history: Vec<Event>,
    pub limits: Limits,
    pub user_kernel: Option<UserKernel>,
    pub artifacts: Vec<Artifact>,
}

impl Finding {
    pub fn id_of(kernel: &str, signature: Signature, Class { verdict, cause }: Class) -> String {
        let key = format!("{kernel}\n{}\n{}\n{verdict}\n{cause}", signature.op, signature.dtype);
        sha1_smol::Sha1::from(key).digest().to_string()[..12].into()
    }

    /// The device for which it is accepted; `None` for all of them.
    pub fn scope(&self) -> Option<&str> {
        (!self.class.verdict.belongs_to_kernel()).then_some(&self.history[0].device.key)
    }

    pub fn applies_to(&self, device: &Device) -> bool {
        self.scope().is_none_or(|key| key == device.key)
    }

    /// Whether it is about a kernel of this name, whatever its text and contract were.
    pub fn is_about(&self, signature: Signature, kernel: &str) -> bool {
        self.signature == signature && self.kernel == kernel
    }

    pub fn is(&self, other: &Finding) -> bool {
        self.id == other.id && self.scope() == other.scope()
    }

    /// Accusations first, and like beside like.
    pub fn order(&self) -> (Verdict, Cause, Signature, &str, Option<&str>) {
        (self.class.verdict, self.class.cause, self.signature, &self.kernel, self.scope())
    }

    /// In [`Self::order`], each once.
    pub fn in_order(mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.sort_by(|left, right| left.order().cmp(&right.order()));
        findings.dedup_by(|left, right| left.is(right));
        findings
    }

    /// Whether it is a crash or hang.
    pub fn is_breakdown(&self) -> bool {
        self.examples[0].got.is_none()
    }

    /// The forms in which it is known to fail.
    pub fn failing_forms(&self) -> Vec<String> {
        if self.forms.fails.is_empty() { vec![self.examples[0].form.to_string()] } else { self.forms.fails.clone() }
    }

    /// An example as a person says it: `41 // 41 = 0, expected 1`.
    pub fn describe(&self, example: &Example) -> String {
        let (signature, call) = (self.signature, self.signature.show_call(example.operands));
        match example.got {
            Some(got) => format!(
                "{call} = {}, expected {}",
                signature.show_results(got),
                signature.show_results(example.expected)
            ),
            None => format!("{call} gives no result"),
        }
    }

    /// Takes in the regions that `other` adds, and the larger errors that it has seen.
    pub fn extend(&mut self, other: &Finding) {
        // Trees with the same ops share an id, but the examples of one say nothing of another.
        if self.limits.tree != other.limits.tree {
            return;
        }
        for example in &other.examples {
            match self.examples.binary_search_by_key(&example.region, |own| own.region) {
                Ok(index) if example.largest_error > self.examples[index].largest_error => {
                    self.examples[index].largest_error = example.largest_error
                }
                Ok(_) => {}
                Err(index) => {
                    self.examples.insert(index, *example);
                    if index == 0 {
                        (self.reason, self.forms, self.limits) =
                            (other.reason.clone(), other.forms.clone(), other.limits.clone());
                    }
                }
            }
        }
        self.complete_forms(other);
    }

    fn complete_forms(&mut self, other: &Finding) {
        if self.forms.fails.is_empty() && self.examples[0].operands == other.examples[0].operands {
            self.forms = other.forms.clone();
        }
    }

    /// Learns from a sighting, and tells it its status. What teaches nothing changes nothing.
    pub fn absorb(&mut self, seen: &mut Finding) {
        let event = &seen.history[0];
        // A driver version from before the fix still has the fault, and that is no news.
        let unfixed_version = self.status == Status::Fixed
            && self.scope().is_some()
            && self.user_kernel.is_none()
            && self.outcome_on(&event.device) == Some(Outcome::Fails);
        let back_again = self.status == Status::Fixed && !unfixed_version;
        if back_again || self.is_worsened_by(seen) {
            self.reopen(&match seen.examples[0].region {
                _ if back_again => "it was fixed, and is back".into(),
                region if region < self.examples[0].region => format!("it now fails on {region} cases too"),
                _ => format!("its errors are now over {CLEARLY_LARGER} times as large"),
            });
            // Even a line that repeats the last one tells `merge` that this is later than the acceptance.
            self.history.push(event.clone());
        }
        if self.status == Status::New {
            if self.user_kernel != seen.user_kernel || back_again {
                let Finding { history, artifacts, reopened, .. } = self.clone();
                *self = Finding { history, artifacts, reopened, ..seen.clone() };
            }
            let mut news = seen.clone();
            for example in news
                .examples
                .iter_mut()
                .filter(|example| self.has_region(example.region) && !self.is_outgrown_by(example))
            {
                example.largest_error = None;
            }
            self.extend(&news);
            if self.artifacts.is_empty() {
                self.artifacts = seen.artifacts.clone();
            }
        }
        (seen.note, seen.reopened) = (self.note.clone(), self.reopened.clone());
        seen.status = match self.status {
            Status::Fixed if self.note.is_some() => Status::Known,
            Status::Fixed => Status::New,
            status => status,
        };
    }

    /// Makes it new, and keeps what its acceptance said.
    pub fn reopen(&mut self, why: &str) {
        if self.status != Status::New {
            let note =
                self.note.take().filter(|note| !note.is_empty()).map(|note| format!("; it was accepted as: {note}"));
            (self.status, self.reopened) = (Status::New, Some(why.to_owned() + &note.unwrap_or_default()));
        }
    }

    /// Whether it has been run on any version of this device.
    pub fn has_met(&self, device: &Device) -> bool {
        self.history.iter().any(|event| event.device.key == device.key)
    }

    /// Where it last failed.
    pub fn last_failure(&self) -> &Device {
        &self.history.iter().rfind(|event| event.outcome == Outcome::Fails).unwrap_or(&self.history[0]).device
    }

    /// How it last fared on this very version of a driver.
    pub fn outcome_on(&self, device: &Device) -> Option<Outcome> {
        self.history.iter().rfind(|event| event.device == *device).map(|event| event.outcome)
    }

    /// The last two events on one device that differ in outcome, the earlier first.
    pub fn last_turn(&self, key: &str) -> Option<(&Event, &Event)> {
        let events: Vec<_> = self.history.iter().filter(|event| event.device.key == key).collect();
        events.windows(2).rfind(|pair| pair[0].outcome != pair[1].outcome).map(|pair| (pair[0], pair[1]))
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

    /// Whether it fails in a more ordinary region, or with a clearly larger error, than was accepted.
    pub(super) fn is_worsened_by(&self, seen: &Finding) -> bool {
        seen.examples[0].region < self.examples[0].region
            || seen.examples.iter().any(|example| self.is_outgrown_by(example))
    }

    /// Past the point where hardly a bit is right, one error is as bad as another.
    fn is_outgrown_by(&self, example: &Example) -> bool {
        let hopeless = self
            .signature
            .output(0)
            .format()
            .map_or(0.0, |format| f64::from(format.fraction_bits).exp2() / CLEARLY_LARGER);
        // An error that was accepted on more ordinary cases is no news on these.
        let recorded = self
            .examples
            .iter()
            .filter(|own| own.region <= example.region)
            .filter_map(|own| own.largest_error)
            .reduce(f64::max);
        recorded
            .zip(example.largest_error)
            .is_some_and(|(recorded, error)| error.min(hopeless) > recorded * CLEARLY_LARGER)
    }
}
