//! From any failing case to the one that a person would put in a bug report, with the same verdict,
//! cause and region.

use std::collections::{HashMap, HashSet};

use super::explainer::Explainer;
use super::judgement::{Class, Verdict};
use crate::device::runner::RunResult;
use crate::generate::{complexity, simple_cases, simpler};
use crate::kernel::Form;
use crate::reference::{Checker, Contract, Mismatch, Operands, Region, Results};

/// A verdict costs an interpreter run or more, so only so many candidates of one list get one.
const VERDICTS_PER_LIST: usize = 48;
const ROUNDS: usize = 32;
/// With constants, every round costs pipelines.
const ROUNDS_WITH_CONSTANTS: usize = 4;
const PIPELINES_PER_ROUND: usize = 2;
/// So many different constants of the simple cases are tried.
const SIMPLE_CONSTANTS: usize = 96;
/// An accusation goes into a bug report, so it is worth this many times the rounds and pipelines.
const ACCUSATION_EFFORT: usize = 4;

/// A result that the screen calls wrong, and that the oracle has yet to confirm.
struct ScreenedFailure {
    operands: Operands,
    got: Results,
    /// The number of its [`Region`].
    region: usize,
}

/// What a simpler case must share with the one that it replaces.
#[derive(Clone, Copy)]
struct ShrinkGoal<'a> {
    form: Form,
    class: Class,
    region: Region,
    holds: &'a Condition<'a>,
}

type Condition<'a> = dyn Fn(&Mismatch) -> RunResult<bool> + 'a;

pub struct Shrinker<'a> {
    explainer: &'a Explainer<'a>,
    contract: &'a Contract,
    /// The simple cases that fail in each form, simplest first. With constants, which are costly,
    /// they are those of one region.
    simple_failures: HashMap<(Form, Option<Region>), Vec<ScreenedFailure>>,
}

impl<'a> Shrinker<'a> {
    pub fn new(explainer: &'a Explainer<'a>) -> Self {
        Self {
            explainer,
            contract: explainer.runner.contract,
            simple_failures: HashMap::new(),
        }
    }

    /// Tries the fixed list of simple cases, and then simplifies the better case step by step.
    pub fn shrink(&mut self, form: Form, class: Class, first: Mismatch) -> RunResult<Mismatch> {
        self.shrink_while(form, class, first, &|_| Ok(true))
    }

    /// As [`Self::shrink`], but only to cases for which a further condition holds.
    pub fn shrink_while(
        &mut self,
        form: Form,
        class: Class,
        mut best: Mismatch,
        holds: &Condition,
    ) -> RunResult<Mismatch> {
        let goal = ShrinkGoal {
            form,
            class,
            region: best.region,
            holds,
        };
        let signature = self.contract.signature;
        if let Some(simple) = self.first_simple_case(goal)?
            && complexity(signature, simple.operands) < complexity(signature, best.operands)
        {
            best = simple;
        }
        let effort = match class.verdict {
            Verdict::Driver | Verdict::Compiler => ACCUSATION_EFFORT,
            _ => 1,
        };
        let rounds = if form.has_constants() {
            effort * ROUNDS_WITH_CONSTANTS
        } else {
            ROUNDS
        };
        let most_constants = effort * PIPELINES_PER_ROUND * self.explainer.runner.slots()?;
        for _ in 0..rounds {
            let mut candidates = self.simpler_than(best.operands);
            limit_constants(&mut candidates, form, most_constants);
            let failures = self.failures(form, &candidates)?;
            match self.first_alike(goal, &failures)? {
                Some(simpler) => best = simpler,
                None => break,
            }
        }
        Ok(best)
    }

    fn first_simple_case(&mut self, goal: ShrinkGoal) -> RunResult<Option<Mismatch>> {
        let only_region = goal.form.has_constants().then_some(goal.region);
        let key = (goal.form, only_region);
        if !self.simple_failures.contains_key(&key) {
            let mut cases = simple_cases(self.contract);
            if let Some(region) = only_region {
                cases.retain(|&operands| self.contract.region(operands) == region);
            }
            limit_constants(&mut cases, goal.form, SIMPLE_CONSTANTS);
            let failures = self.failures(goal.form, &cases)?;
            self.simple_failures.insert(key, failures);
        }
        self.first_alike(goal, &self.simple_failures[&key])
    }

    /// The cases that are one step from this one and simpler, the simplest first.
    fn simpler_than(&self, operands: Operands) -> Vec<Operands> {
        let signature = self.contract.signature;
        let mut candidates = simpler(self.contract, operands);
        candidates.sort_unstable();
        candidates.dedup();
        candidates.sort_by_cached_key(|&candidate| complexity(signature, candidate));
        let own = complexity(signature, operands);
        let count = candidates.partition_point(|&candidate| complexity(signature, candidate) < own);
        candidates.truncate(count);
        candidates
    }

    fn failures(&self, form: Form, cases: &[Operands]) -> RunResult<Vec<ScreenedFailure>> {
        let batch = self.explainer.runner.evaluate(form, cases)?;
        let mut failures = Vec::new();
        for (lane, region) in Checker::new(self.contract, 0).wrong_lanes(&batch)? {
            failures.push(ScreenedFailure {
                operands: cases[lane],
                got: batch.results(lane),
                region,
            });
        }
        Ok(failures)
    }

    /// The first failure that meets the goal. The cheaper checks come first.
    fn first_alike(
        &self,
        goal: ShrinkGoal,
        failures: &[ScreenedFailure],
    ) -> RunResult<Option<Mismatch>> {
        let ShrinkGoal { form, class, .. } = goal;
        let mut verdicts = 0;
        for failure in failures {
            if failure.region == goal.region as usize
                && let Some(found) = Mismatch::confirm(self.contract, failure.operands, failure.got)
                && found.region == goal.region
                && self.explainer.cause(class.verdict, form, &found)? == class.cause
            {
                if self.explainer.classify(form, &found)? == class && (goal.holds)(&found)? {
                    return Ok(Some(found));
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

/// Keeps the cases whose constants are among the first `limit` different ones.
fn limit_constants(cases: &mut Vec<Operands>, form: Form, limit: usize) {
    if !form.has_constants() {
        return;
    }
    let mut kept = HashSet::new();
    cases.retain(|&operands| {
        let constants = form.slot(operands);
        if kept.len() < limit {
            kept.insert(constants);
            return true;
        }
        kept.contains(&constants)
    });
}
