//! What an instruction may give for one value of each operand.

use rug::Float;
use rug::float::Round;

use super::interval::{Interval, ZEROS, is_tiny, round};
use super::liberties::Liberties;
use crate::number::{Dtype, Format, power_of_two};
use crate::reference::NO_OPERANDS;
use crate::reference::table::{AllowedError, Bound, Op, TypedOp, oracle};

/// One value for each operand. Those past the op's arity are zero.
pub type OperandValues = [f64; 3];

/// What the operands at which a rule is asked stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum OperandRole {
    /// Only themselves.
    Point,
    /// The values between them and the other ends of their intervals too.
    Corner,
}

/// The precision of one op in one float environment.
#[derive(Clone, Copy)]
pub struct PrecisionRule {
    pub op: Op,
    pub liberties: Liberties,
    /// The formats whose precision operands and result must have. `None` for integers.
    pub input: Option<Format>,
    pub output: Option<Format>,
    result_dtype: Dtype,
}

impl PrecisionRule {
    pub fn new(typed_op: TypedOp, liberties: Liberties) -> Self {
        Self {
            op: typed_op.op,
            liberties,
            input: liberties.format(typed_op.dtype),
            output: liberties.format(typed_op.output(0)),
            result_dtype: typed_op.output(0),
        }
    }

    /// The rule of another op on the same types.
    pub fn with(self, op: Op, liberties: Liberties) -> Self {
        Self {
            op,
            liberties,
            ..self
        }
    }

    pub fn bound(self) -> Bound {
        self.op.row().vulkan
    }

    /// The result that GLSL.std.450 states for an infinity or zero, if no error bound undoes it.
    pub fn stated_result(self, operand: Interval) -> Option<Interval> {
        let x = operand.high;
        let is_stated = match self.op {
            Op::Exp | Op::Exp2 | Op::Sinh | Op::Cosh => x.is_infinite(),
            Op::Sqrt => x == f64::INFINITY || x == 0.0,
            Op::Asinh | Op::Acosh => x == f64::INFINITY,
            _ => false,
        };
        if !is_stated || !operand.is_point() || !self.liberties.keeps_specials {
            return None;
        }
        self.around(&self.true_value(&[x])?, 0.0)
    }

    /// `None` outside the op's domain.
    pub fn true_value(self, operands: &[f64]) -> Option<Float> {
        let in_f64 = TypedOp {
            op: self.op,
            dtype: Dtype::F64,
        };
        let mut bits = NO_OPERANDS;
        for (index, &value) in operands.iter().enumerate() {
            bits[index] = in_f64.input(index).nearest(value);
        }
        if !in_f64.admits(bits) {
            return None;
        }
        let truth = oracle::truth(in_f64, bits);
        let integer = || self.result_dtype.to_real(truth.expected[0]);
        Some(truth.value.unwrap_or_else(integer))
    }

    pub fn at(self, operands: OperandValues, role: OperandRole) -> Option<Interval> {
        let [x, y, _] = operands;
        let value = self.true_value(&operands)?;
        let Some(format) = self.output else {
            return Some(Interval::point(value.to_f64()));
        };
        let bound = self.bound();
        if bound.is_exact_or_rounded() {
            return Some(self.rounded(&value, format, x, y));
        }
        // Flushing can make both operands zero, for which Atan2 is undefined.
        if self.op == Op::Atan2 && x == 0.0 && y == 0.0 {
            return None;
        }
        let mut error = absolute(bound.allowed_error(format, x, y)?, format, &value);
        if role == OperandRole::Corner {
            if bound == Bound::Logarithm {
                // The interval may cross 1, where the bound is another than at its ends.
                let at_one = bound.allowed_error(format, 1.0, 0.0)?;
                error = error.max(absolute(at_one, format, &value));
            }
            // Inside an interval the ULP may be twice that at its nearer end.
            error *= 2.0;
        }
        self.around(&value, error)
    }

    /// The results of an exact or correctly rounded op, whose true value for `x` and `y` this is.
    fn rounded(self, value: &Float, format: Format, x: f64, y: f64) -> Interval {
        // An exact op leaves its format only after a dropped conversion, which no mode governs.
        let mode = match self.bound() {
            Bound::Rounded => self.liberties.rounding,
            _ => None,
        };
        let neighbours = Interval {
            low: round(format, value, mode.unwrap_or(Round::Down)),
            high: round(format, value, mode.unwrap_or(Round::Up)),
        };
        let may_flush = is_tiny(format, value) && !self.liberties.keeps_subnormals;
        let subtracts_magnitudes = match self.op {
            Op::Add => x.is_sign_negative() != y.is_sign_negative(),
            Op::Subtract => x.is_sign_negative() == y.is_sign_negative(),
            _ => false,
        };
        // IEEE 754 makes x - x negative zero when rounding down, which an unspecified mode may be.
        let cancels = subtracts_magnitudes && value.is_zero() && self.liberties.rounding.is_none();
        if may_flush || cancels {
            neighbours.hull(ZEROS)
        } else {
            neighbours
        }
    }

    /// The floats within `error` of `value`. Past the largest one, both it and infinity count.
    pub fn around(self, value: &Float, error: f64) -> Option<Interval> {
        let format = self.output?;
        let low = Float::with_val(128, value - error);
        let high = Float::with_val(128, value + error);
        if low.is_nan() || high.is_nan() {
            return None;
        }
        let largest = format.decode(format.max_finite());
        let mut floats = Interval {
            low: round(format, &low, Round::Up).min(largest),
            high: round(format, &high, Round::Down).max(-largest),
        };
        if low < -largest {
            floats.low = f64::NEG_INFINITY;
        }
        if high > largest {
            floats.high = f64::INFINITY;
        }
        let may_be_tiny = low < format.min_normal() && high > -format.min_normal();
        if may_be_tiny && !self.liberties.keeps_subnormals {
            floats = floats.hull(ZEROS);
        }
        Some(floats)
    }
}

/// An allowed error as a distance from the true value.
fn absolute(error: AllowedError, format: Format, value: &Float) -> f64 {
    match error {
        AllowedError::Absolute(distance) => distance,
        // A bound in ULP allows f64 the relative error that it allows f32, which has 29 bits fewer.
        AllowedError::Ulp(count) if format.bits() == 64 => {
            count * format.ulp_of_real(value) * power_of_two(29)
        }
        AllowedError::Ulp(count) => count * format.ulp_of_real(value),
    }
}
