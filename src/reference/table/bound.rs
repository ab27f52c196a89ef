//! The precision that Vulkan asks of an op's own instruction ("Precision of Individual
//! Operations").
//!
//! The interpreter of SPIR-V computes with these numbers, and the manual and the reasons of
//! verdicts print them.

use std::f64::consts::PI;
use std::fmt;
use std::ops::RangeInclusive;

use super::inherited::Term;
use crate::number::{Format, power_of_two};

const DIVISION_ULP: f64 = 2.5;
const INVERSE_ROOT_ULP: f64 = 2.0;
const EXPONENTIAL_ULP: ByWidth<f64> = ByWidth { f32: 3.0, f16: 1.0 };
/// An exponential may be this much further off for each unit of its operand's magnitude.
const EXPONENTIAL_ULP_GROWTH: f64 = 2.0;
const LOGARITHM_ULP: f64 = 3.0;
/// Here a logarithm is near zero, and its bound is absolute.
const NEAR_ONE: RangeInclusive<f64> = 0.5..=2.0;
const LOGARITHM_ERROR_EXPONENT: ByWidth<i32> = ByWidth { f32: -21, f16: -7 };
const SINUSOID_ERROR_EXPONENT: ByWidth<i32> = ByWidth { f32: -11, f16: -7 };
const ARCTANGENT_ULP: ByWidth<f64> = ByWidth {
    f32: 4096.0,
    f16: 5.0,
};

struct ByWidth<T> {
    f32: T,
    f16: T,
}

impl<T> ByWidth<T> {
    /// Vulkan asks of f64 only what it asks of f32.
    fn of(self, format: Format) -> T {
        if format.bits() == 16 {
            self.f16
        } else {
            self.f32
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    NoInstruction,
    Exact,
    Rounded,
    Division,
    InverseRoot,
    Exponential,
    Logarithm,
    Sinusoid,
    Arctangent,
    /// As far off as this formula can be.
    Inherited(&'static Term),
}

/// How far from the true value a result may be.
#[derive(Clone, Copy, Debug)]
pub enum AllowedError {
    Ulp(f64),
    Absolute(f64),
}

impl Bound {
    /// Whether the result is the true value, or one of the two floats beside it.
    pub fn is_exact_or_rounded(self) -> bool {
        matches!(self, Bound::Exact | Bound::Rounded)
    }

    /// The error that it allows for the operands `x` and `y`. `None` where it states no number.
    pub fn allowed_error(self, format: Format, x: f64, y: f64) -> Option<AllowedError> {
        use AllowedError::{Absolute, Ulp};
        match self {
            Bound::Division => {
                let normal = format.min_normal()..=1.0 / format.min_normal();
                (y == 0.0 || normal.contains(&y.abs())).then_some(Ulp(DIVISION_ULP))
            }
            Bound::InverseRoot => Some(Ulp(INVERSE_ROOT_ULP)),
            Bound::Exponential => {
                let growth = EXPONENTIAL_ULP_GROWTH * x.abs();
                Some(Ulp(EXPONENTIAL_ULP.of(format) + growth))
            }
            Bound::Logarithm if NEAR_ONE.contains(&x) => {
                Some(Absolute(power_of_two(LOGARITHM_ERROR_EXPONENT.of(format))))
            }
            Bound::Logarithm => Some(Ulp(LOGARITHM_ULP)),
            Bound::Sinusoid => {
                let error = power_of_two(SINUSOID_ERROR_EXPONENT.of(format));
                (x.abs() <= PI).then_some(Absolute(error))
            }
            Bound::Arctangent => Some(Ulp(ARCTANGENT_ULP.of(format))),
            Bound::NoInstruction | Bound::Exact | Bound::Rounded | Bound::Inherited(_) => None,
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bound::NoInstruction => write!(out, "no instruction"),
            Bound::Exact => write!(out, "correct result"),
            Bound::Rounded => write!(out, "correctly rounded"),
            Bound::Division => write!(
                out,
                "{DIVISION_ULP} ULP, for a divisor and reciprocal that are normal"
            ),
            Bound::InverseRoot => write!(out, "{INVERSE_ROOT_ULP} ULP"),
            Bound::Exponential => {
                let ByWidth { f32, f16 } = EXPONENTIAL_ULP;
                let growth = format!("{EXPONENTIAL_ULP_GROWTH}·abs(x)");
                write!(out, "{f32} + {growth} ULP (f16: {f16} + {growth})")
            }
            Bound::Logarithm => {
                let ByWidth { f32, f16 } = LOGARITHM_ERROR_EXPONENT;
                let (from, to) = NEAR_ONE.into_inner();
                write!(out, "{LOGARITHM_ULP} ULP, or ")?;
                write!(out, "2^{f32} (f16: 2^{f16}) on [{from}, {to}]")
            }
            Bound::Sinusoid => {
                let ByWidth { f32, f16 } = SINUSOID_ERROR_EXPONENT;
                write!(out, "2^{f32} (f16: 2^{f16}), on [-π, π] only")
            }
            Bound::Arctangent => {
                let ByWidth { f32, f16 } = ARCTANGENT_ULP;
                write!(out, "{f32} ULP (f16: {f16})")
            }
            Bound::Inherited(formula) => write!(out, "inherited from {formula}"),
        }
    }
}
