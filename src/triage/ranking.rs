//! Which hypotheses predict a kernel's failures at large, so that one which fits a case by chance cannot name it.
//!
//! The evidence comes from a fixed seed. A failure therefore has the same cause in every run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use crate::device::runner::{KernelRunner, RunResult};
use crate::generate::Generator;
use crate::kernel::{Form, Plan};
use crate::reference::{
    Cause, Checker, Contract, Hypothesis, Mismatch, Observation, Operands, Region, Results,
};

const PROBES: usize = 2048;
/// A sharp hypothesis wins over a loose one if it explains this share of what the loose one does.
const LOOSE_PERCENT: usize = 90;

/// A kernel's true story is wrong only where a second fault interferes.
const HITS_PER_MISS: usize = 10;

type Ranking = Arc<[Cause]>;

/// Whose results a ranking is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Witness {
    Device(Form),
    /// An ideal IEEE 754 device, so that a kernel's own fault has the same cause on every real one.
    Ideal,
}

/// For one kernel on one device, each witness's credible hypotheses, best first.
#[derive(Default)]
pub struct Rankings(Mutex<HashMap<Witness, Ranking>>);

impl Rankings {
    pub fn of(
        &self,
        runner: &KernelRunner,
        generator: &Generator,
        witness: Witness,
    ) -> RunResult<Ranking> {
        let witness = match witness {
            // With every operand constant, a program holds too few cases to tell anything.
            Witness::Device(form) if !form.constants()[..form.arity].contains(&false) => {
                Witness::Device(Form::buffers(form.arity, form.mode))
            }
            other => other,
        };
        let known = || {
            self.0
                .lock()
                .expect("nothing panics while it holds the rankings")
        };
        let ranking = known().get(&witness).cloned();
        let ranking = ranking.map_or_else(|| rank(runner, generator, witness), Ok)?;
        Ok(known().entry(witness).or_insert(ranking).clone())
    }
}

/// The kernel's result on an ideal device, where it is defined.
pub fn ideal_result(runner: &KernelRunner, operands: Operands) -> RunResult<Option<Results>> {
    let program = runner.program(&Plan::alone(runner.plain_form(), operands))?;
    Ok(program
        .model()
        .and_then(|model| model.ideal_at_first(operands).op_results().ok()))
}

fn rank(runner: &KernelRunner, generator: &Generator, witness: Witness) -> RunResult<Ranking> {
    let (contract, rng) = (runner.contract, &mut Rng::with_seed(0));
    if contract.reference.hypotheses().is_empty() {
        return Ok(Ranking::default());
    }
    let form = if let Witness::Device(form) = witness {
        form
    } else {
        runner.plain_form()
    };
    let cases = match form.has_constants() {
        true => generator
            .table(
                &mut rng.fork(),
                rng,
                &vec![form.constants(); runner.slots()?],
                PROBES,
            )
            .concat(),
        false => generator.sample(rng, PROBES, 8),
    };
    let batch = runner.evaluate(form, &cases)?;
    let mut wrong_lanes = Checker::new(contract, 0)
        .wrong_lanes(&batch)?
        .into_iter()
        .map(|(lane, _)| lane)
        .peekable();
    let mut probes = Probes {
        contract,
        ideal: witness == Witness::Ideal,
        right: Default::default(),
        wrong: Default::default(),
    };
    for (lane, &operands) in cases.iter().enumerate() {
        let mut case = Observation {
            operands,
            expected: batch.results(lane),
            got: batch.results(lane),
        };
        // The interpreter is slow, so under a tolerance the ideal device is taken to be right where the real one is.
        if wrong_lanes.next_if_eq(&lane).is_some() || (probes.ideal && contract.tolerance.is_none())
        {
            let Some(got) = (if probes.ideal {
                ideal_result(runner, operands)?
            } else {
                Some(case.got)
            }) else {
                continue;
            };
            (case.got, case.expected) = (
                got,
                Mismatch::confirm(contract, operands, got)
                    .map_or(got, |mismatch| mismatch.expected),
            );
        }
        // Specials follow rules of their own, and a zero's sign is a cause of its own.
        let region = contract.regions.region(operands, case.expected);
        if region != Region::Special {
            let kind = if case.matches(contract.signature, case.expected) {
                &mut probes.right
            } else {
                &mut probes.wrong
            };
            kind[usize::from(region != Region::Ordinary)].push(case);
        }
    }
    Ok(probes.cover())
}

/// A kernel's results: first those on ordinary cases, then the rest.
struct Probes<'a> {
    contract: &'a Contract,
    right: [Vec<Observation>; 2],
    wrong: [Vec<Observation>; 2],
    ideal: bool,
}

/// A credible hypothesis: which failures it predicts, and how many it predicts that did not happen.
struct Candidate {
    hypothesis: Hypothesis,
    hits: [Vec<bool>; 2],
    misses: [usize; 2],
}

impl Probes<'_> {
    /// A hypothesis is credible if it is seldom wrong on ordinary cases or, where they tell nothing, mostly right on the rest.
    fn weigh(&self, hypothesis: Hypothesis) -> Option<Candidate> {
        let mut candidate = Candidate {
            hypothesis,
            hits: Default::default(),
            misses: [0; 2],
        };
        let mut proven = false;
        let fits = |case: &Observation| {
            self.contract
                .reference
                .predicts(hypothesis.cause, self.contract, case)
        };
        for tier in 0..2 {
            candidate.hits[tier] = self.wrong[tier].iter().map(fits).collect();
            let hits = candidate.hits[tier].iter().filter(|&&hit| hit).count();
            let missed = |case: &&Observation| {
                !fits(case)
                    && !fits(&Observation {
                        got: case.expected,
                        ..**case
                    })
            };
            if !hypothesis.is_loose {
                candidate.misses[tier] = self.right[tier]
                    .iter()
                    .chain(&self.wrong[tier])
                    .filter(missed)
                    .take(hits + 1)
                    .count();
            } else if hypothesis.cause == Cause::FlushToZero
                && !self.may_flush_at_will(&candidate.hits[tier], tier)
            {
                candidate.misses[tier] = self.right[tier]
                    .iter()
                    .filter(|case| self.has_subnormal_result(case))
                    .count();
                // An overflow on a subnormal divisor gives the NaN or infinity that a flush would.
                if !self.ideal && hits > 0 && candidate.misses[tier] > 0 {
                    return None;
                }
            }
            if candidate.misses[tier] * [HITS_PER_MISS, 1][tier] > hits && !proven {
                return None;
            }
            proven |= hits > 0;
        }
        Some(candidate)
    }

    /// A device may flush only now and then, unless all that speaks for it is results that are not finite. A kernel
    /// that flushes does so always.
    fn may_flush_at_will(&self, hits: &[bool], tier: usize) -> bool {
        let mut explained = self.wrong[tier].iter().zip(hits).filter(|&(_, &hit)| hit);
        !self.ideal
            && (!hits.contains(&true) || explained.any(|(case, _)| self.has_finite_result(case)))
    }

    /// Takes the hypothesis that explains most of what is left, again and again.
    fn cover(&self) -> Ranking {
        let mut candidates: Vec<_> = self
            .contract
            .reference
            .hypotheses()
            .into_iter()
            .filter_map(|hypothesis| self.weigh(hypothesis))
            .collect();
        let mut left = self.wrong.each_ref().map(|wrong| vec![true; wrong.len()]);
        let mut ranking = Vec::new();
        while !candidates.is_empty() {
            let gain = |candidate: &Candidate, tier: usize| {
                left[tier]
                    .iter()
                    .zip(&candidate.hits[tier])
                    .filter(|&(&left, &hit)| left && hit)
                    .count()
            };
            let score = |candidate: &Candidate| {
                let weight = if candidate.hypothesis.is_loose {
                    LOOSE_PERCENT
                } else {
                    100
                };
                [0, 1].map(|tier| {
                    gain(candidate, tier).saturating_sub(candidate.misses[tier]) * weight
                })
            };
            // Reversed, so that the first in the fixed order wins a tie.
            let best = (0..candidates.len())
                .rev()
                .max_by_key(|&index| score(&candidates[index]))
                .unwrap_or(0);
            let best = candidates.remove(best);
            // A rough quotient can excuse any failure near a whole one, so it must explain some ordinary ones.
            let ordinary = gain(&best, 0);
            if best.hypothesis.cause != Cause::ApproximateDivide || ordinary > 0 {
                left.iter_mut()
                    .flatten()
                    .zip(best.hits.iter().flatten())
                    .for_each(|(left, hit)| *left &= !hit);
                ranking.push((best.hypothesis, ordinary));
            }
        }
        // One that explains a few failures among many that nothing explains has only met a part of some other fault.
        let unexplained = self.wrong[0]
            .iter()
            .zip(&left[0])
            .filter(|&(case, &left)| left && self.has_finite_result(case))
            .count();
        ranking.retain(|&(hypothesis, ordinary)| {
            ordinary >= 2 * unexplained || (hypothesis.cause == Cause::FlushToZero && !self.ideal)
        });
        ranking
            .into_iter()
            .map(|(hypothesis, _)| hypothesis.cause)
            .collect()
    }

    fn has_subnormal_result(&self, case: &Observation) -> bool {
        self.contract.signature.output(0).is_subnormal(case.got[0])
    }

    fn has_finite_result(&self, case: &Observation) -> bool {
        self.contract
            .signature
            .output(0)
            .to_f64(case.got[0])
            .is_finite()
    }
}
