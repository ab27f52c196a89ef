//! The cases that must not reach a device, where one such lane can make a whole dispatch undefined.

use super::{Block, MAX_OPERANDS, Operands, Signature};
use crate::number::Dtype;
use crate::number::lanes::{LANES, vectorised};

/// A rule on the operands' bits, worked out once so that loops over lanes only compare.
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
    /// Each operand's magnitude, which is its bits under `masks`, is at most its entry in
    /// `greatest`.
    Finite {
        masks: [u64; MAX_OPERANDS],
        greatest: [u64; MAX_OPERANDS],
    },
}

impl Domain {
    /// Every float operand is finite. `None` if there is none.
    pub fn finite(signature: Signature) -> Option<Self> {
        let masks = signature.case(|_, dtype| {
            if dtype.is_float() {
                dtype.sign_bit() - 1
            } else {
                0
            }
        });
        let greatest =
            signature.case(|_, dtype| dtype.format().map_or(0, |format| format.max_finite()));
        signature
            .inputs()
            .any(Dtype::is_float)
            .then_some(Domain::Finite { masks, greatest })
    }

    pub fn rule(self) -> &'static str {
        match self {
            Domain::Divisor(_) => "integer division by zero and MIN / -1 are undefined",
            Domain::Count(_) => "the count must be from 0 to below the width",
            Domain::Exponent(_) => "an integer power must not be negative",
            Domain::Fits(..) => "the value must fit the integer type",
            Domain::Finite { .. } => "a formula's operands must be finite",
        }
    }

    #[inline(always)]
    pub fn admits(self, operands: Operands) -> bool {
        let [a, b, ..] = operands;
        match self {
            Domain::Divisor([least, minus_one]) => (b != 0) & !((a == least) & (b == minus_one)),
            Domain::Count(limit) | Domain::Exponent(limit) => b < limit,
            Domain::Fits(dtype, least, greatest) => (least..=greatest).contains(&dtype.ordinal(a)),
            Domain::Finite { masks, greatest } => {
                let mut is_finite = true;
                for index in 0..MAX_OPERANDS {
                    is_finite &= operands[index] & masks[index] <= greatest[index];
                }
                is_finite
            }
        }
    }

    /// Puts `fallback` in place of each case of a block that is outside, and says whether any was.
    pub fn replace_outside(self, fallback: Operands, block: &mut Block) -> bool {
        match self {
            Domain::Finite { masks, greatest } => {
                let mut any = false;
                for index in (0..MAX_OPERANDS).filter(|&index| masks[index] != 0) {
                    any |= replace_large(
                        masks[index],
                        greatest[index],
                        fallback[index],
                        &mut block[index],
                    );
                }
                any
            }
            _ => replace_pairs(self, fallback, block),
        }
    }
}

vectorised! {
    fn replace_large(mask: u64, greatest: u64, fallback: u64, lanes: &mut [u64; LANES]) -> bool {
        let mut any = 0;
        for bits in lanes {
            let is_outside = *bits & mask > greatest;
            any |= u64::from(is_outside);
            *bits = if is_outside { fallback } else { *bits };
        }
        any != 0
    }
}

vectorised! {
    /// For the rules on the first two operands.
    fn replace_pairs(domain: Domain, fallback: Operands, block: &mut Block) -> bool {
        let [first, second, ..] = block;
        let mut any = 0;
        for (a, b) in first.iter_mut().zip(second) {
            let is_inside = domain.admits([*a, *b, 0, 0]);
            any |= u64::from(!is_inside);
            *a = if is_inside { *a } else { fallback[0] };
            *b = if is_inside { *b } else { fallback[1] };
        }
        any != 0
    }
}
