//! The forms and cases that crash or hang, which a search leaves out so that it can test the rest.

use std::sync::{Mutex, MutexGuard};

use anyhow::Result;

use super::{CrashOrHang, KernelRunner};
use crate::device::{Fault, PrepareResult};
use crate::generate::simple_cases;
use crate::kernel::{Form, Mode};
use crate::reference::{MAX_OPERANDS, Operands, Signature};

/// After so many ranges of cases, a crash or hang takes its whole form out. Finding a hang's range takes minutes.
const MAX_CRASH_RANGES: usize = 16;
const MAX_HANG_RANGES: usize = 3;
/// A range's end is found in steps from the safe side, since only a step that hangs costs time.
const STEPS_TO_AN_END: i128 = 256;

/// The least and greatest ordinal of an operand. `None` stands for any value.
type Range = Option<(i128, i128)>;

#[derive(Clone, Copy, Debug)]
struct Exclusion {
    form: Form,
    ranges: [Range; MAX_OPERANDS],
}

impl Exclusion {
    fn is_whole_form(&self) -> bool {
        self.ranges.iter().all(Option::is_none)
    }

    /// Cases that fail in one form are taken to fail with more constants too, and, if its mode is the default, in
    /// every mode. A form that fails as a whole says nothing of another mode, nor buffers of constants.
    fn applies_to(&self, form: Form) -> bool {
        let mut constants = self.form.constants().into_iter().zip(form.constants());
        let has_its_constants = constants.all(|(own, other)| other || !own);
        let is_alike = match self.is_whole_form() {
            true => {
                self.form.mode == form.mode && self.form.has_constants() == form.has_constants()
            }
            false => self.form.mode == form.mode || self.form.mode == Mode::default(),
        };
        has_its_constants && is_alike
    }

    fn holds(&self, signature: Signature, operands: Operands) -> bool {
        self.ranges.iter().enumerate().all(|(index, range)| {
            let ordinal = signature.input(index).ordinal(operands[index]);
            range.is_none_or(|(least, greatest)| (least..=greatest).contains(&ordinal))
        })
    }
}

/// What is left out in one form.
#[derive(Default)]
pub struct Excluded(Vec<Exclusion>);

impl Excluded {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_whole_form(&self) -> bool {
        self.0.iter().any(Exclusion::is_whole_form)
    }

    pub fn holds(&self, signature: Signature, operands: Operands) -> bool {
        self.0
            .iter()
            .any(|exclusion| exclusion.holds(signature, operands))
    }
}

/// All that is left out of one kernel. Threads share it.
#[derive(Default)]
pub struct Exclusions(Mutex<State>);

#[derive(Default)]
struct State {
    exclusions: Vec<Exclusion>,
    main_mode: Mode,
}

impl Exclusions {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0
            .lock()
            .expect("nothing panics while it holds the exclusions")
    }

    pub fn in_form(&self, form: Form) -> Excluded {
        Excluded(
            self.state()
                .exclusions
                .iter()
                .copied()
                .filter(|exclusion| exclusion.applies_to(form))
                .collect(),
        )
    }

    /// The mode in which most cases are run: the default, unless nothing runs in that.
    pub fn main_mode(&self) -> Mode {
        self.state().main_mode
    }

    /// Finds how far a crash or hang reaches, and leaves that out from now on.
    pub fn add(&self, runner: &KernelRunner, crash: &CrashOrHang) -> PrepareResult<()> {
        let CrashOrHang { form, operands, .. } = *crash;
        let most = if crash.fault == Fault::Hang {
            MAX_HANG_RANGES
        } else {
            MAX_CRASH_RANGES
        };
        let known = self
            .state()
            .exclusions
            .iter()
            .filter(|exclusion| !exclusion.is_whole_form())
            .count();
        if self
            .in_form(form)
            .holds(runner.contract.signature, operands)
        {
            return Ok(());
        }
        let ranges = match crash.alone && known < most {
            true => Probe {
                runner,
                form,
                operands,
                cases: simple_cases(runner.contract),
            }
            .ranges()?,
            false => [None; MAX_OPERANDS],
        };
        self.state().exclusions.push(Exclusion { form, ranges });
        let runs = |mode: &Mode| {
            !self
                .in_form(Form::buffers(form.arity, *mode))
                .is_whole_form()
        };
        let main_mode = runner.backend.modes(runner.kernel)?.into_iter().find(runs);
        self.state().main_mode = main_mode.unwrap_or_default();
        Ok(())
    }
}

/// Varies the operands of a case that crashes or hangs.
struct Probe<'a> {
    runner: &'a KernelRunner<'a>,
    form: Form,
    operands: Operands,
    /// The source of other values.
    cases: Vec<Operands>,
}

impl Probe<'_> {
    fn ranges(&self) -> Result<[Range; MAX_OPERANDS]> {
        let signature = self.runner.contract.signature;
        let mut ranges = [None; MAX_OPERANDS];
        let mut point = [None; MAX_OPERANDS];
        for index in 0..signature.arity() {
            ranges[index] = self.range(index)?;
            point[index] = Some((
                self.ordinal(index, self.operands),
                self.ordinal(index, self.operands),
            ));
        }
        // Each operand was varied alone, so a case that differs in all that seem not to matter must fail too.
        let free: Vec<_> = (0..signature.arity())
            .filter(|&index| ranges[index].is_none())
            .collect();
        let exclusion = Exclusion {
            form: self.form,
            ranges,
        };
        let other = self.cases.iter().find(|&&case| {
            exclusion.holds(signature, case)
                && free
                    .iter()
                    .all(|&index| case[index] != self.operands[index])
        });
        match other {
            Some(&case) if free.len() > 1 && !self.runner.crashes_or_hangs(self.form, case)? => {
                Ok(point)
            }
            _ => Ok(ranges),
        }
    }

    fn ordinal(&self, index: usize, operands: Operands) -> i128 {
        self.runner
            .contract
            .signature
            .input(index)
            .ordinal(operands[index])
    }

    fn with(&self, index: usize, ordinal: i128) -> Operands {
        let mut operands = self.operands;
        operands[index] = self
            .runner
            .contract
            .signature
            .input(index)
            .at_ordinal(ordinal);
        operands
    }

    fn range(&self, index: usize) -> Result<Range> {
        let contract = self.runner.contract;
        let dtype = contract.signature.input(index);
        let own = self.ordinal(index, self.operands);
        let numbers = self
            .cases
            .iter()
            .filter(|case| !dtype.to_f64(case[index]).is_nan());
        let mut values: Vec<_> = numbers.map(|&case| self.ordinal(index, case)).collect();
        values.sort_unstable();
        values.dedup();
        values.retain(|&ordinal| contract.admits(self.with(index, ordinal)));
        let below: Vec<_> = values
            .iter()
            .rev()
            .copied()
            .filter(|&ordinal| ordinal < own)
            .collect();
        let above: Vec<_> = values
            .iter()
            .copied()
            .filter(|&ordinal| ordinal > own)
            .collect();
        Ok(
            match (
                self.safe_value(index, &below)?,
                self.safe_value(index, &above)?,
            ) {
                (None, None) => None,
                (Some(safe), None) => Some((
                    self.end(index, safe, own)?,
                    above.last().copied().unwrap_or(own),
                )),
                (None, Some(safe)) => Some((
                    below.last().copied().unwrap_or(own),
                    self.end(index, safe, own)?,
                )),
                (Some(_), Some(_)) => Some((own, own)),
            },
        )
    }

    /// Tries the middle and the farthest of the values on one side, and gives the first that runs.
    fn safe_value(&self, index: usize, side: &[i128]) -> Result<Option<i128>> {
        for &ordinal in side.get(side.len() / 2).into_iter().chain(side.last()) {
            if !self
                .runner
                .crashes_or_hangs(self.form, self.with(index, ordinal))?
            {
                return Ok(Some(ordinal));
            }
        }
        Ok(None)
    }

    /// The failing value that is nearest to a safe one.
    fn end(&self, index: usize, mut safe: i128, mut failing: i128) -> Result<i128> {
        // With constants, every step would cost a pipeline.
        while !self.form.has_constants() && safe.abs_diff(failing) > 1 {
            let step = match (failing - safe) / STEPS_TO_AN_END {
                0 => (failing - safe).signum(),
                step => step,
            };
            while (failing - safe).abs() > step.abs() {
                let case = self.with(index, safe + step);
                if self.runner.contract.admits(case)
                    && self.runner.crashes_or_hangs(self.form, case)?
                {
                    failing = safe + step;
                } else {
                    safe += step;
                }
            }
        }
        Ok(failing)
    }
}
