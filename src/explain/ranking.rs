//! Which hypotheses predict a kernel's failures at large, so that one which fits a case by chance cannot name it.
//!
//! The evidence comes from a fixed seed. A failure therefore has the same cause in every run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use fastrand::Rng;

use super::hypotheses::{Evidence, HYPOTHESES, Hypothesis};
use crate::generate::Generator;
use crate::kernel::Form;
use crate::op::Region;
use crate::screen::{Checker, Mismatch};
use crate::subject::Subject;

const PROBES: usize = 2048;
/// A sharp hypothesis wins over a loose one if it explains this share of what the loose one does.
const LOOSE_WEIGHT: f64 = 0.9;

type Ranking = Arc<[&'static Hypothesis]>;

/// For each form of one kernel on one device, the credible hypotheses, best first.
#[derive(Default)]
pub struct Rankings(Mutex<HashMap<Form, Ranking>>);

impl Rankings {
    pub fn of(&self, subject: &Subject, generator: &Generator, form: Form) -> Result<Ranking> {
        // With every operand constant, a program holds too few cases to tell anything.
        let form =
            if form.constants()[..form.arity].contains(&false) { form } else { Form::buffers(form.arity, form.mode) };
        let known = || self.0.lock().expect("nothing panics while it holds the rankings");
        let ranking = known().get(&form).cloned();
        let ranking = ranking.map_or_else(|| rank(subject, generator, form), Ok)?;
        Ok(known().entry(form).or_insert(ranking).clone())
    }
}

fn rank(subject: &Subject, generator: &Generator, form: Form) -> Result<Ranking> {
    let (contract, rng) = (subject.contract, &mut Rng::with_seed(0));
    let cases = match form.has_constants() {
        true => generator.table(&mut rng.fork(), rng, &vec![form.constants(); subject.slots()?], PROBES).concat(),
        false => generator.sample(rng, PROBES, 8),
    };
    let batch = subject.evaluate(form, &cases)?;
    let mut wrong_lanes = Checker::new(contract, 0).wrong_lanes(&batch)?.into_iter().map(|(lane, _)| lane).peekable();
    let (mut right, mut wrong) = (Vec::new(), Vec::new());
    for (lane, &operands) in cases.iter().enumerate() {
        let got = batch.results(lane);
        let mismatch = wrong_lanes.next_if_eq(&lane).and_then(|_| Mismatch::confirm(contract, operands, got));
        let case = Evidence { contract, operands, expected: mismatch.map_or(got, |mismatch| mismatch.expected), got };
        // Specials follow rules of their own, and a zero's sign is a cause of its own.
        if contract.regions.region(operands, case.expected) != Region::Special {
            if case.is(case.expected) { right.push(case) } else { wrong.push(case) }
        }
    }
    let mut scored: Vec<_> =
        HYPOTHESES.iter().filter_map(|hypothesis| Some((score(hypothesis, &right, &wrong)?, hypothesis))).collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    Ok(scored.into_iter().map(|(_, hypothesis)| hypothesis).collect())
}

/// The failures that it predicts, less those that it predicts and that did not happen. `None` if those are more.
fn score(hypothesis: &Hypothesis, right: &[Evidence], wrong: &[Evidence]) -> Option<f64> {
    let hits = wrong.iter().filter(|case| (hypothesis.fits)(case)).count();
    if hypothesis.loose {
        return Some(hits as f64 * LOOSE_WEIGHT - 0.5);
    }
    let misses = right.iter().filter(|case| !(hypothesis.fits)(case)).take(hits + 1).count();
    hits.checked_sub(misses).map(|score| score as f64)
}
