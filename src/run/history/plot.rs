//! A kernel's error against its first operand.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;

use super::record::{Point, RunRecord, TestRecord};
use crate::corpus::{Bug, Finding};
use crate::device::Backend;
use crate::device::runner::RunError;
use crate::number::Dtype;
use crate::reference::{Contract, Label, Operands, Results};
use crate::run::search::{KernelTest, Work, WorkerPool};

const CASES: usize = 4096;
const CASES_PER_RECIPE: usize = 2;
const BINS: usize = 128;
const MAX_PLOTS: usize = 128;

/// How many plots a command makes. Each costs a pipeline.
#[derive(Clone, Copy)]
pub struct PlotBudget {
    /// So many are made however long they take, within the pool's deadline.
    pub assured: usize,
    /// No further one is started after this.
    pub time: Duration,
}

impl RunRecord {
    /// Measures error against input for the tests that have any error. Those that show a bug most
    /// plainly come first, since a report has that plot beside the bug.
    pub fn add_plots(
        &mut self,
        work: &Work,
        findings: &[Finding],
        pool: WorkerPool,
        budget: PlotBudget,
    ) {
        let mut chosen = Vec::new();
        for (index, record) in self.tests.iter().enumerate() {
            if let Some(test) = test_to_plot(record, work) {
                chosen.push((index, test));
            }
        }
        let ranks = ranks(findings);
        let rank = |test: &KernelTest| {
            ranks
                .get(&(test.contract.label, test.kernel.name.as_str()))
                .copied()
        };
        chosen.sort_by_key(|(_, test)| rank(test).unwrap_or(usize::MAX));
        let with_bugs = chosen.partition_point(|(_, test)| rank(test).is_some());
        chosen.truncate(with_bugs.min(MAX_PLOTS).max(budget.assured));
        if chosen.is_empty() || pool.should_stop() {
            return;
        }
        let start = Instant::now();
        let is_affordable = |made: usize| made < budget.assured || start.elapsed() < budget.time;
        let jobs = chosen.into_iter().enumerate();
        let jobs = jobs.map_while(|(made, job)| is_affordable(made).then_some(job));
        let outcome = pool.run(
            jobs,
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

/// For each kernel that shows a bug most plainly, that bug's place in line: new ones first, and of
/// those the worst.
fn ranks(findings: &[Finding]) -> HashMap<(Label, &str), usize> {
    let mut bugs = Bug::group(findings);
    bugs.sort_by_key(|bug| bug.status);
    let mut ranks = HashMap::new();
    for (rank, bug) in bugs.iter().enumerate() {
        let finding = bug.plainest();
        let kernel = (finding.contract.label, finding.kernel.as_str());
        ranks.entry(kernel).or_insert(rank);
    }
    ranks
}

/// The record's test, if it has some error and can still be run.
fn test_to_plot<'a>(record: &TestRecord, work: &'a Work) -> Option<&'a KernelTest> {
    if record.tally.wrong == 0 && record.tally.worst.is_none() {
        return None;
    }
    work.tests.iter().find(|test| {
        let contract = &test.contract;
        let is_its_test = contract.label == record.label() && test.kernel.name == record.kernel;
        is_its_test && !test.is_stopped()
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
        let Some(point) = Point::of_case(contract, operands, batch.results(lane)) else {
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
pub fn plotted_ordinals(contract: &Contract) -> RangeInclusive<i128> {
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

impl Point {
    /// Of two results, it takes the worse. `None` unless the case has a finite answer.
    pub fn of_case(contract: &Contract, operands: Operands, got: Results) -> Option<Self> {
        let signature = contract.signature;
        let truth = contract.reference.truth(operands)?;
        let mut error = 0.0;
        for (index, dtype) in signature.outputs().enumerate() {
            let expected = truth.expected[index];
            if !dtype.to_f64(expected).is_finite() {
                return None;
            }
            let from_truth = truth.error(signature, got).filter(|_| index == 0);
            let own = from_truth.unwrap_or_else(|| steps_between(dtype, expected, got[index]));
            error = own.max(error);
        }
        Some(Self {
            operand: operands[0],
            error,
        })
    }
}

fn steps_between(dtype: Dtype, expected: u64, got: u64) -> f64 {
    if !dtype.to_f64(got).is_finite() {
        return f64::MAX;
    }
    dtype.ordinal(expected).abs_diff(dtype.ordinal(got)) as f64
}
