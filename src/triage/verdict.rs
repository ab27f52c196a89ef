//! Whose fault a wrong result is. An accusation must be certain.

use anyhow::anyhow;

use super::judgement::{Judgement, Verdict};
use super::model::{ideal_run, representative, with_model};
use super::{compiler, reasons};
use crate::device::runner::{KernelRunner, RunResult, catch_refusal};
use crate::device::{Model, PrepareResult};
use crate::kernel::{Form, Plan};
use crate::reference::{Contract, Mismatch, Operands, Results};
use crate::spirv::{Assessment, Ideal, ObservedRun, SearchOptions, Stop};

/// A verdict. The reason for `permitted` takes several more searches, so it waits until it is asked
/// for.
#[derive(Clone)]
pub enum Ruling {
    Reasoned(Judgement),
    /// This search reaches the result.
    Permitted(SearchOptions),
}

impl Ruling {
    pub fn verdict(&self) -> Verdict {
        match self {
            Ruling::Reasoned(judgement) => judgement.verdict,
            Ruling::Permitted(_) => Verdict::Permitted,
        }
    }
}

/// A wrong result that a kernel gave in one form.
pub struct CaseToJudge<'a> {
    runner: &'a KernelRunner<'a>,
    form: Form,
    mismatch: &'a Mismatch,
}

impl<'a> CaseToJudge<'a> {
    pub fn new(runner: &'a KernelRunner<'a>, form: Form, mismatch: &'a Mismatch) -> Self {
        Self {
            runner,
            form,
            mismatch,
        }
    }

    pub fn rule(&self) -> RunResult<Ruling> {
        let operands = self.mismatch.operands;
        let Some(ideal) = ideal_run(self.runner, self.form, operands)? else {
            let judgement = Verdict::Unexplained.because("there is no SPIR-V to reason about");
            return Ok(Ruling::Reasoned(judgement));
        };
        match on_paper(self.runner.contract, operands, &ideal) {
            Some(judgement) => {
                let accusation = self.accuse_beside_kernel(&ideal)?;
                Ok(Ruling::Reasoned(accusation.unwrap_or(judgement)))
            }
            None => self.rule_on_device(&ideal),
        }
    }

    pub fn give_reason(&self, ruling: Ruling) -> PrepareResult<Judgement> {
        let options = match ruling {
            Ruling::Reasoned(judgement) => return Ok(judgement),
            Ruling::Permitted(options) => options,
        };
        let liberty = self.observe(|run| run.liberty(options))?;
        let contract = self.runner.contract;
        let symptom = contract.reference.symptom(contract, self.mismatch);
        Ok(Verdict::Permitted.because(reasons::liberty(liberty, symptom)))
    }

    /// A kernel that is wrong on an ideal device does not excuse a result that Vulkan forbids.
    fn accuse_beside_kernel(&self, ideal: &Ideal) -> RunResult<Option<Judgement>> {
        let Ok(ideal_results) = ideal.op_results() else {
            return Ok(None);
        };
        if self.is_same_as(ideal_results) || !self.observe(|run| run.is_forbidden())? {
            return Ok(None);
        }
        self.accuse(ideal)
    }

    /// The kernel is right on an ideal device, so the real one took a liberty or broke a rule.
    fn rule_on_device(&self, ideal: &Ideal) -> RunResult<Ruling> {
        let judgement = match self.observe(|run| run.assess())? {
            Assessment::Permitted(options) => return Ok(Ruling::Permitted(options)),
            Assessment::Unknown(what) => {
                no_liberty(&format!("the interpreter cannot bound {what}"))
            }
            Assessment::Forbidden => match self.accuse(ideal)? {
                Some(judgement) => judgement,
                None => no_liberty("it could not be repeated where rearrangement is ruled out"),
            },
        };
        if judgement.verdict == Verdict::Unexplained
            && !ideal.is_rigid()
            && let Some(options) = self.observe(|run| run.rearranged())?
        {
            return Ok(Ruling::Permitted(options));
        }
        Ok(Ruling::Reasoned(judgement))
    }

    /// The instructions as they stand cannot give this result. It is the driver's fault if it comes
    /// alone too, from a module that leaves no room to rearrange them.
    fn accuse(&self, ideal: &Ideal) -> RunResult<Option<Judgement>> {
        let runner = self.runner;
        let operands = self.mismatch.operands;
        let mut rigid_form = self.form;
        rigid_form.mode.strict |= !ideal.is_rigid();
        let alone = match catch_refusal(runner.alone(rigid_form, operands))? {
            Ok(results) => results,
            Err(why) => {
                return Ok(Some(Verdict::Unexplained.because(format_args!(
                    "only rearrangement could permit this, and it cannot be forbidden: {why}"
                ))));
            }
        };
        // A result that was never computed is whatever lay there, so in its own form the case need
        // only fail again.
        let fails_again = rigid_form == self.form
            && Mismatch::confirm(runner.contract, operands, alone).is_some();
        if !self.is_same_as(alone) && !fails_again {
            let reason = "it fails only beside other cases, which may be undefined";
            let judgement = Verdict::Unexplained.because(reason);
            return Ok(ideal.is_rigid().then_some(judgement));
        }
        if !self.is_certainly_forbidden(rigid_form, alone)? {
            return Ok(None);
        }
        let program = runner.program(&Plan::alone(rigid_form, operands))?;
        Ok(Some(match compiler::judge(&*program, operands, alone) {
            Some(judgement) => judgement,
            None => Verdict::Driver.because(reasons::broken_rule(ideal)),
        }))
    }

    /// Whether the module of this form leaves no room to rearrange, and forbids these results.
    fn is_certainly_forbidden(&self, form: Form, got: Results) -> PrepareResult<bool> {
        let runner = self.runner;
        let operands = self.mismatch.operands;
        // This asks the scalar form. A vector's components are separate steps in its trace, but
        // cannot be rearranged with each other.
        let ideal = ideal_run(runner, form, operands)?;
        if !ideal.is_some_and(|ideal| ideal.is_rigid()) {
            return Ok(false);
        }
        let assess = |model: &Model| model.observe(operands, got, |run| run.assess());
        match with_model(runner, form, operands, assess)? {
            Some(Assessment::Forbidden) => Ok(true),
            // Each component multiplies the paths, so one must speak for all.
            Some(Assessment::Unknown(_)) if form.mode.vector => {
                let forbids = |model: &Model| model.forbids(operands, got);
                Ok(with_model(runner, representative(form), operands, forbids)? == Some(true))
            }
            _ => Ok(false),
        }
    }

    fn is_same_as(&self, results: Results) -> bool {
        let signature = self.runner.contract.signature;
        signature.same(results, self.mismatch.got)
    }

    /// Asks the interpreter about the result. The kernel must have SPIR-V.
    fn observe<T>(&self, ask: impl FnOnce(&ObservedRun) -> T) -> PrepareResult<T> {
        let form = representative(self.form);
        let &Mismatch { operands, got, .. } = self.mismatch;
        let observe = |model: &Model| model.observe(operands, got, ask);
        match with_model(self.runner, form, operands, observe)? {
            Some(answer) => Ok(answer),
            None => Err(anyhow!("the module for the form {form} cannot be interpreted").into()),
        }
    }
}

/// The verdict that a case has whatever a device makes of it.
pub fn verdict_on_paper(
    runner: &KernelRunner,
    form: Form,
    operands: Operands,
) -> PrepareResult<Option<Verdict>> {
    let Some(ideal) = ideal_run(runner, form, operands)? else {
        return Ok(None);
    };
    let judgement = on_paper(runner.contract, operands, &ideal);
    Ok(judgement.map(|judgement| judgement.verdict))
}

/// The judgement that needs no device. `None` if the kernel is right on an ideal one.
fn on_paper(contract: &Contract, operands: Operands, ideal: &Ideal) -> Option<Judgement> {
    match ideal.op_results() {
        Err(stop @ Stop::Undefined(_)) => Some(Verdict::Undefined.because(reasons::stopped(stop))),
        Err(stop) => Some(Verdict::Unexplained.because(reasons::stopped(stop))),
        Ok(results) => {
            let is_wrong = Mismatch::confirm(contract, operands, results).is_some();
            is_wrong.then(|| Verdict::Kernel.because(reasons::wrong_when_ideal(ideal)))
        }
    }
}

fn no_liberty(doubt: &str) -> Judgement {
    let reason = format!("no liberty was found that leads to this result, but {doubt}");
    Verdict::Unexplained.because(reason)
}
