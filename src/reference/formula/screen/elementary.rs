//! Elementary functions of intervals.

use super::directed::{greater, lesser, sqrt_down, sqrt_up};
use super::intervals::{Intervals, State};
use crate::number::lanes::{LANES, fill, vectorised};
use crate::number::power_of_two;
use crate::reference::formula::approximate::{self, ErrorBound};
use crate::reference::formula::graph::{Elementary, FunctionDomain};

pub fn evaluate(function: Elementary, full_precision: bool, x: &Intervals, out: &mut Intervals) {
    if let Some(domain) = function.domain() {
        check_domain(domain, x, out);
    }
    match function {
        Elementary::Sqrt => sqrt(x, out),
        Elementary::Sin | Elementary::Cos => {
            out.low = x.low;
            let accuracy = approximate::elementary(function, full_precision, &mut out.low);
            widen_sinusoid(accuracy, x, out);
        }
        Elementary::Lgamma => lgamma(x, out),
        _ => monotonic(function, full_precision, x, out),
    }
    if function == Elementary::Exp2 {
        exact_powers_of_two(x, out);
    }
}

vectorised! {
    fn check_domain(domain: FunctionDomain, x: &Intervals, out: &mut Intervals) {
        // The first and last `f64` in the domain. No true value lies past an infinite limit.
        let has_top_pole = domain.has_poles && domain.greatest.is_finite();
        let first = if domain.has_poles {
            domain.least.next_up()
        } else {
            domain.least
        };
        let last = if has_top_pole {
            domain.greatest.next_down()
        } else {
            domain.greatest
        };
        for i in 0..LANES {
            let inside = (x.low[i] >= first) & (x.high[i] <= last);
            out.state[i] = State::of(inside, (x.high[i] < first) | (x.low[i] > last));
        }
    }
}

vectorised! {
    fn sqrt(x: &Intervals, out: &mut Intervals) {
        fill(&mut out.low, |i| sqrt_down(x.low[i]));
        fill(&mut out.high, |i| sqrt_up(x.high[i]));
    }
}

fn monotonic(function: Elementary, full_precision: bool, x: &Intervals, out: &mut Intervals) {
    let (for_low, for_high) = if function.is_decreasing() {
        (&x.high, &x.low)
    } else {
        (&x.low, &x.high)
    };
    out.low = *for_low;
    let accuracy = approximate::elementary(function, full_precision, &mut out.low);
    if all_points(x) {
        out.high = out.low;
    } else {
        out.high = *for_high;
        approximate::elementary(function, full_precision, &mut out.high);
    }
    let is_positive = matches!(
        function,
        Elementary::Exp | Elementary::Exp2 | Elementary::Erfc
    );
    widen(accuracy, is_positive, out);
}

vectorised! {
    fn all_points(x: &Intervals) -> bool {
        (0..LANES).fold(true, |all, i| all & (x.is_point(i) | x.low[i].is_nan()))
    }
}

/// A zero is exact, unless the function is positive and has underflowed.
#[inline(always)]
fn error(accuracy: ErrorBound, value: f64) -> f64 {
    value.abs() * accuracy.relative + if value == 0.0 { 0.0 } else { accuracy.absolute }
}

vectorised! {
    fn widen(accuracy: ErrorBound, is_positive: bool, out: &mut Intervals) {
        let least_low = if is_positive { 0.0 } else { f64::NEG_INFINITY };
        let least_high = if is_positive {
            accuracy.underflow
        } else {
            f64::NEG_INFINITY
        };
        for i in 0..LANES {
            let low = lesser(out.low[i], accuracy.overflow);
            out.low[i] = greater(low - error(accuracy, low), least_low);
            out.high[i] = greater(out.high[i] + error(accuracy, out.high[i]), least_high);
        }
    }
}

/// Covers the roundings in an error bound's own arithmetic.
const MARGIN: f64 = 1.001;

vectorised! {
    /// `out.low` has the value at the low end, and the slope is at most 1.
    fn widen_sinusoid(accuracy: ErrorBound, x: &Intervals, out: &mut Intervals) {
        for i in 0..LANES {
            let value = out.low[i];
            let reach = (x.high[i] - x.low[i]) * MARGIN + error(accuracy, value);
            out.low[i] = greater(value - reach, -1.0);
            out.high[i] = lesser(value + reach, 1.0);
        }
    }
}

/// Above zero, the slope is at most 1/x + log(1 + x). Below it, only points are handled, and the
/// library takes a difference of logarithms that are up to 750 larger than the result.
fn lgamma(x: &Intervals, out: &mut Intervals) {
    for i in 0..LANES {
        let start = x.low[i];
        let value = libm::lgamma(start);
        let mut reach = (value.abs() + if start > 0.0 { 1.0 } else { 2048.0 }) * power_of_two(-45);
        if !x.is_point(i) {
            reach += (x.high[i] - start) * (1.0 / start + libm::log1p(x.high[i])) * MARGIN;
        }
        out.low[i] = value - reach;
        out.high[i] = value + reach;
        let at_pole = x.is_point(i) && start <= 0.0 && start.fract() == 0.0;
        let is_bounded = (start > 0.0 || x.is_point(i)) && reach.is_finite();
        out.state[i] = State::of(is_bounded && !at_pole, at_pole);
    }
}

vectorised! {
    /// So that `ldexp` and the shifts are exact.
    fn exact_powers_of_two(x: &Intervals, out: &mut Intervals) {
        for i in 0..LANES {
            let exponent = x.low[i];
            if x.is_point(i) & (exponent.floor() == exponent) & (exponent.abs() <= 1022.0) {
                out.low[i] = power_of_two(exponent as i32);
                out.high[i] = out.low[i];
            }
        }
    }
}
