//! Float ops that are compared bit for bit: an `f64` that rounds to the right result.
//!
//! For `f64` itself the host's operation is the result. For a format of p ≤ 24 bits, 53 ≥ 2p + 2,
//! so rounding a sum, product, quotient or square root first to `f64` and then to the format equals
//! rounding once (Figueroa, 1995). The other ops here lose nothing in `f64`, or say how they avoid
//! a second rounding.

use super::division;
use crate::number::Dtype;
use crate::number::lanes::{LANES, Lanes, fill, vectorised};
use crate::reference::screen::ASK;
use crate::reference::table::{Op, TypedOp};
use crate::reference::{Block, MAX_OPERANDS};

vectorised! {
    pub fn evaluate(typed_op: &TypedOp, bits: &Block, values: &[Lanes<f64>; MAX_OPERANDS], results: &mut [Lanes<f64>; 2], answers: &mut Lanes<u64>) {
        let [a, b, c, _] = values;
        let [out, second] = results;
        let dtype = typed_op.dtype;
        let wide = dtype.bits == 64;
        let truth = |holds: bool| if holds { 1.0 } else { 0.0 };
        match typed_op.op {
            Op::FloorDivide => division::whole_quotient(1.0, wide, a, b, out, answers),
            Op::CeilDivide => division::whole_quotient(-1.0, wide, a, b, out, answers),
            Op::TruncDivide => division::whole_quotient(0.0, wide, a, b, out, answers),
            Op::Fmod => division::fmod(a, b, out),
            Op::Remainder => division::remainder(a, b, out),
            Op::Divmod => {
                division::whole_quotient(1.0, wide, a, b, out, answers);
                division::remainder(a, b, second);
            }
            Op::IeeeRemainder => fill(out, |i| libm::remainder(a[i], b[i])),
            Op::Divide => fill(out, |i| a[i] / b[i]),
            Op::Round => fill(out, |i| a[i].round_ties_even()),
            Op::RoundAway => fill(out, |i| a[i].round()),
            Op::Floor => fill(out, |i| a[i].floor()),
            Op::Ceil => fill(out, |i| a[i].ceil()),
            Op::Trunc => fill(out, |i| a[i].trunc()),
            Op::Add => fill(out, |i| a[i] + b[i]),
            Op::Subtract => fill(out, |i| a[i] - b[i]),
            Op::Multiply => fill(out, |i| a[i] * b[i]),
            Op::Fma if wide => fill(out, |i| a[i].mul_add(b[i], c[i])),
            // The product of narrow operands is exact.
            Op::Fma => fill(out, |i| sum_to_odd(a[i] * b[i], c[i])),
            Op::Negative => fill(out, |i| -a[i]),
            Op::Reciprocal => fill(out, |i| 1.0 / a[i]),
            Op::Sqrt => fill(out, |i| a[i].sqrt()),
            Op::Abs => fill(out, |i| a[i].abs()),
            Op::Sign => fill(out, |i| if a[i] == 0.0 { 0.0 } else { a[i].signum() }),
            Op::Copysign => fill(out, |i| a[i].copysign(b[i])),
            Op::Minimum => fill(out, |i| minimum(a[i], b[i])),
            Op::Maximum => fill(out, |i| -minimum(-a[i], -b[i])),
            Op::Clip => fill(out, |i| minimum(-minimum(-a[i], -b[i]), c[i])),
            Op::Fmin => fill(out, |i| lesser_number(a[i], b[i])),
            Op::Fmax => fill(out, |i| -lesser_number(-a[i], -b[i])),
            Op::Fract => fill(out, |i| a[i] - a[i].floor()),
            // Exact for narrow operands, or so far out of their range that it rounds alike.
            Op::Ldexp => fill(out, |i| libm::scalbn(a[i], b[i] as i32)),
            Op::Frexp => {
                for i in 0..LANES {
                    let (significand, exponent) = libm::frexp(a[i]);
                    (out[i], second[i]) = (significand, exponent.into());
                }
            }
            Op::Modf => {
                fill(second, |i| a[i].trunc());
                fill(out, |i| (if a[i].is_infinite() { 0.0 } else { a[i] - a[i].trunc() }).copysign(a[i]));
            }
            Op::Nextafter => fill(out, |i| next_after(dtype, a[i], b[i])),
            Op::Equal => fill(out, |i| truth(a[i] == b[i])),
            Op::NotEqual => fill(out, |i| truth(a[i] != b[i])),
            Op::Less => fill(out, |i| truth(a[i] < b[i])),
            Op::LessEqual => fill(out, |i| truth(a[i] <= b[i])),
            Op::Greater => fill(out, |i| truth(a[i] > b[i])),
            Op::GreaterEqual => fill(out, |i| truth(a[i] >= b[i])),
            Op::Isnan => fill(out, |i| truth(a[i].is_nan())),
            Op::Isinf => fill(out, |i| truth(a[i].is_infinite())),
            // The two halves of a 64-bit integer are exact.
            Op::Cast(target) if wide && !dtype.is_float() && target.bits < 64 => fill(out, |i| {
                sum_to_odd(dtype.to_f64(bits[0][i] >> 32 << 32), f64::from(bits[0][i] as u32))
            }),
            Op::Cast(_) => *out = *a,
            _ => answers.fill(ASK),
        }
    }
}

/// x + y rounded to odd, which a second rounding to fewer bits cannot spoil. Knuth's two-sum gives
/// the exact error.
#[inline(always)]
fn sum_to_odd(x: f64, y: f64) -> f64 {
    let sum = x + y;
    let y_part = sum - x;
    let error = (x - (sum - y_part)) + (y - y_part);
    let toward_zero = sum
        .to_bits()
        .wrapping_sub(u64::from((error < 0.0) != (sum < 0.0)));
    if error.abs() > 0.0 {
        f64::from_bits(toward_zero | 1)
    } else {
        sum
    }
}

/// NaN wins, and -0 is below +0.
#[inline(always)]
fn minimum(x: f64, y: f64) -> f64 {
    if x.is_nan() | (x < y) | ((x == y) & x.is_sign_negative()) {
        x
    } else {
        y
    }
}

#[inline(always)]
fn lesser_number(x: f64, y: f64) -> f64 {
    if x.is_nan() {
        y
    } else if y.is_nan() {
        x
    } else {
        minimum(x, y)
    }
}

#[inline(always)]
fn next_after(dtype: Dtype, from: f64, toward: f64) -> f64 {
    let bits = dtype.nearest(from);
    if from.is_nan() | toward.is_nan() {
        f64::NAN
    } else if from == toward {
        toward
    } else if from == 0.0 {
        dtype.to_f64(1).copysign(toward)
    } else {
        dtype.to_f64(if (from < toward) == (from > 0.0) {
            bits + 1
        } else {
            bits - 1
        })
    }
}
