//! A block of intervals, and arithmetic on it.

use super::directed::{add_down, add_up, divide_down, divide_up, greater, lesser, multiply_down};
use crate::number::lanes::{LANES, Lanes, fill, vectorised};
use crate::number::{Dtype, Format, power_of_two};
use crate::reference::formula::approximate::{self, LIBRARY};
use crate::reference::formula::graph::Binary;

/// From here up, an integer may have been rounded on its way to `f64`.
pub const INEXACT_INTEGERS: f64 = power_of_two(53);

/// Whether a lane has a value. Of two arguments' states, the later variant is the result's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum State {
    Defined,
    Unsure,
    Undefined,
}

impl State {
    #[inline(always)]
    pub fn of(surely_defined: bool, surely_undefined: bool) -> Self {
        let doubtful = if surely_undefined {
            State::Undefined
        } else {
            State::Unsure
        };
        if surely_defined {
            State::Defined
        } else {
            doubtful
        }
    }
}

/// In each defined lane, the true value lies from `low` to `high`. One infinite end stands for a
/// finite value of unknown size, so overflow loses little. Two equal ones are a true infinity.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Intervals {
    pub low: Lanes<f64>,
    pub high: Lanes<f64>,
    pub state: Lanes<State>,
}

impl Intervals {
    pub fn constant(low: f64, high: f64) -> Self {
        Self {
            low: [low; LANES],
            high: [high; LANES],
            state: [State::Defined; LANES],
        }
    }

    #[inline(always)]
    pub fn is_point(&self, lane: usize) -> bool {
        self.low[lane] == self.high[lane]
    }

    /// The least magnitude in the interval.
    #[inline(always)]
    pub fn least_magnitude(&self, lane: usize) -> f64 {
        greater(greater(self.low[lane], -self.high[lane]), 0.0)
    }

    #[inline(always)]
    pub fn greatest_magnitude(&self, lane: usize) -> f64 {
        greater(-self.low[lane], self.high[lane])
    }
}

vectorised! {
    pub fn operand(dtype: &Dtype, values: &Lanes<f64>, out: &mut Intervals) {
        out.low = *values;
        out.high = *values;
        if !dtype.is_float() && dtype.bits == 64 {
            for (i, &value) in values.iter().enumerate() {
                let doubt = if value.abs() < INEXACT_INTEGERS {
                    0.0
                } else {
                    value.abs() * f64::EPSILON
                };
                out.low[i] = value - doubt;
                out.high[i] = value + doubt;
            }
        }
    }
}

vectorised! {
    /// What an operation concluded counts only where its arguments are defined.
    pub fn inherit_state(x: &Intervals, y: &Intervals, out: &mut Intervals) {
        for i in 0..LANES {
            let inherited = (x.state[i] as u8).max(y.state[i] as u8);
            let state = if inherited == State::Defined as u8 {
                out.state[i] as u8
            } else {
                inherited
            };
            out.state[i] = State::of(
                state == State::Defined as u8,
                state == State::Undefined as u8,
            );
        }
    }
}

vectorised! {
    /// Leaves arithmetic on true infinities to the oracle.
    pub fn doubt_infinities(x: &Intervals, out: &mut Intervals) {
        for i in 0..LANES {
            let is_infinite = x.least_magnitude(i) == f64::INFINITY;
            out.state[i] = if is_infinite {
                State::Unsure
            } else {
                out.state[i]
            };
        }
    }
}

vectorised! {
    pub fn negative(x: &Intervals, out: &mut Intervals) {
        fill(&mut out.low, |i| -x.high[i]);
        fill(&mut out.high, |i| -x.low[i]);
    }
}

vectorised! {
    pub fn abs(x: &Intervals, out: &mut Intervals) {
        fill(&mut out.low, |i| x.least_magnitude(i));
        fill(&mut out.high, |i| x.greatest_magnitude(i));
    }
}

pub fn narrow(format: Format, x: &Intervals, out: &mut Intervals) {
    approximate::narrow(format, &x.low, &mut out.low);
    approximate::narrow(format, &x.high, &mut out.high);
    doubt_overflow(out);
}

pub fn next_up(format: Format, x: &Intervals, out: &mut Intervals) {
    fill(&mut out.low, |i| approximate::next_up(format, x.low[i]));
    fill(&mut out.high, |i| approximate::next_up(format, x.high[i]));
    doubt_overflow(out);
}

/// In a format, an infinite end is a true infinity, so it must be the only value in its interval.
fn doubt_overflow(out: &mut Intervals) {
    for i in 0..LANES {
        let is_finite = out.low[i].is_finite() & out.high[i].is_finite();
        out.state[i] = State::of(is_finite | out.is_point(i), false);
    }
}

vectorised! {
    pub fn select(
        condition: &Intervals,
        then: &Intervals,
        otherwise: &Intervals,
        out: &mut Intervals,
    ) {
        for i in 0..LANES {
            let holds = condition.low[i] > 0.0;
            out.low[i] = pick(holds, then.low[i], otherwise.low[i]);
            out.high[i] = pick(holds, then.high[i], otherwise.high[i]);
            let state = pick(holds, then.state[i], otherwise.state[i]);
            out.state[i] = pick(condition.is_point(i), state, State::Unsure);
        }
    }
}

/// Both values are loaded before one is chosen, which lets a loop vectorise.
#[inline(always)]
fn pick<T>(condition: bool, then: T, otherwise: T) -> T {
    std::hint::select_unpredictable(condition, then, otherwise)
}

vectorised! {
    pub fn binary(function: Binary, x: &Intervals, y: &Intervals, out: &mut Intervals) {
        match function {
            Binary::Add => {
                fill(&mut out.low, |i| add_down(x.low[i], y.low[i]));
                fill(&mut out.high, |i| add_up(x.high[i], y.high[i]));
            }
            Binary::Subtract => {
                fill(&mut out.low, |i| add_down(x.low[i], -y.high[i]));
                fill(&mut out.high, |i| add_up(x.high[i], -y.low[i]));
            }
            Binary::Multiply => multiply(x, y, out),
            Binary::Divide => divide(x, y, out),
            Binary::Pow => power(x, y, out),
            Binary::Minimum => {
                fill(&mut out.low, |i| lesser(x.low[i], y.low[i]));
                fill(&mut out.high, |i| lesser(x.high[i], y.high[i]));
            }
            Binary::Maximum => {
                fill(&mut out.low, |i| greater(x.low[i], y.low[i]));
                fill(&mut out.high, |i| greater(x.high[i], y.high[i]));
            }
            Binary::Less => {
                fill(&mut out.low, |i| f64::from(x.high[i] < y.low[i]));
                fill(&mut out.high, |i| f64::from(x.low[i] < y.high[i]));
            }
            Binary::Equal => {
                fill(&mut out.low, |i| {
                    f64::from((x.low[i] == y.high[i]) & (x.high[i] == y.low[i]))
                });
                fill(&mut out.high, |i| {
                    f64::from((x.low[i] <= y.high[i]) & (y.low[i] <= x.high[i]))
                });
            }
        }
    }
}

#[inline(always)]
fn multiply(x: &Intervals, y: &Intervals, out: &mut Intervals) {
    for i in 0..LANES {
        out.low[i] = lesser(
            least_product(x, i, y.low[i]),
            least_product(x, i, y.high[i]),
        );
        out.high[i] = -lesser(
            least_product(x, i, -y.low[i]),
            least_product(x, i, -y.high[i]),
        );
    }
}

#[inline(always)]
fn least_product(x: &Intervals, lane: usize, factor: f64) -> f64 {
    multiply_down(pick(factor < 0.0, x.high[lane], x.low[lane]), factor)
}

#[inline(always)]
fn divide(x: &Intervals, y: &Intervals, out: &mut Intervals) {
    for i in 0..LANES {
        // Negating both leaves a positive divisor.
        let negate = y.high[i] < 0.0;
        let low = pick(negate, -x.high[i], x.low[i]);
        let high = pick(negate, -x.low[i], x.high[i]);
        let small = pick(negate, -y.high[i], y.low[i]);
        let large = pick(negate, -y.low[i], y.high[i]);
        out.low[i] = divide_down(low, pick(low < 0.0, small, large));
        out.high[i] = divide_up(high, pick(high < 0.0, large, small));
        out.state[i] = State::of(small > 0.0, (small == 0.0) & (large == 0.0));
    }
}

fn power(base: &Intervals, exponent: &Intervals, out: &mut Intervals) {
    for i in 0..LANES {
        let count = exponent.low[i];
        let is_whole = exponent.is_point(i) && count.fract() == 0.0;
        let is_fractional = count.ceil() > exponent.high[i];
        let is_negative = base.high[i] < 0.0;
        let is_zero = base.greatest_magnitude(i) == 0.0;
        let defined = base.low[i] > 0.0 || (is_negative && is_whole) || (is_zero && count > 0.0);
        let undefined = (is_negative && is_fractional) || (is_zero && exponent.high[i] < 0.0);
        out.state[i] = State::of(defined, undefined);

        // A power of a magnitude is monotonic in each argument, so its extremes are at corners.
        let first = libm::pow(base.least_magnitude(i), count);
        let mut least = first;
        let mut greatest = first;
        if !(base.is_point(i) && exponent.is_point(i)) {
            for corner in [
                libm::pow(base.least_magnitude(i), exponent.high[i]),
                libm::pow(base.greatest_magnitude(i), count),
                libm::pow(base.greatest_magnitude(i), exponent.high[i]),
            ] {
                least = least.min(corner);
                greatest = greatest.max(corner);
            }
        }
        let low =
            (least.min(LIBRARY.overflow) * (1.0 - LIBRARY.relative) - LIBRARY.absolute).max(0.0);
        let high = greatest * (1.0 + LIBRARY.relative) + LIBRARY.absolute;
        let negate = is_negative && (count / 2.0).fract() != 0.0;
        out.low[i] = if negate { -high } else { low };
        out.high[i] = if negate { -low } else { high };
    }
}
