//! `ulpfuzz run`: samples every test, in the rounds of a [`Schedule`].
//!
//! Round 0 tries buffer operands in the default mode. Each later round also tries a [`Variation`].

use anyhow::Result;

use super::buffer_search::SimpleCases;
use super::collector::{Collector, OtherForms};
use super::job_result::JobResult;
use super::kernel_test::KernelTest;
use super::pool::WorkerPool;
use super::programs::{CASES_PER_PROGRAM, PROGRAMS_PER_SHADER, ProgramMemory, ProgramSearch};
use super::recorder::Recorder;
use super::sampler::Sampler;
use super::schedule::{Budget, ROUNDS_FOR_ALL_VARIATIONS, SamplingJob, Schedule};
use super::summary::Summary;
use super::variation::Variation;
use super::work::Work;
use crate::corpus::Corpus;
use crate::device::runner::{KernelRunner, RunResult};
use crate::device::{Backend, PrepareResult};
use crate::kernel::Mode;

/// After this round only one in [`LATER_VARIATION_PERIOD`] has a variation: a pipeline costs as
/// much as 2^24 cases.
const LAST_ROUND_OF_VARIATIONS: u64 = 2 * ROUNDS_FOR_ALL_VARIATIONS;
const LATER_VARIATION_PERIOD: u64 = 4;
const LAST_ROUND_OF_SIMPLE_CASES: u64 = 1;
/// For a compiler under test, each round has two more programs of constants than the last, up to
/// this many.
const MAX_COMPILER_PROGRAMS: u64 = 16;
const GENERATED_PROGRAMS_PER_JOB: u64 = 2 * PROGRAMS_PER_SHADER as u64;
/// With more tests, reaching them all comes before detail: stored examples are trusted, and
/// findings are not tried in every form until round 1.
const FEW_TESTS: usize = 64;

pub struct Campaign<'a> {
    pub work: &'a Work,
    pub corpus: &'a Corpus,
    pub pool: WorkerPool<'a>,
    pub budget: Budget,
    pub seed: u64,
}

impl Campaign<'_> {
    /// `progress` is called after each job.
    pub fn run(&self, mut progress: impl FnMut(&Recorder)) -> Result<Summary> {
        let mut recorder = self.open_recorder()?;
        let memory = ProgramMemory::default();
        self.pool.run(
            self.jobs(),
            |backend, job| self.run_job(backend, job, &memory),
            |result| {
                recorder.record(result)?;
                progress(&recorder);
                Ok(())
            },
        )?;
        Ok(recorder.finish())
    }

    fn open_recorder(&self) -> Result<Recorder<'_>> {
        let backend = (self.pool.connect)()?;
        let device = backend.device().clone();
        let trust_examples = !self.has_few_tests();
        let mut recorder = Recorder::open(self.work, self.corpus, device, trust_examples)?;
        recorder.summary.seed = Some(self.seed);
        for (index, tested) in recorder.summary.tested.iter_mut().enumerate() {
            tested.is_in_other_shard = !self.pool.shard.owns(index as u64);
        }
        Ok(recorder)
    }

    fn has_few_tests(&self) -> bool {
        self.work.tests.len() <= FEW_TESTS
    }

    /// This shard's jobs. A test moves on to the next shard with each round.
    fn jobs(&self) -> impl Iterator<Item = SamplingJob> + Send {
        let tests = &self.work.tests;
        let shard = self.pool.shard;
        Schedule::new(tests, self.budget)
            .flatten()
            .filter(move |job| shard.owns(job.test as u64 + job.round))
            .filter(|job| !tests[job.test].is_stopped())
    }

    fn run_job(
        &self,
        backend: &dyn Backend,
        job: SamplingJob,
        memory: &ProgramMemory,
    ) -> Result<JobResult> {
        let test = &self.work.tests[job.test];
        let label = test.contract.label;
        let kernel = test.kernel.name.as_str();
        let _span =
            tracing::debug_span!("job", reference = %label, kernel, round = job.round).entered();
        if test.stands_for_many_programs() {
            return self.search_programs(backend, job, memory);
        }
        let explainer = test.explainer(backend);
        let mut collector = Collector::new(test, &explainer);
        collector.collect(|collector| {
            self.sample(collector, job)?;
            Ok(self.other_forms(job.round))
        })?;
        let tally = collector.tally;
        tracing::debug!(
            cases = tally.cases,
            wrong = tally.wrong,
            asked = tally.asked,
            "done"
        );
        Ok(collector.into_result(job.test))
    }

    fn search_programs(
        &self,
        backend: &dyn Backend,
        job: SamplingJob,
        shared_memory: &ProgramMemory,
    ) -> Result<JobResult> {
        // A number of cases is to be repeated exactly, so its jobs must not learn from each other.
        let own_memory = shared_memory.without_patterns();
        let (cases, memory) = match self.budget {
            Budget::Cases(_) => (job.cases, &own_memory),
            Budget::Pass | Budget::Time => (
                GENERATED_PROGRAMS_PER_JOB * CASES_PER_PROGRAM,
                shared_memory,
            ),
        };
        let test = &self.work.tests[job.test];
        let seed = self.seed_for(test, job.round);
        let search = ProgramSearch::new(backend, test, job.test, memory, seed);
        search.search(cases, &|| self.pool.should_stop())
    }

    fn sample(&self, collector: &mut Collector, job: SamplingJob) -> RunResult<()> {
        let test = collector.test;
        let runner = collector.runner;
        let should_stop = || self.pool.should_stop();
        let seed = self.seed_for(test, job.round);
        let mut sampler = Sampler::new(collector, seed, job.cases).until(&should_stop);
        if job.round == 0 {
            sampler.look_for_undefined()?;
        }
        for variation in self.variations(test, runner, job.round)? {
            sampler.try_variation(variation)?;
        }
        for _ in 0..compiler_programs(runner, job.round) {
            if should_stop() {
                break;
            }
            sampler.try_variation(Variation::Constants(Mode::default()))?;
        }
        let start = if job.round <= LAST_ROUND_OF_SIMPLE_CASES {
            SimpleCases::First
        } else {
            SimpleCases::Skip
        };
        sampler.finish_with_buffers(runner.plain_form().mode, start)
    }

    /// The variations whose turn it is in a round.
    fn variations(
        &self,
        test: &KernelTest,
        runner: &KernelRunner,
        round: u64,
    ) -> PrepareResult<Vec<Variation>> {
        let Some(mut turn) = variation_turn(round) else {
            return Ok(Vec::new());
        };
        // With many tests a run may end in round 1, so there the seed picks which variation comes
        // first.
        if !self.has_few_tests() {
            turn += self.seed_for(test, u64::MAX) >> 8;
        }
        let all = Variation::all(runner)?;
        let period = all.len().clamp(1, ROUNDS_FOR_ALL_VARIATIONS as usize);
        let first = turn as usize % period;
        Ok(all.into_iter().skip(first).step_by(period).collect())
    }

    fn other_forms(&self, round: u64) -> OtherForms {
        let has_time = round > 0 && !self.pool.should_stop();
        if self.has_few_tests() || has_time {
            OtherForms::AllFindings
        } else {
            OtherForms::AccusationsOnly
        }
    }

    /// A test's cases do not depend on what else is being tested.
    fn seed_for(&self, test: &KernelTest, round: u64) -> u64 {
        let text = format!("{} {} {round}", self.seed, test.contract.label);
        let digest = sha1_smol::Sha1::from(text).digest().bytes();
        bytemuck::pod_read_unaligned(&digest[..8])
    }
}

/// A number that goes up by one from each round that has variations to the next. `None` for any
/// other round.
fn variation_turn(round: u64) -> Option<u64> {
    let has_variations =
        round <= LAST_ROUND_OF_VARIATIONS || round.is_multiple_of(LATER_VARIATION_PERIOD);
    if round == 0 || !has_variations {
        return None;
    }
    let later_turn = LAST_ROUND_OF_VARIATIONS + round / LATER_VARIATION_PERIOD;
    Some(later_turn.min(round - 1))
}

/// How many more programs of constants a round has. A compiler's faults lie more in programs than
/// in operands.
fn compiler_programs(runner: &KernelRunner, round: u64) -> u64 {
    if runner.backend.properties().has_compiler && runner.takes_constants(Mode::default()) {
        round.saturating_mul(2).min(MAX_COMPILER_PROGRAMS)
    } else {
        0
    }
}
