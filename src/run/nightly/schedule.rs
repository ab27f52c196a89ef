//! One suite's part of the night: its device, its time, and what earlier nights did there.

use std::time::Instant;

use anyhow::Result;

use crate::corpus::Corpus;
use crate::device::DeviceId;
use crate::run::config::Suite;
use crate::run::history::{RunRecord, TestRecord};
use crate::run::search::{Connect, WorkerPool};

pub struct TimeSlot<'a> {
    pub suite: &'a Suite,
    pub device: DeviceId,
    pub corpus: &'a Corpus,
    /// The earlier runs on this version of the driver, so that a new one starts afresh.
    pub runs_before: Vec<&'a RunRecord>,
    pub end: Instant,
}

impl<'a> TimeSlot<'a> {
    /// Fails if the device is absent.
    pub fn open(
        suite: &'a Suite,
        corpus: &'a Corpus,
        past: &'a [RunRecord],
        end: Instant,
    ) -> Result<Self> {
        let device = suite.settings.connect()?.device().clone();
        let is_on_device = |run: &&RunRecord| run.device.as_ref() == Some(&device);
        Ok(Self {
            suite,
            runs_before: past.iter().filter(is_on_device).collect(),
            device,
            corpus,
            end,
        })
    }

    /// Workers that stop once this part of the time that is left has passed.
    pub fn pool<'b>(&self, connect: Connect<'b>, part: f64) -> WorkerPool<'b> {
        WorkerPool {
            deadline: Some(share(self.end, part)),
            ..self.suite.settings.pool(connect)
        }
    }

    pub fn tests_before(&self) -> impl Iterator<Item = &TestRecord> {
        self.runs_before.iter().flat_map(|run| &run.tests)
    }
}

/// The moment by which this part of the time to `end` has passed.
pub fn share(end: Instant, part: f64) -> Instant {
    let now = Instant::now();
    now + end.saturating_duration_since(now).mul_f64(part)
}
