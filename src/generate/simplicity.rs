//! The order in which a person would prefer cases in a bug report.

use crate::number::Dtype;
use crate::reference::{MAX_OPERANDS, Operands, Signature};

/// Less is simpler: whole numbers up to 1000, then short decimals, then the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Complexity {
    tier: u32,
    digits: u32,
    largest: u64,
    negatives: u32,
    /// Last operand first: a simple divisor says more than a simple dividend.
    sizes: [u64; MAX_OPERANDS],
}

impl Complexity {
    pub fn of_value(dtype: Dtype, bits: u64) -> Self {
        let value = dtype.to_f64(bits);
        let magnitude = value.abs();
        let is_small_whole = value.fract() == 0.0 && magnitude <= 1000.0;
        let mut tier = 0;
        let mut digits = 0;
        if value.is_nan() {
            // The usual NaN comes before those with a sign or payload.
            digits = u32::from(Some(bits) != dtype.format().map(|format| format.nan()));
        } else if value.is_finite() && !is_small_whole {
            digits = dtype.digits(bits) as u32;
            let is_short_decimal = digits <= 3 && (1e-3..=1e4).contains(&magnitude);
            tier = if is_short_decimal { 1 } else { 2 };
        }
        // The distance from 1, up or down. Zero comes just after 1, since it is seldom the point of
        // a report.
        let size = match magnitude {
            0.0 => 1f64.to_bits() + 1,
            // A tenth is as plain as 1, four tenths as 4, and a hundredth a little less so.
            _ if tier == 1 && magnitude < 1.0 => {
                let places = (-magnitude.log10() - 0.001).ceil();
                ((magnitude * 1000.0).round() * 10f64.powf(places - 3.0) + 9.0 * (places - 1.0))
                    .to_bits()
            }
            _ if !dtype.is_float() && magnitude > 1e15 => {
                1e15f64.to_bits() + (dtype.ordinal(bits).unsigned_abs() >> 3) as u64
            }
            _ => magnitude.max(1.0 / magnitude).to_bits(),
        };
        Self {
            tier,
            digits,
            largest: size,
            negatives: value.is_sign_negative().into(),
            sizes: [size, 0, 0, 0],
        }
    }

    /// The complexity of a case, from that of its operands in order.
    pub fn of_all(operands: impl Iterator<Item = Self>) -> Self {
        operands.fold(Self::default(), |all, next| Self {
            tier: all.tier.max(next.tier),
            digits: all.digits + next.digits,
            largest: all.largest.max(next.largest),
            negatives: all.negatives + next.negatives,
            sizes: [
                next.largest + u64::from(next.negatives),
                all.sizes[0],
                all.sizes[1],
                all.sizes[2],
            ],
        })
    }
}

pub fn complexity(signature: Signature, operands: Operands) -> Complexity {
    Complexity::of_all(
        signature
            .inputs()
            .zip(operands)
            .map(|(dtype, bits)| Complexity::of_value(dtype, bits)),
    )
}
