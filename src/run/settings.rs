//! Where and how hard to test, and which findings fail the work.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::interrupt::INTERRUPTED;
use super::search::{Connect, Shard, WorkerPool};
use crate::corpus::{Finding, Status};
use crate::device::{Backend, Target};
use crate::triage::Verdict;

/// Each thread may have a process and a device context of its own, so more than this costs more
/// than it gains.
const MAX_DEFAULT_THREADS: usize = 16;
/// More threads than this for each core only take memory, so `--jobs` is cut down to it.
const MAX_THREADS_PER_CORE: usize = 4;

/// The options that do not choose kernels.
#[derive(Clone, Debug)]
pub struct Settings {
    pub target: Target,
    pub driver_process: DriverProcess,
    pub cases: Option<u64>,
    pub seed: Option<u64>,
    pub time: Option<Duration>,
    pub jobs: Option<NonZeroUsize>,
    pub shard: Shard,
    pub fail_on: FailOn,
}

/// Where a Vulkan driver runs.
#[derive(Clone, Copy, Debug)]
pub enum DriverProcess {
    /// In a child, so that its crashes and hangs are findings. Only the binary can start one.
    Child,
    Own,
}

/// The verdicts whose new findings fail the work. If it is empty, all do.
#[derive(Clone, Debug, Default)]
pub struct FailOn(pub Vec<Verdict>);

impl Default for Settings {
    fn default() -> Self {
        Self {
            target: Target::default(),
            driver_process: DriverProcess::Child,
            cases: None,
            seed: None,
            time: None,
            jobs: None,
            shard: Shard::WHOLE,
            fail_on: FailOn::default(),
        }
    }
}

impl Settings {
    pub fn connect(&self) -> Result<Box<dyn Backend>> {
        match self.driver_process {
            DriverProcess::Child => self.target.connect(),
            DriverProcess::Own => self.target.connect_in_process(),
        }
    }

    pub fn seed_or_random(&self) -> u64 {
        self.seed.unwrap_or_else(|| fastrand::u32(..).into())
    }

    /// The clock runs from here on.
    pub fn pool<'a>(&self, connect: Connect<'a>) -> WorkerPool<'a> {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let threads = match self.jobs {
            Some(jobs) => jobs.get().min(cores * MAX_THREADS_PER_CORE),
            None => cores.min(MAX_DEFAULT_THREADS),
        };
        WorkerPool {
            connect,
            threads,
            shard: self.shard,
            deadline: self.time.map(|time| Instant::now() + time),
            interrupted: &INTERRUPTED,
        }
    }
}

impl FailOn {
    pub fn fails(&self, finding: &Finding) -> bool {
        let counts = self.0.is_empty() || self.0.contains(&finding.class.verdict);
        counts && finding.status == Status::New
    }

    pub fn any_fails<'a>(&self, findings: impl IntoIterator<Item = &'a Finding>) -> bool {
        findings.into_iter().any(|finding| self.fails(finding))
    }
}
