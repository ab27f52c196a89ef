//! Intervals of floats.

use rug::Float;
use rug::float::Round;

use crate::number::{Dtype, Format};

/// Every value from `low` to `high`, with -0 below +0; or NaN, at both ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

pub const ZEROS: Interval = Interval {
    low: -0.0,
    high: 0.0,
};

impl Interval {
    pub fn point(value: f64) -> Self {
        Self {
            low: value,
            high: value,
        }
    }

    /// The interval around a value, which is a point unless an integer has more bits than an `f64`.
    pub fn of(dtype: Dtype, bits: u64) -> Self {
        let real = dtype.to_real(bits);
        Self {
            low: real.to_f64_round(Round::Down),
            high: real.to_f64_round(Round::Up),
        }
    }

    pub fn contains(self, value: f64) -> bool {
        self.low.total_cmp(&value).is_le() && value.total_cmp(&self.high).is_le()
    }

    pub fn is_point(self) -> bool {
        self.low == self.high
    }

    pub fn is_nan(self) -> bool {
        self.low.is_nan()
    }

    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    /// Unlike `==`, this tells the zeros apart.
    pub fn is_same(self, other: Interval) -> bool {
        self.low.to_bits() == other.low.to_bits() && self.high.to_bits() == other.high.to_bits()
    }

    pub fn holds_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    /// That of the member furthest from zero.
    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// Whether some member lies below the format's normal range, and is not zero.
    pub fn may_be_tiny(self, format: Format) -> bool {
        self.low < format.min_normal()
            && self.high > -format.min_normal()
            && self.magnitude() != 0.0
    }

    /// With the zeros that a tiny member may be flushed to. Their sign is not specified.
    pub fn or_flushed(self, format: Format) -> Self {
        if self.may_be_tiny(format) {
            self.hull(ZEROS)
        } else {
            self
        }
    }

    /// The members that are no larger than the format's least normal value.
    pub fn tiny_part(self, format: Format) -> Self {
        let clamp = |end: f64| end.clamp(-format.min_normal(), format.min_normal());
        Self {
            low: clamp(self.low),
            high: clamp(self.high),
        }
    }

    /// With the next `f64` toward zero.
    pub fn inward_by_a_step(mut self) -> Self {
        if self.low > 0.0 {
            self.low = self.low.next_down();
        }
        if self.high < 0.0 {
            self.high = self.high.next_up();
        }
        self
    }

    pub fn overlaps(self, other: Interval) -> bool {
        self.low <= other.high && other.low <= self.high
    }

    /// The least interval that holds both.
    pub fn hull(self, other: Interval) -> Self {
        Self {
            low: std::cmp::min_by(self.low, other.low, f64::total_cmp),
            high: std::cmp::max_by(self.high, other.high, f64::total_cmp),
        }
    }

    /// From the float of `format` at or below the interval to the one at or above it.
    pub fn outward(self, format: Format) -> Self {
        Self {
            low: round(format, &Float::with_val(53, self.low), Round::Down),
            high: round(format, &Float::with_val(53, self.high), Round::Up),
        }
    }
}

pub fn round(format: Format, value: &Float, direction: Round) -> f64 {
    format.decode(format.round_real(value, direction))
}

/// Whether a value lies below the format's normal range, and is not zero.
pub fn is_tiny(format: Format, value: &Float) -> bool {
    !value.is_zero() && *value.as_abs() < format.min_normal()
}
