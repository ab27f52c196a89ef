//! The liberties that Vulkan gives a device, and the least one that explains a step's result.

use rspirv::spirv::GlslStd450Op as Glsl;

use crate::reference::Operands;
use crate::reference::table::{Bound, oracle};
use crate::spirv::{EmulatedStep, Opcode, TraceStep};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Liberty {
    ZeroSign,
    Flush,
    Specials,
    NanChoice,
    Tie,
    Rounding,
    DroppedConversion,
    /// An instruction's own error bound.
    Inexact,
    Rearrangement,
    RelaxedPrecision,
}

impl Liberty {
    pub fn fault(self, instruction: &str) -> String {
        match self {
            Liberty::ZeroSign => "the sign of zero is lost".into(),
            Liberty::Flush => "subnormals are flushed to zero".into(),
            Liberty::Specials => "infinities and NaN are assumed away".into(),
            Liberty::NanChoice => "NaN is not passed on".into(),
            Liberty::Tie => "Round does not break ties to even".into(),
            Liberty::Rounding => "results are not rounded to nearest".into(),
            Liberty::DroppedConversion => "conversions are dropped".into(),
            Liberty::Inexact => format!("{instruction} is inexact"),
            Liberty::Rearrangement => "arithmetic is rearranged".into(),
            Liberty::RelaxedPrecision => "relaxed values are cut short".into(),
        }
    }

    /// What follows an instruction's name in a reason. An error bound is stated after it.
    pub fn rule(self) -> &'static str {
        match self {
            Liberty::ZeroSign => "may give either zero",
            Liberty::Flush => "may flush subnormals to zero",
            Liberty::Specials => "may assume that it meets no infinity or NaN",
            Liberty::NanChoice => "has a choice of results for NaN",
            Liberty::Tie => "may break a tie either way",
            Liberty::Rounding => "may round to either neighbour",
            Liberty::DroppedConversion => "may cancel with a conversion back",
            Liberty::Inexact => "need only be",
            Liberty::Rearrangement => "may be rearranged by any real-number identity",
            Liberty::RelaxedPrecision => "lets a device compute in 16 bits",
        }
    }

    pub fn reason(self, step: &EmulatedStep) -> String {
        let rule = format!("{} {}", step.instruction, self.rule());
        match (self, step.typed_op.op.row().vulkan) {
            (Liberty::Inexact, Bound::Inherited(formula)) => {
                format!("{rule} as accurate as {formula}")
            }
            (Liberty::Inexact, limit) => format!("{rule} within {limit}"),
            _ => rule,
        }
    }

    /// The least that lets a step give this result in place of the ideal one.
    pub fn least_for(step: &EmulatedStep, result: u64) -> Self {
        let dtype = step.result_dtype();
        let mut slight = slight_changes(step).into_iter();
        if let Some((liberty, _)) = slight.find(|&(_, bits)| dtype.same(bits, result)) {
            return liberty;
        }
        let mut values = step.typed_operands().chain([(dtype, step.ideal)]);
        let meets_subnormal = values.any(|(dtype, bits)| dtype.is_subnormal(bits));
        if step.meets(|value| !value.is_finite()) && !step.keeps_specials() {
            Liberty::Specials
        } else if meets_subnormal && !step.is_within_bound(result) {
            Liberty::Flush
        } else if !step.typed_op.op.row().vulkan.is_exact_or_rounded() {
            Liberty::Inexact
        } else if step.meets(f64::is_nan) {
            Liberty::NanChoice
        } else if step.instruction == Opcode::Glsl(Glsl::Round) {
            Liberty::Tie
        } else if dtype.is_float() && dtype.to_f64(result) == 0.0 {
            Liberty::Flush
        } else {
            Liberty::Rounding
        }
    }

    /// The one that a step is known to need, where its result is not known.
    pub fn likeliest_for(step: &TraceStep) -> Self {
        if step.may_assume_finite {
            Liberty::Specials
        } else if step.may_flush {
            Liberty::Flush
        } else if !step.bound().is_exact_or_rounded() {
            Liberty::Inexact
        } else if step.rounded {
            Liberty::Rounding
        } else if step.meets_nan {
            Liberty::NanChoice
        } else if step.instruction == Opcode::Glsl(Glsl::Round) {
            Liberty::Tie
        } else {
            Liberty::ZeroSign
        }
    }
}

/// The other results that a step may give by the sign of a zero, and then by a flush.
pub fn slight_changes(step: &EmulatedStep) -> Vec<(Liberty, u64)> {
    let dtype = step.result_dtype();
    let mut changes = Vec::new();
    let mut add = |liberty, bits: u64| {
        changes.push((liberty, bits));
        if dtype.is_float() && dtype.to_f64(bits) == 0.0 {
            changes.push((liberty, bits ^ dtype.sign_bit()));
        }
    };
    add(Liberty::ZeroSign, step.ideal);
    let mut flushed = step.operands;
    for (index, (own, bits)) in step.typed_operands().enumerate() {
        if own.is_float() && own.to_f64(bits) == 0.0 {
            let mut flipped = step.operands;
            flipped[index] ^= own.sign_bit();
            add(Liberty::ZeroSign, result_for(step, flipped));
        }
        flushed[index] = own.flushed(bits);
    }
    add(Liberty::Flush, dtype.flushed(step.ideal));
    let of_flushed = result_for(step, flushed);
    add(Liberty::Flush, of_flushed);
    add(Liberty::Flush, dtype.flushed(of_flushed));
    changes.retain(|&(_, bits)| !dtype.same(bits, step.ideal) && step.permits(bits));
    changes
}

fn result_for(step: &EmulatedStep, operands: Operands) -> u64 {
    if operands == step.operands {
        return step.ideal;
    }
    oracle::expected(step.typed_op, operands)[0]
}
