//! Sorting a block's wrong results by region, size of error and signs, so that each kind can be
//! sampled apart.

use super::screen::WRONG;
use super::{Contract, MAX_OPERANDS, ScreenedBlock};
use crate::number::lanes::{LANES, Lanes, vectorised};

/// Region, size of error, and three signs.
pub const BUCKETS: usize = 4 * 16 * 8;
/// Loops run over a whole number of the widest vectors, so that they have no scalar tail.
const VECTOR: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bucket(u64);

impl Bucket {
    /// Below [`BUCKETS`].
    pub fn index(self) -> usize {
        self.0 as usize % BUCKETS
    }

    /// A [`super::Region`] as a number.
    pub fn region(self) -> usize {
        self.index() % 4
    }

    pub fn without_signs(self) -> usize {
        self.index() % 64
    }
}

/// The wrong lanes of one block, packed together: most blocks have few, and sorting a lane costs
/// more than checking it.
#[repr(align(64))]
pub struct WrongLanes {
    values: [Lanes<f64>; MAX_OPERANDS],
    expected: Lanes<u64>,
    got: Lanes<u64>,
    buckets: Lanes<u64>,
    lanes: Lanes<u8>,
    len: usize,
}

impl Default for WrongLanes {
    fn default() -> Self {
        let bits = [0; LANES];
        Self {
            values: [[0.0; LANES]; MAX_OPERANDS],
            expected: bits,
            got: bits,
            buckets: bits,
            lanes: [0; LANES],
            len: 0,
        }
    }
}

impl WrongLanes {
    /// Takes the lanes that the screen holds as wrong.
    pub fn sort(&mut self, contract: &Contract, screen: &ScreenedBlock) {
        let mut len = 0;
        for (word, answers) in screen.answers.chunks_exact(64).enumerate() {
            let mut pending = wrong_mask(answers);

            while pending != 0 {
                let lane = (word as u32 * 64 + pending.trailing_zeros()) as u8;
                let from = usize::from(lane);
                let to = len % LANES;
                for (packed, values) in self.values.iter_mut().zip(&screen.values) {
                    packed[to] = values[from];
                }
                self.lanes[to] = lane;
                self.expected[to] = screen.expected[0][from];
                self.got[to] = screen.got[0][from];
                pending &= pending - 1;
                len += 1;
            }
        }
        self.len = len;
        sort_packed(contract, self);
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Each wrong lane with its bucket, in order.
    pub fn wrong(&self) -> impl Iterator<Item = (usize, Bucket)> {
        self.lanes[..self.len]
            .iter()
            .zip(&self.buckets)
            .map(|(&lane, &bucket)| (lane.into(), Bucket(bucket)))
    }
}

vectorised! {
    fn wrong_mask(answers: &[u64]) -> u64 {
        let mut mask = 0;
        for (lane, answer) in answers[..64].iter().enumerate() {
            mask |= (answer & WRONG) << lane;
        }
        mask
    }
}

vectorised! {
    fn sort_packed(contract: &Contract, wrong_lanes: &mut WrongLanes) {
        let output = contract.signature.output(0);
        match output.format() {
            Some(format) => sort_by(contract, wrong_lanes, |bits| format.decode(bits)),
            None => sort_by(contract, wrong_lanes, |bits| output.to_f64(bits)),
        }
    }
}

#[inline(always)]
fn sort_by(contract: &Contract, wrong_lanes: &mut WrongLanes, value: impl Fn(u64) -> f64) {
    let WrongLanes {
        values: [a, b, c, d],
        expected,
        got,
        buckets,
        len,
        ..
    } = wrong_lanes;
    let regions = contract.regions;
    let magnitude = contract.signature.output(0).sign_bit() - 1;
    for i in 0..len.next_multiple_of(VECTOR).min(LANES) {
        let steps = (expected[i] & magnitude).abs_diff(got[i] & magnitude);
        let expected = value(expected[i]);
        let got = value(got[i]);
        let distance = (got - expected).abs();
        let class = |holds: bool, class: u64, otherwise: u64| if holds { class } else { otherwise };
        let size = class(distance < 256.0 * expected.abs(), 1, 0);
        let size = class(distance < expected.abs(), 2, size);
        let size = class(distance * 256.0 < expected.abs(), 3, size);
        let size = class(expected == 0.0, 4, size);
        let size = class(got == a[i], 5, size);
        let size = class(distance == b[i].abs(), 6, size);
        let size = class(steps == 1, 7, size);
        let size = class(distance == 1.0, 8, size);
        let size = class(got == 0.0, 9, size);
        let size = class(steps == 0, 10, size);
        let size = class(got.is_infinite(), 11, size);
        let size = class(got.is_nan(), 12, size);
        let signs =
            a[i].to_bits() >> 63 | b[i].to_bits() >> 63 << 1 | u64::from(got > expected) << 2;
        buckets[i] = regions.rank([a[i], b[i], c[i], d[i]], expected) | size << 2 | signs << 6;
    }
}
