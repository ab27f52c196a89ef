//! Sampling with every operand from a buffer, which is where nearly all cases are run.

use fastrand::Rng;

use super::collector::Collector;
use crate::device::runner::RunResult;
use crate::generate::simple_cases;
use crate::kernel::Plan;
use crate::reference::{Batch, Checker, Contract, MAX_OPERANDS, Operands, Tally};

/// Lanes in one dispatch: enough to hide its cost, few enough to stay in cache.
pub const BATCH: usize = 1 << 18;
/// The oracle is slow, so a batch should leave it about this many cases at most, or time is checked
/// too seldom.
const ASKED_PER_BATCH: u64 = 1 << 14;
/// Each value of an operand that a whole call shares costs a call.
const CASES_PER_SHARED_VALUE: usize = 512;
/// One for each region, and the worst of all.
const MAX_PEAKS: u64 = 5;
const CLIMB_STEPS: u64 = 6;
/// Near each peak, in each step.
const CLIMB_CASES: u64 = 512;

/// Whether a search starts with the simple cases. They are the same each time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SimpleCases {
    First,
    Skip,
}

/// Generated cases, and then a climb toward the largest errors.
pub struct BufferSearch<'a> {
    contract: &'a Contract,
    plan: Plan,
    pub checker: Checker<'a>,
    /// How many more cases it may run.
    pub cases_left: u64,
    /// How many of its last cases are for the climb.
    climb_cases: u64,
}

impl<'a> BufferSearch<'a> {
    pub fn new(contract: &'a Contract, plan: Plan, seed: u64, cases: u64) -> Self {
        let climb_cases = match contract.tolerance {
            Some(_) => (MAX_PEAKS * CLIMB_STEPS * CLIMB_CASES).min(cases / 4),
            None => 0,
        };
        Self {
            contract,
            plan,
            checker: Checker::new(contract, seed),
            cases_left: cases,
            climb_cases,
        }
    }

    /// It ends early once `should_stop` says so, but not before it has tried something.
    pub fn run(
        &mut self,
        collector: &mut Collector,
        rng: &mut Rng,
        start: SimpleCases,
        should_stop: &dyn Fn() -> bool,
    ) -> RunResult<()> {
        if start == SimpleCases::First {
            self.check_simple_cases(collector)?;
        }
        let signature = self.contract.signature;
        let generator = &collector.test.generator;
        let shape = collector.runner.call_shape(&self.plan)?;
        let shared = shape.map(|shape| shape.shared).unwrap_or_default();
        let mut batch = Batch::new(signature);
        while self.cases_left > 0 && (self.checker.tally.tried() == 0 || !should_stop()) {
            let peaks = self.peaks();
            if self.cases_left <= self.climb_cases && !peaks.is_empty() {
                batch = Batch::of(signature, &self.climb(&peaks, shared, rng));
            } else if shared.contains(&true) {
                let count = self.take_generated();
                let slots = vec![shared; count.div_ceil(CASES_PER_SHARED_VALUE)];
                let mut cases = generator
                    .table(&mut rng.fork(), rng, &slots, count)
                    .concat();
                cases.truncate(count);
                batch = Batch::of(signature, &cases);
            } else {
                generator.fill(rng, self.take_generated(), &mut batch);
            }
            collector.check(&self.plan, &mut self.checker, &mut batch)?;
        }
        let form = collector.runner.buffer_form(self.plan.mode);
        collector.add_peaks(form, &self.checker)
    }

    /// They get at most half of the cases.
    fn check_simple_cases(&mut self, collector: &mut Collector) -> RunResult<()> {
        let mut cases = simple_cases(self.contract);
        let wanted = (cases.len() as u64).min(self.cases_left / 2);
        cases.truncate(self.take(wanted));
        if cases.is_empty() {
            return Ok(());
        }
        let mut batch = Batch::of(self.contract.signature, &cases);
        collector.check(&self.plan, &mut self.checker, &mut batch)
    }

    fn take(&mut self, wanted: u64) -> usize {
        let taken = wanted.min(self.cases_left);
        self.cases_left -= taken;
        taken as usize
    }

    /// The size of the next generated batch. It takes the climb's cases only if there is nothing to
    /// climb.
    fn take_generated(&mut self) -> usize {
        let mut wanted = batch_size(&self.checker.tally);
        if self.cases_left > self.climb_cases {
            wanted = wanted.min(self.cases_left - self.climb_cases);
        }
        self.take(wanted)
    }

    /// The cases with the largest errors so far.
    fn peaks(&self) -> Vec<Operands> {
        let checker = &self.checker;
        let peaks = checker.peaks.iter().flatten().chain(&checker.tally.worst);
        peaks.map(|peak| peak.operands).collect()
    }

    /// The cases of one step of the climb. It leaves shared operands alone, unless all are.
    fn climb(
        &mut self,
        peaks: &[Operands],
        shared: [bool; MAX_OPERANDS],
        rng: &mut Rng,
    ) -> Vec<Operands> {
        let mut movable: Vec<_> = (0..self.contract.signature.arity()).collect();
        if movable.iter().any(|&index| !shared[index]) {
            movable.retain(|&index| !shared[index]);
        }
        let count = self.take(peaks.len() as u64 * CLIMB_CASES);
        let starts = peaks.iter().cycle().take(count);
        starts
            .map(|&peak| near(self.contract, peak, &movable, rng))
            .collect()
    }
}

/// A case some steps from this one in one of these operands, at any scale, so that a climb can both
/// cross a range and close in on a peak.
fn near(contract: &Contract, peak: Operands, movable: &[usize], rng: &mut Rng) -> Operands {
    let index = movable[rng.usize(..movable.len())];
    let dtype = contract.signature.input(index);
    let scales = dtype.format().map_or(4, |format| format.precision() + 2);
    let reach = 1i64 << rng.u32(..scales);
    let steps = i128::from(rng.i64(-reach..=reach));
    let mut operands = peak;
    operands[index] = dtype.at_ordinal(dtype.ordinal(peak[index]) + steps);
    if contract.admits(operands) {
        operands
    } else {
        peak
    }
}

fn batch_size(so_far: &Tally) -> u64 {
    let affordable = ASKED_PER_BATCH * (so_far.tried() + 1) / (so_far.asked + 1);
    affordable.min(BATCH as u64)
}
