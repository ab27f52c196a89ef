//! Comparing results with a reference under a tolerance.

use crate::number::lanes::{Aligned, LANES, Lanes, fill, vectorised};
use crate::number::{Format, power_of_two};
use crate::reference::screen::{ASK, RIGHT, WRONG};
use crate::reference::{ScreenedBlock, Tolerance};

/// The screen's results and the device's.
pub struct Values<'a> {
    pub reference: &'a Lanes<f64>,
    pub got: &'a Lanes<f64>,
}

/// Answers for each lane, and says whether all are surely right.
pub fn compare(
    values: &Values,
    out: &mut ScreenedBlock,
    format: Format,
    tolerance: Tolerance,
    slack: f64,
) -> bool {
    let narrow = format.bits() <= 32 && slack <= power_of_two(-39);
    (narrow && all_well_within(values, out, format, tolerance.ulp))
        || compare_within(values, out, format, tolerance, slack)
}

vectorised! {
    /// The quick test that most blocks pass. For a format of at most 24 bits, the reference is
    /// within 2^-14 ULP of the true value, and has its sign; a nudge of 2^-30 down or up gives a
    /// binade that is not above, or not below, its.
    fn all_well_within(
        values: &Values,
        out: &mut ScreenedBlock,
        format: Format,
        ulp: f64,
    ) -> bool {
        let Values { reference, got: got_values } = *values;
        let ScreenedBlock { answers, errors, .. } = out;
        let least = format.min_normal().to_bits();
        let greatest = power_of_two(format.max_exponent()).to_bits();
        let one_over_ulp = (2046 + u64::from(format.fraction_bits)) << 52;
        let in_ulp = |magnitude: u64| {
            let binade = (magnitude & 0x7ff << 52).max(least).min(greatest);
            f64::from_bits(one_over_ulp - binade)
        };
        let margin = power_of_two(-13);
        let far_past_range = power_of_two(format.max_exponent() + 2);
        let mut doubts = 0;
        for i in 0..LANES {
            let value = reference[i];
            let got = got_values[i];
            let distance = (got - value).abs();
            let magnitude = value.abs().to_bits();
            let close = distance * in_ulp(magnitude.saturating_sub(1 << 22)) <= ulp - margin;
            let overflowed = (value.abs() >= far_past_range) & got.is_infinite();
            let same_sign = (value.to_bits() ^ got.to_bits()) >> 63 == 0;
            let both_nan = value.is_nan() & got.is_nan();
            let right = ((close | overflowed) & same_sign) | both_nan;
            doubts |= answers[i] | u64::from(!right);
            let error = distance * in_ulp(magnitude.wrapping_add(1 << 22)) - margin;
            errors[i] = if close { error } else { 0.0 };
        }
        doubts == RIGHT
    }
}

vectorised! {
    /// The true value lies within a relative `slack` of the reference; with no slack the reference
    /// rounds to the right result. A lane is sure only if every value that the truth could have
    /// gives it the same answer.
    fn compare_within(
        values: &Values,
        out: &mut ScreenedBlock,
        format: Format,
        tolerance: Tolerance,
        slack: f64,
    ) -> bool {
        let Values { reference, got: got_values } = *values;
        let ScreenedBlock { answers, errors, .. } = out;
        // An exact op's reference is still rounded to f64. The floor covers references that
        // underflow.
        let reach = slack.max(f64::EPSILON);
        let floor = if slack == 0.0 { f64::from_bits(1) } else { 1e-290 };
        let [low, high] = &mut Aligned([[0.0; LANES]; 2]).0;
        fill(low, |i| format.round(reference[i] * (1.0 - slack)));
        fill(high, |i| format.round(reference[i] * (1.0 + slack)));
        let mut any = RIGHT;
        for i in 0..LANES {
            let value = reference[i];
            let got = got_values[i];
            let distance = (got - value).abs();
            let doubt = value.abs() * reach + floor;
            let small_ulp = format.ulp((value.abs() - doubt).max(0.0));
            let large_ulp = format.ulp(value.abs() + doubt);
            let allowed = |magnitude: f64, ulp: f64| {
                let relative = tolerance.relative * magnitude.min(f64::MAX);
                (tolerance.ulp * ulp).max(tolerance.absolute + relative)
            };
            // The margins cover the roundings of these few operations.
            let close = (distance + doubt) * 1.000_001 <= allowed(value.abs() - doubt, small_ulp);
            let far = (distance - doubt) * 0.999_999 > allowed(value.abs() + doubt, large_ulp);
            let is = |rounded: f64| {
                (rounded.to_bits() == got.to_bits()) | (rounded.is_nan() & got.is_nan())
            };
            // Only the oracle knows whether a zero reference is exact, and so whether its sign
            // binds.
            let other_zero = (distance == 0.0) & (value.to_bits() != got.to_bits());
            let underflowed = (slack > 0.0) & (value.abs() < floor) & (format.fraction_bits == 52);
            // A reference that overflows f64 may stand for a true value just past the range.
            let is_huge = |value: f64| value.is_finite() & (value.abs() > 1e290);
            let just_overflowed =
                (value.is_infinite() & is_huge(got)) | (got.is_infinite() & is_huge(value));
            let hopeless = far | !got.is_finite() | !value.is_finite();
            let right = (is(low[i]) & is(high[i]) & !underflowed) | (close & !other_zero);
            let wrong = hopeless & !is(low[i]) & !is(high[i]) & !just_overflowed;
            answers[i] = answers[i].max(if right { RIGHT } else if wrong { WRONG } else { ASK });
            let is_measured = (distance < f64::INFINITY) & low[i].is_finite();
            errors[i] = if is_measured { (distance - doubt) / large_ulp } else { 0.0 };
            any |= answers[i];
        }
        any == RIGHT
    }
}
