//! The bugs that a corpus accepts, so that one more op, dtype or kernel that shows one is no news.

use std::collections::HashMap;

use super::{Bug, Finding, Status};
use crate::triage::Verdict;

#[derive(Debug, Default)]
pub struct AcceptedBugs {
    /// By the bug's id.
    findings: HashMap<String, Vec<Finding>>,
}

impl AcceptedBugs {
    pub fn among(stored: &[Finding]) -> Self {
        let mut findings = HashMap::new();
        for bug in Bug::group(stored) {
            if bug.status == Status::Known {
                let accepted = bug.findings.into_iter();
                let accepted = accepted.filter(|finding| finding.status == Status::Known);
                findings.insert(bug.id, accepted.cloned().collect());
            }
        }
        Self { findings }
    }

    /// An accepted finding of the sighting's bug that speaks for it.
    pub fn covering(&self, seen: &Finding) -> Option<&Finding> {
        let accepted = self.findings.get(&seen.bug_id())?;
        accepted.iter().find(|accepted| covers(accepted, seen))
    }
}

fn covers(accepted: &Finding, seen: &Finding) -> bool {
    // What is left out after a crash is measured, and accepted, for each dtype.
    if seen.is_crash_or_hang() || seen.severity() > accepted.severity() {
        return false;
    }
    if seen.culprit.is_none() {
        // Failures that only look alike may have another reason in another version.
        let device = &seen.history[0].device;
        return accepted.outcome_on(device).is_some() && is_same_subject(accepted, seen);
    }
    let has_instruction = seen.culprit.iter().any(|each| each.instruction.is_some());
    if seen.class.verdict == Verdict::Kernel && !has_instruction && !fails_alike(accepted, seen) {
        return false;
    }
    seen.class.verdict.is_accusation() || is_same_subject(accepted, seen)
}

/// Two mistakes of logic have no culprit to tell them apart, so they must look the same.
fn fails_alike(accepted: &Finding, seen: &Finding) -> bool {
    let simplest = |finding: &Finding| finding.contract.show_call(finding.examples[0].operands);
    accepted.class == seen.class && simplest(accepted) == simplest(seen)
}

/// An acceptance of a user's kernel is about its text and contract as they were.
fn is_same_subject(accepted: &Finding, seen: &Finding) -> bool {
    match (&accepted.user_kernel, &seen.user_kernel) {
        (None, None) => true,
        (Some(before), Some(now)) => {
            before.is_same_source(now)
                && accepted.contract.label.op == seen.contract.label.op
                && accepted.contract.limits == seen.contract.limits
        }
        _ => false,
    }
}
