//! The cases that have no answer. One lane outside its op's domain can make a whole dispatch undefined.

use super::{Family, Op, Signature};
use crate::number::{Dtype, Kind};

/// A rule on the first two operands' bits, worked out once so that loops over lanes only compare.
#[derive(Clone, Copy, Debug)]
pub enum Domain {
    /// b is not zero, and the pair is not this one: MIN and -1.
    Divisor([u64; 2]),
    /// b is below this.
    Count(u64),
    /// b is below this, which is the sign bit.
    Exponent(u64),
    /// The ordinal of a lies between these.
    Fits(Dtype, i128, i128),
}

impl Domain {
    /// `None` if every case has an answer.
    pub fn of(Signature { op, dtype }: Signature) -> Option<Self> {
        let signed = dtype.kind == Kind::Signed;
        match op {
            Op::Cast(target) if !target.is_float() => {
                let (least, greatest) = target.finite_ordinals();
                let Some(format) = dtype.format() else { return Some(Domain::Fits(dtype, least, greatest)) };
                // What truncates to a limit lies strictly within 1 past it.
                let within = |past: i128| {
                    let inward = format.round_real(&rug::Float::with_val(65, past), rug::float::Round::Zero);
                    dtype.ordinal(inward - u64::from(dtype.to_real(inward) == past))
                };
                Some(Domain::Fits(dtype, within(least - 1), within(greatest + 1)))
            }
            _ if dtype.is_float() => None,
            Op::LeftShift | Op::RightShift => Some(Domain::Count(dtype.bits.into())),
            Op::Pow => signed.then(|| Domain::Exponent(dtype.sign_bit())),
            _ if op.row().family != Family::Division => None,
            _ => Some(Domain::Divisor(if signed { [dtype.sign_bit(), dtype.mask()] } else { [0, 0] })),
        }
    }

    pub fn rule(self) -> &'static str {
        match self {
            Domain::Divisor(_) => "integer division by zero and MIN / -1 are undefined",
            Domain::Count(_) => "the count must be from 0 to below the width",
            Domain::Exponent(_) => "an integer power must not be negative",
            Domain::Fits(..) => "the value must fit the integer type",
        }
    }

    #[inline(always)]
    pub fn admits(self, a: u64, b: u64) -> bool {
        match self {
            Domain::Divisor([least, minus_one]) => (b != 0) & !((a == least) & (b == minus_one)),
            Domain::Count(limit) | Domain::Exponent(limit) => b < limit,
            Domain::Fits(dtype, least, greatest) => (least..=greatest).contains(&dtype.ordinal(a)),
        }
    }
}
