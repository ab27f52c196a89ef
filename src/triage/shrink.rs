//! From any failing case to the one that a person would put in a bug report, with the same verdict, cause and region.

use std::collections::{HashMap, HashSet};

use super::{Class, Explainer, Verdict};
use crate::device::runner::RunResult;
use crate::generate::{complexity, simple_cases, simpler};
use crate::kernel::Form;
use crate::reference::{Checker, Mismatch, Operands, Region, Results};

/// A verdict costs an interpreter run or more, so only so many candidates of one list get one.
const VERDICTS_PER_LIST: usize = 48;
const ROUNDS: usize = 32;
/// With constants every round costs a pipeline, and so does every plan's worth of the ladder.
const ROUNDS_WITH_CONSTANTS: usize = 4;
const LADDER_CONSTANTS: usize = 96;
const ACCUSATION_EFFORT: usize = 4;

/// A wrong result by the screen's word, with the number of its region.
type Failure = (Operands, Results, usize);

pub struct Shrinker<'a> {
    explainer: &'a Explainer<'a>,
    /// The ladder's failures in each form, simplest first. With constants, they are those of one region.
    ladders: HashMap<(Form, Option<Region>), Vec<Failure>>,
}

impl<'a> Shrinker<'a> {
    pub fn new(explainer: &'a Explainer<'a>) -> Self {
        Self {
            explainer,
            ladders: HashMap::new(),
        }
    }

    pub fn shrink(&mut self, form: Form, class: Class, mut best: Mismatch) -> RunResult<Mismatch> {
        let runner = &self.explainer.runner;
        let rank = |operands| complexity(runner.contract.signature, operands);
        let (contract, region) = (runner.contract, form.has_constants().then_some(best.region));
        if !self.ladders.contains_key(&(form, region)) {
            let rungs = simple_cases(contract).into_iter().filter(|&operands| {
                region.is_none_or(|region| contract.region(operands) == region)
            });
            let failures =
                self.failures(form, affordable(form, rungs.collect(), LADDER_CONSTANTS))?;
            self.ladders.insert((form, region), failures);
        }
        if let Some(rung) = self.first_alike(form, class, &best, &self.ladders[&(form, region)])? {
            best = std::cmp::min_by_key(best, rung, |mismatch| rank(mismatch.operands));
        }
        // An accusation goes into a bug report, so it is worth more pipelines.
        let effort = if class.verdict <= Verdict::Compiler {
            ACCUSATION_EFFORT
        } else {
            1
        };
        for _ in 0..if form.has_constants() {
            effort * ROUNDS_WITH_CONSTANTS
        } else {
            ROUNDS
        } {
            let current = rank(best.operands);
            let mut candidates = simpler(runner.contract, best.operands);
            candidates.sort_unstable();
            candidates.dedup();
            let mut ranked: Vec<_> = candidates
                .into_iter()
                .map(|operands| (rank(operands), operands))
                .filter(|(rank, _)| *rank < current)
                .collect();
            ranked.sort_unstable();
            let candidates = affordable(
                form,
                ranked.into_iter().map(|(_, operands)| operands).collect(),
                effort * 2 * runner.slots()?,
            );
            match self.first_alike(form, class, &best, &self.failures(form, candidates)?)? {
                Some(simpler) => best = simpler,
                None => break,
            }
        }
        Ok(best)
    }

    fn failures(&self, form: Form, cases: Vec<Operands>) -> RunResult<Vec<Failure>> {
        let runner = &self.explainer.runner;
        let batch = runner.evaluate(form, &cases)?;
        let wrong = Checker::new(runner.contract, 0).wrong_lanes(&batch)?;
        Ok(wrong
            .into_iter()
            .map(|(lane, region)| (cases[lane], batch.results(lane), region))
            .collect())
    }

    fn first_alike(
        &self,
        form: Form,
        class: Class,
        original: &Mismatch,
        failures: &[Failure],
    ) -> RunResult<Option<Mismatch>> {
        let mut verdicts = 0;
        for &(operands, got, _) in failures
            .iter()
            .filter(|failure| failure.2 == original.region as usize)
        {
            let Some(mismatch) = Mismatch::confirm(self.explainer.runner.contract, operands, got)
            else {
                continue;
            };
            if mismatch.region == original.region
                && self.explainer.cause(class.verdict, form, &mismatch)? == class.cause
            {
                if self.explainer.classify(form, &mismatch)? == class {
                    return Ok(Some(mismatch));
                }
                verdicts += 1;
                if verdicts == VERDICTS_PER_LIST {
                    break;
                }
            }
        }
        Ok(None)
    }
}

/// The cases whose constants are among the first `limit` different ones.
fn affordable(form: Form, mut cases: Vec<Operands>, limit: usize) -> Vec<Operands> {
    if form.has_constants() {
        let mut slots = HashSet::new();
        cases.retain(|&operands| {
            slots.contains(&form.slot(operands))
                || (slots.len() < limit && slots.insert(form.slot(operands)))
        });
    }
    cases
}
