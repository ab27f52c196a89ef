//! The sentence that names the instruction and the rule behind a verdict.

use rspirv::spirv::GlslStd450Op;

use super::Cause;
use crate::number::Dtype;
use crate::op::Bound;
use crate::spirv::{Ideal, Name, Step};

/// A reason names at most this many instructions.
const LISTED: usize = 3;

fn bound(step: &Step) -> Bound {
    step.signature.op.row().vulkan
}

pub fn broken_rule(ideal: &Ideal) -> String {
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
pub fn liberty(ideal: &Ideal, symptom: Cause, rearranged: bool) -> String {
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
