//! What happened in a wrong result, and whose fault it is.

mod cause;
mod compiler;
mod defined;
mod evidence;
mod hypotheses;
mod judgement;
mod quotient;
mod ranking;
mod reasons;
mod verdict;

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::Result;

pub use cause::Cause;
pub use judgement::{Judgement, Verdict};
pub use ranking::Rankings;
pub use verdict::{judge_breakdown, undefined_reliance, verdict_on_paper};

use evidence::Evidence;
use ranking::{Witness, ideal_result};
use verdict::Ruling;

use crate::generate::Generator;
use crate::kernel::Form;
use crate::op::{Operands, Results};
use crate::screen::Mismatch;
use crate::subject::Subject;

/// What a kernel's failures must share to be one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class {
    pub verdict: Verdict,
    pub cause: Cause,
}

pub struct Explainer<'a> {
    pub subject: Subject<'a>,
    pub generator: &'a Generator,
    rankings: &'a Rankings,
    judged: RefCell<HashMap<(Form, Operands, Results), Ruling>>,
}

/// The memory of verdicts is dropped when it holds this many.
const REMEMBERED: usize = 1024;

impl<'a> Explainer<'a> {
    pub fn new(subject: Subject<'a>, generator: &'a Generator, rankings: &'a Rankings) -> Self {
        Self { subject, generator, rankings, judged: RefCell::default() }
    }

    /// The cause that the device's result would have under this verdict. It is far cheaper than the verdict.
    pub fn cause(&self, verdict: Verdict, form: Form, mismatch: &Mismatch) -> Result<Cause> {
        let contract = self.subject.contract;
        // A tree is known by its ops alone.
        if contract.formula.is_some() {
            return Ok(Cause::WrongValue);
        }
        let symptom = cause::symptom(contract, mismatch);
        let plausible = |cause: Cause| match (verdict, symptom) {
            // An undefined value is worth a name only where drivers settle on another convention.
            (Verdict::Undefined, _) => {
                matches!(cause, Cause::DividendSign | Cause::DivisorSign | Cause::TreatedAsUnsigned)
            }
            (_, Cause::LostZeroSign) => false,
            // NaN or infinity in place of a finite answer is a finding of its own, unless a flush made it the answer.
            (_, Cause::NanResult | Cause::Overflow) => cause == Cause::FlushToZero,
            // Garbage for x / 0 is often NaN, which a flushed x would give too.
            (_, Cause::SpecialValue) => cause != Cause::FlushToZero,
            _ => true,
        };
        let &Mismatch { operands, expected, got, .. } = mismatch;
        let witness = if verdict == Verdict::Kernel { Witness::Ideal } else { Witness::Device(form) };
        let ranking = self.rankings.of(&self.subject, self.generator, witness)?;
        let fitting = ranking.iter().find(|hypothesis| {
            plausible(hypothesis.cause) && (hypothesis.fits)(&Evidence { contract, operands, expected, got })
        });
        Ok(fitting.map_or(if verdict == Verdict::Undefined { Cause::UndefinedValue } else { symptom }, |hypothesis| {
            hypothesis.cause
        }))
    }

    pub fn judge(&self, form: Form, mismatch: &Mismatch) -> Result<Judgement> {
        self.rule(form, mismatch)?.judgement(&self.subject, mismatch)
    }

    /// The verdict without its reason, which is cheaper.
    pub fn verdict(&self, form: Form, mismatch: &Mismatch) -> Result<Verdict> {
        Ok(self.rule(form, mismatch)?.verdict())
    }

    fn rule(&self, form: Form, mismatch: &Mismatch) -> Result<Ruling> {
        let (key, mut judged) = ((form, mismatch.operands, mismatch.got), self.judged.borrow_mut());
        if !judged.contains_key(&key) {
            if judged.len() == REMEMBERED {
                judged.clear();
            }
            judged.insert(key, verdict::judge(&self.subject, form, mismatch)?);
        }
        Ok(judged[&key].clone())
    }

    pub fn classify(&self, form: Form, mismatch: &Mismatch) -> Result<Class> {
        let (verdict, operands) = (self.verdict(form, mismatch)?, mismatch.operands);
        // Where the kernel is at fault, what the device adds to that is beside the point.
        let ideal = if verdict == Verdict::Kernel { ideal_result(&self.subject, operands)? } else { None };
        let own = ideal
            .filter(|&ideal| ideal != mismatch.got)
            .and_then(|ideal| Mismatch::confirm(self.subject.contract, operands, ideal));
        Ok(Class { verdict, cause: self.cause(verdict, form, &own.unwrap_or(*mismatch))? })
    }
}
