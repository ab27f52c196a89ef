//! Whose fault a wrong result is. An accusation must be certain.

use anyhow::anyhow;

use super::compiler;
use super::culprit::{ProbePrograms, Subject, accused, kernel, permitted, undefined};
use super::judgement::{Judgement, Verdict};
use super::model::{ideal_run, representative, with_model};
use crate::device::runner::{KernelRunner, RunResult, catch_refusal};
use crate::device::{Model, PrepareResult, Stage};
use crate::kernel::{Form, Plan};
use crate::reference::{Contract, Mismatch, Operands, Results};
use crate::spirv::{Assessment, Ideal, ObservedRun, SearchOptions, Stop, Undefined};

/// A verdict. Its reason and culprit take experiments, so they wait until they are asked for.
#[derive(Clone)]
pub enum Ruling {
    /// The driver or the compiler gives these results for the case alone, in a form that is rigid.
    Accused {
        /// `None` for the driver.
        stage: Option<Stage>,
        form: Form,
        got: Results,
    },
    Kernel,
    Undefined(Undefined),
    /// This search reaches the result.
    Permitted(SearchOptions),
    /// With what stands in the way of another verdict.
    Unexplained(String),
}

impl Ruling {
    pub fn verdict(&self) -> Verdict {
        match self {
            Ruling::Accused { stage, .. } => accused::verdict(*stage),
            Ruling::Kernel => Verdict::Kernel,
            Ruling::Undefined(_) => Verdict::Undefined,
            Ruling::Permitted(_) => Verdict::Permitted,
            Ruling::Unexplained(_) => Verdict::Unexplained,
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
            let reason = "there is no SPIR-V to reason about";
            return Ok(Ruling::Unexplained(reason.into()));
        };
        match on_paper(self.runner.contract, operands, &ideal) {
            Some(ruling) => Ok(self.accuse_beside_kernel(&ideal)?.unwrap_or(ruling)),
            None => self.rule_on_device(&ideal),
        }
    }

    /// Makes the experiments that give a ruling its reason and its culprit.
    pub fn explain(&self, ruling: Ruling, programs: &ProbePrograms) -> RunResult<Judgement> {
        let &Mismatch { operands, got, .. } = self.mismatch;
        let subject = |form, got| Subject::new(self.runner, form, operands, got);
        let any_form = representative(self.form);
        match ruling {
            Ruling::Accused { stage, form, got } => {
                accused::judge(&subject(form, got)?, programs, stage)
            }
            Ruling::Kernel => Ok(kernel::judge(&subject(any_form, got)?)),
            Ruling::Undefined(why) => Ok(undefined::judge(&subject(any_form, got)?, why)),
            Ruling::Permitted(options) => {
                permitted::judge(&subject(self.form, got)?, programs, options)
            }
            Ruling::Unexplained(reason) => Ok(Verdict::Unexplained.because(reason)),
        }
    }

    /// A kernel that is wrong on an ideal device does not excuse a result that Vulkan forbids.
    fn accuse_beside_kernel(&self, ideal: &Ideal) -> RunResult<Option<Ruling>> {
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
        let ruling = match self.observe(|run| run.assess())? {
            Assessment::Permitted(options) => return Ok(Ruling::Permitted(options)),
            Assessment::Unknown(what) => {
                no_liberty(&format!("the interpreter cannot bound {what}"))
            }
            Assessment::Forbidden => match self.accuse(ideal)? {
                Some(ruling) => ruling,
                None => no_liberty("it could not be repeated where rearrangement is ruled out"),
            },
        };
        if ruling.verdict() == Verdict::Unexplained
            && !ideal.is_rigid()
            && let Some(options) = self.observe(|run| run.rearranged())?
        {
            return Ok(Ruling::Permitted(options));
        }
        Ok(ruling)
    }

    /// The instructions as they stand cannot give this result. It is the driver's fault if it comes
    /// alone too, from a module that leaves no room to rearrange them.
    fn accuse(&self, ideal: &Ideal) -> RunResult<Option<Ruling>> {
        let runner = self.runner;
        let operands = self.mismatch.operands;
        let mut rigid_form = self.form;
        rigid_form.mode.strict |= !ideal.is_rigid();
        let alone = match catch_refusal(runner.alone(rigid_form, operands))? {
            Ok(results) => results,
            Err(why) => {
                return Ok(Some(Ruling::Unexplained(format!(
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
            return Ok(ideal.is_rigid().then(|| Ruling::Unexplained(reason.into())));
        }
        if !self.is_certainly_forbidden(rigid_form, alone)? {
            return Ok(None);
        }
        let program = runner.program(&Plan::alone(rigid_form, operands))?;
        Ok(Some(match compiler::blame(&*program, operands, alone) {
            Ok(stage) => Ruling::Accused {
                stage,
                form: rigid_form,
                got: alone,
            },
            Err(doubt) => Ruling::Unexplained(doubt.into()),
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
    let ruling = on_paper(runner.contract, operands, &ideal);
    Ok(ruling.map(|ruling| ruling.verdict()))
}

/// The ruling that needs no device. `None` if the kernel is right on an ideal one.
fn on_paper(contract: &Contract, operands: Operands, ideal: &Ideal) -> Option<Ruling> {
    match ideal.op_results() {
        Err(stop) => Some(stopped(stop)),
        Ok(results) => Mismatch::confirm(contract, operands, results).map(|_| Ruling::Kernel),
    }
}

/// The ruling on a case for which the ideal device gave no result.
pub fn stopped(stop: &Stop) -> Ruling {
    match stop {
        Stop::Undefined(why) => Ruling::Undefined(*why),
        Stop::Unmodelled(what) => {
            Ruling::Unexplained(format!("the interpreter does not model {what}"))
        }
        Stop::Unbounded => {
            Ruling::Unexplained("the interpreter does not model this control flow".into())
        }
    }
}

fn no_liberty(doubt: &str) -> Ruling {
    Ruling::Unexplained(format!(
        "no liberty was found that leads to this result, but {doubt}"
    ))
}
