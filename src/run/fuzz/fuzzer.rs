//! Running libFuzzer's inputs.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use arbitrary::Unstructured;
use fastrand::Rng;

use super::features;
use super::input::RecipeInput;
use super::target::FuzzTarget;
use crate::device::runner::RunResult;
use crate::device::{Backend, PrepareResult};
use crate::generate::Recipe;
use crate::kernel::{Form, Mode};
use crate::number::lanes::LANES;
use crate::reference::{Batch, Cause, Checker, Mismatch, Region};
use crate::run::search::{
    Collector, JobResult, KernelTest, OtherForms, ProgramMemory, ProgramSearch, Sampler, Variation,
};
use crate::triage::{Explainer, Verdict};

/// A dispatch and libFuzzer's own bookkeeping cost as much as thousands of cases.
const BLOCKS_PER_RECIPE: usize = 8;
const CASES_WITH_CONSTANTS: u64 = 2048;
/// After so many inputs with one kind of failure, only one in [`LATER_VERDICT_PERIOD`] gets
/// verdicts on it.
const EARLY_VERDICTS: u32 = 64;
const LATER_VERDICT_PERIOD: u32 = 16;

/// What can be told of a failure without the cost of a verdict.
type FailureKind = (Form, Region, Cause);

/// Runs the inputs of one target. An input always finds, in a new fuzzer, all that it ever finds.
pub struct Fuzzer<'a> {
    target: FuzzTarget,
    backend: &'a dyn Backend,
    tests: &'a [KernelTest],
    /// One for each test. They keep its pipelines from one input to the next.
    explainers: Vec<Explainer<'a>>,
    /// One for each test.
    fuzzed: Vec<FuzzedTest>,
    programs: ProgramMemory,
}

impl<'a> Fuzzer<'a> {
    pub fn new(target: FuzzTarget, backend: &'a dyn Backend, tests: &'a [KernelTest]) -> Self {
        Self {
            target,
            backend,
            tests,
            explainers: tests.iter().map(|test| test.explainer(backend)).collect(),
            fuzzed: (0..tests.len()).map(FuzzedTest::new).collect(),
            programs: ProgramMemory::default(),
        }
    }

    /// What the input finds, shrunk and marked with its hash. `None` if its test has been stopped.
    pub fn run(&mut self, data: &[u8]) -> Result<Option<JobResult>> {
        let mut result = match self.target {
            FuzzTarget::Fold => self.run_program(data)?,
            _ => self.run_recipes(data)?,
        };
        if let Some(result) = &mut result {
            for finding in &mut result.findings {
                finding.artifacts = vec![self.target.artifact(data)];
            }
        }
        Ok(result)
    }

    /// The first byte picks the test, the next two seed the cases, and the rest make programs.
    fn run_program(&self, data: &[u8]) -> Result<Option<JobResult>> {
        let bytes = &mut Unstructured::new(data);
        let index = usize::from(bytes.arbitrary::<u8>()?) % self.tests.len();
        let test = &self.tests[index];
        if test.is_stopped() {
            return Ok(None);
        }
        let seed = bytes.arbitrary::<u16>()?.into();
        let search = ProgramSearch::new(self.backend, test, index, &self.programs, seed);
        let (result, program_features) = search.try_bytes(bytes)?;
        features::record_program(index, &program_features);
        Ok(Some(result))
    }

    fn run_recipes(&mut self, data: &[u8]) -> Result<Option<JobResult>> {
        let input = RecipeInput::decode(data)?;
        let index = usize::from(input.test) % self.tests.len();
        let test = &self.tests[index];
        if test.is_stopped() {
            return Ok(None);
        }
        let fuzzed = &mut self.fuzzed[index];
        let mut collector = Collector::new(test, &self.explainers[index]);
        collector.collect(|collector| {
            fuzzed.run(collector, &input)?;
            Ok(OtherForms::AllFindings)
        })?;
        Ok(Some(collector.into_result(index)))
    }
}

/// What a fuzzer remembers of one test.
struct FuzzedTest {
    index: usize,
    /// `None` until an input asks for one.
    variations: Option<Vec<Variation>>,
    searched_sizes: HashSet<Variation>,
    /// How many inputs have had a failure of each kind.
    inputs_with: HashMap<FailureKind, u32>,
}

impl FuzzedTest {
    fn new(index: usize) -> Self {
        Self {
            index,
            variations: None,
            searched_sizes: HashSet::new(),
            inputs_with: HashMap::new(),
        }
    }

    fn run(&mut self, collector: &mut Collector, input: &RecipeInput) -> RunResult<()> {
        let Some(variation) = self.variation(collector, input)? else {
            let mode = collector.runner.plain_form().mode;
            return self.check_buffers(collector, mode, &input.recipes);
        };
        let outcome = match variation {
            Variation::Buffers(mode) => self.check_buffers(collector, mode, &input.recipes),
            // A search of sizes takes as long as a thousand inputs, and makes its own cases.
            Variation::Sizes(_) if !self.searched_sizes.insert(variation) => Ok(()),
            Variation::Sizes(_) => Sampler::new(collector, 0, 0).try_variation(variation),
            Variation::Identities(mode) => {
                Sampler::new(collector, 0, CASES_WITH_CONSTANTS).try_identities(mode)
            }
            Variation::Constants(mode) => {
                let mut constant_rng = Rng::with_seed(input.constant_seed);
                let mut operand_rng = input.recipes[0].rng();
                let mut sampler = Sampler::new(collector, 0, CASES_WITH_CONSTANTS);
                sampler.try_constants(mode, &mut constant_rng, &mut operand_rng)
            }
        };
        collector.test.allow_refused_form(outcome)
    }

    /// `None` for the plain form.
    fn variation(
        &mut self,
        collector: &Collector,
        input: &RecipeInput,
    ) -> PrepareResult<Option<Variation>> {
        let Some(number) = input.variation else {
            return Ok(None);
        };
        let variations = match &mut self.variations {
            Some(variations) => variations,
            unknown => unknown.insert(Variation::all(collector.runner)?),
        };
        Ok(variations.iter().cycle().nth(number.into()).copied())
    }

    fn check_buffers(
        &mut self,
        collector: &mut Collector,
        mode: Mode,
        recipes: &[Recipe],
    ) -> RunResult<()> {
        let test = collector.test;
        let runner = collector.runner;
        let mut batch = Batch::new(runner.signature());
        batch.resize(recipes.len() * BLOCKS_PER_RECIPE * LANES);
        test.generator
            .write(recipes.iter().cloned(), BLOCKS_PER_RECIPE, &mut batch);
        runner.run_buffers(mode, &mut batch)?;

        let mut checker = Checker::new(&test.contract, recipes[0].rng().u64(..));
        let mut sample = Vec::new();
        for position in 0..batch.blocks() {
            checker.sample_block(&batch, position, &mut sample)?;
            if position % BLOCKS_PER_RECIPE == 0 {
                features::record_block(self.index, mode, &test.contract, &checker);
            }
        }
        collector.tally.add(&checker.tally);
        let form = runner.buffer_form(mode);
        if checker.tally.wrong > 0 {
            collector.add_changed_failures(form, &batch)?;
        }
        self.add_failures(collector, form, &sample)
    }

    /// Adds those of one input's failures whose kind is due a verdict.
    fn add_failures(
        &mut self,
        collector: &mut Collector,
        form: Form,
        sample: &[(usize, Mismatch)],
    ) -> RunResult<()> {
        let explainer = collector.explainer;
        let mut is_due = HashMap::new();
        for (_, mismatch) in sample {
            let cause = explainer.cause(Verdict::Unexplained, form, mismatch)?;
            let kind = (form, mismatch.region, cause);
            if *is_due.entry(kind).or_insert_with(|| self.count_input(kind)) {
                collector.add_failure(form, *mismatch)?;
            }
        }
        Ok(())
    }

    /// Counts one more input with this kind of failure, and says whether it gets verdicts.
    fn count_input(&mut self, kind: FailureKind) -> bool {
        let count = self.inputs_with.entry(kind).or_default();
        let earlier = *count;
        *count = earlier.wrapping_add(1);
        earlier < EARLY_VERDICTS || earlier.is_multiple_of(LATER_VERDICT_PERIOD)
    }
}
