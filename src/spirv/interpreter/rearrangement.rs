//! How far a result can move when its sums and products are regrouped.
//!
//! Every grouping has the same real value. Each rounds partial results no larger than the sum of
//! the terms' magnitudes.

use crate::number::{Format, power_of_two};
use crate::reference::table::Op;
use crate::spirv::precision::Interval;

/// The error that regrouping may add at each instruction, in ULP of the terms. A new division costs
/// 2.5.
const ULPS: f64 = 3.0;

/// An expression as a sum of products.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    /// The sum of the products' magnitudes.
    magnitude: f64,
    /// No partial result is larger.
    largest: f64,
    /// No partial product is smaller, except zero.
    smallest: f64,
}

impl Terms {
    /// A value that is not taken apart.
    pub fn single(interval: Interval) -> Self {
        let magnitude = interval.magnitude();
        Self {
            magnitude,
            largest: magnitude.max(1.0),
            smallest: if magnitude == 0.0 {
                1.0
            } else {
                magnitude.min(1.0)
            },
        }
    }

    /// The terms of an op's result. `None` if regrouping stops at this op.
    pub fn of(op: Op, operands: &[Terms], intervals: &[Interval]) -> Option<Self> {
        Some(match (op, operands) {
            (Op::Negative | Op::Abs, &[a]) => a,
            (Op::Add | Op::Subtract, &[a, b]) => a.plus(b),
            (Op::Multiply, &[a, b]) => a.times(b),
            (Op::Fma, &[a, b, c]) => a.times(b).plus(c),
            (Op::Divide, &[a, b]) => a.times(b.reciprocal(intervals[1])),
            _ => return None,
        })
    }

    /// Widens a result to hold that of every grouping. `None` if one may overflow, which permits
    /// anything.
    pub fn widen(self, interval: Interval, format: Format) -> Option<Interval> {
        let rounding = ULPS * self.magnitude * power_of_two(-(format.fraction_bits as i32));
        // A partial product may underflow, and the other factors then magnify the loss.
        let underflow = if self.smallest < format.min_normal() {
            format.min_normal() * self.largest
        } else {
            0.0
        };
        let error = rounding + underflow.min(self.magnitude);
        let low = interval.low - error;
        let high = interval.high + error;
        let widened = Interval { low, high }.outward(format);
        let terms_fit = self.largest <= format.decode(format.max_finite());
        (widened.is_finite() && terms_fit).then_some(widened)
    }

    /// The terms of one over a value that has these terms and lies in this interval.
    fn reciprocal(self, value: Interval) -> Self {
        Self {
            magnitude: 1.0 / value.low.abs().min(value.high.abs()),
            largest: 1.0 / self.smallest,
            smallest: 1.0 / self.largest,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            magnitude: self.magnitude + other.magnitude,
            largest: self.largest + other.largest,
            smallest: self.smallest.min(other.smallest),
        }
    }

    fn times(self, other: Self) -> Self {
        Self {
            magnitude: self.magnitude * other.magnitude,
            largest: self.largest * other.largest,
            smallest: self.smallest * other.smallest,
        }
    }
}
