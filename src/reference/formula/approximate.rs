//! The primitives in `f64`, a block at a time, for the screen and the aims.

use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

use super::graph::{Binary, Elementary, Rounding};
use crate::number::lanes::{Lanes, fill, vectorised};
use crate::number::series::{atan2, exp_less, log, log1p, sine};
use crate::number::{Format, power_of_two};

/// A few of the smallest subnormal: what a result may be off by when it underflows.
const UNDERFLOW_ERROR: f64 = f64::from_bits(4);

/// How close a computed function is to the true one.
#[derive(Clone, Copy)]
pub struct ErrorBound {
    /// It has room for the roundings of applying it.
    pub relative: f64,
    /// What a result other than zero may be off by as well, if it is tiny.
    pub absolute: f64,
    /// An infinite result stands for a true one of at least this.
    pub overflow: f64,
    /// For a function that is never zero, a zero result stands for a true one of at most this.
    pub underflow: f64,
}

/// Each series is within 2^-44, and the rounded argument of `exp2` adds 2^-43. They give up at
/// e^±400, which is 2^±577.
const SERIES: ErrorBound = ErrorBound {
    relative: power_of_two(-41),
    absolute: f64::MIN_POSITIVE,
    overflow: power_of_two(570),
    underflow: power_of_two(-570),
};

/// The `libm` crate ports FreeBSD's and musl's functions, which are within 2 ULP, or 4 for `erfc`.
pub const LIBRARY: ErrorBound = ErrorBound {
    relative: 6.0 * f64::EPSILON,
    absolute: UNDERFLOW_ERROR,
    overflow: power_of_two(1023),
    underflow: UNDERFLOW_ERROR,
};

/// Applies a function in place. Without `full_precision` it uses a faster series if it has one.
/// The accuracy does not hold for `lgamma`, which cancels near its zeros.
pub fn elementary(
    function: Elementary,
    full_precision: bool,
    lanes: &mut Lanes<f64>,
) -> ErrorBound {
    if !full_precision && by_series(function, lanes) {
        return SERIES;
    }
    update(lanes, library_function(function));
    LIBRARY
}

#[inline(always)]
pub fn update(lanes: &mut Lanes<f64>, function: impl Fn(f64) -> f64) {
    for lane in lanes {
        *lane = function(*lane);
    }
}

vectorised! {
    /// Says whether it has a series for this function and these arguments.
    fn by_series(function: Elementary, lanes: &mut Lanes<f64>) -> bool {
        match function {
            Elementary::Exp => update(lanes, |x| exp_less(0.0, x)),
            Elementary::Exp2 => update(lanes, |x| exp_less(0.0, x * LN_2)),
            Elementary::Expm1 => update(lanes, |x| exp_less(1.0, x)),
            Elementary::Log => update(lanes, any_log),
            Elementary::Log2 => update(lanes, |x| any_log(x) * LOG2_E),
            Elementary::Log10 => update(lanes, |x| any_log(x) * LOG10_E),
            Elementary::Log1p => update(lanes, log1p),
            Elementary::Atan => update(lanes, |x| atan2(x, 1.0)),
            Elementary::Tanh => update(lanes, tanh),
            // The series reduces its argument with a table that only serves f32.
            Elementary::Sin | Elementary::Cos if all_f32(lanes) => {
                let phase = if function == Elementary::Sin {
                    0.0
                } else {
                    0.5
                };
                let angles = *lanes;
                sine(phase, &angles, lanes);
            }
            _ => return false,
        }
        true
    }
}

#[inline(always)]
fn all_f32(lanes: &Lanes<f64>) -> bool {
    lanes.iter().fold(true, |all, &x| {
        all & ((f64::from(x as f32) == x) | x.is_nan())
    })
}

/// The series needs a normal argument, so a subnormal one is scaled up.
#[inline(always)]
fn any_log(x: f64) -> f64 {
    let is_subnormal = x < f64::MIN_POSITIVE;
    let scale = if is_subnormal { power_of_two(64) } else { 1.0 };
    log(x * scale) - if is_subnormal { 64.0 * LN_2 } else { 0.0 }
}

#[inline(always)]
fn tanh(x: f64) -> f64 {
    let grown = exp_less(1.0, 2.0 * x.abs().min(100.0));
    (grown / (grown + 2.0)).copysign(x)
}

fn library_function(function: Elementary) -> fn(f64) -> f64 {
    match function {
        Elementary::Sqrt => f64::sqrt,
        Elementary::Cbrt => libm::cbrt,
        Elementary::Exp => libm::exp,
        Elementary::Exp2 => libm::exp2,
        Elementary::Expm1 => libm::expm1,
        Elementary::Log => libm::log,
        Elementary::Log2 => libm::log2,
        Elementary::Log10 => libm::log10,
        Elementary::Log1p => libm::log1p,
        Elementary::Sin => libm::sin,
        Elementary::Cos => libm::cos,
        Elementary::Asin => libm::asin,
        Elementary::Acos => libm::acos,
        Elementary::Atan => libm::atan,
        Elementary::Tanh => libm::tanh,
        Elementary::Asinh => libm::asinh,
        Elementary::Acosh => libm::acosh,
        Elementary::Atanh => libm::atanh,
        Elementary::Erf => libm::erf,
        Elementary::Erfc => libm::erfc,
        Elementary::Lgamma => libm::lgamma,
    }
}

vectorised! {
    pub fn whole(rounding: Rounding, x: &Lanes<f64>, out: &mut Lanes<f64>) {
        match rounding {
            Rounding::Floor => fill(out, |i| x[i].floor()),
            Rounding::Ceil => fill(out, |i| x[i].ceil()),
            Rounding::Trunc => fill(out, |i| x[i].trunc()),
            Rounding::Round => fill(out, |i| x[i].round_ties_even()),
        }
    }
}

vectorised! {
    pub fn narrow(format: Format, x: &Lanes<f64>, out: &mut Lanes<f64>) {
        match format.bits() {
            64 => *out = *x,
            32 => fill(out, |i| f64::from(x[i] as f32)),
            _ => fill(out, |i| format.round(x[i])),
        }
    }
}

/// Exact, for a finite value of the format.
pub fn next_up(format: Format, x: f64) -> f64 {
    let magnitude = format.encode(x.abs());
    if x < 0.0 {
        -format.decode(magnitude.saturating_sub(1))
    } else {
        format.decode(magnitude + 1)
    }
}

vectorised! {
    /// Correctly rounded, except for `Pow`.
    pub fn binary(function: Binary, x: &Lanes<f64>, y: &Lanes<f64>, out: &mut Lanes<f64>) {
        match function {
            Binary::Add => fill(out, |i| x[i] + y[i]),
            Binary::Subtract => fill(out, |i| x[i] - y[i]),
            Binary::Multiply => fill(out, |i| x[i] * y[i]),
            Binary::Divide => fill(out, |i| x[i] / y[i]),
            Binary::Pow => fill(out, |i| libm::pow(x[i], y[i])),
            Binary::Minimum => fill(out, |i| x[i].min(y[i])),
            Binary::Maximum => fill(out, |i| x[i].max(y[i])),
            Binary::Less => fill(out, |i| f64::from(x[i] < y[i])),
            Binary::Equal => fill(out, |i| f64::from(x[i] == y[i])),
        }
    }
}
