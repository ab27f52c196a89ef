//! Ops with a tolerance: an `f64` close to the true value, and a bound on how close.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use super::series;
use crate::number::lanes::{Lanes, fill};
use crate::number::power_of_two;
use crate::op::{Op, Signature};

/// The `libm` crate ports FreeBSD's and musl's functions, whose sources bound their errors by 2 ULP of `f64` or less.
const LIBRARY: f64 = 2.25 * f64::EPSILON;
/// Formulas that do not cancel. A rounded exponent of up to 750 is the most that any of them magnifies.
const FORMULA: f64 = power_of_two(-39);

/// Returns the relative distance within which the true value lies, or `None` for an op that only the oracle knows.
pub fn evaluate(signature: &Signature, [a, b, _]: &[Lanes<f64>; 3], out: &mut Lanes<f64>) -> Option<f64> {
    let narrow = signature.dtype.bits <= 32;
    let mut each = |function: fn(f64) -> f64, slack: f64| {
        fill(out, |i| function(a[i]));
        Some(slack)
    };
    match signature.op {
        Op::Exp if narrow => series::exp(a, out),
        Op::Sin if narrow => series::sine(0.0, a, out),
        Op::Cos if narrow => series::sine(0.5, a, out),
        Op::Sigmoid => return each(|x| weighted(1.0, x), FORMULA),
        Op::Softplus => return each(|x| libm::log1p(libm::exp(-x.abs())) + x.max(0.0), FORMULA),
        Op::Silu => return each(|x| weighted(x, x), FORMULA),
        Op::Gelu => return each(|x| x.max(f64::MIN).copysign(x) * (libm::erfc(-x * FRAC_1_SQRT_2) / 2.0), FORMULA),
        Op::GeluTanh => return each(|x| weighted(x, (8.0 / PI).sqrt() * (x + 0.044_715 * x * x * x)), FORMULA),
        op => {
            match library_function(op) {
                Some(function) => fill(out, |i| function(a[i], b[i])),
                None => return None,
            }
            return Some(LIBRARY);
        }
    }
    Some(FORMULA)
}

/// weight·sigmoid(x), without overflow. An infinite weight times a sigmoid of zero is -0.
fn weighted(weight: f64, x: f64) -> f64 {
    let small = libm::exp(-x.abs());
    if x < 0.0 { weight.max(f64::MIN) * small / (1.0 + small) } else { weight / (1.0 + small) }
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
