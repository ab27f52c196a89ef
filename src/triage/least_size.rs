//! From any size that fails to the least one.

use std::collections::HashSet;

use super::explainer::Explainer;
use super::judgement::Verdict;
use crate::device::runner::{CrashOrHang, KernelRunner, RunError, RunResult};
use crate::device::{Fault, PrepareResult, Sizes};
use crate::kernel::{Feed, Form, Plan};
use crate::reference::{Mismatch, Operands};

const MAX_TRIALS: usize = 256;
/// Where each length costs a pipeline.
const MAX_COMPILED_TRIALS: usize = 32;
/// So many of the least lengths are tried one by one.
const SCANNED_LENGTHS: u32 = 128;

/// A form that fails, and how.
pub struct AtSize<T> {
    pub form: Form,
    pub failure: T,
}

/// The form with the least stride and then the least length that is found to fail. `fails` is asked
/// only about forms with a length. `None` if none of those fails, or the form takes none.
///
/// Failing lengths are seldom one range: a tail, for one, comes back with each workgroup. So the
/// usual lengths are tried in order, and then the first that fails is cut by ever smaller steps.
/// Last, every short length below that is tried.
pub fn least_size<T>(
    runner: &KernelRunner,
    form: Form,
    fails: impl FnMut(Form) -> RunResult<Option<T>>,
) -> RunResult<Option<AtSize<T>>> {
    let Some(sizes) = runner.sizes()?.filter(|_| !form.has_constants()) else {
        return Ok(None);
    };
    let shape = runner.call_shape(&Plan::bulk(form.mode, Feed::Buffer))?;
    let mut search = SizeShrinker {
        sizes,
        fails,
        tried: HashSet::new(),
        trials_left: match sizes.is_compiled_per_length {
            true => MAX_COMPILED_TRIALS,
            false => MAX_TRIALS + SCANNED_LENGTHS as usize,
        },
        best: None,
    };
    search.run(form, shape.map(|shape| shape.elements as u32))?;
    Ok(search.best)
}

struct SizeShrinker<'a, T, Fails> {
    sizes: &'a Sizes,
    fails: Fails,
    tried: HashSet<Form>,
    trials_left: usize,
    best: Option<AtSize<T>>,
}

impl<T, Fails: FnMut(Form) -> RunResult<Option<T>>> SizeShrinker<'_, T, Fails> {
    /// `own` is the length at which the form is known to fail.
    fn run(&mut self, mut form: Form, own: Option<u32>) -> RunResult<()> {
        if let Some(own) = own {
            form = self.least_stride(form.with_length(own))?;
        }
        let mut lengths = [self.sizes.short_lengths(), self.sizes.long_lengths()].concat();
        lengths.retain(|&length| own.is_none_or(|own| length < own));
        let mut fails = false;
        for length in lengths {
            fails = self.attempt(form.with_length(length))?;
            if fails {
                break;
            }
        }
        if !fails && let Some(own) = own {
            self.trials_left += 1;
            self.attempt(form.with_length(own))?;
        }
        self.descend()?;
        self.scan()
    }

    fn scan(&mut self) -> RunResult<()> {
        let Some(form) = self.best.as_ref().map(|best| best.form) else {
            return Ok(());
        };
        if self.sizes.is_compiled_per_length {
            return Ok(());
        }
        for multiple in 1..=SCANNED_LENGTHS {
            let length = multiple.saturating_mul(self.sizes.step);
            if length >= form.mode.length || self.attempt(form.with_length(length))? {
                break;
            }
        }
        Ok(())
    }

    fn least_stride(&mut self, form: Form) -> RunResult<Form> {
        let strides = [&[0], &self.sizes.strides[..]].concat();
        for stride in strides.into_iter().filter(|&it| it < form.mode.stride) {
            let mut simpler = form;
            simpler.mode.stride = stride;
            if self.attempt(simpler)? {
                return Ok(simpler);
            }
        }
        Ok(form)
    }

    fn descend(&mut self) -> RunResult<()> {
        let step = self.sizes.step;
        let mut cuts: Vec<_> = (0..u32::BITS - step.ilog2()).map(|k| step << k).collect();
        cuts.extend(&self.sizes.boundaries);
        cuts.sort_unstable();
        for cut in cuts.into_iter().rev() {
            while let Some(form) = self.best.as_ref().map(|best| best.form) {
                let shorter = form.mode.length.saturating_sub(cut);
                if !self.sizes.holds(shorter) || !self.attempt(form.with_length(shorter))? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Whether the form is a new one that fails.
    fn attempt(&mut self, form: Form) -> RunResult<bool> {
        if self.trials_left == 0 || !self.tried.insert(form) {
            return Ok(false);
        }
        self.trials_left -= 1;
        match (self.fails)(form) {
            Ok(Some(failure)) => {
                self.best = Some(AtSize { form, failure });
                return Ok(true);
            }
            Ok(None) | Err(RunError::Refusal(_)) => {}
            // It is another fault, which the search of sizes reports, and each hang takes long.
            Err(RunError::CrashOrHang(_)) => self.trials_left = 0,
            Err(error) => return Err(error),
        }
        Ok(false)
    }
}

/// The same crash at the least size. It stays as it is if any size will do, and so does a hang,
/// since each try would take long.
pub fn least_crash(runner: &KernelRunner, crash: &CrashOrHang) -> PrepareResult<CrashOrHang> {
    // The given runner leaves out what is known to crash.
    let runner = KernelRunner::new(runner.backend, runner.kernel, runner.contract);
    let Some(sizes) = runner.sizes()?.filter(|_| crash.fault != Fault::Hang) else {
        return Ok(crash.clone());
    };
    let crashes = |form| match runner.alone(form, crash.operands) {
        Err(RunError::CrashOrHang(again)) if again.fault != Fault::Hang => Ok(Some(*again)),
        other => other.map(|_| None),
    };
    let needs_size = |least: Form| crash.form.mode.length > 0 || least.mode.length > sizes.step;
    match least_size(&runner, crash.form, crashes) {
        Ok(Some(least)) if needs_size(least.form) => Ok(least.failure),
        Err(RunError::Other(error)) => Err(error.into()),
        _ => Ok(crash.clone()),
    }
}

/// A wrong result, and the element that has it.
#[derive(Clone, Copy)]
pub struct WrongElement {
    pub mismatch: Mismatch,
    pub element: usize,
}

/// The case's worst result at any element of a form that has a length, if that is wrong.
pub fn wrong_element(
    runner: &KernelRunner,
    form: Form,
    operands: Operands,
) -> RunResult<Option<WrongElement>> {
    let Some(worst) = runner.worst(&Plan::alone(form, operands), operands)? else {
        return Ok(None);
    };
    let mismatch = Mismatch::confirm(runner.contract, operands, worst.results);
    Ok(mismatch.map(|mismatch| WrongElement {
        mismatch,
        element: worst.element,
    }))
}

impl Explainer<'_> {
    /// The least size at which the case of a wrong result fails with the same verdict. `likely` is a
    /// form at which another case of the kernel was found to start failing.
    pub fn least_size(
        &self,
        verdict: Verdict,
        form: Form,
        mismatch: &Mismatch,
        likely: Option<Form>,
    ) -> RunResult<Option<AtSize<WrongElement>>> {
        let runner = &self.runner;
        let fails = |form: Form| {
            let Some(wrong) = wrong_element(runner, form, mismatch.operands)? else {
                return Ok(None);
            };
            let is_alike = !super::writes::is_unwritten(runner, form, &wrong.mismatch)?
                && self.verdict(form, &wrong.mismatch)? == verdict;
            Ok(is_alike.then_some(wrong))
        };
        if let (Some(likely), Some(sizes)) = (likely, runner.sizes()?)
            && likely.with_length(0) == form.with_length(0)
            && likely.mode.length > sizes.step
            && fails(likely.with_length(likely.mode.length - sizes.step))?.is_none()
            && fails(likely.with_length(sizes.step))?.is_none()
            && let Some(failure) = fails(likely)?
        {
            return Ok(Some(AtSize {
                form: likely,
                failure,
            }));
        }
        least_size(runner, form, fails)
    }
}
