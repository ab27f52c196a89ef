//! Operations that are exact on fractions.

use std::cmp::Ordering;

use rug::float::Round;
use rug::ops::{AssignRound, Pow};
use rug::{Float, Rational};

use super::real::{Bounds, Evaluated, MAX_EXACT_BITS, NoValue, Real, size_in_bits};
use crate::number::{Format, to_odd};
use crate::reference::formula::approximate;
use crate::reference::formula::graph::{Binary, Rounding};

pub fn rounded<T>(precision: u32, computation: T, round: Round) -> Float
where
    Float: AssignRound<T, Round = Round, Ordering = Ordering>,
{
    Float::with_val_round(precision, computation, round).0
}

pub fn binary(function: Binary, x: &Real, y: &Real, precision: u32) -> Evaluated {
    match function {
        Binary::Add => add(x, y, precision),
        Binary::Subtract => add(x, &negative(y), precision),
        Binary::Multiply => multiply(x, y, precision),
        Binary::Divide => divide(x, y, precision),
        Binary::Pow => power(x, y, precision),
        Binary::Minimum => Ok(negative(&maximum(&negative(x), &negative(y), precision))),
        Binary::Maximum => Ok(maximum(x, y, precision)),
        Binary::Less => Ok(Real::whole(x.compare(y)?.is_lt().into())),
        Binary::Equal => Ok(Real::whole(x.compare(y)?.is_eq().into())),
    }
}

pub fn negative(x: &Real) -> Real {
    match x.clone() {
        Real::Exact(value) => Real::Exact(-value),
        Real::Between(Bounds { low, high }) => Real::Between(Bounds {
            low: -high,
            high: -low,
        }),
        Real::Infinite { negative } => Real::Infinite {
            negative: !negative,
        },
    }
}

pub fn abs(x: &Real, precision: u32) -> Real {
    match x.sign() {
        Ok(Ordering::Less) => negative(x),
        Ok(_) => x.clone(),
        Err(_) => {
            let Bounds { low, high } = x.bounds(precision);
            let greatest = rounded(precision, high.max_ref(&-low), Round::Up);
            Real::Between(Bounds::inclusive(Float::new(precision), greatest))
        }
    }
}

fn maximum(x: &Real, y: &Real, precision: u32) -> Real {
    match x.compare(y) {
        Ok(Ordering::Less) => y.clone(),
        Ok(_) => x.clone(),
        Err(_) => {
            let x = x.bounds(precision);
            let y = y.bounds(precision);
            let low = rounded(precision, x.low.max_ref(&y.low), Round::Down);
            let high = rounded(precision, x.high.max_ref(&y.high), Round::Up);
            Real::Between(Bounds::inclusive(low, high))
        }
    }
}

fn add(x: &Real, y: &Real, precision: u32) -> Evaluated {
    Ok(match (x, y) {
        (Real::Exact(x), Real::Exact(y)) => Real::from_rational((x + y).into(), precision),
        (Real::Infinite { negative: x }, Real::Infinite { negative: y }) if x != y => {
            return Err(NoValue::Undefined);
        }
        (Real::Infinite { .. }, _) => x.clone(),
        (_, Real::Infinite { .. }) => y.clone(),
        _ => {
            let x = x.bounds(precision);
            let y = y.bounds(precision);
            Real::from_bounds(Bounds {
                low: rounded(precision, &x.low + &y.low, Round::Down),
                high: rounded(precision, &x.high + &y.high, Round::Up),
            })
        }
    })
}

fn multiply(x: &Real, y: &Real, precision: u32) -> Evaluated {
    match (x, y) {
        (Real::Exact(x), Real::Exact(y)) => Ok(Real::from_rational((x * y).into(), precision)),
        _ if x.is_infinite() || y.is_infinite() => infinite_product(x, y),
        _ if x.is_zero() || y.is_zero() => Ok(Real::whole(0)),
        _ => Ok(over_corners(x, y, precision, |x, y, round| {
            rounded(precision, x * y, round)
        })),
    }
}

fn infinite_product(x: &Real, y: &Real) -> Evaluated {
    match (x.sign()?, y.sign()?) {
        (Ordering::Equal, _) | (_, Ordering::Equal) => Err(NoValue::Undefined),
        (x, y) => Ok(Real::Infinite { negative: x != y }),
    }
}

fn divide(x: &Real, y: &Real, precision: u32) -> Evaluated {
    let sign = y.sign()?;
    match (x, y) {
        _ if sign.is_eq() || x.is_infinite() && y.is_infinite() => Err(NoValue::Undefined),
        (Real::Exact(x), Real::Exact(y)) => Ok(Real::from_rational((x / y).into(), precision)),
        _ if x.is_infinite() => infinite_product(x, y),
        _ if x.is_zero() || y.is_infinite() => Ok(Real::whole(0)),
        _ if sign.is_lt() => divide(&negative(x), &negative(y), precision),
        // The divisor is positive, but a bound of it may be -0.
        _ => Ok(over_corners(x, y, precision, |x, y, round| {
            rounded(precision, x / &*y.as_abs(), round)
        })),
    }
}

fn power(base: &Real, exponent: &Real, precision: u32) -> Evaluated {
    if base.is_infinite() || exponent.is_infinite() {
        return Err(NoValue::Undefined);
    }
    if exponent.is_zero() {
        return Ok(Real::whole(1));
    }
    match base.sign()? {
        Ordering::Equal if exponent.sign()?.is_lt() => Err(NoValue::Undefined),
        Ordering::Equal => Ok(Real::whole(0)),
        Ordering::Less if exponent.is_fractional() => Err(NoValue::Undefined),
        Ordering::Less => {
            let Real::Exact(count) = exponent else {
                return Err(NoValue::Unknown);
            };
            let magnitude = power(&negative(base), exponent, precision)?;
            Ok(if count.numer().is_odd() {
                negative(&magnitude)
            } else {
                magnitude
            })
        }
        Ordering::Greater => Ok(match exact_power(base, exponent) {
            Some(exact) => Real::Exact(exact),
            None => over_corners(base, exponent, precision, |x, y, round| {
                rounded(precision, (&*x.as_abs()).pow(y), round)
            }),
        }),
    }
}

fn exact_power(base: &Real, exponent: &Real) -> Option<Rational> {
    let (Real::Exact(base), Real::Exact(exponent)) = (base, exponent) else {
        return None;
    };
    let count = exponent
        .numer()
        .to_i32()
        .filter(|_| exponent.is_integer())?;
    let size = size_in_bits(base).saturating_mul(count.unsigned_abs());
    (size <= MAX_EXACT_BITS).then(|| base.pow(count).into())
}

/// Bounds a function that is monotonic in each argument. A corner such as 0 times infinity gives
/// NaN, which MPFR's minimum and maximum pass over; the corners beside it give both its limits.
fn over_corners(
    x: &Real,
    y: &Real,
    precision: u32,
    function: impl Fn(&Float, &Float, Round) -> Float,
) -> Real {
    let ends = |bounds: Bounds| {
        if bounds.is_point() {
            vec![bounds.low]
        } else {
            vec![bounds.low, bounds.high]
        }
    };
    let xs = ends(x.bounds(precision));
    let ys = ends(y.bounds(precision));
    let mut result = Bounds::rounded(|_| Float::with_val(precision, f64::NAN));
    for x in &xs {
        for y in &ys {
            result.low.min_mut(&function(x, y, Round::Down));
            result.high.max_mut(&function(x, y, Round::Up));
        }
    }
    Real::from_bounds(result)
}

pub fn whole(rounding: Rounding, x: &Real, precision: u32) -> Real {
    let apply = |value: Float| match rounding {
        Rounding::Floor => value.floor(),
        Rounding::Ceil => value.ceil(),
        Rounding::Trunc => value.trunc(),
        Rounding::Round => value.round_even(),
    };
    match x {
        Real::Infinite { .. } => x.clone(),
        Real::Exact(value) => {
            // With bits to spare past the point, rounding to odd keeps it on its side of each step.
            let close = to_odd(value.numer().significant_bits() + 8, value);
            Real::Exact(apply(close).to_rational().unwrap_or_default())
        }
        Real::Between(bounds) => {
            let inner = bounds.clone().inner();
            let steps = Bounds {
                low: apply(inner.low),
                high: apply(inner.high),
            };
            if steps.is_point() {
                return Real::from_bounds(steps);
            }
            let low = rounded(precision, &bounds.low - 1u32, Round::Down);
            let high = rounded(precision, &bounds.high + 1u32, Round::Up);
            Real::Between(Bounds { low, high })
        }
    }
}

/// The bits of the nearest value, if that is certain. A zero whose sign is in doubt is +0.
pub fn nearest_bits(format: Format, x: &Real, precision: u32) -> Option<u64> {
    let inner = x.bounds(precision).inner();
    let low = format.round_real(&inner.low, Round::Nearest);
    let high = format.round_real(&inner.high, Round::Nearest);
    (low == high || (low == format.sign_bit() && high == 0)).then_some(high)
}

pub fn narrow(format: Format, x: &Real, precision: u32) -> Evaluated {
    let bits = nearest_bits(format, x, precision).ok_or(NoValue::Unknown)?;
    Real::from_f64(format.decode(bits))
}

pub fn next_up(format: Format, x: &Real) -> Evaluated {
    match x {
        Real::Exact(value) => Real::from_f64(approximate::next_up(format, value.to_f64())),
        _ => Err(NoValue::Undefined),
    }
}
