//! A kernel's error against its first operand.

use std::ops::RangeInclusive;

use anyhow::Result;
use fastrand::Rng;

use super::record::{Point, RunRecord, TestRecord};
use crate::device::Backend;
use crate::device::runner::RunError;
use crate::reference::{Contract, Operands, Results};
use crate::run::search::{KernelTest, Work, WorkerPool};

const CASES: usize = 4096;
const CASES_PER_RECIPE: usize = 2;
const BINS: usize = 128;

impl RunRecord {
    /// Measures error against input for up to `most` of the tests that have any error.
    pub fn add_plots(&mut self, work: &Work, pool: WorkerPool, most: usize) {
        let mut chosen = Vec::new();
        for (index, record) in self.tests.iter().enumerate() {
            if let Some(test) = test_to_plot(record, work) {
                chosen.push((index, test));
            }
        }
        chosen.truncate(most);
        if chosen.is_empty() || pool.should_stop() {
            return;
        }
        let outcome = pool.run(
            chosen.into_iter(),
            |backend, (index, test)| Ok((index, plot(backend, test)?)),
            |(index, points)| {
                self.tests[index].plot = points;
                Ok(())
            },
        );
        if let Err(error) = outcome {
            self.notes
                .push(format!("some plots are missing: {error:#}"));
        }
    }
}

/// The record's test, if it has float results with some error and can still be run.
fn test_to_plot<'a>(record: &TestRecord, work: &'a Work) -> Option<&'a KernelTest> {
    if record.tally.wrong == 0 && record.tally.worst.is_none() {
        return None;
    }
    work.tests.iter().find(|test| {
        let contract = &test.contract;
        let is_its_test = contract.label == record.label() && test.kernel.name == record.kernel;
        is_its_test && contract.signature.output(0).is_float() && !test.is_stopped()
    })
}

/// The worst case in each of [`BINS`] stretches of the first operand.
fn plot(backend: &dyn Backend, test: &KernelTest) -> Result<Vec<Point>> {
    let contract = &test.contract;
    let dtype = contract.signature.input(0);
    let ordinals = plotted_ordinals(contract);
    let cases = plotted_cases(test, &ordinals);
    let runner = test.runner(backend);
    let batch = runner
        .evaluate(runner.plain_form(), &cases)
        .map_err(RunError::into_error)?;
    let mut bins = [None::<Point>; BINS];
    for (lane, &operands) in cases.iter().enumerate() {
        let Some(point) = point(contract, operands, batch.results(lane)) else {
            continue;
        };
        let offset = dtype.ordinal(point.operand) - ordinals.start();
        let bin = &mut bins[(offset * BINS as i128 / count(&ordinals)) as usize];
        if bin.is_none_or(|worst| point.error > worst.error) {
            *bin = Some(point);
        }
    }
    Ok(bins.into_iter().flatten().collect())
}

/// The first operand's finite values that the contract allows.
fn plotted_ordinals(contract: &Contract) -> RangeInclusive<i128> {
    let (least, greatest) = contract.signature.input(0).finite_ordinals();
    match contract.bounds[0] {
        Some((low, high)) => low.max(least)..=high.min(greatest),
        None => least..=greatest,
    }
}

fn count(ordinals: &RangeInclusive<i128>) -> i128 {
    ordinals.end() - ordinals.start() + 1
}

/// The generator's cases find the peaks, and evenly spaced ones fill the stretches between.
fn plotted_cases(test: &KernelTest, ordinals: &RangeInclusive<i128>) -> Vec<Operands> {
    let contract = &test.contract;
    let dtype = contract.signature.input(0);
    let rng = &mut Rng::with_seed(0);
    let mut cases = test.generator.sample(rng, CASES, CASES_PER_RECIPE);
    for (index, operands) in cases.iter_mut().enumerate().step_by(2) {
        let offset = count(ordinals) * index as i128 / CASES as i128;
        operands[0] = dtype.at_ordinal(ordinals.start() + offset);
    }
    cases.retain(|&operands| {
        contract.admits(operands) && ordinals.contains(&dtype.ordinal(operands[0]))
    });
    cases
}

/// `None` unless the case has a finite answer.
fn point(contract: &Contract, operands: Operands, got: Results) -> Option<Point> {
    let signature = contract.signature;
    let truth = contract.reference.truth(operands)?;
    let expected = signature.output(0).to_f64(truth.expected[0]);
    expected.is_finite().then(|| Point {
        operand: operands[0],
        error: truth.error(signature, got).unwrap_or(f64::MAX),
    })
}
