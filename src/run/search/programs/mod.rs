//! The search for miscompilations: many small programs, with few cases each.
//!
//! Nobody means a random program to be right, so only crashes, hangs and results that Vulkan forbids
//! are findings.

mod memory;
mod reducer;
#[cfg(test)]
mod tests;
mod trial;

use anyhow::Result;
use arbitrary::Unstructured;
use fastrand::Rng;
pub use memory::ProgramMemory;
use reducer::{Reducer, Symptom};
use trial::{Harness, Outcome, Trial, TrialRunner, kernel_of};

use super::collector::{Collector, OtherForms};
use super::job_result::JobResult;
use super::kernel_test::KernelTest;
use crate::corpus::Finding;
use crate::device::{Backend, PrepareError, Refusal};
use crate::kernel::Mode;
use crate::number::Dtype;
use crate::reference::program::{Candidate, Dialect, GeneratedProgram, Layout};
use crate::reference::{Contract, Limits, Mismatch, NO_OPERANDS, Reference};

pub const CASES_PER_PROGRAM: u64 = 128;
/// A pipeline's fixed cost is that of about ten programs, and past this many a compiler's time grows
/// faster than their number.
pub const PROGRAMS_PER_SHADER: usize = 48;
const BYTES_PER_PROGRAM: usize = 256;
/// One shader in so many has few programs, since a compiler treats large ones differently.
const SMALL_SHADER_PERIOD: u8 = 8;
/// Of the programs that may hold a known pattern, one in so many is run all the same. Of those that
/// then fail, one in so many is reduced, in case it has another bug.
const KNOWN_PATTERN_PERIOD: u8 = 12;

/// Tries programs in place of one test's kernel.
pub struct ProgramSearch<'a> {
    backend: &'a dyn Backend,
    /// The test that stands for them all. Its own kernel is the simplest program.
    root: &'a KernelTest,
    memory: &'a ProgramMemory,
    should_stop: &'a dyn Fn() -> bool,
    rng: Rng,
    result: JobResult,
}

impl<'a> ProgramSearch<'a> {
    /// `index` is the root's in the command's work.
    pub fn new(
        backend: &'a dyn Backend,
        root: &'a KernelTest,
        index: usize,
        memory: &'a ProgramMemory,
        seed: u64,
    ) -> Self {
        Self {
            backend,
            root,
            memory,
            should_stop: &|| false,
            rng: Rng::with_seed(seed),
            result: JobResult::empty(index),
        }
    }

    /// Tries random programs until the cases are used up or `should_stop` says so.
    pub fn search(mut self, cases: u64, should_stop: &'a dyn Fn() -> bool) -> Result<JobResult> {
        self.should_stop = should_stop;
        let Some(dialect) = self.dialect()? else {
            return Ok(self.result);
        };
        let mut left = cases as usize;
        while left > 0 && self.result.refusal.is_none() {
            let (runner, programs) = self.draw_shader()?;
            let mut trials = Vec::new();
            while trials.len() < programs && left > 0 {
                let mut bytes = [0; BYTES_PER_PROGRAM];
                self.rng.fill(&mut bytes);
                let bytes = &mut Unstructured::new(&bytes);
                if let Some(trial) = self.draw_trial(runner, bytes, &dialect, left) {
                    left -= trial.cases();
                    trials.push(trial);
                }
            }
            self.check(runner, &trials)?;
            if should_stop() {
                break;
            }
        }
        Ok(self.result)
    }

    /// Tries the programs that a fuzzer's bytes make, in one shader. Also gives hashes of their parts,
    /// by which the fuzzer tells a new shape from one that it has tried.
    pub fn try_bytes(mut self, bytes: &mut Unstructured) -> Result<(JobResult, Vec<u64>)> {
        let Some(dialect) = self.dialect()? else {
            return Ok((self.result, Vec::new()));
        };
        let (runner, _) = self.draw_shader()?;
        let mut trials = Vec::new();
        for _ in 0..PROGRAMS_PER_SHADER {
            trials.extend(self.draw_trial(runner, bytes, &dialect, usize::MAX));
            if bytes.is_empty() {
                break;
            }
        }
        let mut features = Vec::new();
        for trial in &trials {
            features.extend(trial.program.shape().features());
        }
        self.check(runner, &trials)?;
        Ok((self.result, features))
    }

    fn dtype(&self) -> Dtype {
        self.root.contract.label.dtype
    }

    /// `None` if the root's own dtype is refused.
    fn dialect(&mut self) -> Result<Option<Dialect>> {
        if self.memory.dtypes.get().is_none() {
            let mut dtypes = Vec::new();
            for &dtype in Dtype::ALL.iter().filter(|dtype| dtype.is_native()) {
                if self.refusal_of(dtype)?.is_none() {
                    dtypes.push(dtype);
                }
            }
            self.memory.dtypes.get_or_init(|| dtypes);
        }
        let mut dtypes = self.memory.dtypes.get().cloned().unwrap_or_default();
        if !dtypes.contains(&self.dtype()) {
            self.result.refusal = self.refusal_of(self.dtype())?;
            dtypes.push(self.dtype());
        }
        let language = self.backend.properties().front_end.unwrap_or_default();
        let dialect = Dialect { language, dtypes };
        Ok(self.result.refusal.is_none().then_some(dialect))
    }

    /// Why the simplest program on a dtype cannot be run. Only a compiler must be run to tell.
    fn refusal_of(&self, dtype: Dtype) -> Result<Option<Refusal>> {
        let program = GeneratedProgram::new(dtype, None)?;
        match self.backend.modes(&kernel_of(program.clone())?) {
            Ok(_) if self.backend.properties().has_compiler => {}
            Ok(_) => return Ok(None),
            Err(PrepareError::Refusal(refusal)) => return Ok(Some(refusal)),
            Err(PrepareError::Other(error)) => return Err(error),
        }
        let runner = TrialRunner {
            backend: self.backend,
            harness: Harness::plain(),
        };
        let trials = Vec::from_iter(runner.trial(program, &[NO_OPERANDS], 1));
        Ok(match runner.run(&trials)? {
            Outcome::Refused(refusal) => Some(refusal),
            Outcome::Ran(_) | Outcome::Faulted(_) => None,
        })
    }

    /// What surrounds the programs of one shader, and how many it has.
    fn draw_shader(&mut self) -> Result<(TrialRunner<'a>, usize)> {
        let is_small = self.rng.u8(..SMALL_SHADER_PERIOD) == 0;
        let harness = Harness {
            mode: self.draw_mode()?,
            layout: [Layout::Straight, Layout::Branches][self.rng.usize(..2)],
            is_wide: is_small && self.rng.bool(),
        };
        let programs = match is_small {
            true => self.rng.usize(1..=PROGRAMS_PER_SHADER / 4),
            false => PROGRAMS_PER_SHADER,
        };
        let backend = self.backend;
        Ok((TrialRunner { backend, harness }, programs))
    }

    /// The modes that are worth a try are those of a program with a remainder.
    fn draw_mode(&mut self) -> Result<Mode> {
        let program = GeneratedProgram::parse("remainder(a, b)", self.dtype())?;
        let modes = match self.backend.modes(&kernel_of(program)?) {
            Ok(modes) => modes,
            Err(PrepareError::Refusal(_)) => return Ok(Mode::default()),
            Err(PrepareError::Other(error)) => return Err(error),
        };
        Ok(self.rng.choice(modes).unwrap_or_default())
    }

    /// With at most `most_cases`. `None` if the bytes make no program that is worth running.
    fn draw_trial(
        &mut self,
        runner: TrialRunner,
        bytes: &mut Unstructured,
        dialect: &Dialect,
        most_cases: usize,
    ) -> Option<Trial> {
        let program = GeneratedProgram::generate(bytes, self.dtype(), dialect)?;
        if self.skips(&program) {
            return None;
        }
        let wanted = CASES_PER_PROGRAM as usize;
        let mut cases = program.draw_cases(&mut self.rng, 2 * wanted);
        cases.retain(|&case| self.root.contract.admits(case));
        cases.push(self.root.generator.fallback);
        runner.trial(program, &cases, wanted.min(most_cases))
    }

    fn skips(&mut self, program: &GeneratedProgram) -> bool {
        self.rng.u8(..KNOWN_PATTERN_PERIOD) > 0 && self.memory.has_known_pattern(program)
    }

    /// Runs the trials in one shader. If that gives no results, each half gets its own.
    fn check(&mut self, runner: TrialRunner<'a>, trials: &[Trial]) -> Result<()> {
        if trials.is_empty() {
            return Ok(());
        }
        let outcome = runner.run(trials)?;
        let found_before = self.result.tally.wrong;
        if trials.len() > 1 && !matches!(outcome, Outcome::Ran(_)) {
            for half in trials.chunks(trials.len().div_ceil(2)) {
                if self.result.tally.wrong == found_before || !(self.should_stop)() {
                    self.check(runner, half)?;
                }
            }
        }
        match outcome {
            Outcome::Ran(suspects) => {
                self.count(trials);
                for (position, suspects) in suspects.iter().enumerate() {
                    let is_late = self.result.tally.wrong > found_before && (self.should_stop)();
                    let program = &trials[position].program;
                    if !is_late && runner.first_forbidden(program, suspects)?.is_some() {
                        self.report(runner, Symptom::WrongResult, trials, position)?;
                    }
                }
            }
            // Unless a half has shown the fault, it needs programs of both.
            Outcome::Faulted(fault) if self.result.tally.wrong == found_before => {
                if trials.len() == 1 {
                    self.count(trials);
                }
                self.report(runner, Symptom::of(&fault), trials, 0)?;
            }
            Outcome::Refused(refusal) if trials.len() == 1 => {
                tracing::info!(program = %trials[0].program, "{refusal}");
            }
            Outcome::Faulted(_) | Outcome::Refused(_) => {}
        }
        Ok(())
    }

    fn count(&mut self, trials: &[Trial]) {
        let tally = &mut self.result.tally;
        tally.programs += trials.len() as u64;
        tally.cases += trials.iter().map(Trial::cases).sum::<usize>() as u64;
    }

    /// The trial at this position has failed in a shader with the others.
    fn report(
        &mut self,
        runner: TrialRunner<'a>,
        symptom: Symptom,
        trials: &[Trial],
        position: usize,
    ) -> Result<()> {
        self.result.tally.wrong += 1;
        let program = &trials[position].program;
        if self.skips(program) {
            return Ok(());
        }
        let _span = tracing::debug_span!("reduction", ?symptom).entered();
        tracing::debug!("reducing {program}");
        let mut reducer = Reducer::new(runner, symptom, self.rng.u64(..));
        let Some(reduced) = reducer.reduce(trials, position)? else {
            tracing::warn!(%program, "it failed once, and not when its shader was run again");
            return Ok(());
        };
        let findings = self.findings(reducer.runner, &reduced)?;
        if findings.is_empty() {
            tracing::warn!(program = %reduced.program, "it failed, but not when it was judged");
        } else {
            self.memory.add_failure(&reduced.program);
        }
        self.result.findings.extend(findings);
        Ok(())
    }

    fn findings(&mut self, runner: TrialRunner, reduced: &Candidate) -> Result<Vec<Finding>> {
        let program = &reduced.program;
        let limits = Limits {
            tree: Some(program.to_string()),
            ..Limits::default()
        };
        let contract = Contract::new(program.label(), &limits)?;
        let test = KernelTest::new(kernel_of(program.clone())?, contract)?;
        let explainer = test.explainer(self.backend);
        let signature = test.contract.signature;
        // Which case is behind a crash or hang is not known yet.
        let mut cases = program.draw_cases(&mut self.rng, CASES_PER_PROGRAM as usize);
        cases.push(reduced.case);
        let mut collector = Collector::new(&test, &explainer);
        collector.collect(|collector| {
            let plan = runner.harness.plan(program);
            let case = signature.case(|index, _| reduced.case[index]);
            let got = explainer.runner.repeated(&plan, case)?;
            let form = runner.harness.form(program);
            match Mismatch::confirm(&test.contract, case, got) {
                Some(mismatch) => collector.add_failure(form, mismatch)?,
                None => drop(explainer.runner.evaluate(form, &cases)?),
            }
            Ok(OtherForms::Skip)
        })?;
        Ok(collector.findings)
    }
}
