//! How far a result can move when its sums and products are regrouped.
//!
//! Every grouping has the same real value. Each rounds partial results no larger than the sum of the terms' magnitudes.

use super::span::Span;
use crate::number::{Format, power_of_two};
use crate::reference::table::Op;

/// The error that regrouping may add at each instruction, in ULP of the terms. A new division costs 2.5.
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
    pub fn single(span: Span) -> Self {
        let magnitude = span.magnitude();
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
    pub fn of(op: Op, operands: &[Terms], spans: &[Span]) -> Option<Self> {
        Some(match (op, operands) {
            (Op::Negative | Op::Abs, &[a]) => a,
            (Op::Add | Op::Subtract, &[a, b]) => a.plus(b),
            (Op::Multiply, &[a, b]) => a.times(b),
            (Op::Fma, &[a, b, c]) => a.times(b).plus(c),
            (Op::Divide, &[a, b]) => a.times(Self {
                magnitude: 1.0 / spans[1].low.abs().min(spans[1].high.abs()),
                largest: 1.0 / b.smallest,
                smallest: 1.0 / b.largest,
            }),
            _ => return None,
        })
    }

    /// Widens a result to hold that of every grouping. `None` if one may overflow, which permits anything.
    pub fn widen(self, span: Span, format: Format) -> Option<Span> {
        let rounding = ULPS * self.magnitude * power_of_two(-(format.fraction_bits as i32));
        // A partial product may underflow, and the other factors then magnify the loss.
        let underflow = if self.smallest < format.min_normal() {
            format.min_normal() * self.largest
        } else {
            0.0
        };
        let error = rounding + underflow.min(self.magnitude);
        let widened = Span {
            low: span.low - error,
            high: span.high + error,
        }
        .outward(format);
        (widened.is_finite() && self.largest <= format.decode(format.max_finite()))
            .then_some(widened)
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
