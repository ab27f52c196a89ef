//! Float ops, as true values that one more rounding makes into results.

use rug::Float;
use rug::float::{Constant, Round, Special};
use rug::ops::Pow;

use crate::number::to_odd;
use crate::reference::Operands;
use crate::reference::table::{Op, TypedOp};

pub fn evaluate(typed_op: TypedOp, operands: Operands) -> (Float, Option<Float>) {
    let operand = |index: usize| typed_op.input(index).to_real(operands[index]);
    // Enough past the format for errors to be measured in small fractions of an ULP.
    let precision = if typed_op.dtype.bits == 64 { 127 } else { 63 };
    let value = match typed_op.op {
        Op::Copysign if operands[1] & typed_op.dtype.sign_bit() == 0 => operand(0).abs(),
        Op::Copysign => -operand(0).abs(),
        Op::Nextafter => next_after(typed_op, operands[0], &operand(0), &operand(1)),
        op => return of_reals(op, precision, operand),
    };
    (value, None)
}

/// An op on operands of any precision, to at least `p` bits. It may not be one that needs their
/// bits: Copysign, Nextafter or an op on integers only.
pub fn of_reals(op: Op, p: u32, operand: impl Fn(usize) -> Float) -> (Float, Option<Float>) {
    let a = &operand(0);
    let b = &operand(1);
    let truth = |holds: bool| Float::with_val(2, u8::from(holds));
    let value = match op {
        Op::Divmod => return (floor_divide(a, b), Some(remainder(p, a, b))),
        Op::Modf if a.is_infinite() => return (Float::new(2).copysign(a), Some(a.clone())),
        Op::Modf => return (a.clone().fract(), Some(a.clone().trunc())),
        Op::Frexp => {
            let exponent = a.get_exp().unwrap_or(0);
            return (a.clone() >> exponent, Some(Float::with_val(32, exponent)));
        }
        Op::FloorDivide => floor_divide(a, b),
        Op::CeilDivide => -floor_divide(&a.as_neg(), b),
        Op::TruncDivide => quotient(a, b, Round::Zero).trunc(),
        Op::Remainder => remainder(p, a, b),
        Op::Fmod => to_odd(p, a % b),
        Op::IeeeRemainder => to_odd(p, a.remainder_ref(b)),
        Op::Divide => to_odd(p, a / b),
        Op::Round => a.clone().round_even(),
        Op::RoundAway => a.clone().round(),
        Op::Floor => a.clone().floor(),
        Op::Ceil => a.clone().ceil(),
        Op::Trunc => a.clone().trunc(),
        Op::Add => to_odd(p, a + b),
        Op::Subtract => to_odd(p, a - b),
        Op::Multiply => to_odd(p, a * b),
        Op::Fma => to_odd(p, a.mul_add_ref(b, &operand(2))),
        Op::Negative => -a.clone(),
        Op::Reciprocal => to_odd(p, a.recip_ref()),
        Op::Sqrt => to_odd(p, a.sqrt_ref()),
        Op::Rsqrt if a.is_zero() => a.clone().recip(),
        Op::Rsqrt => to_odd(p, a.recip_sqrt_ref()),
        Op::Abs => a.clone().abs(),
        Op::Sign if a.is_zero() => Float::new(2),
        Op::Sign => a.clone().signum(),
        Op::Minimum | Op::Maximum | Op::Clip if a.is_nan() || b.is_nan() || operand(2).is_nan() => {
            nan()
        }
        Op::Minimum | Op::Fmin => a.clone().min(b),
        Op::Maximum | Op::Fmax => a.clone().max(b),
        Op::Clip => a.clone().max(b).min(&operand(2)),
        Op::Fract => to_odd(p, a - &a.clone().floor()),
        // A wider shift would leave MPFR's own range, and changes no rounded result.
        Op::Ldexp => a.clone() << (b.to_f64() as i32).clamp(-1 << 20, 1 << 20),
        Op::Equal => truth(a == b),
        Op::NotEqual => truth(a != b),
        Op::Less => truth(a < b),
        Op::LessEqual => truth(a <= b),
        Op::Greater => truth(a > b),
        Op::GreaterEqual => truth(a >= b),
        Op::Isnan => truth(a.is_nan()),
        Op::Isinf => truth(a.is_infinite()),
        Op::Exp => to_odd(p, a.exp_ref()),
        Op::Exp2 => to_odd(p, a.exp2_ref()),
        Op::Expm1 => to_odd(p, a.exp_m1_ref()),
        Op::Log => to_odd(p, a.ln_ref()),
        Op::Log2 => to_odd(p, a.log2_ref()),
        Op::Log10 => to_odd(p, a.log10_ref()),
        Op::Log1p => to_odd(p, a.ln_1p_ref()),
        Op::Pow => to_odd(p, a.pow(b)),
        Op::Hypot => to_odd(p, a.hypot_ref(b)),
        Op::Cbrt => to_odd(p, a.cbrt_ref()),
        Op::Erf => to_odd(p, a.erf_ref()),
        Op::Sin => to_odd(p, a.sin_ref()),
        Op::Cos => to_odd(p, a.cos_ref()),
        Op::Tan => to_odd(p, a.tan_ref()),
        Op::Asin => to_odd(p, a.asin_ref()),
        Op::Acos => to_odd(p, a.acos_ref()),
        Op::Atan => to_odd(p, a.atan_ref()),
        Op::Atan2 => to_odd(p, a.atan2_ref(b)),
        Op::Sinh => to_odd(p, a.sinh_ref()),
        Op::Cosh => to_odd(p, a.cosh_ref()),
        Op::Tanh => to_odd(p, a.tanh_ref()),
        Op::Asinh => to_odd(p, a.asinh_ref()),
        Op::Acosh => to_odd(p, a.acosh_ref()),
        Op::Atanh => to_odd(p, a.atanh_ref()),
        Op::Sigmoid => sigmoid(widened(p, a)),
        Op::Softplus => {
            let tail = (-widened(p, a).abs()).exp().ln_1p();
            if *a > 0 { tail + a } else { tail }
        }
        Op::Silu => gated(p, a, sigmoid),
        Op::Gelu => gated(p, a, |x| {
            let root_of_two = Float::with_val(x.prec(), 2).sqrt();
            (-x / root_of_two).erfc() / 2
        }),
        // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
        Op::GeluTanh => gated(p, a, |x| {
            let scale = (8u32 / Float::with_val(x.prec(), Constant::Pi)).sqrt();
            sigmoid((x.clone().pow(3u32) * 44_715u32 / 1_000_000u32 + x) * scale)
        }),
        Op::Cast(_) => a.clone(),
        Op::Copysign | Op::Nextafter | Op::LeftShift | Op::RightShift | Op::MultiplyHigh => {
            unreachable!("{op} needs the bits of its operands")
        }
    };
    (value, None)
}

fn nan() -> Float {
    Float::with_val(2, Special::Nan)
}

/// a / b with room for every bit of its whole part, so that the rounding cannot cross a whole
/// number.
fn quotient(a: &Float, b: &Float, round: Round) -> Float {
    let whole_bits = a
        .get_exp()
        .zip(b.get_exp())
        .map_or(0, |(top, bottom)| top - bottom + 2);
    Float::with_val_round(whole_bits.max(8) as u32, a / b, round).0
}

fn floor_divide(a: &Float, b: &Float) -> Float {
    if a.is_infinite() && !b.is_zero() {
        nan()
    } else if b.is_infinite() && a.is_normal() && a.is_sign_negative() != b.is_sign_negative() {
        Float::with_val(2, -1)
    } else {
        quotient(a, b, Round::Down).floor()
    }
}

fn remainder(precision: u32, a: &Float, b: &Float) -> Float {
    let truncated = to_odd(precision, a % b);
    if truncated.is_zero() {
        truncated.copysign(b)
    } else if truncated.is_sign_negative() == b.is_sign_negative() {
        truncated
    } else {
        to_odd(precision, &truncated + b)
    }
}

fn next_after(typed_op: TypedOp, bits: u64, a: &Float, b: &Float) -> Float {
    let dtype = typed_op.dtype;
    match a.partial_cmp(b) {
        None => nan(),
        Some(std::cmp::Ordering::Equal) => b.clone(),
        Some(_) if a.is_zero() => dtype.to_real(1).copysign(b),
        Some(order) => dtype.to_real(dtype.at_ordinal(dtype.ordinal(bits) - order as i128)),
    }
}

/// The operand with guard bits for a formula of several steps. A tiny one needs more: x / 2 may be
/// a tie that x² breaks.
fn widened(precision: u32, a: &Float) -> Float {
    Float::with_val(
        precision + 64 + a.get_exp().unwrap_or(0).min(0).unsigned_abs(),
        a,
    )
}

fn sigmoid(x: Float) -> Float {
    ((-x).exp() + 1u32).recip()
}

/// x·gate(x), for a gate that falls to zero faster than x grows.
fn gated(precision: u32, a: &Float, gate: impl Fn(Float) -> Float) -> Float {
    if a.is_infinite() && a.is_sign_negative() {
        -Float::new(2)
    } else {
        gate(widened(precision, a)) * a
    }
}
