//! How a reference moves drawn operands to where kernels go wrong.

use fastrand::Rng;

use super::{Block, MAX_OPERANDS};
use crate::number::lanes::Lanes;

/// One thread's state for aiming. It works on a block of cases at a time.
pub trait Aimer {
    /// Chooses where the next blocks are aimed. Returns false if there is nowhere to aim.
    fn choose(&mut self, pick: u8, rng: &mut Rng) -> bool;

    /// Whether an operand must be drawn before a block is aimed, or aimed `again` at the same
    /// place.
    fn needs(&self, operand: usize, again: bool) -> bool;

    /// `noise` is random bits, and `multiples` are whole numbers of the first operand's dtype.
    fn aim(&mut self, noise: &Lanes<u64>, multiples: &Lanes<u64>, block: &mut Block) -> Aimed;
}

/// What aiming did to a block.
pub struct Aimed {
    pub changed: [bool; MAX_OPERANDS],
    /// An operand that lies exactly on its mark, for the generator to move a little off it.
    pub nudged: Option<Nudged>,
}

pub struct Nudged {
    pub operand: usize,
    /// Whether the mark holds for either sign of it.
    pub may_negate: bool,
}
