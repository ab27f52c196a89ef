//! Comparing results with the intervals that hold the exact values.

use super::Answer;
use super::directed::{greater, lesser};
use super::intervals::{INEXACT_INTEGERS, Intervals, State};
use crate::number::lanes::{Aligned, LANES, Lanes, vectorised};
use crate::number::{Dtype, Format, power_of_two};
use crate::reference::formula::{Tolerance, approximate};

/// Covers the roundings of the few operations in a comparison. Among subnormals, where it does
/// nothing, the comparisons' being strict does.
const MARGIN: f64 = 1.0 + power_of_two(-40);

#[repr(C, align(64))]
pub struct Decision {
    pub references: Lanes<f64>,
    pub errors: Lanes<f64>,
    pub answers: Lanes<Answer>,
}

#[inline(always)]
fn allowed(tolerance: &Tolerance, magnitude: f64, ulp: f64) -> f64 {
    greater(
        tolerance.ulp * ulp,
        tolerance.relative.mul_add(magnitude, tolerance.absolute),
    )
}

/// The least that the error can be.
#[inline(always)]
fn least_error(exact: &Intervals, lane: usize, got: f64) -> f64 {
    greater(greater(exact.low[lane] - got, got - exact.high[lane]), 0.0)
}

#[inline(always)]
fn greatest_error(exact: &Intervals, lane: usize, got: f64) -> f64 {
    greater(got - exact.low[lane], exact.high[lane] - got)
}

#[inline(always)]
fn answer(state: State, right: bool, wrong: bool) -> Answer {
    let doubtful = if wrong { Answer::Wrong } else { Answer::Ask };
    let if_defined = if right { Answer::Right } else { doubtful };
    let otherwise = if state == State::Undefined {
        Answer::OutsideDomain
    } else {
        Answer::Ask
    };
    if state == State::Defined {
        if_defined
    } else {
        otherwise
    }
}

vectorised! {
    pub fn all_settled(answers: &Lanes<Answer>) -> bool {
        answers.iter().fold(true, |all, &answer| {
            all & ((answer == Answer::Right) | (answer == Answer::OutsideDomain))
        })
    }
}

pub fn floats(
    format: Format,
    tolerance: &Tolerance,
    exact: &Intervals,
    got: &Lanes<f64>,
    out: &mut Decision,
) {
    within_tolerance(format, tolerance, exact, got, out);
    if !all_settled(&out.answers) {
        against_rounding(format, tolerance, exact, got, out);
    }
}

vectorised! {
    /// The quick test, which settles most blocks.
    fn within_tolerance(
        format: Format,
        tolerance: &Tolerance,
        exact: &Intervals,
        got: &Lanes<f64>,
        out: &mut Decision,
    ) {
        let least_binade = format.min_normal();
        let greatest_binade = power_of_two(format.max_exponent());
        let steps = power_of_two(format.fraction_bits as i32);
        // Working in binades avoids the subnormal ULPs of f64, which are slow to multiply.
        let in_binades = Tolerance {
            ulp: tolerance.ulp / steps,
            ..*tolerance
        };
        let binade = |magnitude: f64| {
            let within_range = lesser(greater(magnitude, least_binade), greatest_binade);
            f64::from_bits(within_range.to_bits() & 0x7ff << 52)
        };
        for (i, &got) in got.iter().enumerate() {
            let magnitude = exact.least_magnitude(i);
            // At a power of two, the ULP is that of the binade below.
            let limit = allowed(&in_binades, magnitude, binade(magnitude * (2.0 - MARGIN)));
            let close = greatest_error(exact, i, got) * MARGIN < limit;
            out.answers[i] = answer(exact.state[i], close, false);
            out.references[i] = 0.5 * exact.low[i] + 0.5 * exact.high[i];

            let inverse_binade =
                f64::from_bits((2046 << 52) - binade(exact.greatest_magnitude(i)).to_bits());
            let error = least_error(exact, i, got) * inverse_binade * (steps / MARGIN);
            let is_measured = (exact.state[i] == State::Defined) & (error < f64::INFINITY);
            out.errors[i] = if is_measured { error } else { 0.0 };
        }
    }
}

vectorised! {
    /// Rounding is monotonic, so the right result lies between those of the interval's ends.
    fn against_rounding(
        format: Format,
        tolerance: &Tolerance,
        exact: &Intervals,
        got: &Lanes<f64>,
        out: &mut Decision,
    ) {
        let least = &mut Aligned([0.0; LANES]).0;
        let greatest = &mut Aligned([0.0; LANES]).0;
        approximate::narrow(format, &exact.low, least);
        approximate::narrow(format, &exact.high, greatest);
        let greatest_finite = format.decode(format.max_finite());
        for (i, &got) in got.iter().enumerate() {
            // A format without infinities overflows to NaN.
            let overflows =
                least[i].is_nan() & greatest[i].is_nan() & (exact.least_magnitude(i) > 0.0);
            let is_rounding =
                ((least[i] == got) & (greatest[i] == got)) | (overflows & got.is_nan());
            let is_number = !least[i].is_nan() & !greatest[i].is_nan();
            let not_rounding = (got < least[i]) | (got > greatest[i]) | (got.is_nan() & is_number);

            let magnitude = exact.greatest_magnitude(i);
            let limit = allowed(tolerance, magnitude, format.ulp(magnitude));
            let toward_got = if got < 0.0 { -exact.low[i] } else { exact.high[i] };
            let error = if got.is_infinite() {
                greatest_finite - toward_got
            } else {
                least_error(exact, i, got)
            };
            let far = got.is_nan() | (lesser(error, f64::MAX) > limit * MARGIN);
            let right = (out.answers[i] == Answer::Right) | is_rounding;
            out.answers[i] = answer(exact.state[i], right, not_rounding & far);
        }
    }
}

vectorised! {
    pub fn integers(
        dtype: &Dtype,
        tolerance: &Tolerance,
        exact: &Intervals,
        got: &Lanes<f64>,
        out: &mut Decision,
    ) {
        let (least, greatest) = dtype.finite_ordinals();
        let least = least as f64;
        let greatest = greatest as f64;
        let fixed_limit = tolerance.absolute.max(tolerance.ulp);
        for (i, &got) in got.iter().enumerate() {
            let value = exact.low[i];
            let outside =
                (value.ceil() > exact.high[i]) | (value > greatest) | (exact.high[i] < least);
            let is_exact = exact.is_point(i) & (value.abs() + got.abs() < INEXACT_INTEGERS);
            let error = (got - value).abs();
            let limit = allowed(tolerance, value.abs(), 1.0);
            let right = (error <= fixed_limit) | (error * MARGIN < limit);

            let if_defined = State::of(is_exact & !outside, outside);
            let state = if exact.state[i] == State::Defined {
                if_defined
            } else {
                exact.state[i]
            };
            out.answers[i] = answer(state, right, error > limit * MARGIN);
            out.references[i] = value;
            out.errors[i] = if state == State::Defined { error } else { 0.0 };
        }
    }
}

vectorised! {
    /// Such an operand is outside the domain even if the result does not depend on it.
    pub fn exclude_non_finite(operand: &Lanes<f64>, out: &mut Decision) {
        for (i, value) in operand.iter().enumerate() {
            out.answers[i] = if value.is_finite() {
                out.answers[i]
            } else {
                Answer::OutsideDomain
            };
            out.errors[i] = if value.is_finite() {
                out.errors[i]
            } else {
                0.0
            };
        }
    }
}
