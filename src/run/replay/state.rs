//! What became of a stored finding in a replay.

use serde::{Deserialize, Serialize};

use crate::corpus::Finding;
use crate::device::DeviceId;

const UNREACHED: &str = "the replay ended before its turn";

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
    /// From the states of its findings. A bug is gone only when all of them are.
    pub fn of_bug(findings: impl IntoIterator<Item = Self>) -> Option<Self> {
        findings.into_iter().min_by_key(|&state| {
            let is_gone = matches!(state, ReplayState::Fixed | ReplayState::NotYet);
            (!state.fails(), is_gone, state)
        })
    }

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
    /// Not being run is news only where it has been run before: many a device lacks a dtype that
    /// another has.
    pub fn is_news(&self, device: &DeviceId) -> bool {
        self.changed || (self.state == ReplayState::NotRun && self.finding.has_met(device))
    }

    /// Whether it should have been run, and was not.
    pub fn is_missed(&self, device: &DeviceId) -> bool {
        self.state == ReplayState::NotRun && (!self.is_unsupported || self.finding.has_met(device))
    }

    pub(super) fn unreached(finding: &Finding) -> Self {
        Self::not_run(finding, UNREACHED, false)
    }

    /// Whether it is only that time ran out.
    pub fn is_unreached(&self) -> bool {
        self.detail == UNREACHED
    }

    /// A line for the list of what was not tested.
    pub fn describe_miss(&self, device: &DeviceId) -> String {
        let Finding {
            id,
            contract,
            kernel,
            ..
        } = &self.finding;
        format!(
            "{id} of {} {kernel} on {}: {}",
            contract.label, device.key, self.detail
        )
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
