//! Running many generated programs in one shader.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use crate::device::{Backend, DeviceError, Fault, PrepareResult, Program, Refusal};
use crate::kernel::{CompileError, Form, Kernel, Mode, Origin, Plan, Source};
use crate::reference::program::{Evaluation, GeneratedProgram, Latitude, Layout};
use crate::reference::{Batch, NO_OPERANDS, Operands, Reference};

/// The interpreter is asked about so many of a program's unexpected results.
const QUESTIONS_PER_PROGRAM: usize = 6;

/// A program with cases for which it is defined.
#[derive(Clone)]
pub struct Trial {
    pub program: GeneratedProgram,
    /// Never empty.
    cases: Vec<(Operands, Evaluation)>,
}

impl Trial {
    pub fn cases(&self) -> usize {
        self.cases.len()
    }

    pub fn first_case(&self) -> Operands {
        self.cases[0].0
    }
}

/// All that a shader has besides its programs. A fault may depend on any of it.
#[derive(Clone, Copy, PartialEq)]
pub struct Harness {
    pub mode: Mode,
    pub layout: Layout,
    /// Whether an invocation takes four cases, which it loads and stores as vectors.
    pub is_wide: bool,
}

impl Harness {
    pub fn plain() -> Self {
        Self {
            mode: Mode::default(),
            layout: Layout::Branches,
            is_wide: false,
        }
    }

    pub fn form(self, program: &GeneratedProgram) -> Form {
        Form::buffers(program.signature().arity(), self.mode)
    }

    pub fn plan(self, program: &GeneratedProgram) -> Plan {
        let mut plan = Plan::alone(self.form(program), NO_OPERANDS);
        if self.is_wide {
            plan.slots.resize(4, plan.slots[0]);
        }
        plan
    }
}

/// A result that is not the ideal one.
#[derive(Clone, Copy)]
pub struct Suspect {
    pub case: Operands,
    pub got: u64,
}

pub enum Outcome {
    /// The suspects of each trial, the likeliest first.
    Ran(Vec<Vec<Suspect>>),
    Faulted(Fault),
    Refused(Refusal),
}

#[derive(Clone, Copy)]
pub struct TrialRunner<'a> {
    pub backend: &'a dyn Backend,
    pub harness: Harness,
}

impl TrialRunner<'_> {
    /// Keeps the first `most` cases that can be judged. `None` if there is none.
    pub fn trial(
        &self,
        program: GeneratedProgram,
        cases: &[Operands],
        most: usize,
    ) -> Option<Trial> {
        let greatest = self.greatest_latitude();
        let judged = |&case: &Operands| {
            let evaluation = program.evaluate(case)?;
            (evaluation.latitude <= greatest).then_some((case, evaluation))
        };
        let cases: Vec<_> = cases.iter().filter_map(judged).take(most).collect();
        (!cases.is_empty()).then_some(Trial { program, cases })
    }

    /// A front end may fold floats at any precision, so it answers only for exact results.
    fn greatest_latitude(&self) -> Latitude {
        if self.backend.properties().front_end.is_some() {
            Latitude::Exact
        } else if self.harness.mode == Mode::default() {
            Latitude::Rounded
        } else {
            Latitude::Special
        }
    }

    pub fn run(&self, trials: &[Trial]) -> Result<Outcome> {
        match self.evaluate(trials) {
            Ok(batch) => Ok(Outcome::Ran(self.suspects(trials, &batch))),
            Err(DeviceError::Fault(fault)) => Ok(Outcome::Faulted(fault)),
            Err(DeviceError::Refusal(refusal)) => Ok(Outcome::Refused(refusal)),
            // A fault of ulpfuzz's own glslang costs one program, and not the search.
            Err(DeviceError::Other(error)) if error.is::<CompileError>() => {
                Ok(Outcome::Refused(Refusal::Rejected(error.to_string())))
            }
            Err(DeviceError::Other(error)) => Err(error),
        }
    }

    pub fn combined(&self, trials: &[Trial]) -> GeneratedProgram {
        let programs: Vec<_> = trials.iter().map(|trial| &trial.program).collect();
        GeneratedProgram::combine(&programs, self.harness.layout)
    }

    fn evaluate(&self, trials: &[Trial]) -> Result<Batch, DeviceError> {
        let combined = self.combined(trials);
        let mut cases = Vec::new();
        for (position, trial) in trials.iter().enumerate() {
            for &(case, _) in &trial.cases {
                cases.push(case_among(trials, position, case));
            }
        }
        let mut batch = Batch::of(combined.signature(), &cases);
        let plan = self.harness.plan(&combined);
        self.prepare(combined, &plan)?.evaluate(&mut batch)?;
        Ok(batch)
    }

    fn prepare(&self, program: GeneratedProgram, plan: &Plan) -> PrepareResult<Rc<dyn Program>> {
        self.backend.prepare(&kernel_of(program)?, plan)
    }

    fn suspects(&self, trials: &[Trial], batch: &Batch) -> Vec<Vec<Suspect>> {
        let mut results = (0..batch.len()).map(|lane| batch.results(lane)[0]);
        let mut all = Vec::new();
        for trial in trials {
            let dtype = trial.program.dtype();
            let mut ranked = Vec::new();
            for (&(case, ideal), got) in trial.cases.iter().zip(&mut results) {
                let are_zeros = dtype.to_f64(got) == 0.0 && dtype.to_f64(ideal.bits) == 0.0;
                if dtype.same(ideal.bits, got) || (are_zeros && !self.harness.mode.strict) {
                    continue;
                }
                let distance = dtype.ordinal(got).abs_diff(dtype.ordinal(ideal.bits));
                let is_near = ideal.latitude == Latitude::Rounded && distance < 4;
                ranked.push(((is_near, ideal.latitude), Suspect { case, got }));
            }
            ranked.sort_by_key(|&(rank, _)| rank);
            ranked.truncate(QUESTIONS_PER_PROGRAM);
            all.push(ranked.into_iter().map(|(_, suspect)| suspect).collect());
        }
        all
    }

    /// The first of a program's suspects that Vulkan forbids for certain.
    pub fn first_forbidden(
        &self,
        program: &GeneratedProgram,
        suspects: &[Suspect],
    ) -> Result<Option<Suspect>> {
        if suspects.is_empty() {
            return Ok(None);
        }
        let plan = Plan::alone(self.harness.form(program), NO_OPERANDS);
        let prepared = self.prepare(program.clone(), &plan);
        let prepared = prepared.map_err(|error| error.into_error())?;
        let Some(model) = prepared.model() else {
            return Ok(None);
        };
        let is_forbidden = |suspect: &&Suspect| model.forbids(suspect.case, [suspect.got, 0]);
        Ok(suspects.iter().find(is_forbidden).copied())
    }
}

/// The case with which the trials' combined program runs one of them.
pub fn case_among(trials: &[Trial], position: usize, case: Operands) -> Operands {
    match trials.len() {
        1 => case,
        _ => GeneratedProgram::choosing(position, case),
    }
}

pub fn kernel_of(program: GeneratedProgram) -> Result<Kernel> {
    let origin = Origin::from(Source::Program(program.to_string()));
    let reference: Arc<dyn Reference> = Arc::new(program);
    origin.load(Path::new(""), &reference)
}
