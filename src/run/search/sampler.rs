//! Sampling one test, for a set number of cases. Its seed decides all that it does.

use fastrand::Rng;

use super::buffer_search::{BufferSearch, SimpleCases};
use super::collector::Collector;
use super::constants::identity_cases;
use super::job_result::Warning;
use super::kernel_test::KernelTest;
use super::size_search::{SizeSearch, SizeSet};
use super::variation::Variation;
use crate::device::runner::{KernelRunner, RunResult};
use crate::generate::simple_cases;
use crate::kernel::{Code, Feed, Form, Mode};
use crate::reference::{Batch, Checker, Operands};
use crate::triage::undefined_reliance;

/// For one program's worth of constants.
const TABLE_CASES: u64 = 1 << 14;
/// A mode other than the main one gets an eighth of the cases that are left, but no fewer than this.
const LEAST_MODE_CASES: u64 = 1 << 16;
const INTERPRETED_CASES: usize = 64;

pub struct Sampler<'job, 'test> {
    collector: &'job mut Collector<'test>,
    test: &'test KernelTest,
    runner: &'test KernelRunner<'test>,
    rng: Rng,
    cases_left: u64,
    should_stop: &'job dyn Fn() -> bool,
}

impl<'job, 'test> Sampler<'job, 'test> {
    pub fn new(collector: &'job mut Collector<'test>, seed: u64, cases: u64) -> Self {
        Self {
            test: collector.test,
            runner: collector.runner,
            collector,
            rng: Rng::with_seed(seed),
            cases_left: cases,
            should_stop: &|| false,
        }
    }

    /// Makes it leave cases unused once `should_stop` says so.
    pub fn until(self, should_stop: &'job dyn Fn() -> bool) -> Self {
        Self {
            should_stop,
            ..self
        }
    }

    /// Looks for reliance on undefined behaviour, which may not show on this device.
    pub fn look_for_undefined(&mut self) -> RunResult<()> {
        let test = self.test;
        let mut cases = simple_cases(&test.contract);
        cases.truncate(INTERPRETED_CASES);
        cases.extend(
            test.generator
                .sample(&mut Rng::with_seed(0), INTERPRETED_CASES, 2),
        );
        // A module that is launched wrongly fails here, before the interpreter looks for its stores.
        if matches!(test.kernel.code, Code::Module { .. }) {
            self.runner.evaluate(self.runner.plain_form(), &cases)?;
        }
        if let Some((operands, why)) = undefined_reliance(self.runner, &cases)? {
            self.collector.warning = Some(Warning {
                contract: test.contract.clone(),
                kernel: test.kernel.name.clone(),
                operands,
                reason: why.to_string(),
            });
        }
        Ok(())
    }

    /// Uses all the cases that are left on buffer operands.
    pub fn finish_with_buffers(mut self, mode: Mode, start: SimpleCases) -> RunResult<()> {
        self.try_buffers(mode, start, self.cases_left)
    }

    /// A device or compiler may refuse a variation, and the rest of the test goes on.
    pub fn try_variation(&mut self, variation: Variation) -> RunResult<()> {
        let outcome = match variation {
            Variation::Sizes(set) => self.try_sizes(set),
            Variation::Buffers(mode) => {
                self.try_buffers(mode, SimpleCases::First, self.share_of_a_mode())
            }
            Variation::Identities(mode) => self.try_identities(mode),
            Variation::Constants(mode) => {
                let mut operand_rng = self.rng.fork();
                let mut constant_rng = operand_rng.fork();
                self.try_constants(mode, &mut constant_rng, &mut operand_rng)
            }
        };
        self.test.allow_refused_form(outcome)
    }

    /// How many cases a mode other than the main one gets.
    fn share_of_a_mode(&self) -> u64 {
        let least = self.cases_left.min(LEAST_MODE_CASES);
        least.max(self.cases_left / 8)
    }

    /// It repeats a few cases many times, so they are not counted.
    fn try_sizes(&mut self, set: SizeSet) -> RunResult<()> {
        match SizeSearch::new(self.collector, self.rng.fork())? {
            Some(mut search) => search.run(set, self.should_stop),
            None => Ok(()),
        }
    }

    fn try_buffers(&mut self, mode: Mode, start: SimpleCases, cases: u64) -> RunResult<()> {
        let plan = self.runner.plan_for(cases, mode, Feed::Buffer)?;
        let allowed = cases.min(self.cases_left);
        let mut search = BufferSearch::new(&self.test.contract, plan, self.rng.u64(..), allowed);
        let outcome = search.run(self.collector, &mut self.rng, start, self.should_stop);
        // What was run before a crash counts too.
        self.cases_left -= allowed - search.cases_left;
        self.collector.tally.add(&search.checker.tally);
        outcome
    }

    /// One program's worth of constants, in every form of the mode that has some. `constant_rng`
    /// decides the program.
    pub fn try_constants(
        &mut self,
        mode: Mode,
        constant_rng: &mut Rng,
        operand_rng: &mut Rng,
    ) -> RunResult<()> {
        let mut forms = self.runner.constant_forms(mode);
        if forms.is_empty() {
            return Ok(());
        }
        constant_rng.shuffle(&mut forms);
        let slot_forms: Vec<_> = forms
            .into_iter()
            .cycle()
            .take(self.runner.slots()?)
            .collect();
        let constants: Vec<_> = slot_forms.iter().map(|form| form.constants()).collect();
        let count = TABLE_CASES.min(self.cases_left) as usize;
        let generator = &self.test.generator;
        let table = generator.table(constant_rng, operand_rng, &constants, count);
        let mut cases = Vec::new();
        for (form, slot_cases) in slot_forms.into_iter().zip(table) {
            cases.extend(slot_cases.into_iter().map(|operands| (form, operands)));
        }
        self.check_constants(mode, cases)
    }

    /// The constants that folding rules match.
    pub fn try_identities(&mut self, mode: Mode) -> RunResult<()> {
        let Some(&constant_form) = self.runner.constant_forms(mode).first() else {
            return Ok(());
        };
        let buffers = self.runner.buffer_form(mode);
        let cases = identity_cases(self.test, buffers, constant_form.feeds[0], &mut self.rng);
        self.check_constants(mode, cases)
    }

    fn check_constants(&mut self, mode: Mode, mut cases: Vec<(Form, Operands)>) -> RunResult<()> {
        let runner = self.runner;
        let contract = &self.test.contract;
        let signature = contract.signature;
        cases.retain(|&(form, operands)| !runner.is_excluded(form, operands));
        let allowed = self.cases_left.min(cases.len() as u64);
        cases.truncate(allowed as usize);
        self.cases_left -= allowed;

        let results = runner.evaluate_mixed(&cases)?;
        let operands: Vec<_> = cases.iter().map(|&(_, operands)| operands).collect();
        let mut batch = runner.evaluate(runner.buffer_form(mode), &operands)?;
        let mut differing = Vec::new();
        for (lane, &with_constants) in results.iter().enumerate() {
            if !signature.same(with_constants, batch.results(lane)) {
                differing.push(lane);
            }
            batch.set_results(lane, with_constants);
        }
        let mut checker = Checker::new(contract, self.rng.u64(..));
        checker.wrong_lanes(&batch)?;
        self.collector.tally.add(&checker.tally);

        // What buffer operands give too is their search's to find.
        let forms: Vec<_> = differing.iter().map(|&lane| cases[lane].0).collect();
        self.add_failures(&forms, &batch.select(signature, &differing))
    }

    /// Adds a sample of the wrong results in a batch that has a form for each lane.
    fn add_failures(&mut self, forms: &[Form], batch: &Batch) -> RunResult<()> {
        let mut failures = Vec::new();
        for (lane, mismatch) in Checker::new(&self.test.contract, 0).sample(batch)? {
            failures.push((forms[lane], mismatch));
        }
        let explainer = self.collector.explainer;
        failures.extend(explainer.defined_relatives(&failures)?);
        for (form, mismatch) in failures {
            self.collector.add_failure(form, mismatch)?;
        }
        Ok(())
    }
}
