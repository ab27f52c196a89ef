//! What one block of cases is made of. Every tuning ratio is here.

use arbitrary::{Arbitrary, Result, Unstructured};

use crate::number::lanes::{Lanes, fill, vectorised};
use crate::reference::MAX_OPERANDS;

/// A kind of magnitude.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    UpToSixteen,
    UpToThousand,
    /// Whole numbers of every length, to just past those that the dtype holds exactly.
    Whole,
    Decimal,
    PowerOfTwo,
    NearOne,
    /// Any fraction bits, from 2^-8 to 2^8.
    Moderate,
    /// Any fraction bits, from 2^-32 to 2^32.
    Broad,
    /// Few significant bits, so that exact results and ties are common.
    Sparse,
    Limit,
    Special,
    Subnormal,
    Raw,
}

const POOLS: &[Pool] = {
    use Pool::*;
    &[
        UpToSixteen,
        UpToSixteen,
        UpToThousand,
        UpToThousand,
        Whole,
        Whole,
        Decimal,
        Decimal,
        PowerOfTwo,
        NearOne,
        Moderate,
        Moderate,
        Moderate,
        Broad,
        Sparse,
        Limit,
        Limit,
        Special,
        Subnormal,
        Raw,
        Raw,
        Raw,
    ]
};

/// The multiples k in a = k·b.
const MULTIPLES: &[Pool] = {
    use Pool::*;
    &[
        UpToSixteen,
        UpToSixteen,
        UpToSixteen,
        UpToThousand,
        UpToThousand,
        Whole,
        Whole,
        PowerOfTwo,
        Sparse,
    ]
};

/// How far a value is moved off its mark, in steps of the last place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nudge {
    None,
    Few,
    /// Any power of two: just past a tie of a narrower format is where a second rounding goes
    /// wrong.
    Power,
}

#[derive(Clone, Copy, Debug)]
pub struct Draw {
    pub pool: Pool,
    pub nudge: Nudge,
    pub signed: bool,
}

#[derive(Clone, Debug)]
pub struct Recipe {
    pub operands: [Draw; MAX_OPERANDS],
    /// Which of the reference's aims ties one operand to the others, if any.
    pub relation: Option<u8>,
    pub multiple: Draw,
    seed: u64,
}

fn draw(bytes: &mut Unstructured<'_>, pools: &[Pool], nudges: &[Nudge]) -> Result<Draw> {
    Ok(Draw {
        pool: *bytes.choose(pools)?,
        nudge: *bytes.choose(nudges)?,
        signed: bytes.ratio(3u8, 4)?,
    })
}

impl<'a> Arbitrary<'a> for Recipe {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        use Nudge::*;
        let operand = |bytes: &mut Unstructured| draw(bytes, POOLS, &[None, None, None, None, Few]);
        let first_operands = [operand(bytes)?, operand(bytes)?, operand(bytes)?];
        let relation = bytes.ratio(1u8, 2)?.then_some(bytes.arbitrary()?);
        let multiple = draw(bytes, MULTIPLES, &[None, Few, Few, Power])?;
        let seed: u64 = bytes.arbitrary()?;
        // Few references have a fourth operand, so it takes none of a fuzzer's bytes.
        let fourth = operand(&mut Unstructured::new(&remix(seed).to_le_bytes()))?;
        let [a, b, c] = first_operands;
        Ok(Self {
            operands: [a, b, c, fourth],
            relation,
            multiple,
            seed,
        })
    }
}

impl Recipe {
    /// For any other choice that should follow from the recipe.
    pub fn rng(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.seed)
    }

    /// Random bits for each lane.
    pub fn noise(&self, out: &mut Lanes<u64>) {
        split_mix(self.seed, out);
    }
}

vectorised! {
    /// SplitMix64, written by lane index because a generator with state does not vectorise.
    fn split_mix(seed: u64, out: &mut Lanes<u64>) {
        fill(out, |lane| {
            let state = seed.wrapping_add((lane as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            state ^ state >> 31
        })
    }
}

vectorised! {
    /// New random bits from old, at a third of the cost of fresh ones.
    pub fn stir(noise: &mut Lanes<u64>) {
        for bits in noise {
            *bits = remix(bits.wrapping_add(0x9e37_79b9_7f4a_7c15));
        }
    }
}

/// Noise for a second choice about the same lane.
#[inline(always)]
pub fn remix(noise: u64) -> u64 {
    (noise ^ noise >> 29)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(24)
}
