//! Whose fault a wrong result is. An accusation must be certain.

use anyhow::Context;

use super::compiler;
use super::judgement::{Judgement, Verdict, because};
use super::reasons::{broken_rule, liberty};
use crate::device::runner::{CrashOrHang, KernelRunner, RunResult, catch_refusal};
use crate::device::{Fault, Model, PrepareResult};
use crate::kernel::{Code, Form, Mode, Plan};
use crate::reference::{Cause, Mismatch, NO_OPERANDS, Operands, Results};
use crate::spirv::{Assessment, Ideal, ObservedRun, SearchOptions, Stop, TraceStep, Undefined};

/// Asks the model of the program that holds this case alone. `None` if the back end has no SPIR-V.
fn with_model<T>(
    runner: &KernelRunner,
    form: Form,
    operands: Operands,
    ask: impl FnOnce(&Model) -> T,
) -> PrepareResult<Option<T>> {
    Ok(runner
        .program(&Plan::alone(form, operands))?
        .model()
        .map(ask))
}

/// Constants and vectors do not change what a kernel means, so one module speaks for all forms of a mode.
fn representative(form: Form) -> Form {
    Form::buffers(
        form.arity,
        Mode {
            vector: false,
            ..form.mode
        },
    )
}

/// A verdict. The reason for `permitted` takes several more searches, so it is left until someone asks.
#[derive(Clone)]
pub enum Ruling {
    Reasoned(Judgement),
    /// This search of this form's module reaches the result.
    Permitted(Form, SearchOptions),
}

impl Ruling {
    pub fn verdict(&self) -> Verdict {
        match self {
            Ruling::Reasoned(judgement) => judgement.verdict,
            Ruling::Permitted(..) => Verdict::Permitted,
        }
    }

    pub fn judgement(self, runner: &KernelRunner, mismatch: &Mismatch) -> PrepareResult<Judgement> {
        let (form, search) = match self {
            Ruling::Reasoned(judgement) => return Ok(judgement),
            Ruling::Permitted(form, search) => (form, search),
        };
        let taken = observe(runner, form, mismatch, |observation| {
            observation.liberty(search)
        })?;
        Ok(because(
            Verdict::Permitted,
            liberty(
                taken,
                runner.contract.reference.symptom(runner.contract, mismatch),
            ),
        ))
    }
}

/// Asks about a wrong result of a kernel that has SPIR-V.
fn observe<T>(
    runner: &KernelRunner,
    form: Form,
    mismatch: &Mismatch,
    ask: impl FnOnce(&ObservedRun) -> T,
) -> PrepareResult<T> {
    let &Mismatch { operands, got, .. } = mismatch;
    with_model(runner, form, operands, |model| {
        model.observe(operands, got, ask)
    })?
    .with_context(|| format!("the module for the form {form} cannot be interpreted"))
    .map_err(Into::into)
}

pub fn judge(runner: &KernelRunner, form: Form, mismatch: &Mismatch) -> RunResult<Ruling> {
    let modelled = representative(form);
    let &Mismatch { operands, got, .. } = mismatch;
    let Some(ideal) = with_model(runner, modelled, operands, |model| model.ideal(operands))? else {
        return Ok(Ruling::Reasoned(because(
            Verdict::Unexplained,
            "there is no SPIR-V to reason about",
        )));
    };
    if let Some(judgement) = on_paper(runner, operands, &ideal) {
        let differs = ideal
            .op_results()
            .is_ok_and(|results| !runner.contract.signature.same(results, got));
        let forbidden = differs
            && observe(runner, modelled, mismatch, |observation| {
                observation.is_forbidden()
            })?;
        let accusation = if forbidden {
            accuse(runner, form, mismatch, &ideal)?
        } else {
            None
        };
        return Ok(Ruling::Reasoned(accusation.unwrap_or(judgement)));
    }
    let no_liberty = |doubt: &str| {
        because(
            Verdict::Unexplained,
            format_args!("no liberty was found that leads to this result, but {doubt}"),
        )
    };
    let judgement = match observe(runner, modelled, mismatch, |observation| {
        observation.assess()
    })? {
        Assessment::Permitted(search) => return Ok(Ruling::Permitted(modelled, search)),
        Assessment::Unknown(what) => no_liberty(&format!("the interpreter cannot bound {what}")),
        Assessment::Forbidden => accuse(runner, form, mismatch, &ideal)?.unwrap_or_else(|| {
            no_liberty("it could not be repeated where rearrangement is ruled out")
        }),
    };
    if judgement.verdict == Verdict::Unexplained
        && !ideal.is_rigid()
        && let Some(search) = observe(runner, modelled, mismatch, |observation| {
            observation.rearranged()
        })?
    {
        return Ok(Ruling::Permitted(modelled, search));
    }
    Ok(Ruling::Reasoned(judgement))
}

/// The judgement that needs no device. `None` if the kernel is right on an ideal one.
fn on_paper(runner: &KernelRunner, operands: Operands, ideal: &Ideal) -> Option<Judgement> {
    Some(match ideal.op_results() {
        Err(Stop::Undefined(why)) => because(Verdict::Undefined, why),
        Err(stop) => unexplained(stop),
        Ok(results) => {
            Mismatch::confirm(runner.contract, operands, results)?;
            let rounds = |step: &TraceStep| {
                format!(
                    "{} must round, so an ideal IEEE 754 device is wrong too",
                    step.instruction
                )
            };
            let reason = ideal.trace.iter().find(|step| step.rounded).map(rounds);
            because(
                Verdict::Kernel,
                reason
                    .as_deref()
                    .unwrap_or("the kernel computes something else even with no rounding"),
            )
        }
    })
}

/// The verdict that a case has whatever a device makes of it.
pub fn verdict_on_paper(
    runner: &KernelRunner,
    form: Form,
    operands: Operands,
) -> PrepareResult<Option<Verdict>> {
    let judge = |model: &Model| on_paper(runner, operands, &model.ideal(operands));
    Ok(with_model(runner, representative(form), operands, judge)?
        .flatten()
        .map(|judgement| judgement.verdict))
}

fn unexplained(stop: &Stop) -> Judgement {
    let what = if let Stop::Unmodelled(what) = stop {
        what
    } else {
        "this control flow"
    };
    because(
        Verdict::Unexplained,
        format_args!("the interpreter does not model {what}"),
    )
}

/// The instructions as they stand cannot give this result. It is the driver's fault if it comes alone too, from a
/// module that leaves no room to rearrange them.
fn accuse(
    runner: &KernelRunner,
    form: Form,
    mismatch: &Mismatch,
    ideal: &Ideal,
) -> RunResult<Option<Judgement>> {
    let (signature, &Mismatch { operands, got, .. }) = (runner.contract.signature, mismatch);
    let rigid = Form {
        mode: Mode {
            strict: form.mode.strict || !ideal.is_rigid(),
            ..form.mode
        },
        ..form
    };
    let alone = match catch_refusal(runner.alone(rigid, operands))? {
        Ok(results) => results,
        Err(why) => {
            let reason = format_args!(
                "only rearrangement could permit this, and it cannot be forbidden: {why}"
            );
            return Ok(Some(because(Verdict::Unexplained, reason)));
        }
    };
    // A result that was never computed is whatever lay there, so in its own mode the case need only fail again.
    let fails_again =
        rigid == form && Mismatch::confirm(runner.contract, operands, alone).is_some();
    if !signature.same(alone, got) && !fails_again {
        let in_company = "it fails only beside other cases, which may be undefined";
        return Ok(ideal
            .is_rigid()
            .then(|| because(Verdict::Unexplained, in_company)));
    }
    let certain = is_certainly_forbidden(runner, rigid, operands, alone)?;
    let program = runner.program(&Plan::alone(rigid, operands))?;
    let blame_driver = || because(Verdict::Driver, broken_rule(ideal));
    Ok(certain
        .then(|| compiler::intervene(&*program, operands, alone).unwrap_or_else(blame_driver)))
}

/// Whether the module of this form leaves no room to rearrange, and forbids the results.
fn is_certainly_forbidden(
    runner: &KernelRunner,
    form: Form,
    operands: Operands,
    got: Results,
) -> PrepareResult<bool> {
    // The components of a vector are separate instructions in its trace, but cannot be rearranged with each other.
    let scalar = representative(form);
    if with_model(runner, scalar, operands, |model| {
        model.ideal(operands).is_rigid()
    })? != Some(true)
    {
        return Ok(false);
    }
    let assess = |model: &Model| model.observe(operands, got, |observation| observation.assess());
    Ok(match with_model(runner, form, operands, assess)? {
        Some(Assessment::Forbidden) => true,
        // Each component multiplies the paths, so one must speak for all.
        Some(Assessment::Unknown(_)) if form.mode.vector => {
            with_model(runner, scalar, operands, |model| {
                model.forbids(operands, got)
            })? == Some(true)
        }
        _ => false,
    })
}

/// A crash or hang is the driver's if the case alone is defined, finishes in the interpreter, and brings it about.
pub fn judge_crash(
    runner: &KernelRunner,
    crash: &CrashOrHang,
) -> PrepareResult<(Cause, Judgement)> {
    let CrashOrHang {
        fault,
        form,
        operands,
        alone,
    } = crash;
    let cause = if *fault == Fault::Hang {
        Cause::Hang
    } else {
        Cause::Crash
    };
    if let Some(judgement) =
        compiler::crash(&*runner.program(&Plan::alone(*form, *operands))?, fault)
    {
        return Ok((cause, judgement));
    }
    // A legal difference in one float can keep a loop from ending.
    let interpret = |model: &Model| {
        let ideal = model.ideal(*operands);
        ideal
            .results
            .map(|_| ideal.looped && !ideal.trace.is_empty())
    };
    let judgement = match with_model(runner, representative(*form), *operands, interpret)? {
        None => because(Verdict::Unexplained, fault),
        Some(Err(Stop::Undefined(why))) => {
            because(Verdict::Undefined, format_args!("{fault}; {why}"))
        }
        Some(Err(stop)) => because(
            Verdict::Unexplained,
            format_args!("{fault}; {}", unexplained(&stop).reason),
        ),
        Some(Ok(true)) => because(
            Verdict::Unexplained,
            format_args!("{fault}; a loop over floats need not end on every device"),
        ),
        Some(Ok(_)) if matches!(runner.kernel.code, Code::Module { .. }) => because(
            Verdict::Unexplained,
            format_args!("{fault}; see whether the module passes spirv-val"),
        ),
        Some(Ok(_)) if *alone => because(
            Verdict::Driver,
            format_args!("{fault}, though the kernel is defined and ends"),
        ),
        Some(Ok(_)) => because(
            Verdict::Unexplained,
            format_args!("{fault}, but only with several cases in one program"),
        ),
    };
    Ok((cause, judgement))
}

/// The first of these cases, with finite operands, for which the kernel is undefined.
pub fn undefined_reliance(
    runner: &KernelRunner,
    cases: &[Operands],
) -> PrepareResult<Option<(Operands, Undefined)>> {
    let signature = runner.contract.signature;
    let finite = |operands: &&Operands| {
        signature
            .inputs()
            .zip(**operands)
            .all(|(dtype, bits)| dtype.to_f64(bits).is_finite())
    };
    let has_answer = |operands: &&Operands| runner.contract.reference.truth(**operands).is_some();
    let search = |model: &Model| {
        cases
            .iter()
            .filter(finite)
            .filter(has_answer)
            .find_map(|&operands| {
                if let Err(Stop::Undefined(why)) = model.ideal(operands).results {
                    Some((operands, why))
                } else {
                    None
                }
            })
    };
    Ok(with_model(runner, runner.plain_form(), NO_OPERANDS, search)?.flatten())
}
