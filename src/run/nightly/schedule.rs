//! One suite's part of the night: its device, its time, and what earlier nights did there.

use std::time::Instant;

use anyhow::Result;

use crate::corpus::Corpus;
use crate::device::DeviceId;
use crate::reference::FOLD;
use crate::run::config::{KernelSet, Suite};
use crate::run::history::{RunRecord, TestRecord};
use crate::run::search::{Connect, KernelTest, Work, WorkerPool};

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

    /// Takes the tests of generated programs out of the work. They need time rather than cases, so
    /// they get a share of their own. A suite that audits a Vulkan device with every built-in kernel
    /// has them without asking.
    pub fn split_off_programs(&self, work: &mut Work) -> Result<Work> {
        let mut programs = Work::default();
        let is_program = |test: &mut KernelTest| test.stands_for_many_programs();
        programs.tests.extend(work.tests.extract_if(.., is_program));
        let runs_spirv = self.suite.settings.target.backend.is_none();
        let mut sets = self.suite.kernel_sets.iter();
        let audit = sets.find(|set| set.options.without(&["dtype"]).is_empty());
        if let Some(audit) = audit
            && runs_spirv
            && programs.tests.is_empty()
            && audit.labels.iter().any(|label| label.dtype.is_native())
        {
            let mut options = audit.options.clone();
            options.set("op", vec![FOLD.into()]);
            programs = KernelSet::new(options)?.work(self.corpus)?;
            for test in &mut programs.tests {
                test.named = Default::default();
            }
        }
        Ok(programs)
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
