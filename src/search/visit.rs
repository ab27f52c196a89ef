//! A spell of sampling on one unit. Its seed decides all that it does.

use anyhow::Result;
use fastrand::Rng;

use super::{Inquiry, Warning};
use crate::batch::Batch;
use crate::explain::undefined_reliance;
use crate::generate::ladder;
use crate::kernel::{Feed, Form, Mode};
use crate::op::Operands;
use crate::screen::{Checker, Tally};
use crate::subject::Subject;

/// Lanes in one dispatch: enough to hide its cost, few enough to stay in cache.
pub const BATCH: usize = 1 << 18;
const TABLE_CASES: usize = 1 << 14;
const IDENTITIES: [f64; 8] = [0.0, 1.0, -1.0, f64::NAN, f64::INFINITY, -0.0, 2.0, f64::NEG_INFINITY];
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
    /// All that the subject has.
    pub fn all(subject: &Subject) -> Result<Vec<Step>> {
        let steps = |mode: Mode| {
            [
                (mode != Mode::default()).then_some(Step::Buffers(mode)),
                (subject.forms(mode).len() > 1).then_some(Step::Identities(mode)),
                (subject.forms(mode).len() > 1).then_some(Step::Constants(mode)),
            ]
        };
        Ok(subject.backend.modes(subject.kernel)?.into_iter().flat_map(steps).flatten().collect())
    }
}

pub struct Visit<'a> {
    pub inquiry: Inquiry<'a>,
    pub tally: Tally,
    pub warning: Option<Warning>,
    rng: Rng,
    /// How many more cases it may count.
    left: u64,
}

impl<'a> Visit<'a> {
    pub fn new(inquiry: Inquiry<'a>, seed: u64, cases: u64) -> Self {
        Self { inquiry, tally: Tally::default(), warning: None, rng: Rng::with_seed(seed), left: cases }
    }

    fn subject(&self) -> &'a Subject<'a> {
        &self.inquiry.explainer.subject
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
    pub fn inspect(&mut self) -> Result<()> {
        let unit = self.inquiry.unit;
        let mut cases = ladder(&unit.contract);
        cases.truncate(INTERPRETED_CASES);
        cases.extend(unit.generator.sample(&mut Rng::with_seed(0), INTERPRETED_CASES, 2));
        self.warning = undefined_reliance(self.subject(), &cases)?.map(|(operands, why)| Warning {
            signature: unit.contract.signature,
            kernel: unit.kernel.name.clone(),
            operands,
            reason: why.to_string(),
        });
        Ok(())
    }

    /// Up to `cases` cases from buffers: the ladder if asked for, then generated ones, then a climb toward the largest
    /// errors. It ends early once `stop` says so.
    pub fn search(&mut self, mode: Mode, with_ladder: bool, cases: u64, stop: &dyn Fn() -> bool) -> Result<()> {
        let (unit, subject) = (self.inquiry.unit, self.subject());
        let form = Form::buffers(unit.contract.signature.arity(), mode);
        let plan = subject.plan_for(cases, mode, Feed::Buffer)?;
        let mut checker = Checker::new(&unit.contract, self.rng.u64(..));
        let end = self.left.saturating_sub(cases);
        let climbing = if unit.contract.tolerance.is_some() { (5 * CLIMB_STEPS * CLIMB_CASES) as u64 } else { 0 }
            .min((self.left - end) / 4);
        let mut batch = Batch::new(unit.contract.signature);
        let mut work = || {
            if with_ladder && self.left > end {
                let cases = ladder(&unit.contract);
                let len = self.take(cases.len().min(((self.left - end) / 2) as usize));
                if len > 0 {
                    self.inquiry.check(&plan, &mut checker, &mut Batch::of(unit.contract.signature, &cases[..len]))?;
                }
            }
            while self.left > end && (checker.tally.cases + checker.tally.excluded == 0 || !stop()) {
                let peaks: Vec<_> =
                    checker.peaks.iter().chain([&checker.tally.worst]).flatten().map(|peak| peak.operands).collect();
                if self.left > end + climbing || peaks.is_empty() {
                    let len = self.take(BATCH.min(if self.left > end + climbing {
                        self.left - end - climbing
                    } else {
                        self.left - end
                    } as usize));
                    unit.generator.fill(&mut self.rng, len, &mut batch);
                } else {
                    let len = self.take((peaks.len() * CLIMB_CASES).min((self.left - end) as usize));
                    let cases: Vec<_> = peaks.iter().cycle().take(len).map(|&peak| self.near(peak)).collect();
                    batch = Batch::of(unit.contract.signature, &cases);
                }
                self.inquiry.check(&plan, &mut checker, &mut batch)?;
            }
            self.inquiry.note_peaks(form, checker.peaks)
        };
        let outcome = work();
        self.tally.add(&checker.tally);
        outcome
    }

    /// A case some steps from this one, at any scale, so that a climb can both cross a range and close in on a peak.
    fn near(&mut self, peak: Operands) -> Operands {
        let contract = &self.inquiry.unit.contract;
        let (index, mut operands) = (self.rng.usize(..contract.signature.arity()), peak);
        let dtype = contract.signature.input(index);
        let reach = 1i64 << self.rng.u32(..dtype.format().map_or(4, |format| format.precision() + 2));
        operands[index] = dtype.at_ordinal(dtype.ordinal(peak[index]) + i128::from(self.rng.i64(-reach..=reach)));
        if contract.admits(operands) { operands } else { peak }
    }

    /// One program's worth of constants, in every form of the mode that has some. `constants` decides the program,
    /// and `rng` the other operands.
    pub fn try_constants(&mut self, mode: Mode, constants: &mut Rng, rng: &mut Rng) -> Result<()> {
        let (unit, subject) = (self.inquiry.unit, self.subject());
        let mut forms = subject.forms(mode).split_off(1);
        if forms.is_empty() {
            return Ok(());
        }
        constants.shuffle(&mut forms);
        let forms: Vec<_> = forms.into_iter().cycle().take(subject.slots()?).collect();
        let pins: Vec<_> = forms.iter().map(|form| form.constants()).collect();
        let table = unit.generator.table(constants, rng, &pins, TABLE_CASES.min(self.left as usize));
        let cases =
            forms.iter().zip(table).flat_map(|(&form, cases)| cases.into_iter().map(move |operands| (form, operands)));
        self.check_constants(mode, cases.collect())
    }

    /// The ladder's cases with one such constant, or with nothing else, and divisions by constants that are hard to rewrite.
    pub fn try_identities(&mut self, mode: Mode) -> Result<()> {
        let (contract, forms) = (&self.inquiry.unit.contract, self.subject().forms(mode));
        let [plain, other, ..] = forms[..] else { return Ok(()) };
        let (signature, feed) = (contract.signature, other.feeds[0]);
        let constant = |indices: &[usize]| Form {
            feeds: [0, 1, 2].map(|index| if indices.contains(&index) { feed } else { plain.feeds[index] }),
            ..plain
        };
        let every: Vec<_> = (0..signature.arity()).collect();
        let mut cases = Vec::new();
        for operands in ladder(contract) {
            let among = |index: usize, values: &[f64]| {
                let dtype = signature.input(index);
                contract.pinned(index).is_some() || values.iter().any(|&value| dtype.nearest(value) == operands[index])
            };
            cases.extend(
                every.iter().filter(|&&index| among(index, &IDENTITIES)).map(|&index| (constant(&[index]), operands)),
            );
            // Each such case takes a slot of its own, so more operands get fewer values.
            let folds = every.len() > 1 && every.iter().all(|&index| among(index, &IDENTITIES[..12 / every.len()]));
            cases.extend(folds.then(|| (constant(&every), operands)));
        }
        cases.extend(
            self.inquiry
                .unit
                .generator
                .awkward_divisions(&mut self.rng)
                .into_iter()
                .map(|operands| (constant(&[1]), operands)),
        );
        self.check_constants(mode, cases)
    }

    fn check_constants(&mut self, mode: Mode, mut cases: Vec<(Form, Operands)>) -> Result<()> {
        let (unit, subject) = (self.inquiry.unit, self.subject());
        cases.retain(|&(form, operands)| !subject.excluded(form).holds(unit.contract.signature, operands));
        cases.truncate(self.take(cases.len()));
        let results = subject.evaluate_mixed(&cases)?;
        // What buffer operands give too is their search's to find, so only the lanes that differ are looked at.
        let operands: Vec<_> = cases.iter().map(|case| case.1).collect();
        let mut batch = subject.evaluate(subject.forms(mode)[0], &operands)?;
        let signature = unit.contract.signature;
        let differing: Vec<_> =
            (0..cases.len()).filter(|&lane| !signature.same(results[lane], batch.results(lane))).collect();
        results.iter().enumerate().for_each(|(lane, &results)| batch.set_results(lane, results));
        let mut checker = Checker::new(&unit.contract, self.rng.u64(..));
        checker.wrong_lanes(&batch)?;
        self.tally.add(&checker.tally);
        let sample = Checker::new(&unit.contract, 0).sample(&batch.select(signature, &differing))?;
        let mut failures: Vec<_> =
            sample.into_iter().map(|(index, mismatch)| (cases[differing[index]].0, mismatch)).collect();
        failures.extend(self.inquiry.explainer.defined_relatives(&failures)?);
        failures.into_iter().try_for_each(|(form, mismatch)| self.inquiry.note(form, mismatch))
    }

    pub fn take_step(&mut self, step: Step, stop: &dyn Fn() -> bool) -> Result<()> {
        let outcome = match step {
            Step::Buffers(mode) if mode.length > 0 => self.search(mode, true, SHORT_ARRAY_CASES, stop),
            Step::Buffers(mode) => self.search(mode, true, (self.left / 8).max(self.left.min(1 << 16)), stop),
            Step::Identities(mode) => self.try_identities(mode),
            Step::Constants(mode) => {
                let rng = &mut self.rng.fork();
                self.try_constants(mode, &mut rng.fork(), rng)
            }
        };
        self.inquiry.unit.tolerate(outcome)
    }
}
