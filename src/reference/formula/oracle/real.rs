//! What is known of a real number: its exact value, or bounds that it lies strictly between.
//!
//! Strict bounds settle cases that no precision would. For a huge `a`, `a / (1 + exp(-a))` is below
//! `a` by less than MPFR can express, and so it rounds down if `a` is a tie.

use std::cmp::Ordering;

use rug::float::{Round, Special};
use rug::{Float, Rational};

/// A fraction with more bits than this becomes bounds, so that the cost of a case is limited.
pub const MAX_EXACT_BITS: u32 = 1 << 14;

#[derive(Clone, Debug)]
pub enum Real {
    Exact(Rational),
    /// The number is finite, even if a bound is not.
    Between(Bounds),
    Infinite {
        negative: bool,
    },
}

/// Why a node has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// More precision may tell.
    Unknown,
    Undefined,
}

pub type Evaluated = Result<Real, NoValue>;

/// Equal bounds are the number itself. Otherwise it is neither of them.
#[derive(Clone, Debug)]
pub struct Bounds {
    pub low: Float,
    pub high: Float,
}

impl Bounds {
    /// Computes one number twice, rounded down and up.
    pub fn rounded(compute: impl Fn(Round) -> Float) -> Self {
        Self {
            low: compute(Round::Down),
            high: compute(Round::Up),
        }
    }

    /// For a number that may be one of the bounds given.
    pub fn inclusive(mut low: Float, mut high: Float) -> Self {
        low.next_down();
        high.next_up();
        Self { low, high }
    }

    pub fn is_point(&self) -> bool {
        self.low == self.high
    }

    pub fn is_finite(&self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    /// Numbers so little inside the bounds that they round to any dtype as the extremes do.
    pub fn inner(mut self) -> Self {
        if !self.is_point() {
            self.low.set_prec(self.low.prec() + 8);
            self.low.next_up();
            self.high.set_prec(self.high.prec() + 8);
            self.high.next_down();
            // MPFR has nothing between zero and its least number, which then stands for both ends.
            if self.low.is_zero() && self.high < 0 {
                self.low = self.high.clone();
            } else if self.high.is_zero() && self.low > 0 {
                self.high = self.low.clone();
            }
        }
        self
    }
}

pub fn size_in_bits(value: &Rational) -> u32 {
    value.numer().significant_bits() + value.denom().significant_bits()
}

impl Real {
    pub fn whole(value: i32) -> Self {
        Real::Exact(value.into())
    }

    /// NaN is undefined.
    pub fn from_f64(value: f64) -> Evaluated {
        match Rational::from_f64(value) {
            Some(exact) => Ok(Real::Exact(exact)),
            None if value.is_nan() => Err(NoValue::Undefined),
            None => Ok(Real::Infinite {
                negative: value < 0.0,
            }),
        }
    }

    pub fn from_rational(value: Rational, precision: u32) -> Self {
        if size_in_bits(&value) <= MAX_EXACT_BITS {
            return Real::Exact(value);
        }
        let bounds = Bounds::rounded(|round| Float::with_val_round(precision, &value, round).0);
        Real::from_bounds(bounds)
    }

    pub fn from_bounds(bounds: Bounds) -> Self {
        if !bounds.is_point() {
            return Real::Between(bounds);
        }
        if bounds
            .low
            .get_exp()
            .is_some_and(|exponent| exponent.unsigned_abs() > MAX_EXACT_BITS)
        {
            return Real::Between(Bounds::inclusive(bounds.low, bounds.high));
        }
        match bounds.low.to_rational() {
            Some(exact) => Real::Exact(exact),
            None => Real::Infinite {
                negative: bounds.low.is_sign_negative(),
            },
        }
    }

    /// Each bound has at least this precision.
    pub fn bounds(&self, precision: u32) -> Bounds {
        match self {
            Real::Between(bounds) => bounds.clone(),
            Real::Infinite { negative } => {
                let infinity = if *negative {
                    Special::NegInfinity
                } else {
                    Special::Infinity
                };
                Bounds::rounded(|_| Float::with_val(precision, infinity))
            }
            Real::Exact(value) if value.denom().is_power_of_two() => {
                let digits =
                    value.numer().significant_bits() - value.numer().find_one(0).unwrap_or(0);
                let scale = value.denom().significant_bits() - 1;
                let low = Float::with_val(precision.max(digits), value.numer()) >> scale;
                Bounds {
                    high: low.clone(),
                    low,
                }
            }
            Real::Exact(value) => {
                Bounds::rounded(|round| Float::with_val_round(precision, value, round).0)
            }
        }
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Real::Exact(value) if value.is_zero())
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self, Real::Infinite { .. })
    }

    pub fn compare(&self, other: &Real) -> Result<Ordering, NoValue> {
        match (self, other) {
            (Real::Exact(x), Real::Exact(y)) => Ok(x.cmp(y)),
            (Real::Infinite { negative: x }, Real::Infinite { negative: y }) => Ok(y.cmp(x)),
            (Real::Infinite { negative: true }, _) => Ok(Ordering::Less),
            (Real::Infinite { negative: false }, _) => Ok(Ordering::Greater),
            (Real::Between(x), Real::Exact(y)) if x.high <= *y => Ok(Ordering::Less),
            (Real::Between(x), Real::Exact(y)) if x.low >= *y => Ok(Ordering::Greater),
            (Real::Between(x), Real::Between(y)) if x.high <= y.low => Ok(Ordering::Less),
            (Real::Between(x), Real::Between(y)) if x.low >= y.high => Ok(Ordering::Greater),
            (Real::Between(_), Real::Exact(_) | Real::Between(_)) => Err(NoValue::Unknown),
            _ => other.compare(self).map(Ordering::reverse),
        }
    }

    pub fn sign(&self) -> Result<Ordering, NoValue> {
        self.compare(&Real::whole(0))
    }

    /// Whether it is surely not a whole number.
    pub fn is_fractional(&self) -> bool {
        match self {
            Real::Exact(value) => !value.is_integer(),
            Real::Infinite { .. } => false,
            Real::Between(bounds) => {
                let below = bounds.low.clone().floor();
                let above = bounds.high.clone().ceil();
                Float::with_val_round(8, &above - &below, Round::Up).0 <= 1
            }
        }
    }
}
