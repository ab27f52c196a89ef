//! A screen is a vectorised check in front of the oracle, which stays the only judge.

use super::{Batch, MAX_OPERANDS};
use crate::number::lanes::{LANES, Lanes};

// What a screen says of a lane. They are single bits of a word, so that loops over lanes vectorise.
pub const RIGHT: u64 = 0;
pub const WRONG: u64 = 1;
/// Only the oracle can tell.
pub const ASK: u64 = 2;
pub const OUTSIDE_DOMAIN: u64 = 4;

pub trait Screen {
    /// Fills `out` for one block of an evaluated batch, and says whether all of it is surely right.
    fn check(&mut self, batch: &Batch, block: usize, out: &mut ScreenedBlock) -> bool;
}

/// What a screen has made of one block.
#[repr(C, align(64))]
pub struct ScreenedBlock {
    pub answers: Lanes<u64>,
    /// The operands' values, exact unless they are integers past 2^53.
    pub values: [Lanes<f64>; MAX_OPERANDS],
    /// Under a tolerance, a lower bound on each finite result's error in ULP.
    pub errors: Lanes<f64>,
    /// The bits of the screen's results and of the device's. They are set only if a lane is not
    /// right.
    pub expected: [Lanes<u64>; 2],
    pub got: [Lanes<u64>; 2],
}

impl Default for ScreenedBlock {
    fn default() -> Self {
        Self {
            answers: [RIGHT; LANES],
            values: [[0.0; LANES]; MAX_OPERANDS],
            errors: [0.0; LANES],
            expected: [[0; LANES]; 2],
            got: [[0; LANES]; 2],
        }
    }
}
