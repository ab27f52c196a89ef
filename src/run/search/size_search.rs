//! Trying a kernel at many sizes, for what it writes and for results that change with the size or
//! the element.
//!
//! A pool of cases is run in the plain form, and then repeated through calls of each size. Only a
//! result that differs from the plain one is checked, so a long call costs little but its run.

use fastrand::Rng;

use super::collector::Collector;
use crate::device::runner::{KernelRunner, RunError, RunResult};
use crate::device::{Sizes, probes};
use crate::generate::simple_cases;
use crate::kernel::{Feed, Form, Plan, fill_with_copies};
use crate::reference::{Batch, Cause, Checker, Column, Mismatch, Operands};
use crate::triage::{least_crash, wrong_element};

/// A prime, so that an index that is off by a power of two meets another case.
const POOL_CASES: usize = 1021;
const CASES_PER_RECIPE: usize = 4;
/// A short length gets calls for about so many lanes, as its share of those that are affordable.
const LANES_PER_LENGTH: usize = 256;
const CALLS_PER_SHARE: u32 = 8;
/// Of the results that differ at one size, so many are checked, and so many get a verdict.
const CHECKED_PER_SIZE: usize = 256;
const FAILURES_PER_SIZE: usize = 2;
/// So many of one size's failures are tried alone, in search of those.
const TRIED_ALONE_PER_SIZE: usize = 16;
/// The simplest so many cases are searched for one with which to watch writes.
const WRITE_PROBE_CANDIDATES: usize = 256;
/// Up to this length, writes are watched with the whole pool too.
const LONGEST_MIXED_CALL: u32 = 4096;
/// One element has no stride, and a vector's load needs many.
const STRIDED_LENGTHS: [u32; 2] = [3, 67];
const LONGEST_STRIDED_CALL: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SizeSet {
    Short,
    Long,
    Random,
}

pub struct SizeSearch<'job, 'test> {
    collector: &'job mut Collector<'test>,
    runner: &'test KernelRunner<'test>,
    sizes: &'test Sizes,
    rng: Rng,
    /// With their results in the plain form.
    pool: Batch,
    write_probe: Option<Operands>,
    /// The first in which a wrong result has been added.
    failing_form: Option<Form>,
    /// The first wrong result of a case that is right when it is tried alone.
    wrong_only_in_pool: Option<(Form, Mismatch)>,
}

impl<'job, 'test> SizeSearch<'job, 'test> {
    /// `None` if the back end has no sizes for the kernel.
    pub fn new(collector: &'job mut Collector<'test>, mut rng: Rng) -> RunResult<Option<Self>> {
        let runner = collector.runner;
        let Some(sizes) = runner.sizes()? else {
            return Ok(None);
        };
        let cases = pool_cases(collector, &mut rng)?;
        Ok(Some(Self {
            pool: runner.evaluate(runner.plain_form(), &cases)?,
            write_probe: write_probe(runner)?,
            collector,
            runner,
            sizes,
            rng,
            failing_form: None,
            wrong_only_in_pool: None,
        }))
    }

    pub fn run(&mut self, set: SizeSet, should_stop: &dyn Fn() -> bool) -> RunResult<()> {
        for form in self.forms(set) {
            if should_stop() {
                break;
            }
            match self.try_form(form) {
                Err(RunError::CrashOrHang(crash)) => {
                    let least = least_crash(self.runner, &crash)?;
                    if !self.runner.is_excluded(least.form, least.operands) {
                        return Err(least.into());
                    }
                }
                outcome => self.collector.test.allow_refused_form(outcome)?,
            }
        }
        self.add_failure_of_pool()
    }

    /// A case that fails only beside certain others can be neither explained nor replayed, so it is
    /// a finding only for want of a better one.
    fn add_failure_of_pool(&mut self) -> RunResult<()> {
        let Some((form, mismatch)) = self.wrong_only_in_pool.take() else {
            return Ok(());
        };
        if self.failing_form.is_some() {
            return Ok(());
        }
        for operands in probes(self.runner.signature()) {
            if self.runner.contract.admits(operands)
                && let Some(wrong) = wrong_element(self.runner, form, operands)?
            {
                return self.add_failure(form, wrong.mismatch);
            }
        }
        self.collector.add_failure(form, mismatch)
    }

    /// The shortest first.
    fn forms(&mut self, set: SizeSet) -> Vec<Form> {
        let sizes = self.sizes;
        let plain = self.runner.plain_form();
        let lengths = match set {
            SizeSet::Short => sizes.short_lengths(),
            SizeSet::Long => sizes.long_lengths(),
            SizeSet::Random => sizes.random_lengths(&mut self.rng),
        };
        let mut forms = Vec::new();
        for length in lengths {
            let mut form = plain.with_length(length);
            if set == SizeSet::Random && length <= LONGEST_STRIDED_CALL && self.rng.bool() {
                form.mode.stride = self.rng.choice(&sizes.strides).map_or(0, |&stride| stride);
            }
            forms.push(form);
        }
        for &stride in sizes.strides.iter().filter(|_| set == SizeSet::Short) {
            for length in STRIDED_LENGTHS {
                let mut form = plain.with_length(length);
                form.mode.stride = stride;
                forms.push(form);
            }
        }
        forms
    }

    fn try_form(&mut self, form: Form) -> RunResult<()> {
        if self.runner.excluded(form).is_whole_form() {
            return Ok(());
        }
        let leaves_unwritten = self.check_writes(form)?;
        if form.mode.length <= LONGEST_MIXED_CALL {
            self.check_stray_writes_of_pool(form)?;
        }
        // What is wrong there would be the same fault again.
        if !leaves_unwritten {
            self.check_results(form)?;
        }
        Ok(())
    }

    /// Says whether an element is left unwritten.
    fn check_writes(&mut self, form: Form) -> RunResult<bool> {
        let Some(probe) = self.write_probe else {
            return Ok(false);
        };
        let mut leaves_unwritten = false;
        for fault in self.runner.write_faults(form, &[probe])? {
            let is_finding = self.collector.add_write_fault(fault.cause, form, probe)?;
            leaves_unwritten |= is_finding && fault.cause == Cause::Unwritten;
        }
        Ok(leaves_unwritten)
    }

    /// For a store that only some operands lead to. One that they keep from being made is a wrong
    /// result, and is found as such.
    fn check_stray_writes_of_pool(&mut self, form: Form) -> RunResult<()> {
        if self.write_probe.is_none() {
            return Ok(());
        }
        let batch = self.repeated_pool(self.pool.len().min(form.mode.length as usize));
        let cases: Vec<_> = (0..batch.len()).map(|lane| batch.operands(lane)).collect();
        for fault in self.runner.write_faults(form, &cases)? {
            let cause = fault.cause;
            if cause == Cause::Unwritten || self.collector.has_finding_with(cause) {
                continue;
            }
            for &operands in &cases {
                if self.runner.write_fault(form, operands, cause)?.is_some() {
                    self.collector.add_write_fault(cause, form, operands)?;
                    break;
                }
            }
        }
        Ok(())
    }

    fn check_results(&mut self, form: Form) -> RunResult<()> {
        let contract = self.runner.contract;
        let length = form.mode.length as usize;
        let most_calls = (self.sizes.affordable_calls / CALLS_PER_SHARE).max(1);
        let calls = (LANES_PER_LENGTH / length).clamp(1, most_calls as usize);
        let plain = self.repeated_pool(calls * length);
        let mut batch = plain.clone();
        self.runner.run_buffers(form.mode, &mut batch)?;

        let mut lanes = differing_lanes(&plain, &batch);
        if lanes.len() > CHECKED_PER_SIZE {
            lanes = self.rng.choose_multiple(lanes, CHECKED_PER_SIZE);
        }
        lanes.retain(|&lane| {
            !contract
                .signature
                .same(plain.results(lane), batch.results(lane))
        });
        let differing = batch.select(contract.signature, &lanes);
        let mut checker = Checker::new(contract, 0);
        let mut failures = checker.sample(&differing)?;
        self.collector.tally.wrong_at_other_lengths += checker.tally.wrong;
        self.rng.shuffle(&mut failures);
        failures.truncate(match self.failing_form {
            Some(_) => FAILURES_PER_SIZE,
            None => TRIED_ALONE_PER_SIZE,
        });
        let mut added = 0;
        for (_, found) in failures {
            let Some(alone) = wrong_element(self.runner, form, found.operands)? else {
                self.wrong_only_in_pool.get_or_insert((form, found));
                continue;
            };
            self.add_failure(form, alone.mismatch)?;
            added += 1;
            if added == FAILURES_PER_SIZE {
                break;
            }
        }
        Ok(())
    }

    /// So many lanes of the pool, with their results, from a random start.
    fn repeated_pool(&mut self, lanes: usize) -> Batch {
        let pool = &self.pool;
        let start = self.rng.usize(..pool.len());
        let mut batch = Batch::new(self.runner.signature());
        batch.resize(lanes);
        let columns = batch.inputs.iter_mut().chain(&mut batch.outputs);
        for (column, source) in columns.zip(pool.inputs.iter().chain(&pool.outputs)) {
            let mut values = source.bytes()[..pool.len() * source.width()].to_vec();
            values.rotate_left(start * source.width());
            fill_with_copies(column.bytes_mut(), &values);
        }
        batch
    }

    /// A failure goes under an earlier size that gives the same result, since each size has its own
    /// cost in verdicts.
    fn add_failure(&mut self, form: Form, mismatch: Mismatch) -> RunResult<()> {
        let runner = self.runner;
        if let Some(earlier) = self.failing_form
            && let Some(there) = wrong_element(runner, earlier, mismatch.operands)?
            && runner.signature().same(there.mismatch.got, mismatch.got)
        {
            return self.collector.add_failure(earlier, there.mismatch);
        }
        self.failing_form.get_or_insert(form);
        self.collector.add_failure(form, mismatch)
    }
}

/// Simple and generated cases, in any order. They agree in any operand that a whole call shares.
fn pool_cases(collector: &Collector, rng: &mut Rng) -> RunResult<Vec<Operands>> {
    let test = collector.test;
    let runner = collector.runner;
    let shared = runner.shared_operands(runner.plain_form().mode)?;
    let mut cases;
    if shared.contains(&true) {
        let table = test
            .generator
            .table(&mut rng.fork(), rng, &[shared], POOL_CASES);
        cases = table.concat();
    } else {
        cases = rng.choose_multiple(simple_cases(&test.contract), POOL_CASES / 2);
        let missing = POOL_CASES - cases.len();
        cases.extend(test.generator.sample(rng, missing, CASES_PER_RECIPE));
    }
    rng.shuffle(&mut cases);
    cases.truncate(POOL_CASES);
    Ok(cases)
}

/// A simple case whose store shows even in place: its result, in truth and on the device, is not
/// the operand that it replaces. Failing that, one that is right. `None` if the back end does not
/// watch writes.
fn write_probe(runner: &KernelRunner) -> RunResult<Option<Operands>> {
    let contract = runner.contract;
    let plain = runner.plain_form();
    let Some(shape) = runner.call_shape(&Plan::bulk(plain.mode, Feed::Buffer))? else {
        return Ok(None);
    };
    let mut cases = simple_cases(contract);
    cases.truncate(WRITE_PROBE_CANDIDATES);
    let batch = runner.evaluate(plain, &cases)?;
    let mut right = None;
    for (lane, operands) in cases.into_iter().enumerate() {
        let Some(truth) = contract.reference.truth(operands) else {
            continue;
        };
        let got = batch.results(lane);
        let mut results = shape.replaced.into_iter().zip(got).zip(truth.expected);
        let shows = results.all(|((replaced, got), expected)| {
            replaced.is_none_or(|index| operands[index] != got && operands[index] != expected)
        });
        if shows {
            return Ok(Some(operands));
        }
        if contract.signature.same(got, truth.expected) {
            right.get_or_insert(operands);
        }
    }
    Ok(right)
}

/// Those whose results have other bytes in the two batches.
fn differing_lanes(left: &Batch, right: &Batch) -> Vec<usize> {
    let is_equal = |(own, other): (&Column, &Column)| {
        let bytes = left.len() * own.width();
        own.bytes()[..bytes] == other.bytes()[..bytes]
    };
    if left.outputs.iter().zip(&right.outputs).all(is_equal) {
        return Vec::new();
    }
    let lanes = 0..left.len();
    lanes
        .filter(|&lane| left.results(lane) != right.results(lane))
        .collect()
}
