//! One job's part of the night: its work, its time, and what earlier nights did.

use std::path::Path;
use std::time::Instant;

use ulpfuzz::backend::Device;
use ulpfuzz::corpus::Corpus;
use ulpfuzz::history::{RunRecord, UnitRecord};
use ulpfuzz::op::Signature;
use ulpfuzz::search::Crew;

use crate::cli::config::Job;

pub struct Shift<'a> {
    pub job: &'a Job,
    pub jobs: &'a [Job],
    /// Those that the command line allows.
    pub signatures: &'a [Signature],
    pub corpus: &'a Corpus,
    pub root: &'a Path,

    pub past: &'a [RunRecord],
    pub crew: Crew<'a>,
    pub end: Instant,
}

impl Shift<'_> {
    pub fn until(&self, part: f64) -> Crew<'_> {
        Crew { deadline: Some(share(self.end, part)), ..self.crew }
    }

    /// The earlier runs on this version of the driver, so that a new one starts afresh.
    pub fn runs_before<'a>(&'a self, device: &'a Device) -> impl Iterator<Item = &'a RunRecord> {
        self.past.iter().filter(move |run| run.device.as_ref() == Some(device))
    }

    pub fn units_before<'a>(&'a self, device: &'a Device) -> impl Iterator<Item = &'a UnitRecord> {
        self.runs_before(device).flat_map(|run| &run.units)
    }
}

/// The moment by which this share of the time to `end` has passed.
pub fn share(end: Instant, share: f64) -> Instant {
    let now = Instant::now();
    now + end.saturating_duration_since(now).mul_f64(share)
}
