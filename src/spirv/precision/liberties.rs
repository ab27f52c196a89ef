//! What one float instruction may do in place of IEEE 754.

use rug::float::Round;

use super::interval::{Interval, ZEROS};
use crate::number::{Dtype, Format};

pub const HALF: Format = Format::ieee(5, 10);

/// The float environment of one instruction. The default takes every liberty but rearrangement.
#[derive(Clone, Copy, Debug, Default)]
pub struct Liberties {
    pub keeps_specials: bool,
    /// Among the specials that it keeps is NaN.
    pub keeps_nan: bool,
    pub keeps_zero_signs: bool,
    pub keeps_subnormals: bool,
    pub rearranges: bool,
    /// A conversion may be dropped together with the one back.
    pub drops_conversion: bool,
    /// An f32 need only be as precise as an f16.
    pub relaxed: bool,
    /// `None` allows either neighbour.
    pub rounding: Option<Round>,
    /// GLSL's Round, unlike RoundEven, may break a tie either way.
    pub any_tie: bool,
}

impl Liberties {
    /// What an operand or result may be taken for, where infinities, NaN or the sign of zero are
    /// not kept. `None` is any value.
    pub fn loosen(self, interval: Interval) -> Option<Interval> {
        let is_kept = if interval.is_nan() {
            self.keeps_nan
        } else {
            self.keeps_specials || interval.is_finite()
        };
        if !is_kept {
            None
        } else if interval.holds_zero() && !self.keeps_zero_signs {
            Some(interval.hull(ZEROS))
        } else {
            Some(interval)
        }
    }

    /// Whether some member may be flushed to zero. Integers, which have no format, never are.
    pub fn may_flush(self, interval: Interval, format: Option<Format>) -> bool {
        !self.keeps_subnormals && format.is_some_and(|format| interval.may_be_tiny(format))
    }

    /// The interval with the zeros that it may be flushed to.
    pub fn with_flushes(self, interval: Interval, format: Option<Format>) -> Interval {
        if self.may_flush(interval, format) {
            interval.hull(ZEROS)
        } else {
            interval
        }
    }

    /// The interval with the values on both sides of each tie that may break either way.
    pub fn with_ties(self, mut interval: Interval) -> Interval {
        let is_tie = |end: f64| self.any_tie && end.fract().abs() == 0.5;
        if is_tie(interval.low) {
            interval.low = interval.low.next_down();
        }
        if is_tie(interval.high) {
            interval.high = interval.high.next_up();
        }
        interval
    }

    /// What they become under RelaxedPrecision.
    pub fn relax(self) -> Self {
        Self {
            relaxed: true,
            rearranges: self.rearranges,
            any_tie: self.any_tie,
            ..Self::default()
        }
    }

    /// The format whose precision a value of this dtype must have.
    pub fn format(self, dtype: Dtype) -> Option<Format> {
        if self.relaxed && dtype == Dtype::F32 {
            Some(HALF)
        } else {
            dtype.format()
        }
    }
}
