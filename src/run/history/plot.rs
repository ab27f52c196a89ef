//! A kernel's error against its first operand.

use std::sync::atomic::Ordering;

use anyhow::Result;
use fastrand::Rng;

use super::{Point, RunRecord};
use crate::device::Backend;
use crate::device::runner::{KernelRunner, RunError};
use crate::run::search::{KernelTest, Work, WorkerPool};

const CASES: usize = 4096;
const BINS: usize = 128;

fn suits(test: &KernelTest) -> bool {
    test.contract.signature.output(0).is_float() && !test.retired.load(Ordering::Relaxed)
}

fn measure(backend: &dyn Backend, test: &KernelTest) -> Result<Vec<Point>> {
    let (contract, signature) = (&test.contract, test.contract.signature);
    let (dtype, finite) = (signature.input(0), signature.input(0).finite_ordinals());
    let (least, greatest) = contract.bounds[0].map_or(finite, |(low, high)| {
        (low.max(finite.0), high.min(finite.1))
    });
    let span = greatest - least + 1;
    // The generator's cases find the peaks, and evenly spaced ones fill the stretches between.
    let mut cases = test.generator.sample(&mut Rng::with_seed(0), CASES, 2);
    for (index, operands) in cases.iter_mut().enumerate().step_by(2) {
        operands[0] = dtype.at_ordinal(least + span * index as i128 / CASES as i128);
    }
    cases.retain(|&operands| {
        contract.admits(operands) && (least..=greatest).contains(&dtype.ordinal(operands[0]))
    });
    let runner = KernelRunner::new(backend, &test.kernel, contract).excluding(&test.exclusions);
    let (batch, mut bins) = (
        runner
            .evaluate(runner.plain_form(), &cases)
            .map_err(RunError::into_error)?,
        [None::<Point>; BINS],
    );
    for (lane, &operands) in cases.iter().enumerate() {
        let Some(truth) = contract.reference.truth(operands) else {
            continue;
        };
        let error = truth
            .error(signature, batch.results(lane))
            .unwrap_or(f64::MAX);
        let bin = &mut bins[((dtype.ordinal(operands[0]) - least) * BINS as i128 / span) as usize];
        if signature.output(0).to_f64(truth.expected[0]).is_finite()
            && bin.is_none_or(|point| error > point.error)
        {
            *bin = Some(Point {
                operand: operands[0],
                error,
            });
        }
    }
    Ok(bins.into_iter().flatten().collect())
}

impl RunRecord {
    /// Measures error against input for up to `most` of the tested tests that have any error.
    pub fn add_plots(&mut self, work: &Work, pool: WorkerPool, most: usize) {
        let inexact = self
            .tests
            .iter()
            .enumerate()
            .filter(|(_, record)| record.tally.wrong > 0 || record.tally.worst.is_some());
        let chosen = inexact.filter_map(|(index, record)| {
            let mut tests = work.tests.iter().filter(|test| suits(test));
            Some((
                index,
                tests.find(|test| {
                    test.contract.label == record.label() && test.kernel.name == record.kernel
                })?,
            ))
        });
        let chosen: Vec<_> = chosen.take(most).collect();
        if chosen.is_empty() || pool.should_stop() {
            return;
        }
        let outcome = pool.run(
            chosen.into_iter(),
            |backend, (index, test)| Ok((index, measure(backend, test)?)),
            |(index, points)| {
                self.tests[index].plot = points;
                Ok(())
            },
        );
        self.notes.extend(
            outcome
                .err()
                .map(|error| format!("some plots are missing: {error:#}")),
        );
    }
}
