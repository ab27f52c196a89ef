//! Ops with a tolerance: an `f64` close to the true value, and a bound on how close.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E, PI};

use crate::number::lanes::{Aligned, LANES, Lanes, fill, vectorised};
use crate::number::power_of_two;
use crate::number::series::{atan2, exp_less, log, log1p, sine};
use crate::reference::MAX_OPERANDS;
use crate::reference::table::{Op, TypedOp};

/// The `libm` crate ports FreeBSD's and musl's functions, whose sources bound their errors by 2 ULP
/// of `f64` or less.
const LIBRARY: f64 = 2.25 * f64::EPSILON;
/// Formulas that do not cancel. A rounded exponent of up to 750 is the most that any of them
/// magnifies.
const FORMULA: f64 = power_of_two(-39);

/// Returns the relative distance within which the true value lies, or `None` for an op that only
/// the oracle knows.
pub fn evaluate(
    typed_op: &TypedOp,
    values: &[Lanes<f64>; MAX_OPERANDS],
    out: &mut Lanes<f64>,
) -> Option<f64> {
    let op = typed_op.op;
    let [a, b, ..] = values;
    if (typed_op.dtype.bits <= 32 && narrow(op, a, b, out))
        || activation(op, a, out, libm::exp, libm::log1p)
    {
        return Some(FORMULA);
    }
    let function = library_function(op)?;
    fill(out, |i| function(a[i], b[i]));
    Some(if op == Op::Gelu { FORMULA } else { LIBRARY })
}

vectorised! {
    /// Says whether it knows the op. With operands of at most 24 bits, no square overflows and 1 ±
    /// x rounds harmlessly.
    fn narrow(op: Op, a: &Lanes<f64>, b: &Lanes<f64>, out: &mut Lanes<f64>) -> bool {
        let other_side = |x: f64| ((1.0 - x) * (1.0 + x)).sqrt();
        match op {
            Op::Rsqrt => fill(out, |i| 1.0 / a[i].sqrt()),
            Op::Exp => fill(out, |i| exp_less(0.0, a[i])),
            Op::Exp2 => fill(out, |i| exp_less(0.0, a[i] * LN_2)),
            Op::Expm1 => fill(out, |i| exp_less(1.0, a[i]).copysign(a[i])),
            Op::Log => fill(out, |i| log(a[i])),
            Op::Log2 => fill(out, |i| log(a[i]) * LOG2_E),
            Op::Log10 => fill(out, |i| log(a[i]) * LOG10_E),
            Op::Log1p => fill(out, |i| log1p(a[i])),
            Op::Pow => each(out, a, b, pow),
            Op::Cbrt => each(out, a, b, cbrt),
            Op::Hypot => each(out, a, b, hypot),
            Op::Sin => sine(0.0, a, out),
            Op::Cos => sine(0.5, a, out),
            Op::Tan => {
                let cosines = &mut Aligned([0.0; LANES]).0;
                sine(0.5, a, cosines);
                sine(0.0, a, out);
                out.iter_mut().zip(cosines).for_each(|(sine, cosine)| *sine /= *cosine);
            }
            Op::Asin => fill(out, |i| atan2(a[i], other_side(a[i]))),
            Op::Acos => fill(out, |i| atan2(other_side(a[i]), a[i])),
            Op::Atan => fill(out, |i| atan2(a[i], 1.0)),
            Op::Atan2 => each(out, a, b, atan2),
            Op::Sinh => fill(out, |i| {
                let grown = exp_less(1.0, a[i].abs());
                (0.5 * grown * (1.0 + 1.0 / (grown + 1.0))).copysign(a[i])
            }),
            Op::Cosh => fill(out, |i| {
                let grown = exp_less(0.0, a[i].abs());
                0.5 * (grown + 1.0 / grown)
            }),
            Op::Tanh => fill(out, |i| (1.0 / (1.0 + 2.0 / exp_less(1.0, 2.0 * a[i].abs()))).copysign(a[i])),
            Op::Asinh => each(out, a, b, asinh),
            Op::Acosh => each(out, a, b, acosh),
            Op::Atanh => fill(out, |i| 0.5 * log1p(2.0 * a[i].abs() / (1.0 - a[i].abs())).copysign(a[i])),
            _ => return activation(op, a, out, |x| exp_less(0.0, x), log1p),
        }
        true
    }
}

#[inline(always)]
fn each(out: &mut Lanes<f64>, a: &Lanes<f64>, b: &Lanes<f64>, function: impl Fn(f64, f64) -> f64) {
    for i in 0..LANES {
        out[i] = function(a[i], b[i]);
    }
}

/// An exponent of up to 400 magnifies the logarithm's 2^-50 to 2^-41.
#[inline(always)]
fn pow(base: f64, power: f64) -> f64 {
    let is_one = (power == 0.0) | (base == 1.0) | ((base == -1.0) & !power.is_nan());
    let magnitude = if is_one {
        1.0
    } else {
        exp_less(0.0, power * log(base.abs()))
    };
    let whole = power.floor() == power;
    let even = (0.5 * power).floor() == 0.5 * power;
    let signed = if whole & !even {
        magnitude.copysign(base)
    } else {
        magnitude
    };
    if (base < 0.0) & base.is_finite() & !whole {
        f64::NAN
    } else {
        signed
    }
}

#[inline(always)]
fn cbrt(x: f64, _: f64) -> f64 {
    exp_less(0.0, log(x.abs()) * (1.0 / 3.0)).copysign(x)
}

#[inline(always)]
fn asinh(x: f64, _: f64) -> f64 {
    if x.is_infinite() {
        x
    } else {
        log1p(x.abs() + x * x / (1.0 + x.mul_add(x, 1.0).sqrt())).copysign(x)
    }
}

#[inline(always)]
fn acosh(x: f64, _: f64) -> f64 {
    if x < 1.0 {
        f64::NAN
    } else {
        log1p((x - 1.0) + ((x - 1.0) * (x + 1.0)).sqrt())
    }
}

#[inline(always)]
fn hypot(x: f64, y: f64) -> f64 {
    if x.is_infinite() | y.is_infinite() {
        f64::INFINITY
    } else {
        (x * x + y * y).sqrt()
    }
}

/// Says whether it knows the op.
#[inline(always)]
fn activation(
    op: Op,
    a: &Lanes<f64>,
    out: &mut Lanes<f64>,
    exp: impl Fn(f64) -> f64,
    log1p: impl Fn(f64) -> f64,
) -> bool {
    // weight·sigmoid(x), without overflow. An infinite weight times a sigmoid of zero is -0.
    let weighted = |weight: f64, x: f64| {
        let small = exp(-x.abs());
        (if x < 0.0 {
            weight.max(f64::MIN) * small
        } else {
            weight
        }) / (1.0 + small)
    };
    match op {
        Op::Sigmoid => fill(out, |i| weighted(1.0, a[i])),
        Op::Softplus => fill(out, |i| log1p(exp(-a[i].abs())) + a[i].max(0.0)),
        Op::Silu => fill(out, |i| weighted(a[i], a[i])),
        Op::GeluTanh => fill(out, |i| {
            weighted(
                a[i],
                (8.0 / PI).sqrt() * (a[i] + 0.044_715 * a[i] * a[i] * a[i]),
            )
        }),
        _ => return false,
    }
    true
}

fn library_function(op: Op) -> Option<fn(f64, f64) -> f64> {
    Some(match op {
        Op::Rsqrt => |x, _| 1.0 / x.sqrt(),
        Op::Exp => |x, _| libm::exp(x),
        Op::Exp2 => |x, _| libm::exp2(x),
        Op::Expm1 => |x, _| libm::expm1(x),
        Op::Log => |x, _| libm::log(x),
        Op::Log2 => |x, _| libm::log2(x),
        Op::Log10 => |x, _| libm::log10(x),
        Op::Log1p => |x, _| libm::log1p(x),
        Op::Pow => libm::pow,
        Op::Hypot => libm::hypot,
        Op::Cbrt => |x, _| libm::cbrt(x),
        Op::Erf => |x, _| libm::erf(x),
        Op::Gelu => |x, _| x.max(f64::MIN).copysign(x) * (libm::erfc(-x * FRAC_1_SQRT_2) / 2.0),
        Op::Sin => |x, _| libm::sin(x),
        Op::Cos => |x, _| libm::cos(x),
        Op::Tan => |x, _| libm::tan(x),
        Op::Asin => |x, _| libm::asin(x),
        Op::Acos => |x, _| libm::acos(x),
        Op::Atan => |x, _| libm::atan(x),
        Op::Atan2 => libm::atan2,
        Op::Sinh => |x, _| libm::sinh(x),
        Op::Cosh => |x, _| libm::cosh(x),
        Op::Tanh => |x, _| libm::tanh(x),
        Op::Asinh => |x, _| libm::asinh(x),
        Op::Acosh => |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        Op::Atanh => |x, _| libm::atanh(x),
        _ => return None,
    })
}
