//! The verdict and the cause of one wrong result.

use std::cell::RefCell;
use std::collections::HashMap;

use super::culprit::{InstructionAlone, ProbePrograms, Subject, accused};
use super::judgement::{Class, Judgement, Verdict};
use super::model::ideal_results;
use super::ranking::{Rankings, ResultSource};
use super::verdict::{CaseToJudge, Ruling};
use super::writes::is_unwritten;
use crate::device::runner::{KernelRunner, RunResult};
use crate::generate::Generator;
use crate::kernel::Form;
use crate::reference::{Cause, Mismatch, Observation, Operands, Results};

/// The cache of rulings is emptied when it holds this many.
const MAX_CACHED_RULINGS: usize = 1024;

/// Explains the wrong results of one kernel on one device.
pub struct Explainer<'a> {
    pub runner: KernelRunner<'a>,
    pub generator: &'a Generator,
    rankings: &'a Rankings,
    rulings: RefCell<HashMap<(Form, Operands, Results), Ruling>>,
    probes: ProbePrograms,
}

impl<'a> Explainer<'a> {
    pub fn new(runner: KernelRunner<'a>, generator: &'a Generator, rankings: &'a Rankings) -> Self {
        Self {
            runner,
            generator,
            rankings,
            rulings: RefCell::default(),
            probes: ProbePrograms::default(),
        }
    }

    /// The verdict and the cause.
    pub fn classify(&self, form: Form, mismatch: &Mismatch) -> RunResult<Class> {
        if is_unwritten(&self.runner, form, mismatch)? {
            return Ok(Class {
                verdict: Verdict::Kernel,
                cause: Cause::Unwritten,
            });
        }
        let verdict = self.verdict(form, mismatch)?;
        let mut to_explain = *mismatch;
        // Where the kernel is at fault, what the device adds to that is beside the point.
        if verdict == Verdict::Kernel
            && let Some(ideal) = ideal_results(&self.runner, mismatch.operands)?
            && ideal != mismatch.got
            && let Some(own) = Mismatch::confirm(self.runner.contract, mismatch.operands, ideal)
        {
            to_explain = own;
        }
        let cause = self.cause(verdict, form, &to_explain)?;
        Ok(Class { verdict, cause })
    }

    /// The verdict, its reason and its culprit.
    pub fn judge(&self, form: Form, mismatch: &Mismatch) -> RunResult<Judgement> {
        let case = self.case(form, mismatch)?;
        case.explain(self.ruling(form, mismatch)?, &self.probes)
    }

    /// The one instruction that fails by itself, if the result accuses a driver or a compiler and
    /// there is one.
    pub fn instruction_alone(
        &self,
        form: Form,
        mismatch: &Mismatch,
    ) -> RunResult<Option<InstructionAlone>> {
        let Ruling::Accused { form, got, .. } = self.ruling(form, mismatch)? else {
            return Ok(None);
        };
        let subject = Subject::new(&self.runner, form, mismatch.operands, got)?;
        accused::instruction_alone(&subject, &self.probes)
    }

    /// The verdict without its reason, which is cheaper.
    pub fn verdict(&self, form: Form, mismatch: &Mismatch) -> RunResult<Verdict> {
        Ok(self.ruling(form, mismatch)?.verdict())
    }

    /// The cause that the result would have under this verdict. It is far cheaper than the verdict.
    pub fn cause(&self, verdict: Verdict, form: Form, mismatch: &Mismatch) -> RunResult<Cause> {
        let contract = self.runner.contract;
        let reference = &contract.reference;
        let symptom = reference.symptom(contract, mismatch);
        let source = match verdict {
            Verdict::Kernel => ResultSource::IdealDevice,
            _ => ResultSource::Device(form),
        };
        let observation = Observation {
            operands: mismatch.operands,
            expected: mismatch.expected,
            got: mismatch.got,
        };
        let ranking = self.rankings.get(&self.runner, self.generator, source)?;
        for &cause in ranking.iter() {
            if is_plausible(cause, verdict, symptom)
                && reference.predicts(cause, contract, &observation)
            {
                return Ok(cause);
            }
        }
        Ok(match verdict {
            Verdict::Undefined => Cause::UndefinedValue,
            _ => symptom,
        })
    }

    fn case<'b>(&'b self, form: Form, mismatch: &'b Mismatch) -> RunResult<CaseToJudge<'b>> {
        let runner = &self.runner;
        let least = runner.least_alike(form, mismatch.operands, mismatch.got)?;
        Ok(CaseToJudge::new(runner, least, mismatch))
    }

    fn ruling(&self, form: Form, mismatch: &Mismatch) -> RunResult<Ruling> {
        let key = (form, mismatch.operands, mismatch.got);
        let mut rulings = self.rulings.borrow_mut();
        if let Some(ruling) = rulings.get(&key) {
            return Ok(ruling.clone());
        }
        let ruling = self.case(form, mismatch)?.rule()?;
        if rulings.len() == MAX_CACHED_RULINGS {
            rulings.clear();
        }
        rulings.insert(key, ruling.clone());
        Ok(ruling)
    }
}

/// Whether a hypothesis may name a failure with this verdict and symptom.
fn is_plausible(hypothesis: Cause, verdict: Verdict, symptom: Cause) -> bool {
    // An undefined value is worth a name only where drivers settle on another convention.
    if verdict == Verdict::Undefined {
        return matches!(
            hypothesis,
            Cause::DividendSign | Cause::DivisorSign | Cause::TreatedAsUnsigned
        );
    }
    match symptom {
        Cause::LostZeroSign => false,
        // NaN or infinity for a finite answer is a finding of its own, unless a flush explains it.
        Cause::NanResult | Cause::Overflow => hypothesis == Cause::FlushToZero,
        // Garbage for x / 0 is often NaN, which a flushed x would give too.
        Cause::SpecialValue => hypothesis != Cause::FlushToZero,
        _ => true,
    }
}
