//! The right answer to one case, and how far from it a result may lie.

use rug::Float;
use rug::float::Round;

use super::{Results, Signature};
use crate::number::{Dtype, Format};

/// The right answer to one case.
#[derive(Clone, Debug)]
pub struct Truth {
    pub expected: Results,
    /// The first result before rounding, to well past its dtype's precision. `None` if errors are
    /// not measured from it.
    pub value: Option<Float>,
}

/// The distance of a result from the true value, rounded up.
pub struct Distance {
    pub absolute: f64,
    pub ulp: f64,
}

impl Truth {
    /// `None` unless the first result and its true value are both finite.
    pub fn distance(&self, format: Format, got: u64) -> Option<Distance> {
        let value = self.value.as_ref().filter(|value| value.is_finite())?;
        let got = Some(format.decode(got)).filter(|got| got.is_finite())?;
        let distance = Float::with_val(64, value - got).abs();
        Some(Distance {
            absolute: distance.to_f64_round(Round::Up),
            ulp: (distance / format.ulp_of_real(value))
                .to_f64_round(Round::Up)
                .min(f64::MAX),
        })
    }

    /// The error of a finite float result, in ULP of the true value.
    ///
    /// Once no digit is right, that figure says more about the true value than about the result: 1
    /// in place of 0 is off by 7e44 ULP in f32. From there on the error counts the values between
    /// the result and the right one.
    pub fn error(&self, signature: Signature, got: Results) -> Option<f64> {
        let dtype = signature.output(0);
        let format = dtype.format()?;
        let ulp = self.distance(format, got[0])?.ulp;
        let no_digit_right = 1_u128 << format.precision();
        let steps = dtype
            .ordinal(got[0])
            .abs_diff(dtype.ordinal(self.expected[0]));
        Some(ulp.min(steps.max(no_digit_right) as f64))
    }
}

/// The oracle's word on one result.
pub enum Checked {
    /// With the truth, if it is at hand without further work.
    Right(Option<Truth>),
    Wrong(Truth),
    /// The case has no right answer.
    OutsideDomain,
    /// The oracle cannot be certain within its limits.
    Undecided,
}

/// How far from the true value a result may lie. The correctly rounded one always passes. Any other
/// finite one passes within `absolute + relative * abs(true value)`, or within `ulp` ULP.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
    /// An integer's ULP is 1.
    pub ulp: f64,
}

impl Tolerance {
    /// Only the correctly rounded value passes.
    pub const EXACT: Self = Self {
        absolute: 0.0,
        relative: 0.0,
        ulp: 0.0,
    };

    /// The defaults of `torch.testing.assert_close` for a result of this dtype.
    pub fn assert_close(dtype: Dtype) -> Self {
        let (relative, absolute) = match dtype {
            Dtype::F16 => (1e-3, 1e-5),
            Dtype::BF16 => (1.6e-2, 1e-5),
            Dtype::F32 => (1.3e-6, 1e-5),
            Dtype::F64 => (1e-7, 1e-7),
            _ => return Self::EXACT,
        };
        Self {
            absolute,
            relative,
            ulp: 0.0,
        }
    }
}
