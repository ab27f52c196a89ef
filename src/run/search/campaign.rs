//! `ulpfuzz run`: visits to every test in rounds, breadth first.
//!
//! Round 0 tries buffer operands in the default mode. Each later round is longer, and also takes one other step.

use std::sync::atomic::Ordering;

use anyhow::Result;

use super::{
    CASES_PER_TREE, Collector, JobResult, KernelTest, ProgramSearch, Recorder, Sampler, Step,
    Summary, Work, WorkerPool,
};
use crate::corpus::Corpus;
use crate::device::Backend;
use crate::device::runner::RunResult;
use crate::kernel::Mode;

/// So many rounds after the first take every step; for a kernel with more steps, some rounds take several.
const STEPS: u64 = 7;
/// After so many rounds with a step each, only every fourth has one: a pipeline costs as much as 2^24 cases.
const ROUNDS_WITH_STEPS: u64 = 2 * STEPS;
const TREES_PER_VISIT: u64 = 8;
const FIRST_VISIT: u64 = 1 << 16;
const LONGEST_VISIT: u64 = 1 << 26;
/// With more tests, reaching them all comes before detail: stored examples are trusted, and surveys wait for round 1.
const FEW_TESTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// Every form of every test once.
    Pass,
    /// In all, shared evenly among the tests.
    Cases(u64),
    /// Until the pool's deadline.
    Time,
}

pub struct Campaign<'a> {
    pub work: &'a Work,
    pub corpus: &'a Corpus,
    pub pool: WorkerPool<'a>,
    pub budget: Budget,
    pub seed: u64,
}

#[derive(Clone, Copy)]
struct Job {
    test: usize,
    round: u64,
    cases: u64,
}

impl Campaign<'_> {
    /// `progress` is called after each job.
    pub fn run(&self, mut progress: impl FnMut(&Recorder)) -> Result<Summary> {
        let device = (self.pool.connect)()?.device().clone();
        let mut recorder = Recorder::open(
            self.work,
            self.corpus,
            device,
            self.work.tests.len() > FEW_TESTS,
        )?;
        recorder.summary.seed = Some(self.seed);
        for (index, tested) in recorder.summary.tested.iter_mut().enumerate() {
            tested.is_in_other_shard = !self.pool.shard.owns(index as u64);
        }
        self.pool.run(
            self.jobs(),
            |backend, job| self.run_job(backend, job),
            |entry| {
                recorder.enter(entry)?;
                progress(&recorder);
                Ok(())
            },
        )?;
        Ok(recorder.close())
    }

    fn jobs(&self) -> impl Iterator<Item = Job> + Send {
        let (tests, budget, shard) = (&self.work.tests, self.budget, self.pool.shard);
        let count = tests.len() as u64;
        let quota = move |test: u64| {
            if let Budget::Cases(cases) = budget {
                cases / count + u64::from(test < cases % count)
            } else {
                u64::MAX
            }
        };
        let mut left: Vec<_> = (0..count).map(quota).collect();
        let live = move |test: usize| !tests[test].retired.load(Ordering::Relaxed);
        let rounds = (0..if budget == Budget::Pass {
            STEPS + 1
        } else {
            u64::MAX
        })
            .map_while(move |round| {
                let mut jobs = Vec::new();
                for (test, left) in left
                    .iter_mut()
                    .enumerate()
                    .filter(|(test, left)| **left > 0 && live(*test))
                {
                    // Even a small quota is spread over enough rounds to reach every form.
                    let cases = (FIRST_VISIT << round.saturating_sub(2).min(16))
                        .min(LONGEST_VISIT)
                        .min(quota(test as u64).div_ceil(STEPS + 1))
                        .min(*left);
                    *left -= cases;
                    jobs.push(Job { test, round, cases });
                }
                (!jobs.is_empty()).then_some(jobs)
            });
        rounds
            .flatten()
            .filter(move |job| shard.owns(job.test as u64 + job.round) && live(job.test))
    }

    fn run_job(&self, backend: &dyn Backend, job: Job) -> Result<JobResult> {
        let test = &self.work.tests[job.test];
        let _span = tracing::debug_span!("job", reference = %test.contract.label, kernel = test.kernel.name, round = job.round).entered();
        if test.contract.reference.program().is_some() && test.kernel.origin.is_none() {
            let most = if matches!(self.budget, Budget::Cases(_)) {
                u64::MAX
            } else {
                TREES_PER_VISIT * CASES_PER_TREE
            };
            let programs = ProgramSearch::new(backend, test, job.test);
            return programs.search(self.hash(test, job.round), job.cases.min(most), &|| {
                self.pool.should_stop()
            });
        }
        let explainer = test.explainer(backend);
        let mut sampler = Sampler::new(
            Collector::new(test, &explainer),
            self.hash(test, job.round),
            job.cases,
        );
        let outcome = self.spend(&mut sampler, job);
        let unsupported = sampler.collector.settle(outcome)?;
        tracing::debug!(
            cases = sampler.tally.cases,
            wrong = sampler.tally.wrong,
            asked = sampler.tally.asked,
            "done"
        );
        Ok(JobResult {
            test: job.test,
            tally: sampler.tally,
            findings: sampler.collector.findings,
            warning: sampler.warning,
            unsupported,
        })
    }

    fn spend(&self, sampler: &mut Sampler, job: Job) -> RunResult<()> {
        let (test, stop, few) = (
            sampler.collector.test,
            &|| self.pool.should_stop(),
            self.work.tests.len() <= FEW_TESTS,
        );
        if job.round == 0 {
            sampler.inspect()?;
        } else if job.round <= ROUNDS_WITH_STEPS || job.round.is_multiple_of(4) {
            let steps = Step::all(&sampler.collector.explainer.runner)?;
            // With many tests a run may end in round 1, so there the seed picks which step comes first.
            let turn = (job.round - 1).min(ROUNDS_WITH_STEPS + job.round / 4)
                + if few {
                    0
                } else {
                    self.hash(test, u64::MAX) >> 8
                };
            let period = steps.len().clamp(1, STEPS as usize);
            for &step in steps.iter().skip(turn as usize % period).step_by(period) {
                sampler.take_step(step, stop)?;
            }
        }
        let programs = if sampler.collector.explainer.runner.backend.has_compiler() {
            job.round.min(8)
        } else {
            0
        };
        if programs > 0
            && sampler
                .collector
                .explainer
                .runner
                .forms(Mode::default())
                .len()
                > 1
        {
            (0..2 * programs)
                .take_while(|_| !stop())
                .try_for_each(|_| sampler.take_step(Step::Constants(Mode::default()), stop))?;
        }
        let main_mode = sampler.collector.explainer.runner.plain_form().mode;
        sampler.search(main_mode, job.round <= 1, sampler.left(), stop)?;
        sampler.collector.conclude()?;
        sampler
            .collector
            .try_all_forms(few || (job.round > 0 && !stop()))
    }

    /// A test's cases do not depend on what else is being tested.
    fn hash(&self, test: &KernelTest, round: u64) -> u64 {
        let digest =
            sha1_smol::Sha1::from(format!("{} {} {round}", self.seed, test.contract.label))
                .digest()
                .bytes();
        bytemuck::pod_read_unaligned(&digest[..8])
    }
}
