//! Whose fault a wrong result is. An accusation must be certain.

use anyhow::Result;
use rspirv::spirv::GlslStd450Op;
use serde::{Deserialize, Serialize};

use super::cause::{Cause, symptom};
use super::compiler;
use crate::backend::{Fault, Model};
use crate::kernel::{Foreign, Form, Mode, Plan};
use crate::number::Dtype;
use crate::op::{Bound, Operands, Results};
use crate::screen::Mismatch;
use crate::spirv::{Ideal, Name, Step, Stop, Undefined};
use crate::subject::{Breakdown, Subject};

/// A reason names at most this many instructions.
const LISTED: usize = 3;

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
                None => "the kernel computes something else even with no rounding".into(),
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
    let alone = subject.alone(rigid, operands)?;
    // A result that was never computed is whatever lay there, so in its own mode the case need only fail again.
    let fails_again = rigid == form && Mismatch::confirm(subject.contract, operands, alone).is_some();
    if !signature.same(alone, got) && !fails_again {
        let in_company = "it fails only beside other cases, which may be undefined";
        return Ok(ideal.is_rigid().then(|| because(Verdict::Unexplained, in_company)));
    }
    // The components of a vector are separate instructions in its trace, but cannot be rearranged with each other.
    let certain = with_model(subject, representative(rigid), operands, |model| model.ideal(operands).is_rigid())?
        == Some(true)
        && with_model(subject, rigid, operands, |model| model.forbids(operands, alone))? == Some(true);
    let program = subject.program(&Plan::alone(rigid, operands))?;
    let blame_driver = || because(Verdict::Driver, broken_rule(ideal));
    Ok(certain.then(|| compiler::intervene(&*program, operands, alone).unwrap_or_else(blame_driver)))
}

fn bound(step: &Step) -> Bound {
    step.signature.op.row().vulkan
}

fn broken_rule(ideal: &Ideal) -> String {
    let mut names = Vec::new();
    // Beside floats, integer instructions are mostly the harness's own, which narrow the result to bf16.
    let integers = ideal.integer_instructions.iter().copied().filter(|_| ideal.trace.is_empty());
    for name in ideal.trace.iter().map(|step| step.instruction).chain(integers) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let listed = match names.iter().map(Name::to_string).collect::<Vec<_>>().as_slice() {
        [] => "its bit operations".into(),
        [only] => only.clone(),
        [most @ .., last] if most.len() < LISTED => format!("{} and {last}", most.join(", ")),
        many => format!("{} and the rest", many[..LISTED].join(", ")),
    };
    match ideal.trace.first() {
        None => format!("SPIR-V defines the result of {listed} exactly"),
        Some(step) if names.len() == 1 => match bound(step) {
            Bound::Exact if step.may_flush => format!("{listed} must be exact, or flush a subnormal to zero"),
            Bound::Exact => format!("{listed} must be exact"),
            Bound::Rounded => format!("{listed} must be correctly rounded"),
            Bound::Inherited(formula) => format!("{listed} must be as accurate as {formula}"),
            limit => format!("{listed} must be within {limit}"),
        },
        Some(_) => format!("no error that Vulkan permits in {listed} gives this result"),
    }
}

/// The liberty that most likely lets a device leave the ideal result.
fn liberty(ideal: &Ideal, symptom: Cause, rearranged: bool) -> String {
    if ideal.relaxed {
        return "RelaxedPrecision lets a device compute in 16 bits".into();
    }
    let first = |applies: &dyn Fn(&Step) -> bool, rule: &str| {
        ideal.trace.iter().find(|step| applies(step)).map(|step| format!("{} {rule}", step.instruction))
    };
    let approximate = |step: &Step| match bound(step) {
        Bound::Exact | Bound::Rounded => None,
        Bound::Inherited(formula) => Some(format!("{} need only be as accurate as {formula}", step.instruction)),
        limit => Some(format!("{} need only be within {limit}", step.instruction)),
    };
    let wide = |step: &Step| {
        [step.signature.dtype, step.signature.output(0)].contains(&Dtype::F64) && bound(step) != Bound::Exact
    };
    first(&|step| rearranged && step.may_rearrange, "may be rearranged by any real-number identity")
        .or_else(|| first(&|step| step.may_assume_finite, "may assume that it meets no infinity or NaN"))
        .or_else(|| first(&|_| symptom == Cause::LostZeroSign, "may give either zero"))
        .or_else(|| first(&|step| step.may_flush, "may flush subnormals to zero"))
        .or_else(|| ideal.trace.iter().find_map(approximate))
        .or_else(|| first(&wide, "on f64 need only be as precise as on f32"))
        .or_else(|| first(&|step| step.rounded, "may round to either neighbour"))
        .or_else(|| first(&|step| step.instruction == Name::Glsl(GlslStd450Op::Round), "may break a tie either way"))
        .or_else(|| first(&|step| step.may_rearrange, "may be rearranged by any real-number identity"))
        .unwrap_or_else(|| "OpLoad and OpStore may lose infinities, NaN and the sign of zero".into())
}

/// A crash or hang is the driver's if the case alone is defined, finishes in the interpreter, and brings it about.
pub fn judge_breakdown(subject: &Subject, breakdown: &Breakdown) -> Result<(Cause, Judgement)> {
    let Breakdown { fault, form, operands, alone } = breakdown;
    let cause = if *fault == Fault::Hang { Cause::Hang } else { Cause::Crash };
    if let Some(judgement) = compiler::breakdown(&*subject.program(&Plan::alone(*form, *operands))?, fault) {
        return Ok((cause, judgement));
    }
    // A legal difference in one float can keep a loop from ending.
    let interpret = |model: &Model| {
        let ideal = model.ideal(*operands);
        ideal.results.map(|_| ideal.looped && !ideal.trace.is_empty())
    };
    let judgement = match with_model(subject, representative(*form), *operands, interpret)? {
        None => because(Verdict::Unexplained, fault),
        Some(Err(Stop::Undefined(why))) => because(Verdict::Undefined, format_args!("{fault}; {why}")),
        Some(Err(stop)) => because(Verdict::Unexplained, format_args!("{fault}; {}", unexplained(&stop).reason)),
        Some(Ok(true)) => {
            because(Verdict::Unexplained, format_args!("{fault}; a loop over floats need not end on every device"))
        }
        Some(Ok(_)) if matches!(subject.kernel.foreign, Some(Foreign::Module(_))) => {
            because(Verdict::Unexplained, format_args!("{fault}; see whether the module passes spirv-val"))
        }
        Some(Ok(_)) if *alone => {
            because(Verdict::Driver, format_args!("{fault}, though the kernel is defined and ends"))
        }
        Some(Ok(_)) => {
            because(Verdict::Unexplained, format_args!("{fault}, but only with several cases in one program"))
        }
    };
    Ok((cause, judgement))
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
