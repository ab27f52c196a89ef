//! The sentence that names the instruction and the rule behind a verdict.

use rspirv::spirv::GlslStd450Op;

use crate::reference::Cause;
use crate::reference::table::{Bound, Op};
use crate::spirv::{Ideal, Liberty, Opcode, TraceStep};

/// A reason names at most this many instructions.
const LISTED: usize = 3;

fn bound(step: &TraceStep) -> Bound {
    step.typed_op.op.row().vulkan
}

pub fn broken_rule(ideal: &Ideal) -> String {
    let mut names = Vec::new();
    // Beside floats, integer instructions are mostly the harness's own, which narrow the result to bf16.
    let integers = ideal
        .integer_instructions
        .iter()
        .copied()
        .filter(|_| ideal.trace.is_empty());
    for name in ideal
        .trace
        .iter()
        .map(|step| step.instruction)
        .chain(integers)
    {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let listed = match names
        .iter()
        .map(Opcode::to_string)
        .collect::<Vec<_>>()
        .as_slice()
    {
        [] => "its bit operations".into(),
        [only] => only.clone(),
        [most @ .., last] if most.len() < LISTED => format!("{} and {last}", most.join(", ")),
        many => format!("{} and the rest", many[..LISTED].join(", ")),
    };
    match ideal.trace.first() {
        None => format!("SPIR-V defines the result of {listed} exactly"),
        Some(step) if names.len() == 1 => match bound(step) {
            Bound::Exact if step.may_flush => {
                format!("{listed} must be exact, or flush a subnormal to zero")
            }
            Bound::Exact => format!("{listed} must be exact"),
            Bound::Rounded => format!("{listed} must be correctly rounded"),
            Bound::Inherited(formula) => format!("{listed} must be as accurate as {formula}"),
            limit => format!("{listed} must be within {limit}"),
        },
        Some(_) => format!("no error that Vulkan permits in {listed} gives this result"),
    }
}

/// The liberty that lets a device leave the ideal result.
pub fn liberty(liberty: Liberty, symptom: Cause) -> String {
    match liberty {
        Liberty::RelaxedPrecision => "RelaxedPrecision lets a device compute in 16 bits".into(),
        Liberty::Move => {
            "a float that is only moved or packed may lose infinities, NaN and the sign of zero, \
                          and packing may flush it"
                .into()
        }
        Liberty::Rearrangement(step) => format!(
            "{} may be rearranged by any real-number identity",
            step.instruction
        ),
        Liberty::Instruction(step) => {
            format!("{} {}", step.instruction, own_liberty(&step, symptom))
        }
    }
}

fn own_liberty(step: &TraceStep, symptom: Cause) -> String {
    let op = step.typed_op.op;
    let rule = match bound(step) {
        _ if step.may_assume_finite => "may assume that it meets no infinity or NaN",
        _ if step.may_flush => "may flush subnormals to zero",
        _ if symptom == Cause::LostZeroSign => "may give either zero",
        Bound::Exact | Bound::Rounded => match op {
            _ if step.rounded && step.may_drop => {
                "may round to either neighbour, or cancel with a conversion back"
            }
            _ if step.rounded => "may round to either neighbour",
            _ if step.meets_nan => "has a choice of results for NaN",
            _ if step.instruction == Opcode::Glsl(GlslStd450Op::Round) => {
                "may break a tie either way"
            }
            _ => "may give either zero",
        },
        Bound::Inherited(formula) => return format!("need only be as accurate as {formula}"),
        limit if op == Op::Divide && step.may_rearrange => {
            return format!("need only be within {limit}, and may multiply by the reciprocal");
        }
        limit => return format!("need only be within {limit}"),
    };
    rule.into()
}
