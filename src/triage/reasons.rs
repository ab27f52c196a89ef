//! The sentence that names the instruction and the rule behind a verdict.

use rspirv::spirv::GlslStd450Op;

use crate::reference::Cause;
use crate::reference::table::{Bound, Op};
use crate::spirv::{Ideal, Liberty, Opcode, Stop, TraceStep};

/// A reason names at most this many instructions.
const MAX_LISTED: usize = 3;

const MOVED_FLOAT: &str = "a float that is only moved or packed may lose infinities, NaN \
                           and the sign of zero, and packing may flush it";

/// Why the ideal device gave no result.
pub fn stopped(stop: &Stop) -> String {
    match stop {
        Stop::Undefined(why) => why.to_string(),
        Stop::Unmodelled(what) => format!("the interpreter does not model {what}"),
        Stop::Unbounded => "the interpreter does not model this control flow".into(),
    }
}

/// Why the ideal device gave a wrong result.
pub fn wrong_when_ideal(ideal: &Ideal) -> String {
    let Some(step) = ideal.trace.iter().find(|step| step.rounded) else {
        return "the kernel computes something else even with no rounding".into();
    };
    let instruction = step.instruction;
    format!("{instruction} must round, so an ideal IEEE 754 device is wrong too")
}

/// What Vulkan asks of the instructions that ran.
pub fn broken_rule(ideal: &Ideal) -> String {
    // Beside floats, integer instructions go unnamed. They are mostly the harness's own, which
    // narrow the result to bf16.
    let Some(first_step) = ideal.trace.first() else {
        let listed = list(&ideal.integer_instructions);
        return format!("SPIR-V defines the result of {listed} exactly");
    };
    let mut opcodes = Vec::new();
    for step in &ideal.trace {
        if !opcodes.contains(&step.instruction) {
            opcodes.push(step.instruction);
        }
    }
    let listed = list(&opcodes);
    if opcodes.len() > 1 {
        return format!("no error that Vulkan permits in {listed} gives this result");
    }
    match first_step.bound() {
        Bound::Exact if first_step.may_flush => {
            format!("{listed} must be exact, or flush a subnormal to zero")
        }
        Bound::Exact => format!("{listed} must be exact"),
        Bound::Rounded => format!("{listed} must be correctly rounded"),
        Bound::Inherited(formula) => format!("{listed} must be as accurate as {formula}"),
        limit => format!("{listed} must be within {limit}"),
    }
}

fn list(opcodes: &[Opcode]) -> String {
    let names: Vec<_> = opcodes.iter().map(Opcode::to_string).collect();
    if names.len() > MAX_LISTED {
        return format!("{} and the rest", names[..MAX_LISTED].join(", "));
    }
    match &names[..] {
        [] => "its bit operations".into(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

/// The liberty that lets a device leave the ideal result.
pub fn liberty(liberty: Liberty, symptom: Cause) -> String {
    match liberty {
        Liberty::RelaxedPrecision => "RelaxedPrecision lets a device compute in 16 bits".into(),
        Liberty::Move => MOVED_FLOAT.into(),
        Liberty::Rearrangement(TraceStep { instruction, .. }) => {
            format!("{instruction} may be rearranged by any real-number identity")
        }
        Liberty::Instruction(step) => {
            format!("{} {}", step.instruction, own_liberty(&step, symptom))
        }
    }
}

fn own_liberty(step: &TraceStep, symptom: Cause) -> String {
    if step.may_assume_finite {
        return "may assume that it meets no infinity or NaN".into();
    }
    if step.may_flush {
        return "may flush subnormals to zero".into();
    }
    if symptom == Cause::LostZeroSign {
        return "may give either zero".into();
    }
    match step.bound() {
        Bound::Exact | Bound::Rounded => liberty_without_error(step).into(),
        Bound::Inherited(formula) => format!("need only be as accurate as {formula}"),
        limit if step.typed_op.op == Op::Divide && step.may_rearrange => {
            format!("need only be within {limit}, and may multiply by the reciprocal")
        }
        limit => format!("need only be within {limit}"),
    }
}

/// That of an instruction which is exact or correctly rounded.
fn liberty_without_error(step: &TraceStep) -> &'static str {
    if step.rounded && step.may_drop {
        "may round to either neighbour, or cancel with a conversion back"
    } else if step.rounded {
        "may round to either neighbour"
    } else if step.meets_nan {
        "has a choice of results for NaN"
    } else if step.instruction == Opcode::Glsl(GlslStd450Op::Round) {
        "may break a tie either way"
    } else {
        "may give either zero"
    }
}
