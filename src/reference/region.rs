//! Where a case lies, so that a failure on ordinary numbers cannot hide behind one on infinities.

use serde::{Deserialize, Serialize};

use super::{MAX_OPERANDS, Operands, Results, Signature};
use crate::number::{Dtype, power_of_two};

/// The most ordinary comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Region {
    Ordinary,
    /// A huge or minute operand, result or quotient.
    Extreme,
    /// A zero or subnormal operand, or a subnormal result.
    Tiny,
    /// An infinite or NaN operand or result.
    Special,
}

/// The magnitudes that part the regions of one dtype.
#[derive(Clone, Copy, Debug)]
struct Scale {
    normal: f64,
    least: f64,
    greatest: f64,
}

impl Scale {
    fn of(dtype: Dtype) -> Self {
        match dtype.format() {
            Some(format) => {
                let reach = (format.max_exponent() - 3).clamp(2, 24);
                Scale {
                    normal: format.min_normal(),
                    least: power_of_two(-reach),
                    greatest: power_of_two(reach),
                }
            }
            None => Scale {
                normal: 0.0,
                least: 0.0,
                greatest: power_of_two((dtype.bits as i32 - 2).clamp(1, 24)),
            },
        }
    }

    #[inline(always)]
    fn rank(self, value: f64) -> u64 {
        let magnitude = value.abs();
        let rank = if (magnitude < self.least) | (magnitude >= self.greatest) {
            Region::Extreme
        } else {
            Region::Ordinary
        } as u64;
        let rank = if magnitude < self.normal {
            Region::Tiny as u64
        } else {
            rank
        };
        if magnitude < f64::INFINITY {
            rank
        } else {
            Region::Special as u64
        }
    }
}

/// Sorts the cases of one signature into regions, without branches.
#[derive(Clone, Copy, Debug)]
pub struct RegionMap {
    signature: Signature,
    operands: [Scale; MAX_OPERANDS],
    result: Scale,
    quotient: Option<Scale>,
    arity: usize,
}

impl RegionMap {
    /// Where the reference `divides`, a lopsided quotient of floats is extreme too.
    pub fn new(signature: Signature, divides: bool) -> Self {
        let operands: [Scale; MAX_OPERANDS] =
            std::array::from_fn(|index| Scale::of(signature.input(index)));
        let quotient = signature.input(0).format().filter(|_| divides);
        let quotient = quotient.map(|format| Scale {
            greatest: power_of_two(format.precision().min(16) as i32),
            ..operands[0]
        });
        Self {
            signature,
            operands,
            result: Scale::of(signature.output(0)),
            quotient,
            arity: signature.arity(),
        }
    }

    /// The region as a number, from the operands' values and the first right result.
    #[inline(always)]
    pub fn rank(&self, [a, b, c, d]: [f64; MAX_OPERANDS], expected: f64) -> u64 {
        let mut rank = self.operands[0].rank(a);
        rank = rank.max(if self.arity > 1 {
            self.operands[1].rank(b)
        } else {
            0
        });
        rank = rank.max(if self.arity > 2 {
            self.operands[2].rank(c)
        } else {
            0
        });
        rank = rank.max(if self.arity > 3 {
            self.operands[3].rank(d)
        } else {
            0
        });
        rank = rank.max(if expected == 0.0 {
            0
        } else {
            self.result.rank(expected)
        });
        let lopsided = |scale: Scale| {
            (a.abs() >= b.abs() * scale.greatest) | (a.abs() < b.abs() * scale.least)
        };
        rank.max(self.quotient.is_some_and(lopsided).into())
    }

    pub fn region(&self, operands: Operands, expected: Results) -> Region {
        let values =
            std::array::from_fn(|index| self.signature.input(index).to_f64(operands[index]));
        let rank = self.rank(values, self.signature.output(0).to_f64(expected[0]));
        [
            Region::Ordinary,
            Region::Extreme,
            Region::Tiny,
            Region::Special,
        ][rank as usize]
    }
}
