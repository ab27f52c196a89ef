//! From a program that fails among others to the simplest one that fails alike.

use anyhow::Result;
use fastrand::Rng;

use super::trial::{Harness, Outcome, Trial, TrialRunner, case_among};
use crate::device::Fault;
use crate::reference::program::{Candidate, GeneratedProgram};

const CANDIDATES_PER_SHADER: usize = 32;
/// Each candidate runs on the case that failed, and on so many of its own.
const CASES_PER_CANDIDATE: usize = 48;
/// A reduction ends where it is when it has cost this much. A shader costs 1, and a hang far more.
const BUDGET: usize = 400;
const COST_OF_A_HANG: usize = 40;

/// How a program fails. Reducing keeps it the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    WrongResult,
    Crash,
    Hang,
}

impl Symptom {
    pub fn of(fault: &Fault) -> Self {
        match fault {
            Fault::Crash(_) => Self::Crash,
            Fault::Hang => Self::Hang,
        }
    }
}

pub struct Reducer<'a> {
    pub runner: TrialRunner<'a>,
    symptom: Symptom,
    rng: Rng,
    cost: usize,
}

impl<'a> Reducer<'a> {
    pub fn new(runner: TrialRunner<'a>, symptom: Symptom, seed: u64) -> Self {
        Self {
            runner,
            symptom,
            rng: Rng::with_seed(seed),
            cost: 0,
        }
    }

    /// The trial at this position fails in a shader with the others. `None` if it does not do so
    /// again.
    pub fn reduce(&mut self, trials: &[Trial], position: usize) -> Result<Option<Candidate>> {
        let Some(mut simplest) = self.with_fewest_neighbours(trials, position)? else {
            return Ok(None);
        };
        self.simplify_harness(&simplest)?;
        while let Some(simpler) = self.step(&simplest)? {
            tracing::debug!("reduced to {}", simpler.program);
            simplest = simpler;
        }
        Ok(Some(simplest))
    }

    /// One program, which holds the trial's and those that its fault needs beside it.
    fn with_fewest_neighbours(
        &mut self,
        trials: &[Trial],
        mut position: usize,
    ) -> Result<Option<Candidate>> {
        if let Some(alone) = self.failure_among(&trials[position..=position], 0)? {
            return Ok(Some(alone));
        }
        let mut trials = trials.to_vec();
        let mut failure = self.failure_among(&trials, position)?;
        let mut length = trials.len() / 2;
        while failure.is_some() && length > 0 {
            let mut start = 0;
            while start < trials.len() {
                let is_kept =
                    |&index: &usize| index == position || !(start..start + length).contains(&index);
                let kept: Vec<_> = (0..trials.len()).filter(is_kept).collect();
                let fewer: Vec<_> = kept.iter().map(|&index| trials[index].clone()).collect();
                let new_position = kept.partition_point(|&index| index < position);
                if fewer.len() < trials.len()
                    && let Some(smaller) = self.failure_among(&fewer, new_position)?
                {
                    failure = Some(smaller);
                    trials = fewer;
                    position = new_position;
                } else {
                    start += length;
                }
            }
            length /= 2;
        }
        Ok(failure)
    }

    /// The trials as one program, if the one at this position has the symptom there.
    fn failure_among(&mut self, trials: &[Trial], position: usize) -> Result<Option<Candidate>> {
        let trial = &trials[position];
        let case = match self.run(trials)? {
            Outcome::Ran(suspects) if self.symptom == Symptom::WrongResult => {
                let suspect = self
                    .runner
                    .first_forbidden(&trial.program, &suspects[position])?;
                suspect.map(|suspect| suspect.case)
            }
            Outcome::Faulted(fault) if Symptom::of(&fault) == self.symptom => {
                Some(trial.first_case())
            }
            _ => None,
        };
        Ok(case.map(|case| Candidate {
            program: self.runner.combined(trials),
            case: case_among(trials, position, case),
        }))
    }

    fn run(&mut self, trials: &[Trial]) -> Result<Outcome> {
        let outcome = self.runner.run(trials)?;
        self.cost += match outcome {
            Outcome::Faulted(Fault::Hang) => COST_OF_A_HANG,
            _ => 1,
        };
        Ok(outcome)
    }

    fn simplify_harness(&mut self, failure: &Candidate) -> Result<()> {
        let own = self.runner.harness;
        let narrow = Harness {
            is_wide: false,
            ..own
        };
        for harness in [Harness::plain(), narrow] {
            self.runner.harness = harness;
            let is_same = (harness.mode, harness.is_wide) == (own.mode, own.is_wide);
            if is_same {
                return Ok(());
            }
            if let Some(trial) = self.trial(failure.clone())
                && self.failure_among(&[trial], 0)?.is_some()
            {
                return Ok(());
            }
        }
        self.runner.harness = own;
        Ok(())
    }

    /// Only on cases for which it is defined, so that no step leaves defined behaviour.
    fn trial(&mut self, candidate: Candidate) -> Option<Trial> {
        let Candidate { program, case } = candidate;
        let mut cases = vec![case];
        for own in program.draw_cases(&mut self.rng, CASES_PER_CANDIDATE) {
            cases.push(GeneratedProgram::choosing_as(case, own));
        }
        self.runner.trial(program, &cases, cases.len())
    }

    /// The simplest candidate, one step from this failure, that fails alone.
    fn step(&mut self, failure: &Candidate) -> Result<Option<Candidate>> {
        let mut candidates = failure.program.simpler(failure.case);
        let language = self.runner.backend.properties().front_end;
        candidates.retain(|it| language.is_none_or(|own| it.program.is_generated_in(own)));
        let control = self.trial(failure.clone());
        for chunk in candidates.chunks(CANDIDATES_PER_SHADER) {
            let trials: Vec<_> = chunk
                .iter()
                .filter_map(|it| self.trial(it.clone()))
                .collect();
            if let Some(simpler) = self.first_failure(&trials, control.as_ref())? {
                return Ok(Some(simpler));
            }
        }
        Ok(None)
    }

    /// They are tried in one shader, beside a control that is known to fail alone. If that passes
    /// there, the fault needs a shader to itself, and each gets one.
    fn first_failure(
        &mut self,
        trials: &[Trial],
        control: Option<&Trial>,
    ) -> Result<Option<Candidate>> {
        if self.cost >= BUDGET || trials.is_empty() {
            return Ok(None);
        }
        if trials.len() == 1 {
            return self.failure_among(trials, 0);
        }
        let mut together = trials.to_vec();
        if self.symptom == Symptom::WrongResult {
            together.extend(control.cloned());
        }
        if !together.iter().all(|trial| trial.program.can_combine()) {
            return self.first_alone(trials);
        }
        match self.run(&together)? {
            Outcome::Ran(_) if self.symptom != Symptom::WrongResult => Ok(None),
            Outcome::Ran(suspects) if suspects.get(trials.len()).is_some_and(Vec::is_empty) => {
                self.first_alone(trials)
            }
            Outcome::Ran(suspects) => {
                for (trial, suspects) in trials.iter().zip(&suspects) {
                    if self
                        .runner
                        .first_forbidden(&trial.program, suspects)?
                        .is_some()
                        && let Some(failure) = self.first_alone(std::slice::from_ref(trial))?
                    {
                        return Ok(Some(failure));
                    }
                }
                Ok(None)
            }
            Outcome::Faulted(_) | Outcome::Refused(_) => {
                let (first, second) = trials.split_at(trials.len() / 2);
                match self.first_failure(first, control)? {
                    Some(failure) => Ok(Some(failure)),
                    None => self.first_failure(second, control),
                }
            }
        }
    }

    fn first_alone(&mut self, trials: &[Trial]) -> Result<Option<Candidate>> {
        for trial in trials.chunks(1) {
            if let Some(failure) = self.first_failure(trial, None)? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }
}
