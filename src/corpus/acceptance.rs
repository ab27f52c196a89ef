//! What an acceptance covers, and how a new sighting changes a stored finding.

use super::accepted_bugs::AcceptedBugs;
use super::measurement::{ErrorSize, LARGEST_ERROR_FACTOR, Measurement};
use super::{Comparison, Example, Finding, Outcome, Status};
use crate::reference::Cause;

impl Finding {
    /// What was accepted, even if a worsening has reopened it since.
    pub fn acceptance(&self) -> Option<&Finding> {
        match self.status {
            Status::Known => Some(self),
            Status::New => self.as_accepted.as_deref(),
            Status::Fixed => None,
        }
    }

    pub fn accept(&mut self, note: Option<&str>) {
        self.status = Status::Known;
        self.note = Some(
            note.map(String::from)
                .or(self.note.take())
                .unwrap_or_default(),
        );
        self.reopened = None;
        self.as_accepted = None;
    }

    /// Makes it new, and keeps what its acceptance said.
    pub fn reopen(&mut self, why: &str) {
        self.as_accepted = None;
        if self.status == Status::New {
            return;
        }
        self.status = Status::New;
        self.reopened = Some(match self.note.take() {
            Some(note) if !note.is_empty() => format!("{why}; it was accepted as: {note}"),
            _ => why.into(),
        });
    }

    /// Gives a sighting that is not stored the status of its bug. `parts` are the stored findings of
    /// its class.
    pub(super) fn inherit_acceptance(&mut self, accepted: &AcceptedBugs, parts: &[Finding]) {
        // An acceptance covers the small errors of its class, whichever lines a longer run blames.
        let is_small = !self.is_gross(self.worst_example());
        let covers_class = |part: &&Finding| {
            is_small
                && part.status == Status::Known
                && part.has_same_text(self)
                && part.severity() >= self.severity()
                && !part.class.verdict.is_accusation()
        };
        let covering = accepted.covering(self).or(parts.iter().find(covers_class));
        let note = covering.map(|finding| finding.note.clone().unwrap_or_default());
        if self.user_kernel.is_none() {
            self.filed_under = covering.map(Finding::bug_id);
        }
        self.status = match note {
            Some(_) => Status::Known,
            None => Status::New,
        };
        self.note = note;
    }

    /// Takes the sighting's worst case if its severity is no news, because the bug was accepted with
    /// that severity elsewhere, or because none is on record.
    pub(super) fn follow_accepted_severity(&mut self, seen: &mut Finding, accepted: &AcceptedBugs) {
        if self.status != Status::Known || !self.has_same_text(seen) || seen.worst.is_none() {
            return;
        }
        let is_worse = seen.severity() > self.severity();
        if self.worst.is_none() {
            self.take_culprit(seen);
            seen.sets_severity = true;
        }
        let is_covered = seen.sets_severity || accepted.covering(seen).is_some();
        if self.worst.is_none() || (is_worse && is_covered) {
            self.worst = Some(*seen.worst_example());
        }
    }

    /// Takes the culprit from a sighting of the same text.
    fn take_culprit(&mut self, seen: &Finding) {
        let Some(culprit) = &seen.culprit else {
            return;
        };
        if self.examples[0].operands == seen.examples[0].operands {
            self.culprit = Some(culprit.clone());
            self.reason = seen.reason.clone();
        } else if self.culprit.is_none() || self.examples[0].region == seen.examples[0].region {
            self.culprit = Some(culprit.without_values());
        }
    }

    /// Learns from a sighting, and tells it its status. What teaches nothing changes nothing.
    pub fn absorb(&mut self, seen: &mut Finding) {
        if self.is_back_to_accepted(seen) {
            self.restore_acceptance(seen);
        }
        match self.status {
            Status::Known => self.check_acceptance(seen),
            Status::Fixed if !self.was_fixed_after(seen) => {
                self.reopen("it was fixed, and is back");
                self.history.push(seen.history[0].clone());
                self.start_over(seen);
            }
            Status::Fixed | Status::New => {}
        }
        if self.status == Status::New {
            self.learn(seen);
        }
        seen.id = self.id.clone();
        seen.filed_under = Some(self.bug_id());
        seen.note = self.note.clone();
        seen.reopened = self.reopened.clone();
        seen.status = match self.status {
            Status::Fixed if self.note.is_some() => Status::Known,
            Status::Fixed => Status::New,
            status => status,
        };
    }

    /// A driver version from before the fix still has the fault, and that is no news.
    fn was_fixed_after(&self, seen: &Finding) -> bool {
        self.scope().is_some()
            && self.user_kernel.is_none()
            && self.outcome_on(&seen.history[0].device) == Some(Outcome::Fails)
            && self.measured_worsening(seen).is_none()
    }

    fn check_acceptance(&mut self, seen: &Finding) {
        if let Some(why) = self.worsening(seen) {
            let accepted = self.clone();
            self.reopen(&why);
            self.as_accepted = Some(accepted.into());
            let is_same_case = self.examples[0].operands == seen.examples[0].operands;
            if is_same_case && !seen.forms.fails.is_empty() {
                self.forms = seen.forms.clone();
            }
            // Even a line that repeats the last one tells `merge` that this is later than the
            // acceptance.
            self.history.push(seen.history[0].clone());
        } else if self.has_same_text(seen) {
            if self.worst.is_none() {
                self.take_culprit(seen);
            }
            // An edited kernel's figures are not kept, or many small steps could add up to any
            // error.
            for measurement in &seen.measurements {
                let is_known = |own: &Measurement| {
                    own.is_of_same(measurement) && own.is_comparable(measurement)
                };
                if self.measured_forms().contains(&measurement.form)
                    && !self.measurements.iter().any(is_known)
                {
                    self.keep_measurement(measurement);
                }
            }
        }
    }

    /// Says how a sighting goes beyond this finding, if it does.
    pub(super) fn worsening(&self, seen: &Finding) -> Option<String> {
        if self.is_about_another_program(seen) {
            return None;
        }
        if let Comparison::Worse(why) = &seen.comparison {
            return Some(why.clone());
        }
        if let Some(why) = self.measured_worsening(seen) {
            return Some(why);
        }
        if self.worst.is_some() && seen.severity() > self.severity() {
            let case = seen.describe(seen.worst_example());
            let before = self.severity();
            return Some(format!(
                "it was {before}, and is now {}: {case}",
                seen.severity()
            ));
        }
        let uncompared_edit = !self.has_same_text(seen) && seen.comparison == Comparison::NotMade;
        let is_measured = seen
            .measurements
            .iter()
            .any(|measurement| self.baseline_for(measurement).is_some());
        if uncompared_edit && !is_measured {
            return Some(
                "the kernel was edited, and cannot be measured against the accepted one".into(),
            );
        }
        // With nothing changed, a longer run meets larger errors by chance, and so crosses a
        // tolerance in more regions.
        let has_changed = (uncompared_edit || self.is_new_driver_version(seen))
            && !(self.is_crash_or_hang() && is_measured);
        // The example of a crash is only the first case that met it.
        let region = seen.examples[0].region;
        let is_luck = self.user_kernel.is_none()
            || matches!(
                self.class.cause,
                Cause::Inaccurate | Cause::Crash | Cause::Hang
            );
        let region_matters = has_changed || !is_luck;
        if region < self.examples[0].region && region_matters {
            return Some(format!("it now fails on {region} cases too"));
        }
        let has_grown = has_changed
            && seen
                .examples
                .iter()
                .any(|example| self.is_outgrown_by(example));
        has_grown.then(|| format!("its errors are now over {LARGEST_ERROR_FACTOR} times as large"))
    }

    fn measured_worsening(&self, seen: &Finding) -> Option<String> {
        seen.measurements
            .iter()
            .find_map(|measurement| measurement.worsening(self.baseline_for(measurement)?))
    }

    /// The measurement from the same version of the driver, or else from the latest.
    fn baseline_for(&self, seen: &Measurement) -> Option<&Measurement> {
        let comparable = || {
            self.measurements
                .iter()
                .filter(|own| own.is_comparable(seen))
        };
        comparable()
            .find(|own| own.device == seen.device)
            .or(comparable().next_back())
    }

    fn is_new_driver_version(&self, seen: &Finding) -> bool {
        let device = &seen.history[0].device;
        let is_measured = self
            .measurements
            .iter()
            .any(|measurement| measurement.device == *device);
        self.has_met(device) && self.outcome_on(device).is_none() && !is_measured
    }

    fn is_outgrown_by(&self, example: &Example) -> bool {
        // An error that was accepted on more ordinary cases is no news on these.
        let as_ordinary = self
            .examples
            .iter()
            .filter(|own| own.region <= example.region);
        let recorded = as_ordinary
            .filter_map(|own| own.largest_error)
            .reduce(f64::max);
        let ceiling = ErrorSize::ceiling(self.contract.signature.output(0)) / LARGEST_ERROR_FACTOR;
        match (recorded, example.largest_error) {
            (Some(recorded), Some(error)) => error.min(ceiling) > recorded * LARGEST_ERROR_FACTOR,
            _ => false,
        }
    }

    /// Whether the change that reopened it has been undone.
    fn is_back_to_accepted(&self, seen: &Finding) -> bool {
        let Some(accepted) = self
            .as_accepted
            .as_ref()
            .filter(|_| self.status == Status::New)
        else {
            return false;
        };
        let is_reverted = accepted.has_same_text(seen) && !self.has_same_text(seen);
        let is_mended = if accepted.has_same_text(seen) {
            self.is_measured_again(accepted, seen)
        } else {
            seen.comparison == Comparison::NoWorse
        };
        (is_reverted || is_mended) && accepted.worsening(seen).is_none()
    }

    /// Whether it was reopened by some measurements, and the sighting has taken each of them anew.
    fn is_measured_again(&self, accepted: &Finding, seen: &Finding) -> bool {
        let is_worse = |own: &&Measurement| {
            let baseline = accepted.baseline_for(own);
            baseline.is_some_and(|baseline| own.worsening(baseline).is_some())
        };
        let is_repeated =
            |own: &&Measurement| seen.measurements.iter().any(|now| now.is_of_same(own));
        let worse: Vec<_> = self.measurements.iter().filter(is_worse).collect();
        !worse.is_empty() && worse.iter().all(is_repeated)
    }

    fn restore_acceptance(&mut self, seen: &Finding) {
        if let Some(accepted) = self.as_accepted.take() {
            let history = std::mem::take(&mut self.history);
            *self = Finding {
                history,
                ..*accepted
            };
            self.history.push(seen.history[0].clone());
        }
    }

    fn has_other_digest(&self, seen: &Finding) -> bool {
        let digest = |finding: &Finding| finding.user_kernel.as_ref()?.digest.clone();
        digest(self) != digest(seen)
    }

    /// Takes the sighting's kernel and examples in place of its own.
    fn start_over(&mut self, seen: &Finding) {
        self.user_kernel = seen.user_kernel.clone();
        if self.is_about_another_program(seen) {
            self.contract = seen.contract.clone();
        }
        self.reason = seen.reason.clone();
        self.culprit = seen.culprit.clone();
        self.examples = seen.examples.clone();
        self.worst = seen.worst;
        self.forms = seen.forms.clone();
        self.measurements = seen.measurements.clone();
    }

    /// While a finding is new, it follows the kernel as it is now, which is what an acceptance will
    /// be about.
    fn learn(&mut self, seen: &Finding) {
        if !self.has_same_text(seen) {
            self.start_over(seen);
        }
        // Every longer run meets a slightly larger error, which is not worth rewriting the file
        // for.
        let mut news = seen.clone();
        for example in &mut news.examples {
            if self.has_region(example.region) && !self.is_outgrown_by(example) {
                example.largest_error = None;
            }
        }
        if self.worst.is_some() && !seen.badness().is_clearly_above(self.badness()) {
            news.worst = None;
        }
        news.comparison = Comparison::NotMade;
        // A comment can move the line, and leave the text that is compared as it was.
        if self.worst.is_none() || self.has_other_digest(seen) {
            self.take_culprit(seen);
            self.user_kernel = seen.user_kernel.clone();
        }
        self.extend(&news);
        let forms = self.measured_forms();
        self.measurements
            .retain(|measurement| forms.contains(&measurement.form));
        if self.artifacts.is_empty() {
            self.artifacts = seen.artifacts.clone();
        }
    }
}
