//! A spell of sampling on one test. Its seed decides all that it does.

use fastrand::Rng;

use super::{Collector, Warning};
use crate::device::PrepareResult;
use crate::device::runner::{KernelRunner, RunResult};
use crate::generate::simple_cases;
use crate::kernel::{Feed, Form, Mode};
use crate::reference::{Batch, Checker, Operands, Tally};
use crate::triage::undefined_reliance;

/// Lanes in one dispatch: enough to hide its cost, few enough to stay in cache.
pub const BATCH: usize = 1 << 18;
/// The oracle is slow, so a batch should leave it about this many cases at most, or time is checked too seldom.
const ASKED_PER_BATCH: u64 = 1 << 14;
const TABLE_CASES: usize = 1 << 14;
const IDENTITIES: [f64; 8] = [
    0.0,
    1.0,
    -1.0,
    f64::NAN,
    f64::INFINITY,
    -0.0,
    2.0,
    f64::NEG_INFINITY,
];
/// In a mode with a length, every case is a call of its own.
const SHORT_ARRAY_CASES: u64 = 1 << 13;
const CLIMB_STEPS: usize = 6;
const CLIMB_CASES: usize = 512;
const INTERPRETED_CASES: usize = 64;

/// One way to leave the plain form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Buffer operands in this mode.
    Buffers(Mode),
    /// The constants that folding rules match, such as 0, 1 and NaN, in this mode.
    Identities(Mode),
    /// Many generated constants in one program, in this mode.
    Constants(Mode),
}

impl Step {
    /// All that the runner has.
    pub fn all(runner: &KernelRunner) -> PrepareResult<Vec<Step>> {
        let steps = |mode: Mode| {
            [
                (mode != Mode::default()).then_some(Step::Buffers(mode)),
                (runner.forms(mode).len() > 1).then_some(Step::Identities(mode)),
                (runner.forms(mode).len() > 1).then_some(Step::Constants(mode)),
            ]
        };
        Ok(runner
            .backend
            .modes(runner.kernel)?
            .into_iter()
            .flat_map(steps)
            .flatten()
            .collect())
    }
}

pub struct Sampler<'a> {
    pub collector: Collector<'a>,
    pub tally: Tally,
    pub warning: Option<Warning>,
    rng: Rng,
    /// How many more cases it may count.
    left: u64,
}

impl<'a> Sampler<'a> {
    pub fn new(collector: Collector<'a>, seed: u64, cases: u64) -> Self {
        Self {
            collector,
            tally: Tally::default(),
            warning: None,
            rng: Rng::with_seed(seed),
            left: cases,
        }
    }

    fn runner(&self) -> &'a KernelRunner<'a> {
        &self.collector.explainer.runner
    }

    fn take(&mut self, wanted: usize) -> usize {
        let taken = self.left.min(wanted as u64);
        self.left -= taken;
        taken as usize
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    /// Looks for reliance on undefined behaviour, which may not show on this device.
    pub fn inspect(&mut self) -> RunResult<()> {
        let test = self.collector.test;
        let mut cases = simple_cases(&test.contract);
        cases.truncate(INTERPRETED_CASES);
        cases.extend(
            test.generator
                .sample(&mut Rng::with_seed(0), INTERPRETED_CASES, 2),
        );
        self.warning = undefined_reliance(self.runner(), &cases)?.map(|(operands, why)| Warning {
            contract: test.contract.clone(),
            kernel: test.kernel.name.clone(),
            operands,
            reason: why.to_string(),
        });
        Ok(())
    }

    /// Up to `cases` cases from buffers: the ladder if asked for, then generated ones, then a climb toward the largest
    /// errors. It ends early once `stop` says so.
    pub fn search(
        &mut self,
        mode: Mode,
        with_simple_cases: bool,
        cases: u64,
        stop: &dyn Fn() -> bool,
    ) -> RunResult<()> {
        let (test, runner) = (self.collector.test, self.runner());
        let form = Form::buffers(test.contract.signature.arity(), mode);
        let plan = runner.plan_for(cases, mode, Feed::Buffer)?;
        let mut checker = Checker::new(&test.contract, self.rng.u64(..));
        let end = self.left.saturating_sub(cases);
        let climbing = if test.contract.tolerance.is_some() {
            (5 * CLIMB_STEPS * CLIMB_CASES) as u64
        } else {
            0
        }
        .min((self.left - end) / 4);
        let mut batch = Batch::new(test.contract.signature);
        let mut work = || {
            if with_simple_cases && self.left > end {
                let cases = simple_cases(&test.contract);
                let len = self.take(cases.len().min(((self.left - end) / 2) as usize));
                if len > 0 {
                    self.collector.check(
                        &plan,
                        &mut checker,
                        &mut Batch::of(test.contract.signature, &cases[..len]),
                    )?;
                }
            }
            while self.left > end && (checker.tally.tried() == 0 || !stop()) {
                let peaks: Vec<_> = checker
                    .peaks
                    .iter()
                    .chain([&checker.tally.worst])
                    .flatten()
                    .map(|peak| peak.operands)
                    .collect();
                if self.left > end + climbing || peaks.is_empty() {
                    let len = self.take(batch_size(&checker.tally).min(
                        if self.left > end + climbing {
                            self.left - end - climbing
                        } else {
                            self.left - end
                        } as usize,
                    ));
                    test.generator.fill(&mut self.rng, len, &mut batch);
                } else {
                    let len =
                        self.take((peaks.len() * CLIMB_CASES).min((self.left - end) as usize));
                    let cases: Vec<_> = peaks
                        .iter()
                        .cycle()
                        .take(len)
                        .map(|&peak| self.near(peak))
                        .collect();
                    batch = Batch::of(test.contract.signature, &cases);
                }
                self.collector.check(&plan, &mut checker, &mut batch)?;
            }
            self.collector.note_peaks(form, checker.peaks)
        };
        let outcome = work();
        self.tally.add(&checker.tally);
        outcome
    }

    /// A case some steps from this one, at any scale, so that a climb can both cross a range and close in on a peak.
    fn near(&mut self, peak: Operands) -> Operands {
        let contract = &self.collector.test.contract;
        let (index, mut operands) = (self.rng.usize(..contract.signature.arity()), peak);
        let dtype = contract.signature.input(index);
        let reach = 1i64
            << self
                .rng
                .u32(..dtype.format().map_or(4, |format| format.precision() + 2));
        operands[index] =
            dtype.at_ordinal(dtype.ordinal(peak[index]) + i128::from(self.rng.i64(-reach..=reach)));
        if contract.admits(operands) {
            operands
        } else {
            peak
        }
    }

    /// One program's worth of constants, in every form of the mode that has some. `constants` decides the program,
    /// and `rng` the other operands.
    pub fn try_constants(
        &mut self,
        mode: Mode,
        constants: &mut Rng,
        rng: &mut Rng,
    ) -> RunResult<()> {
        let (test, runner) = (self.collector.test, self.runner());
        let mut forms = runner.forms(mode).split_off(1);
        if forms.is_empty() {
            return Ok(());
        }
        constants.shuffle(&mut forms);
        let forms: Vec<_> = forms.into_iter().cycle().take(runner.slots()?).collect();
        let pins: Vec<_> = forms.iter().map(|form| form.constants()).collect();
        let table =
            test.generator
                .table(constants, rng, &pins, TABLE_CASES.min(self.left as usize));
        let cases = forms
            .iter()
            .zip(table)
            .flat_map(|(&form, cases)| cases.into_iter().map(move |operands| (form, operands)));
        self.check_constants(mode, cases.collect())
    }

    /// The ladder's cases with one such constant, or with nothing else, and divisions by constants that are hard to rewrite.
    pub fn try_identities(&mut self, mode: Mode) -> RunResult<()> {
        let (contract, forms) = (&self.collector.test.contract, self.runner().forms(mode));
        let [plain, other, ..] = forms[..] else {
            return Ok(());
        };
        let (signature, feed) = (contract.signature, other.feeds[0]);
        let constant = |indices: &[usize]| Form {
            feeds: std::array::from_fn(|index| {
                if indices.contains(&index) {
                    feed
                } else {
                    plain.feeds[index]
                }
            }),
            ..plain
        };
        let every: Vec<_> = (0..signature.arity()).collect();
        let mut cases = Vec::new();
        for operands in simple_cases(contract) {
            let among = |index: usize, values: &[f64]| {
                let dtype = signature.input(index);
                contract.pinned(index).is_some()
                    || values
                        .iter()
                        .any(|&value| dtype.nearest(value) == operands[index])
            };
            cases.extend(
                every
                    .iter()
                    .filter(|&&index| among(index, &IDENTITIES))
                    .map(|&index| (constant(&[index]), operands)),
            );
            // Each such case takes a slot of its own, so more operands get fewer values.
            let folds = every.len() > 1
                && every
                    .iter()
                    .all(|&index| among(index, &IDENTITIES[..12 / every.len()]));
            cases.extend(folds.then(|| (constant(&every), operands)));
        }
        cases.extend(
            self.collector
                .test
                .generator
                .awkward_divisions(&mut self.rng)
                .into_iter()
                .map(|operands| (constant(&[1]), operands)),
        );
        self.check_constants(mode, cases)
    }

    fn check_constants(&mut self, mode: Mode, mut cases: Vec<(Form, Operands)>) -> RunResult<()> {
        let (test, runner) = (self.collector.test, self.runner());
        cases.retain(|&(form, operands)| {
            !runner
                .excluded(form)
                .holds(test.contract.signature, operands)
        });
        cases.truncate(self.take(cases.len()));
        let results = runner.evaluate_mixed(&cases)?;
        // What buffer operands give too is their search's to find, so only the lanes that differ are looked at.
        let operands: Vec<_> = cases.iter().map(|case| case.1).collect();
        let mut batch = runner.evaluate(runner.forms(mode)[0], &operands)?;
        let signature = test.contract.signature;
        let differing: Vec<_> = (0..cases.len())
            .filter(|&lane| !signature.same(results[lane], batch.results(lane)))
            .collect();
        results
            .iter()
            .enumerate()
            .for_each(|(lane, &results)| batch.set_results(lane, results));
        let mut checker = Checker::new(&test.contract, self.rng.u64(..));
        checker.wrong_lanes(&batch)?;
        self.tally.add(&checker.tally);
        let sample =
            Checker::new(&test.contract, 0).sample(&batch.select(signature, &differing))?;
        let mut failures: Vec<_> = sample
            .into_iter()
            .map(|(index, mismatch)| (cases[differing[index]].0, mismatch))
            .collect();
        failures.extend(self.collector.explainer.defined_relatives(&failures)?);
        failures
            .into_iter()
            .try_for_each(|(form, mismatch)| self.collector.note(form, mismatch))
    }

    pub fn take_step(&mut self, step: Step, stop: &dyn Fn() -> bool) -> RunResult<()> {
        let outcome = match step {
            Step::Buffers(mode) if mode.length > 0 => {
                self.search(mode, true, SHORT_ARRAY_CASES, stop)
            }
            Step::Buffers(mode) => self.search(
                mode,
                true,
                (self.left / 8).max(self.left.min(1 << 16)),
                stop,
            ),
            Step::Identities(mode) => self.try_identities(mode),
            Step::Constants(mode) => {
                let rng = &mut self.rng.fork();
                self.try_constants(mode, &mut rng.fork(), rng)
            }
        };
        self.collector.test.tolerate(outcome)
    }
}

fn batch_size(so_far: &Tally) -> usize {
    let affordable = ASKED_PER_BATCH * (so_far.tried() + 1) / (so_far.asked + 1);
    affordable.min(BATCH as u64) as usize
}
