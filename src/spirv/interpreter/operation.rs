//! One component of an instruction, and what is known of it before it runs.

use rspirv::spirv::Word;

use super::trace::TraceStep;
use crate::number::Dtype;
use crate::reference::table::{Bound, Op, TypedOp};
use crate::spirv::opcode::Opcode;
use crate::spirv::precision::{self, Interval, Liberties};
use crate::spirv::stop::Undefined;

/// An instruction, as it applies to one component of one of its results.
#[derive(Clone, Copy)]
pub struct ScalarInstruction {
    pub opcode: Opcode,
    /// That of its result, which decorations name.
    pub id: Word,
    pub result_dtype: Dtype,
}

impl ScalarInstruction {
    pub fn undefined(self, when: &'static str) -> Undefined {
        Undefined::new(self.opcode, when).at(self.id)
    }
}

/// Which result is meant, of an instruction such as Modf that has two.
#[derive(Clone, Copy, PartialEq)]
pub enum WhichResult {
    First,
    Second,
}

/// A float instruction with the values that its operands may have.
#[derive(Clone)]
pub struct FloatOperation {
    pub opcode: Opcode,
    pub id: Word,
    pub typed_op: TypedOp,
    pub liberties: Liberties,
    pub operands: Vec<Interval>,
}

impl FloatOperation {
    /// `None` is any value.
    pub fn permitted(&self) -> Option<Interval> {
        match self.truth_for_nan() {
            Some(_) if !self.liberties.keeps_specials => None,
            Some(holds) => Some(Interval::point(holds.into())),
            None => precision::permitted(self.typed_op, &self.operands, self.liberties),
        }
    }

    pub fn bound(&self) -> Bound {
        self.typed_op.op.row().vulkan
    }

    pub fn meets_nan(&self) -> bool {
        self.operands.iter().any(|operand| operand.is_nan())
    }

    /// The outcome of a comparison that meets NaN.
    pub fn truth_for_nan(&self) -> Option<bool> {
        self.opcode.truth_for_nan().filter(|_| self.meets_nan())
    }

    /// Whether its result is one of its operands.
    pub fn selects(&self) -> bool {
        matches!(self.typed_op.op, Op::Fmin | Op::Fmax | Op::Clip)
    }

    pub fn gives_whole_numbers(&self) -> bool {
        use Op::*;
        matches!(self.typed_op.op, Floor | Ceil | Trunc | Round | Sign)
    }

    /// The indices of the operands that may be flushed to zero.
    pub fn flushable_operands(&self) -> Vec<usize> {
        let may_flush = |&index: &usize| {
            let format = self.typed_op.input(index).format();
            self.liberties.may_flush(self.operands[index], format)
        };
        (0..self.operands.len()).filter(may_flush).collect()
    }

    pub fn may_flush_result(&self, result: Interval) -> bool {
        let format = self.typed_op.output(0).format();
        self.liberties.may_flush(result, format)
    }

    /// GLSL.std.450 lets Ldexp give zero whenever its exponent is below the format's least.
    pub fn scales_far_down(&self) -> bool {
        let (Op::Ldexp, Some(format)) = (self.typed_op.op, self.typed_op.dtype.format()) else {
            return false;
        };
        self.operands[1].low < f64::from(format.min_exponent())
    }

    /// If it is undefined for some of its operands' values, says for which.
    pub fn undefined_when(&self) -> Option<&'static str> {
        let dtype = self.typed_op.dtype;
        let fits = |value: f64| self.typed_op.admits([dtype.nearest(value), 0, 0, 0]);
        Some(match (self.typed_op.op, &self.operands[..]) {
            (Op::Cast(_), [a]) if dtype.is_float() && !(fits(a.low) && fits(a.high)) => {
                "for a value that does not fit"
            }
            (Op::Remainder | Op::Fmod, [_, b]) if b.holds_zero() => "for a zero divisor",
            (Op::Pow, [a, b]) if a.low < 0.0 || (a.holds_zero() && b.low <= 0.0) => {
                "for a negative base, and for 0 to a power of 0 or less"
            }
            (Op::Atan2, [a, b]) if a.holds_zero() && b.holds_zero() => {
                "when both operands are zero"
            }
            (Op::Frexp, [a]) if !a.is_finite() => "for infinity and NaN",
            (Op::Clip, [_, least, most]) if least.high > most.low => {
                "for a minimum above the maximum"
            }
            (Op::Ldexp, &[a, exponent]) if self.scales_too_far_up(a, exponent) => {
                "for an overflow, or an exponent past the format's"
            }
            _ => return None,
        })
    }

    fn scales_too_far_up(&self, a: Interval, exponent: Interval) -> bool {
        let Some(format) = self.typed_op.dtype.format() else {
            return false;
        };
        if exponent.high > f64::from(format.max_exponent() + 1) {
            return true;
        }
        let is_special = a.is_nan() || (a.is_point() && !a.is_finite());
        let largest_finite = a.magnitude().min(format.decode(format.max_finite()));
        let scaled = libm::scalbn(largest_finite, exponent.high as i32);
        !is_special && format.round(scaled).is_infinite()
    }

    /// Its step in a trace, but for what only its result can tell.
    pub fn trace_step(&self) -> TraceStep {
        let is_exact = self.bound() == Bound::Exact || self.gives_whole_numbers();
        TraceStep {
            instruction: self.opcode,
            id: self.id,
            typed_op: self.typed_op,
            rounded: false,
            may_flush: false,
            may_assume_finite: false,
            meets_nan: self.meets_nan(),
            may_drop: self.liberties.drops_conversion,
            may_rearrange: self.liberties.rearranges && !is_exact,
        }
    }
}
