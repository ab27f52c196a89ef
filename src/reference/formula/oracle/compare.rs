//! Whether a result is within the tolerance of an exact value.

use std::cmp::Ordering;

use rug::{Float, Rational};

use super::arithmetic::{abs, binary};
use super::real::{NoValue, Real};
use super::{expected, finite_value, ulp};
use crate::number::Dtype;
use crate::reference::formula::Tolerance;
use crate::reference::formula::graph::Binary;

/// A result fails only if the right one is known, so that a report can always show it.
pub fn passes(
    dtype: Dtype,
    exact: &Real,
    got: u64,
    tolerance: Tolerance,
    precision: u32,
) -> Result<bool, NoValue> {
    let expected = expected(dtype, exact, precision);
    match expected {
        Ok(bits) if dtype.same(bits, got) => return Ok(true),
        Ok(bits) if dtype.to_f64(bits) == 0.0 && dtype.to_f64(got) == 0.0 => return Ok(true),
        // An integer's value may yet prove to be outside the domain.
        Err(reason) if !dtype.is_float() => return Err(reason),
        _ => {}
    }
    if let Ok(got) = value_to_compare(dtype, exact, got, precision)
        && !exact.is_infinite()
        && is_within(dtype, exact, &Real::Exact(got), tolerance, precision)?
    {
        return Ok(true);
    }
    expected.map(|_| false)
}

/// For an exact value past the greatest finite one, an infinity is only the other way to round, and
/// stands for the least value that overflows. Any other has no value that could pass.
fn value_to_compare(
    dtype: Dtype,
    exact: &Real,
    got: u64,
    precision: u32,
) -> Result<Rational, NoValue> {
    let value = dtype.to_f64(got);
    let Some(format) = dtype.format().filter(|_| value.is_infinite()) else {
        return finite_value(dtype, got);
    };
    let greatest = finite_value(dtype, format.max_finite())?;
    let order = abs(exact, precision).compare(&Real::Exact(greatest.clone()))?;
    if order.is_le() {
        return Err(NoValue::Undefined);
    }
    let below = finite_value(dtype, format.max_finite() - 1)?;
    let threshold = (greatest.clone() - below) / 2_u32 + greatest;
    Ok(if value < 0.0 { -threshold } else { threshold })
}

fn is_within(
    dtype: Dtype,
    exact: &Real,
    got: &Real,
    tolerance: Tolerance,
    precision: u32,
) -> Result<bool, NoValue> {
    let apply = |function, x: &Real, y: &Real| binary(function, x, y, precision);
    let error = abs(&apply(Binary::Subtract, exact, got)?, precision);
    let magnitude = abs(exact, precision);

    let scaled = apply(
        Binary::Multiply,
        &Real::from_f64(tolerance.relative)?,
        &magnitude,
    )?;
    let allowed = apply(Binary::Add, &Real::from_f64(tolerance.absolute)?, &scaled)?;
    let order = error
        .compare(&allowed)
        .or_else(|_| compare_linearly(exact, got, tolerance, precision));
    let within_allowed = order.map(Ordering::is_le);
    if within_allowed == Ok(true) {
        return Ok(true);
    }

    let against_ulp_at = |value: &Float| {
        let unit = Real::from_f64(ulp(dtype, value))?;
        error.compare(&apply(
            Binary::Multiply,
            &Real::from_f64(tolerance.ulp)?,
            &unit,
        )?)
    };
    let magnitude = magnitude.bounds(precision).inner();
    if against_ulp_at(&magnitude.low).is_ok_and(Ordering::is_le) {
        Ok(true)
    } else if against_ulp_at(&magnitude.high)?.is_gt() {
        within_allowed
    } else {
        Err(NoValue::Unknown)
    }
}

/// Compares the error with `absolute + relative * abs(exact)`, for an exact value with no upper
/// bound. Once the signs are known, the terms in it can be gathered so that it appears only once.
fn compare_linearly(
    exact: &Real,
    got: &Real,
    tolerance: Tolerance,
    precision: u32,
) -> Result<Ordering, NoValue> {
    let apply = |function, x: &Real, y: &Real| binary(function, x, y, precision);
    let error_sign = Real::whole(exact.compare(got)? as i32);
    let signed_relative = Real::from_f64(tolerance.relative * f64::from(exact.sign()? as i8))?;
    let slope = apply(Binary::Subtract, &error_sign, &signed_relative)?;
    let signed_got = apply(Binary::Multiply, &error_sign, got)?;
    let limit = apply(
        Binary::Add,
        &signed_got,
        &Real::from_f64(tolerance.absolute)?,
    )?;
    apply(Binary::Multiply, &slope, exact)?.compare(&limit)
}
