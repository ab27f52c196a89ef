//! Elementary functions, bounded by MPFR's directed rounding.

use std::cmp::Ordering;

use rug::float::Round;
use rug::{Float, Rational};

use super::arithmetic::rounded;
use super::real::{Bounds, Evaluated, MAX_EXACT_BITS, NoValue, Real};
use crate::reference::formula::graph::{Elementary, FunctionDomain};

pub fn evaluate(function: Elementary, x: &Real, precision: u32) -> Evaluated {
    if let Some(domain) = function.domain() {
        check_domain(domain, x)?;
    }
    if let (Elementary::Sqrt, Real::Exact(value)) = (function, x)
        && value.numer().is_perfect_square()
        && value.denom().is_perfect_square()
    {
        let root = (value.numer().clone().sqrt(), value.denom().clone().sqrt());
        return Ok(Real::Exact(Rational::from(root)));
    }
    let bounds = x.bounds(precision);
    let result = match function {
        Elementary::Sin | Elementary::Cos | Elementary::Lgamma if x.is_infinite() => {
            return Err(NoValue::Undefined);
        }
        Elementary::Sin | Elementary::Cos => sinusoid(function, &bounds, precision),
        Elementary::Lgamma => lgamma(x, &bounds, precision)?,
        _ if bounds.is_point() => at_point(function, &bounds.low, precision),
        _ => {
            let at_low = at_point(function, &bounds.low, precision);
            let at_high = at_point(function, &bounds.high, precision);
            if function.is_decreasing() {
                Bounds {
                    low: at_high.low,
                    high: at_low.high,
                }
            } else {
                Bounds {
                    low: at_low.low,
                    high: at_high.high,
                }
            }
        }
    };
    Ok(Real::from_bounds(result))
}

fn check_domain(domain: FunctionDomain, x: &Real) -> Result<(), NoValue> {
    for (limit, outside) in [
        (domain.least, Ordering::Less),
        (domain.greatest, Ordering::Greater),
    ] {
        if limit.is_finite() {
            let order = x.compare(&Real::from_f64(limit)?)?;
            if order == outside || (order.is_eq() && domain.has_poles) {
                return Err(NoValue::Undefined);
            }
        }
    }
    Ok(())
}

fn at_point(function: Elementary, x: &Float, precision: u32) -> Bounds {
    macro_rules! down {
        ($method:ident) => {
            Float::with_val_round(precision, x.$method(), Round::Down)
        };
    }
    let (low, direction) = match function {
        Elementary::Sqrt => down!(sqrt_ref),
        Elementary::Cbrt => down!(cbrt_ref),
        Elementary::Exp => down!(exp_ref),
        Elementary::Exp2 => down!(exp2_ref),
        Elementary::Expm1 => down!(exp_m1_ref),
        Elementary::Log => down!(ln_ref),
        Elementary::Log2 => down!(log2_ref),
        Elementary::Log10 => down!(log10_ref),
        Elementary::Log1p => down!(ln_1p_ref),
        Elementary::Sin => down!(sin_ref),
        Elementary::Cos => down!(cos_ref),
        Elementary::Asin => down!(asin_ref),
        Elementary::Acos => down!(acos_ref),
        Elementary::Atan => down!(atan_ref),
        Elementary::Tanh => down!(tanh_ref),
        Elementary::Asinh => down!(asinh_ref),
        Elementary::Acosh => down!(acosh_ref),
        Elementary::Atanh => down!(atanh_ref),
        Elementary::Erf => down!(erf_ref),
        Elementary::Erfc => down!(erfc_ref),
        Elementary::Lgamma => {
            let mut value = Float::with_val(precision.max(x.prec()), x);
            let (_gamma_sign, direction) = value.ln_abs_gamma_round(Round::Down);
            (value, direction)
        }
    };
    let mut high = low.clone();
    if direction.is_ne() {
        high.next_up();
    }
    Bounds { low, high }
}

/// Whether MPFR's time, which for some functions grows with the exponent, is limited.
fn is_moderate(x: &Bounds) -> bool {
    let moderate = |end: &Float| end.get_exp().unwrap_or(0) <= MAX_EXACT_BITS as i32;
    x.is_finite() && moderate(&x.low) && moderate(&x.high)
}

/// Bounds a function from its value at one end and a bound on its slope.
fn by_slope(function: Elementary, x: &Bounds, slope: &Float, precision: u32) -> Bounds {
    let start = at_point(function, &x.low, precision);
    let width = rounded(precision, &x.high - &x.low, Round::Up);
    let change = rounded(precision, &width * slope, Round::Up);
    Bounds {
        low: rounded(precision, &start.low - &change, Round::Down),
        high: rounded(precision, &start.high + &change, Round::Up),
    }
}

fn sinusoid(function: Elementary, x: &Bounds, precision: u32) -> Bounds {
    let one = Float::with_val(precision, 1);
    if is_moderate(x) {
        by_slope(function, x, &one, precision)
    } else {
        Bounds::inclusive(-one.clone(), one)
    }
}

fn lgamma(x: &Real, bounds: &Bounds, precision: u32) -> Result<Bounds, NoValue> {
    if matches!(x, Real::Exact(value) if value.is_integer() && *value <= 0) {
        return Err(NoValue::Undefined);
    }
    if !is_moderate(bounds) {
        return Err(NoValue::Unknown);
    }
    if bounds.is_point() {
        return Ok(at_point(Elementary::Lgamma, &bounds.low, precision));
    }
    let clear_of_poles = !bounds.low.is_integer()
        && !bounds.high.is_integer()
        && bounds.low.clone().floor() == bounds.high.clone().floor();
    if bounds.low <= 0 && !clear_of_poles {
        return Err(NoValue::Unknown);
    }
    // The slope is the digamma function, which rises between poles, and so is steepest at an end.
    let steepness = |end: &Float| rounded(16, end.digamma_ref(), Round::AwayZero).abs();
    let slope = steepness(&bounds.low).max(&steepness(&bounds.high));
    if !slope.is_finite() {
        return Err(NoValue::Unknown);
    }
    Ok(by_slope(Elementary::Lgamma, bounds, &slope, precision))
}
