//! What a reproduction means for a stored finding.

use super::reproduction::{Reproduction, Sighting};
use super::state::{ReplayState, Replayed};
use crate::corpus::{Event, Finding, Outcome, Status};
use crate::device::DeviceId;
use crate::triage::Verdict;

/// Brings the finding's status, examples and history up to date, and says what became of it.
pub fn update(stored: &mut Finding, reproduction: Reproduction, device: &DeviceId) -> Replayed {
    let was_edited = matches!(reproduction, Reproduction::Passes { edited: true });
    let mut update = FindingUpdate {
        before: stored.clone(),
        stored,
        device,
        details: Vec::new(),
        status_here: None,
    };
    let state = match reproduction {
        Reproduction::NotRun {
            reason,
            is_unsupported,
        } => return Replayed::not_run(&update.before, &reason, is_unsupported),
        Reproduction::Flaky => update.flaky(),
        Reproduction::Fails(sighting) => update.fails(*sighting),
        Reproduction::RightByLuck => update.right_by_luck(),
        Reproduction::Passes { .. } => update.passes(),
    };
    let outcome = if state.fails() {
        Outcome::Fails
    } else {
        Outcome::Passes
    };
    update.add_event(outcome);
    if let Some(turn) = update.describe_turn(outcome) {
        let detail = if was_edited {
            "the kernel has been edited".into()
        } else {
            turn
        };
        update.details.push(detail);
    }
    update.finish(state, outcome)
}

struct FindingUpdate<'a> {
    stored: &'a mut Finding,
    before: Finding,
    device: &'a DeviceId,
    details: Vec<String>,
    /// The status that it has on this version of the driver, where that may differ from the stored
    /// one.
    status_here: Option<Status>,
}

impl FindingUpdate<'_> {
    fn flaky(&mut self) -> ReplayState {
        let failed_here = self.stored.outcome_on(self.device) == Some(Outcome::Fails);
        // What was fixed and fails at times is news, whatever was accepted before.
        if self.stored.status == Status::Fixed && !failed_here {
            self.stored.reopen("it was fixed, and fails at times");
        }
        ReplayState::Flaky
    }

    fn fails(&mut self, sighting: Sighting) -> ReplayState {
        let mut seen = sighting.finding;
        self.stored.absorb(&mut seen);
        self.status_here = Some(seen.status);
        if sighting.has_moved {
            self.details
                .push("at other operands or in another form".into());
            // A kernel's own finding keeps its examples, which may still be the best on another
            // device. So does one whose text was accepted, since the examples go with that text.
            if self.stored.scope().is_some() && self.stored.has_same_text(&seen) {
                take_examples(self.stored, seen);
            }
        }
        if sighting.is_from_copy {
            self.details.push(
                "from the stored copy, since its file has gone or its --frontend is not given"
                    .into(),
            );
        }
        if self.before.status == Status::Known {
            self.details.extend(self.stored.reopened.clone());
        }
        match (self.before.status, self.stored.status) {
            (Status::Fixed, Status::New) => ReplayState::BackAgain,
            _ => ReplayState::StillFailing,
        }
    }

    fn right_by_luck(&self) -> ReplayState {
        match self.stored.class.verdict {
            Verdict::Undefined => ReplayState::StillUndefined,
            _ => ReplayState::StillWrong,
        }
    }

    fn passes(&mut self) -> ReplayState {
        if self.stored.scope().is_some() && fails_only_later(self.stored, self.device) {
            return ReplayState::NotYet;
        }
        self.stored.status = Status::Fixed;
        ReplayState::Fixed
    }

    /// The history gets an event for a new outcome on this driver, and for every change of status.
    fn add_event(&mut self, outcome: Outcome) {
        let stored = &mut *self.stored;
        let is_new_outcome = stored.outcome_on(self.device) != Some(outcome);
        let is_unrecorded_change =
            stored.status != self.before.status && stored.history == self.before.history;
        if is_new_outcome || is_unrecorded_change {
            stored.history.push(Event {
                device: self.device.clone(),
                outcome,
            });
        }
    }

    /// The versions between which it last turned to this outcome. `None` if it never had another.
    fn describe_turn(&self, outcome: Outcome) -> Option<String> {
        let (from, to) = self.stored.last_turn(&self.device.key)?;
        if to.outcome != outcome {
            return None;
        }
        let earlier = &from.device.version;
        let later = &to.device.version;
        Some(if earlier == later {
            format!("changed on {later}")
        } else {
            format!("{} on {earlier}, {} on {later}", from.outcome, to.outcome)
        })
    }

    /// On this version of the driver, or else on the last one that it met.
    fn earlier_outcome(&self) -> Option<Outcome> {
        if let Some(outcome) = self.before.outcome_on(self.device) {
            return Some(outcome);
        }
        let mut events = self.before.history.iter();
        let last = events.rfind(|event| event.device.key == self.device.key)?;
        Some(last.outcome)
    }

    fn finish(self, state: ReplayState, outcome: Outcome) -> Replayed {
        let has_turned = self
            .earlier_outcome()
            .is_some_and(|earlier| earlier != outcome);
        let changed = state == ReplayState::Flaky
            || self.stored.status != self.before.status
            || (has_turned && self.before.status != Status::Fixed);
        let mut finding = self.stored.clone();
        finding.status = self.status_here.unwrap_or(finding.status);
        Replayed {
            finding,
            state,
            changed,
            detail: self.details.join("; "),
            is_unsupported: false,
        }
    }
}

/// Takes the examples that fail now, and keeps the other regions, since they are part of what was
/// accepted.
fn take_examples(stored: &mut Finding, seen: Finding) {
    for example in &mut stored.examples {
        if let Some(fresh) = seen
            .examples
            .iter()
            .find(|fresh| fresh.region == example.region)
        {
            example.operands = fresh.operands;
            example.form = fresh.form;
            example.expected = fresh.expected;
            example.got = fresh.got;
            example.index = fresh.index;
        }
    }
    if stored.examples[0].region == seen.examples[0].region {
        stored.reason = seen.reason;
        stored.culprit = seen.culprit;
        stored.forms = seen.forms;
    }
}

/// Whether it fails on later versions of this driver, and has never failed on this one.
fn fails_only_later(finding: &Finding, device: &DeviceId) -> bool {
    let this_release = release_numbers(&device.version);
    let mut failures = finding
        .history
        .iter()
        .filter(|event| event.outcome == Outcome::Fails);
    finding.status != Status::Fixed
        && failures.all(|event| release_numbers(&event.device.version) > this_release)
}

/// 22, 3 and 6 for `Mesa 22.3.6 (LLVM 15.0.6)`.
fn release_numbers(version: &str) -> Vec<u64> {
    let mut words = version.split([' ', '-']);
    let release = words.find(|word| word.contains('.')).unwrap_or_default();
    release
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect()
}
