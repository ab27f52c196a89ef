//! What happened in a wrong result, and whose fault it is.

mod cause;
mod hypotheses;
mod quotient;
mod ranking;
mod verdict;

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::Result;

pub use cause::Cause;
pub use ranking::Rankings;
pub use verdict::{Judgement, Verdict, judge_breakdown, undefined_reliance};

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
    judged: RefCell<HashMap<(Form, Operands, Results), Judgement>>,
}

/// The memory of verdicts is dropped when it holds this many.
const REMEMBERED: usize = 1024;

impl<'a> Explainer<'a> {
    pub fn new(subject: Subject<'a>, generator: &'a Generator, rankings: &'a Rankings) -> Self {
        Self { subject, generator, rankings, judged: RefCell::default() }
    }

    pub fn cause(&self, form: Form, mismatch: &Mismatch) -> Result<Cause> {
        let contract = self.subject.contract;
        let symptom = cause::symptom(contract, mismatch);
        if symptom == Cause::LostZeroSign {
            return Ok(symptom);
        }
        let case = hypotheses::Evidence {
            contract,
            operands: mismatch.operands,
            expected: mismatch.expected,
            got: mismatch.got,
        };
        let ranking = self.rankings.of(&self.subject, self.generator, form)?;
        // NaN or infinity in place of a finite answer is a finding of its own, unless a flush made it the answer.
        let stands_alone = matches!(symptom, Cause::NanResult | Cause::Overflow);
        let mut candidates =
            ranking.iter().filter(|hypothesis| !stands_alone || hypothesis.cause == Cause::FlushToZero);
        Ok(candidates.find(|hypothesis| (hypothesis.fits)(&case)).map_or(symptom, |hypothesis| hypothesis.cause))
    }

    pub fn judge(&self, form: Form, mismatch: &Mismatch) -> Result<Judgement> {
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
        Ok(Class { verdict: self.judge(form, mismatch)?.verdict, cause: self.cause(form, mismatch)? })
    }
}
