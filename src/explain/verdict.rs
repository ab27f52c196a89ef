//! Whose fault a wrong result is. An accusation must be certain.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cause::{Cause, symptom};
use crate::backend::{Fault, Model};
use crate::kernel::{Form, Mode, Plan};
use crate::number::Dtype;
use crate::op::{Bound, Operands, Results};
use crate::screen::Mismatch;
use crate::spirv::{Ideal, Step, Stop, Undefined};
use crate::subject::{Breakdown, Subject};

/// In the order that reports use: the accusations first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Driver,
    Compiler,
    Kernel,
    Undefined,
    Permitted,
    Unexplained,
}

impl Verdict {
    /// Whether the fault goes with the kernel to every device.
    pub fn belongs_to_kernel(self) -> bool {
        matches!(self, Verdict::Kernel | Verdict::Undefined)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The instruction and the rule behind the verdict, in a sentence.
    pub reason: String,
}

fn because(verdict: Verdict, reason: impl ToString) -> Judgement {
    Judgement { verdict, reason: reason.to_string() }
}

/// Asks the model of the program that holds this case alone. `None` if the back end has no SPIR-V.
fn with_model<T>(
    subject: &Subject,
    form: Form,
    operands: Operands,
    ask: impl FnOnce(&Model) -> T,
) -> Result<Option<T>> {
    Ok(subject.program(&Plan::alone(form, operands))?.model().map(ask))
}

/// Constants and vectors do not change what a kernel means, so one module speaks for all forms of a mode.
fn representative(form: Form) -> Form {
    Form::buffers(form.arity, Mode { vector: false, ..form.mode })
}

pub fn judge(subject: &Subject, form: Form, mismatch: &Mismatch) -> Result<Judgement> {
    let (signature, &Mismatch { operands, got, .. }) = (subject.contract.signature, mismatch);
    let interpret = |model: &Model| {
        let ideal = model.ideal(operands);
        let forbidden = ideal.results.as_ref().is_ok_and(|results| !signature.same(padded(results), got))
            && model.forbids(operands, got);
        (ideal, forbidden)
    };
    let Some((ideal, forbidden)) = with_model(subject, representative(form), operands, interpret)? else {
        return Ok(because(Verdict::Unexplained, "there is no SPIR-V to reason about"));
    };
    if forbidden && let Some(judgement) = accuse(subject, form, mismatch, &ideal)? {
        return Ok(judgement);
    }
    Ok(match &ideal.results {
        Err(Stop::Undefined(why)) => because(Verdict::Undefined, why),
        Err(stop) => unexplained(stop),
        Ok(results) if Mismatch::confirm(subject.contract, operands, padded(results)).is_some() => because(
            Verdict::Kernel,
            match ideal.trace.iter().find(|step| step.rounded) {
                Some(step) => format!("{} must round, so an ideal IEEE 754 device is wrong too", step.instruction),
                None => "the kernel computes something else, on an ideal IEEE 754 device too".into(),
            },
        ),
        Ok(_) => because(Verdict::Permitted, liberty(&ideal, symptom(subject.contract, mismatch), forbidden)),
    })
}

fn padded(results: &[u64]) -> Results {
    [0, 1].map(|index| results.get(index).copied().unwrap_or(0))
}

fn unexplained(stop: &Stop) -> Judgement {
    let what = if let Stop::Unmodelled(what) = stop { what } else { "this control flow" };
    because(Verdict::Unexplained, format_args!("the interpreter does not model {what}"))
}

/// The instructions as they stand cannot give this result. It is the driver's fault if it comes alone too, from a
/// module that leaves no room to rearrange them.
fn accuse(subject: &Subject, form: Form, mismatch: &Mismatch, ideal: &Ideal) -> Result<Option<Judgement>> {
    let (signature, &Mismatch { operands, got, .. }) = (subject.contract.signature, mismatch);
    let rigid = Form { mode: Mode { strict: form.mode.strict || !ideal.is_rigid(), ..form.mode }, ..form };
    if !signature.same(subject.alone(rigid, operands)?, got) {
        let in_company =
            "no conformant device gives this, but it comes only beside other cases, which may be undefined";
        return Ok(ideal.is_rigid().then(|| because(Verdict::Unexplained, in_company)));
    }
    let certain =
        with_model(subject, rigid, operands, |model| model.ideal(operands).is_rigid() && model.forbids(operands, got))?;
    let mut rules: Vec<String> = Vec::new();
    for step in &ideal.trace {
        let rule = format!("{} ({})", step.instruction, step.signature.op.row().vulkan);
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    let reason = match rules.as_slice() {
        [] => "the kernel has only integer and bit instructions, whose results SPIR-V defines exactly".into(),
        rules => format!("the result is outside all that Vulkan's precision table permits for {}", rules.join(", ")),
    };
    Ok(certain.unwrap_or(false).then(|| because(Verdict::Driver, reason)))
}

/// The liberty that most likely lets a device leave the ideal result.
fn liberty(ideal: &Ideal, symptom: Cause, rearranged: bool) -> String {
    let first = |test: &dyn Fn(&Step) -> bool, rule: &dyn Fn(&Step) -> String| {
        ideal.trace.iter().find(|step| test(step)).map(|step| format!("{} {}", step.instruction, rule(step)))
    };
    let bound = |step: &Step| step.signature.op.row().vulkan;
    let wide = |step: &Step| {
        [step.signature.dtype, step.signature.output(0)].contains(&Dtype::F64) && bound(step) != Bound::Exact
    };
    None.or_else(|| {
        first(&|step| rearranged && step.may_rearrange, &|_| "may be rearranged by any real-number identity".into())
    })
    .or_else(|| first(&|step| step.may_assume_finite, &|_| "may assume that it meets no infinity or NaN".into()))
    .or_else(|| first(&|_| symptom == Cause::LostZeroSign, &|_| "may give either zero".into()))
    .or_else(|| first(&|step| step.may_flush, &|_| "may flush subnormals to zero".into()))
    .or_else(|| {
        first(&|step| !matches!(bound(step), Bound::Exact | Bound::Rounded), &|step| {
            format!("has only the precision {}", bound(step))
        })
    })
    .or_else(|| first(&wide, &|_| "on f64 has only the precision of f32".into()))
    .or_else(|| first(&|step| step.rounded, &|_| "may round to either neighbour".into()))
    .unwrap_or_else(|| "by default even loads and stores may lose infinities, NaN and the sign of zero".into())
}

/// A crash or hang is the driver's if the case alone is defined, finishes in the interpreter, and brings it about.
pub fn judge_breakdown(subject: &Subject, breakdown: &Breakdown) -> Result<(Cause, Judgement)> {
    let Breakdown { fault, form, operands, alone } = breakdown;
    let judgement = match with_model(subject, representative(*form), *operands, |model| model.ideal(*operands).results)?
    {
        None => because(Verdict::Unexplained, fault),
        Some(Err(Stop::Undefined(why))) => because(Verdict::Undefined, format_args!("{fault}; {why}")),
        Some(Err(stop)) => because(Verdict::Unexplained, format_args!("{fault}; {}", unexplained(&stop).reason)),
        Some(Ok(_)) if *alone => {
            because(Verdict::Driver, format_args!("{fault}, though the kernel is defined and ends"))
        }
        Some(Ok(_)) => {
            because(Verdict::Unexplained, format_args!("{fault}, but only with several cases in one program"))
        }
    };
    Ok((if *fault == Fault::Hang { Cause::Hang } else { Cause::Crash }, judgement))
}

/// The first of these cases, with finite operands, for which the kernel is undefined.
pub fn undefined_reliance(subject: &Subject, cases: &[Operands]) -> Result<Option<(Operands, Undefined)>> {
    let signature = subject.contract.signature;
    let finite =
        |operands: &&Operands| signature.inputs().zip(**operands).all(|(dtype, bits)| dtype.to_f64(bits).is_finite());
    let search = |model: &Model| {
        cases.iter().filter(finite).find_map(|&operands| {
            if let Err(Stop::Undefined(why)) = model.ideal(operands).results { Some((operands, why)) } else { None }
        })
    };
    Ok(with_model(subject, subject.plain_form(), [0; 3], search)?.flatten())
}
