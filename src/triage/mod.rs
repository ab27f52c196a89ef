//! What happened in a wrong result, and whose fault it is.

mod compiler;
mod defined;
mod judgement;
mod ranking;
mod reasons;
mod shrink;
#[cfg(test)]
mod tests;
mod verdict;

use std::cell::RefCell;
use std::collections::HashMap;

pub use judgement::{Judgement, Verdict};
pub use ranking::Rankings;
use ranking::{Witness, ideal_result};
pub use shrink::Shrinker;
use verdict::Ruling;
pub use verdict::{judge_crash, undefined_reliance, verdict_on_paper};

use crate::device::runner::{KernelRunner, RunResult};
use crate::generate::Generator;
use crate::kernel::Form;
use crate::reference::{Cause, Mismatch, Observation, Operands, Results};

/// What a kernel's failures must share to be one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class {
    pub verdict: Verdict,
    pub cause: Cause,
}

pub struct Explainer<'a> {
    pub runner: KernelRunner<'a>,
    pub generator: &'a Generator,
    rankings: &'a Rankings,
    judged: RefCell<HashMap<(Form, Operands, Results), Ruling>>,
}

/// The memory of verdicts is dropped when it holds this many.
const REMEMBERED: usize = 1024;

impl<'a> Explainer<'a> {
    pub fn new(runner: KernelRunner<'a>, generator: &'a Generator, rankings: &'a Rankings) -> Self {
        Self {
            runner,
            generator,
            rankings,
            judged: RefCell::default(),
        }
    }

    /// The cause that the device's result would have under this verdict. It is far cheaper than the verdict.
    pub fn cause(&self, verdict: Verdict, form: Form, mismatch: &Mismatch) -> RunResult<Cause> {
        let contract = self.runner.contract;
        let symptom = contract.reference.symptom(contract, mismatch);
        let plausible = |cause: Cause| match (verdict, symptom) {
            // An undefined value is worth a name only where drivers settle on another convention.
            (Verdict::Undefined, _) => {
                matches!(
                    cause,
                    Cause::DividendSign | Cause::DivisorSign | Cause::TreatedAsUnsigned
                )
            }
            (_, Cause::LostZeroSign) => false,
            // NaN or infinity in place of a finite answer is a finding of its own, unless a flush made it the answer.
            (_, Cause::NanResult | Cause::Overflow) => cause == Cause::FlushToZero,
            // Garbage for x / 0 is often NaN, which a flushed x would give too.
            (_, Cause::SpecialValue) => cause != Cause::FlushToZero,
            _ => true,
        };
        let &Mismatch {
            operands,
            expected,
            got,
            ..
        } = mismatch;
        let witness = if verdict == Verdict::Kernel {
            Witness::Ideal
        } else {
            Witness::Device(form)
        };
        let ranking = self.rankings.of(&self.runner, self.generator, witness)?;
        let observation = Observation {
            operands,
            expected,
            got,
        };
        let fits = |&cause: &Cause| {
            plausible(cause) && contract.reference.predicts(cause, contract, &observation)
        };
        let fallback = if verdict == Verdict::Undefined {
            Cause::UndefinedValue
        } else {
            symptom
        };
        Ok(ranking.iter().copied().find(fits).unwrap_or(fallback))
    }

    pub fn judge(&self, form: Form, mismatch: &Mismatch) -> RunResult<Judgement> {
        Ok(self
            .rule(form, mismatch)?
            .judgement(&self.runner, mismatch)?)
    }

    /// The verdict without its reason, which is cheaper.
    pub fn verdict(&self, form: Form, mismatch: &Mismatch) -> RunResult<Verdict> {
        Ok(self.rule(form, mismatch)?.verdict())
    }

    fn rule(&self, form: Form, mismatch: &Mismatch) -> RunResult<Ruling> {
        let (key, mut judged) = (
            (form, mismatch.operands, mismatch.got),
            self.judged.borrow_mut(),
        );
        if !judged.contains_key(&key) {
            if judged.len() == REMEMBERED {
                judged.clear();
            }
            judged.insert(key, verdict::judge(&self.runner, form, mismatch)?);
        }
        Ok(judged[&key].clone())
    }

    pub fn classify(&self, form: Form, mismatch: &Mismatch) -> RunResult<Class> {
        let (verdict, operands) = (self.verdict(form, mismatch)?, mismatch.operands);
        // Where the kernel is at fault, what the device adds to that is beside the point.
        let ideal = if verdict == Verdict::Kernel {
            ideal_result(&self.runner, operands)?
        } else {
            None
        };
        let own = ideal
            .filter(|&ideal| ideal != mismatch.got)
            .and_then(|ideal| Mismatch::confirm(self.runner.contract, operands, ideal));
        Ok(Class {
            verdict,
            cause: self.cause(verdict, form, &own.unwrap_or(*mismatch))?,
        })
    }
}
