//! The verdict and the cause of one wrong result.

use std::cell::RefCell;
use std::collections::HashMap;

use super::culprit::{InstructionAlone, ProbePrograms, Subject, accused};
use super::judgement::{Class, Judgement, Verdict};
use super::model::{ideal_results, ideal_run};
use super::ranking::{Rankings, ResultSource};
use super::verdict::{CaseToJudge, Ruling};
use super::writes::is_unwritten;
use crate::device::probes;
use crate::device::runner::{KernelRunner, RunResult};
use crate::generate::Generator;
use crate::kernel::{Code, Form};
use crate::reference::{Cause, Mismatch, Observation, Operands, Results};
use crate::spirv::{Stop, Undefined};

/// The cache of rulings is emptied when it holds this many.
const MAX_CACHED_RULINGS: usize = 1024;

/// Explains the wrong results of one kernel on one device.
pub struct Explainer<'a> {
    pub runner: KernelRunner<'a>,
    pub generator: &'a Generator,
    rankings: &'a Rankings,
    rulings: RefCell<HashMap<(Form, Operands, Results), Ruling>>,
    /// For each form in which a fault of memory has been met, that fault if any case has it.
    memory_faults: RefCell<HashMap<Form, Option<Undefined>>>,
    probes: ProbePrograms,
}

impl<'a> Explainer<'a> {
    pub fn new(runner: KernelRunner<'a>, generator: &'a Generator, rankings: &'a Rankings) -> Self {
        Self {
            runner,
            generator,
            rankings,
            rulings: RefCell::default(),
            memory_faults: RefCell::default(),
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
        let fits = |cause: Cause| {
            is_plausible(cause, verdict, symptom)
                && reference.predicts(cause, contract, &observation)
        };
        // Each form's ranking takes many calls, and an undefined value seldom has a name.
        if verdict == Verdict::Undefined && !reference.hypotheses().iter().any(|it| fits(it.cause))
        {
            return Ok(Cause::UndefinedValue);
        }
        let ranking = self.rankings.get(&self.runner, self.generator, source)?;
        if let Some(&cause) = ranking.iter().find(|&&cause| fits(cause)) {
            return Ok(cause);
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
        // A race spoils thousands of cases, and each ruling would run a whole workgroup.
        if let Some(&Some(why)) = self.memory_faults.borrow().get(&form) {
            return Ok(Ruling::Undefined(why));
        }
        let key = (form, mismatch.operands, mismatch.got);
        let mut rulings = self.rulings.borrow_mut();
        if let Some(ruling) = rulings.get(&key) {
            return Ok(ruling.clone());
        }
        let ruling = self.case(form, mismatch)?.rule()?;
        if let Ruling::Undefined(why) = ruling
            && why.is_about_memory()
        {
            self.note_memory_fault(form)?;
        }
        if rulings.len() == MAX_CACHED_RULINGS {
            rulings.clear();
        }
        rulings.insert(key, ruling.clone());
        Ok(ruling)
    }

    /// Finds out, once for each form of a whole shader, whether it has such a fault whatever the
    /// operands are.
    fn note_memory_fault(&self, form: Form) -> RunResult<()> {
        let is_whole_shader = matches!(self.runner.kernel.code, Code::Module { .. });
        if !is_whole_shader || self.memory_faults.borrow().contains_key(&form) {
            return Ok(());
        }
        let mut faults = Vec::new();
        for probe in probes(self.runner.signature()) {
            let ideal = ideal_run(&self.runner, form, probe)?;
            faults.push(match ideal.map(|ideal| ideal.results) {
                Some(Err(Stop::Undefined(why))) if why.is_about_memory() => Some(why),
                _ => None,
            });
        }
        let general = faults[0].filter(|_| !faults.contains(&None));
        self.memory_faults.borrow_mut().insert(form, general);
        Ok(())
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
