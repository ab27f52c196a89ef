//! Values as MPFR numbers, and the one place where a real number is rounded to a format.

use std::cmp::Ordering;

use rug::Float;
use rug::float::Round;
use rug::ops::AssignRound;

use super::{Dtype, Format};

/// Evaluates `computation` rounded to odd, so that a later rounding to fewer bits equals a single
/// rounding.
pub fn to_odd<T>(precision: u32, computation: T) -> Float
where
    Float: AssignRound<T, Round = Round, Ordering = Ordering>,
{
    let (mut value, direction) = Float::with_val_round(precision - 1, computation, Round::Zero);
    if direction != Ordering::Equal {
        value.set_prec(precision);
        if direction == Ordering::Less {
            value.next_up()
        } else {
            value.next_down()
        }
    }
    value
}

impl Dtype {
    /// Exact.
    pub fn to_real(self, bits: u64) -> Float {
        if self.is_float() {
            Float::with_val(53, self.to_f64(bits))
        } else {
            Float::with_val(64, self.ordinal(bits))
        }
    }
}

impl Format {
    /// Rounds once, with subnormals and overflow as IEEE 754 has them.
    pub fn round_real(self, value: &Float, round: Round) -> u64 {
        if value.is_nan() {
            return self.nan();
        }
        let sign = if value.is_sign_negative() {
            self.sign_bit()
        } else {
            0
        };
        let (mut rounded, direction) = Float::with_val_round(self.precision(), value, round);
        // MPFR's significands lie in [0.5, 1), so its exponents are one higher than IEEE's.
        rounded.subnormalize_round(self.min_exponent() + 1, direction, round);
        let magnitude = self.encode(rounded.to_f64().abs());
        let toward_zero = matches!(
            (round, sign),
            (Round::Zero, _) | (Round::Down, 0) | (Round::Up, 1..)
        );
        sign | if toward_zero && value.is_finite() {
            magnitude.min(self.max_finite())
        } else {
            magnitude
        }
    }

    /// [`Format::ulp`] of a true value.
    pub fn ulp_of_real(self, value: &Float) -> f64 {
        self.ulp(value.as_abs().to_f64_round(Round::Up))
    }
}
