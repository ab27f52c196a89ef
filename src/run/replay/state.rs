//! What the evidence means for a stored finding.

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use crate::corpus::{Event, Finding, Outcome, Status};
use crate::device::DeviceId;
use crate::triage::Verdict;

/// In the order that reports use: the worst news first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
pub enum ReplayState {
    #[strum(to_string = "back again")]
    BackAgain,
    #[strum(to_string = "flaky")]
    Flaky,
    #[strum(to_string = "fixed")]
    Fixed,
    #[strum(to_string = "no longer reproducing though still undefined")]
    StillUndefined,
    #[strum(to_string = "no longer reproducing though the kernel is still wrong")]
    StillWrong,
    #[strum(to_string = "not in this older driver")]
    NotYet,
    #[strum(to_string = "could not be run")]
    NotRun,
    #[strum(to_string = "still failing")]
    StillFailing,
}

impl ReplayState {
    pub fn fails(self) -> bool {
        matches!(
            self,
            ReplayState::BackAgain | ReplayState::Flaky | ReplayState::StillFailing
        )
    }
}

pub struct Replayed {
    /// With the status that it has on this version of the driver.
    pub finding: Finding,
    pub state: ReplayState,
    /// Whether the corpus said otherwise before.
    pub changed: bool,
    /// The versions between which it changed, or why it was not run.
    pub detail: String,
    /// For one that was not run: whether it is only that the device lacks something.
    pub is_unsupported: bool,
}

impl Replayed {
    /// Not being run is news only where it has been run before: many a device lacks a dtype that another has.
    pub fn is_news(&self, device: &DeviceId) -> bool {
        self.changed || (self.state == ReplayState::NotRun && self.finding.has_met(device))
    }

    /// Whether it should have been run, and was not.
    pub fn is_missed(&self, device: &DeviceId) -> bool {
        self.state == ReplayState::NotRun && (!self.is_unsupported || self.finding.has_met(device))
    }

    pub fn not_run(finding: &Finding, reason: &str, is_unsupported: bool) -> Self {
        Self {
            finding: finding.clone(),
            state: ReplayState::NotRun,
            changed: false,
            detail: reason.into(),
            is_unsupported,
        }
    }
}

pub fn decide(stored: &mut Finding, evidence: Evidence, device: &DeviceId) -> Replayed {
    let (before, mut details, mut status_here) = (stored.clone(), Vec::new(), None);
    let edited = matches!(evidence, Evidence::Passes { edited: true });
    let state = match evidence {
        Evidence::NotRun {
            reason,
            is_unsupported,
        } => return Replayed::not_run(stored, &reason, is_unsupported),
        // What was fixed and fails at times is news, whatever was accepted before.
        Evidence::Flaky
            if stored.status == Status::Fixed
                && stored.outcome_on(device) != Some(Outcome::Fails) =>
        {
            stored.reopen("it was fixed, and fails at times");
            ReplayState::Flaky
        }
        Evidence::Flaky => ReplayState::Flaky,
        Evidence::Fails {
            mut seen,
            moved,
            from_copy,
        } => {
            stored.absorb(&mut seen);
            status_here = Some(seen.status);
            // A kernel's own finding keeps its examples, which may still be the best on another device.
            // So does one whose text was accepted, since the examples go with that text.
            if moved && stored.scope().is_some() && stored.has_same_text(&seen) {
                refresh(stored, *seen);
            }
            details.extend(moved.then(|| "at other operands or in another form".into()));
            details.extend(
                from_copy
                    .then(|| "from the stored copy, since its file is not in this folder".into()),
            );
            details.extend(
                stored
                    .reopened
                    .clone()
                    .filter(|_| before.status == Status::Known),
            );
            if before.status == Status::Fixed && stored.status == Status::New {
                ReplayState::BackAgain
            } else {
                ReplayState::StillFailing
            }
        }
        Evidence::Dormant if stored.class.verdict == Verdict::Undefined => {
            ReplayState::StillUndefined
        }
        Evidence::Dormant => ReplayState::StillWrong,
        Evidence::Passes { .. } if stored.scope().is_some() && fails_only_later(stored, device) => {
            ReplayState::NotYet
        }
        Evidence::Passes { .. } => {
            stored.status = Status::Fixed;
            ReplayState::Fixed
        }
    };
    let outcome = if state.fails() {
        Outcome::Fails
    } else {
        Outcome::Passes
    };
    if stored.outcome_on(device) != Some(outcome)
        || (stored.status != before.status && stored.history == before.history)
    {
        stored.history.push(Event {
            device: device.clone(),
            outcome,
        });
    }
    if let Some((from, to)) = stored
        .last_turn(&device.key)
        .filter(|(_, to)| to.outcome == outcome)
    {
        details.push(match (&from.device.version, &to.device.version) {
            _ if edited => "the kernel has been edited".into(),
            (earlier, later) if earlier == later => format!("changed on {later}"),
            (earlier, later) => format!("{} on {earlier}, {} on {later}", from.outcome, to.outcome),
        });
    }
    let on_another_version = || {
        Some(
            before
                .history
                .iter()
                .rfind(|event| event.device.key == device.key)?
                .outcome,
        )
    };
    let turned = before
        .outcome_on(device)
        .or_else(on_another_version)
        .is_some_and(|earlier| earlier != outcome);
    let changed = state == ReplayState::Flaky
        || stored.status != before.status
        || (turned && before.status != Status::Fixed);
    let finding = Finding {
        status: status_here.unwrap_or(stored.status),
        ..stored.clone()
    };
    Replayed {
        finding,
        state,
        changed,
        detail: details.join("; "),
        is_unsupported: false,
    }
}

/// Takes the examples that fail now, and keeps the other regions, since they are part of what was accepted.
fn refresh(stored: &mut Finding, seen: Finding) {
    for example in &mut stored.examples {
        if let Some(fresh) = seen
            .examples
            .iter()
            .find(|fresh| fresh.region == example.region)
        {
            (
                example.operands,
                example.form,
                example.expected,
                example.got,
            ) = (fresh.operands, fresh.form, fresh.expected, fresh.got);
        }
    }
    if stored.examples[0].region == seen.examples[0].region {
        (stored.reason, stored.forms) = (seen.reason, seen.forms);
    }
}

/// Whether it fails on later versions of this driver, and has never failed on this one.
fn fails_only_later(finding: &Finding, device: &DeviceId) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        let release = version
            .split([' ', '-'])
            .find(|word| word.contains('.'))
            .unwrap_or_default();
        release
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect()
    };
    let mut failures = finding
        .history
        .iter()
        .filter(|event| event.outcome == Outcome::Fails);
    finding.status != Status::Fixed
        && failures.all(|event| numbers(&event.device.version) > numbers(&device.version))
}
