//! A kernel's error against its first operand.

use std::sync::atomic::Ordering;

use anyhow::Result;
use fastrand::Rng;

use super::{Point, RunRecord};
use crate::backend::Backend;
use crate::oracle;
use crate::search::{Crew, Unit, Work};
use crate::subject::Subject;

const CASES: usize = 4096;
const BINS: usize = 128;

fn suits(unit: &Unit) -> bool {
    unit.contract.signature.output(0).is_float() && !unit.retired.load(Ordering::Relaxed)
}

fn measure(backend: &dyn Backend, unit: &Unit) -> Result<Vec<Point>> {
    let (contract, signature) = (&unit.contract, unit.contract.signature);
    let (dtype, finite) = (signature.input(0), signature.input(0).finite_ordinals());
    let (least, greatest) = contract.bounds[0].map_or(finite, |(low, high)| (low.max(finite.0), high.min(finite.1)));
    let span = greatest - least + 1;
    // The generator's cases find the peaks, and evenly spaced ones fill the stretches between.
    let mut cases = unit.generator.sample(&mut Rng::with_seed(0), CASES, 2);
    for (index, operands) in cases.iter_mut().enumerate().step_by(2) {
        operands[0] = dtype.at_ordinal(least + span * index as i128 / CASES as i128);
    }
    cases.retain(|&operands| contract.admits(operands) && (least..=greatest).contains(&dtype.ordinal(operands[0])));
    let subject = Subject::new(backend, &unit.kernel, contract).excluding(&unit.exclusions);
    let (batch, mut bins) = (subject.evaluate(subject.plain_form(), &cases)?, [None::<Point>; BINS]);
    for (lane, &operands) in cases.iter().enumerate() {
        let truth = oracle::truth(signature, operands);
        let error = truth.error(signature, batch.results(lane)).unwrap_or(f64::MAX);
        let bin = &mut bins[((dtype.ordinal(operands[0]) - least) * BINS as i128 / span) as usize];
        if signature.output(0).to_f64(truth.expected[0]).is_finite() && bin.is_none_or(|point| error > point.error) {
            *bin = Some(Point { operand: operands[0], error });
        }
    }
    Ok(bins.into_iter().flatten().collect())
}

impl RunRecord {
    /// Measures error against input for up to `most` of the tested units that have any error.
    pub fn add_plots(&mut self, work: &Work, crew: Crew, most: usize) {
        let inexact =
            self.units.iter().enumerate().filter(|(_, record)| record.tally.wrong > 0 || record.tally.worst.is_some());
        let chosen = inexact.filter_map(|(index, record)| {
            let mut units = work.units.iter().filter(|unit| suits(unit));
            Some((
                index,
                units
                    .find(|unit| unit.contract.signature == record.signature() && unit.kernel.name == record.kernel)?,
            ))
        });
        let chosen: Vec<_> = chosen.take(most).collect();
        if chosen.is_empty() || crew.should_stop() {
            return;
        }
        let outcome = crew.run(
            chosen.into_iter(),
            |backend, (index, unit)| Ok((index, measure(backend, unit)?)),
            |(index, points)| {
                self.units[index].plot = points;
                Ok(())
            },
        );
        self.notes.extend(outcome.err().map(|error| format!("some plots are missing: {error:#}")));
    }
}
