//! One job's part of the night: its work, its time, and what earlier nights did.

use std::path::Path;
use std::time::Instant;

use ulpfuzz::corpus::Corpus;
use ulpfuzz::device::DeviceId;
use ulpfuzz::reference::Label;
use ulpfuzz::run::history::{RunRecord, TestRecord};
use ulpfuzz::run::search::WorkerPool;

use crate::cli::config::Job;

pub struct Shift<'a> {
    pub job: &'a Job,
    pub jobs: &'a [Job],
    /// Whether the command line allows an op and dtype.
    pub allows: &'a dyn Fn(Label) -> bool,
    pub corpus: &'a Corpus,
    pub root: &'a Path,

    pub past: &'a [RunRecord],
    pub pool: WorkerPool<'a>,
    pub end: Instant,
}

impl Shift<'_> {
    pub fn until(&self, part: f64) -> WorkerPool<'_> {
        WorkerPool {
            deadline: Some(share(self.end, part)),
            ..self.pool
        }
    }

    /// The earlier runs on this version of the driver, so that a new one starts afresh.
    pub fn runs_before<'a>(&'a self, device: &'a DeviceId) -> impl Iterator<Item = &'a RunRecord> {
        self.past
            .iter()
            .filter(move |run| run.device.as_ref() == Some(device))
    }

    pub fn tests_before<'a>(
        &'a self,
        device: &'a DeviceId,
    ) -> impl Iterator<Item = &'a TestRecord> {
        self.runs_before(device).flat_map(|run| &run.tests)
    }
}

/// The moment by which this share of the time to `end` has passed.
pub fn share(end: Instant, share: f64) -> Instant {
    let now = Instant::now();
    now + end.saturating_duration_since(now).mul_f64(share)
}
