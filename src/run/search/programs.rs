//! Generated programs: many small ones with few cases each, since a folding rule goes wrong for a
//! shape.
//!
//! Nobody means a random program to be right, so only accusations, crashes and hangs are findings.

use std::path::Path;

use anyhow::{Context, Result};
use arbitrary::Unstructured;
use fastrand::Rng;

use super::collector::{Collector, Ending, OtherForms};
use super::job_result::JobResult;
use super::kernel_test::KernelTest;
use crate::corpus::Finding;
use crate::device::runner::RunResult;
use crate::device::{Backend, PrepareError, PrepareResult};
use crate::generate::simple_cases;
use crate::kernel::{Form, Origin, Source};
use crate::reference::{Contract, GeneratedProgram, Limits, Mismatch, Operands};
use crate::triage::{Explainer, Verdict};

pub const CASES_PER_PROGRAM: u64 = 256;
const CASES_PER_RECIPE: usize = 4;
const VERDICTS_PER_PROGRAM: usize = 64;
const BYTES_PER_PROGRAM: usize = 96;

/// Tries programs in place of one test's kernel.
pub struct ProgramSearch<'a> {
    backend: &'a dyn Backend,
    /// The test that stands for them all. Its own kernel is the simplest program.
    root: &'a KernelTest,
    pub result: JobResult,
}

/// What a program is run on, and every simpler one in its place.
struct ProgramInputs {
    form: Form,
    cases: Vec<Operands>,
}

/// What a program does that is worth a report. Shrinking keeps it the same.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Misbehaviour {
    WrongResult(Verdict),
    CrashOrHang(Verdict),
}

impl<'a> ProgramSearch<'a> {
    /// `index` is the root's in the command's work.
    pub fn new(backend: &'a dyn Backend, root: &'a KernelTest, index: usize) -> Self {
        Self {
            backend,
            root,
            result: JobResult::empty(index),
        }
    }

    /// Tries random programs, at least one, until the cases are used up or `should_stop` says so.
    pub fn search(
        mut self,
        seed: u64,
        cases: u64,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<JobResult> {
        let mut rng = Rng::with_seed(seed);
        for used in (0..cases).step_by(CASES_PER_PROGRAM as usize) {
            let bytes: [u8; BYTES_PER_PROGRAM] = std::array::from_fn(|_| rng.u8(..));
            let count = CASES_PER_PROGRAM.min(cases - used);
            self.try_program(&mut Unstructured::new(&bytes), count)?;
            if self.result.refusal.is_some() || should_stop() {
                break;
            }
        }
        Ok(self.result)
    }

    /// Tries the program that these bytes make, and gives its [`GeneratedProgram::features`].
    pub fn try_program(&mut self, bytes: &mut Unstructured, cases: u64) -> Result<Vec<u64>> {
        let seed: u16 = bytes.arbitrary()?;
        let text = program_of(self.root)?.generate(bytes)?;
        let test = self.test_of(&text)?;
        let features = program_of(&test)?.features();
        match self.run_and_report(test, &mut Rng::with_seed(seed.into()), cases) {
            Ok(()) => {}
            Err(PrepareError::Refusal(refusal)) => {
                tracing::info!(text, "{refusal}");
                // A compiler that refuses one program may take the next, unless it refuses the
                // simplest too.
                if !self.root_runs() {
                    self.result.refusal = Some(refusal);
                }
            }
            Err(PrepareError::Other(error)) => return Err(error),
        }
        Ok(features)
    }

    fn root_runs(&self) -> bool {
        let runner = self.root.runner(self.backend);
        let case = self.root.generator.fallback;
        runner.alone(runner.plain_form(), case).is_ok()
    }

    fn run_and_report(&mut self, test: KernelTest, rng: &mut Rng, count: u64) -> PrepareResult<()> {
        let inputs = self.draw_inputs(&test, rng, count)?;
        let misbehaviour = self.misbehaviour(&test, &inputs)?;
        self.result.tally.cases += count;
        let Some(misbehaviour) = misbehaviour else {
            return Ok(());
        };
        let mut simplest = test;
        while let Some(simpler) = self.simpler_with(misbehaviour, &simplest, &inputs)? {
            simplest = simpler;
        }
        let text = program_of(&simplest)?.text();
        for mut finding in self.findings(&simplest, &inputs)? {
            finding.reason = format!("in {text}, {}", finding.reason);
            self.result.tally.wrong += 1;
            self.result.findings.push(finding);
        }
        Ok(())
    }

    /// Buffer operands in any one mode. Every other case is a simple one.
    fn draw_inputs(
        &self,
        test: &KernelTest,
        rng: &mut Rng,
        count: u64,
    ) -> PrepareResult<ProgramInputs> {
        let modes = self.backend.modes(&test.kernel)?;
        let mode = modes[rng.usize(..modes.len())];
        let form = Form::buffers(test.contract.signature.arity(), mode);
        let generator = &self.root.generator;
        let mut cases = generator.sample(rng, count as usize, CASES_PER_RECIPE);
        let simple = simple_cases(&self.root.contract);
        for case in cases.iter_mut().step_by(2) {
            *case = rng.choice(&simple).copied().unwrap_or(*case);
        }
        Ok(ProgramInputs { form, cases })
    }

    /// The simplest program, one step from this one, that misbehaves in the same way.
    fn simpler_with(
        &self,
        misbehaviour: Misbehaviour,
        test: &KernelTest,
        inputs: &ProgramInputs,
    ) -> PrepareResult<Option<KernelTest>> {
        for text in program_of(test)?.simpler() {
            let simpler = self.test_of(&text)?;
            if self.misbehaviour(&simpler, inputs)? == Some(misbehaviour) {
                return Ok(Some(simpler));
            }
        }
        Ok(None)
    }

    fn test_of(&self, text: &str) -> Result<KernelTest> {
        let root = &self.root.contract;
        let limits = Limits {
            tree: Some(text.into()),
            ..root.limits.clone()
        };
        let contract = Contract::new(root.label, &limits)?;
        let origin = Origin::from(Source::Program(text.into()));
        let kernel = origin.load(Path::new(""), &contract.reference)?;
        KernelTest::new(kernel, contract)
    }

    /// Far cheaper than [`Self::findings`], since no operands are shrunk.
    fn misbehaviour(
        &self,
        test: &KernelTest,
        inputs: &ProgramInputs,
    ) -> PrepareResult<Option<Misbehaviour>> {
        let mut accusation = None;
        let crashes = self.collect(test, |collector| {
            accusation = first_accusation(collector.explainer, inputs)?;
            Ok(())
        })?;
        Ok(match (accusation, crashes.first()) {
            (Some((verdict, _)), _) => Some(Misbehaviour::WrongResult(verdict)),
            (None, Some(crash)) => Some(Misbehaviour::CrashOrHang(crash.class.verdict)),
            (None, None) => None,
        })
    }

    fn findings(&self, test: &KernelTest, inputs: &ProgramInputs) -> PrepareResult<Vec<Finding>> {
        self.collect(test, |collector| {
            match first_accusation(collector.explainer, inputs)? {
                Some((_, mismatch)) => collector.add_failure(inputs.form, mismatch),
                None => Ok(()),
            }
        })
    }

    /// The findings of some work on one program.
    fn collect(
        &self,
        test: &KernelTest,
        work: impl FnOnce(&mut Collector) -> RunResult<()>,
    ) -> PrepareResult<Vec<Finding>> {
        let explainer = test.explainer(self.backend);
        let mut collector = Collector::new(test, &explainer);
        let ending = collector.collect(|collector| {
            work(collector)?;
            Ok(OtherForms::Skip)
        })?;
        match ending {
            Ending::Refused(refusal) => Err(refusal.into()),
            Ending::Finished | Ending::CrashedOrHung(_) => Ok(collector.findings),
        }
    }
}

/// A wrong result that is a driver's or a compiler's fault, from the most ordinary region that has
/// one.
fn first_accusation(
    explainer: &Explainer,
    inputs: &ProgramInputs,
) -> RunResult<Option<(Verdict, Mismatch)>> {
    let runner = &explainer.runner;
    let batch = runner.evaluate(inputs.form, &inputs.cases)?;
    let mut wrong = Vec::new();
    for (lane, &operands) in inputs.cases.iter().enumerate() {
        wrong.extend(Mismatch::confirm(
            runner.contract,
            operands,
            batch.results(lane),
        ));
    }
    wrong.sort_by_key(|mismatch| mismatch.region);
    for mismatch in wrong.into_iter().take(VERDICTS_PER_PROGRAM) {
        let verdict = explainer.verdict(inputs.form, &mismatch)?;
        if verdict.is_accusation() {
            return Ok(Some((verdict, mismatch)));
        }
    }
    Ok(None)
}

fn program_of(test: &KernelTest) -> Result<&dyn GeneratedProgram> {
    let contract = &test.contract;
    contract
        .reference
        .program()
        .with_context(|| format!("{} is no generated program", contract.label))
}
