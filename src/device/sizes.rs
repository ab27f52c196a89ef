//! The sizes at which a back end can run a kernel.

use fastrand::Rng;

/// Every remainder by a vector of eight, and sizes round those that kernels like whatever their
/// back end.
const USUAL_SHORT_LENGTHS: [u32; 20] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 33, 65, 100, 129, 257, 513, 1000, 1025, 2049, 4097,
];
const LONGEST_SHORT: u32 = 4097;
/// Past what a 16-bit index counts, and past a million.
const USUAL_LONG_LENGTHS: [u32; 3] = [10_007, (1 << 16) + 1, LONGEST_USUAL];
const LONGEST_USUAL: u32 = (1 << 20) + 3;
/// Where each length is compiled: one element, a tail alone, and tails after whole workgroups.
const FEW_SHORT_LENGTHS: [u32; 6] = [1, 2, 3, 7, 257, 1025];
const RANDOM_LENGTHS: usize = 24;
const FEW_RANDOM_LENGTHS: usize = 2;

/// What [`Mode::length`](crate::kernel::Mode::length) and its stride may be for one kernel.
#[derive(Clone, Debug)]
pub struct Sizes {
    /// Every length is a multiple of this.
    pub step: u32,
    /// The greatest length.
    pub most: u32,
    /// The lengths after which the work is divided in another way: a vector's, a workgroup's, a
    /// block's.
    pub boundaries: Vec<u32>,
    /// Those that the kernel takes, the least first. Each is 2 or more.
    pub strides: Vec<u8>,
    /// Whether each length is compiled anew, so that only a few can be afforded.
    pub is_compiled_per_length: bool,
    /// How many calls at one short length take about a twentieth of a second.
    pub affordable_calls: u32,
}

impl Sizes {
    pub fn holds(&self, length: u32) -> bool {
        (1..=self.most).contains(&length) && length.is_multiple_of(self.step)
    }

    /// Those at which a tail is most likely to be wrong, in order.
    pub fn short_lengths(&self) -> Vec<u32> {
        if self.is_compiled_per_length {
            return self.nearest_held(FEW_SHORT_LENGTHS.into());
        }
        let mut lengths = USUAL_SHORT_LENGTHS.to_vec();
        for &edge in self.boundaries.iter().filter(|&&it| it < LONGEST_SHORT) {
            lengths.extend([
                edge - 1,
                edge,
                edge + 1,
                edge + 2,
                2 * edge,
                2 * edge + 1,
                3 * edge - 1,
            ]);
        }
        lengths.retain(|&length| length <= LONGEST_SHORT);
        self.nearest_held(lengths)
    }

    /// A few that are longer than any of those, in order.
    pub fn long_lengths(&self) -> Vec<u32> {
        let mut lengths = USUAL_LONG_LENGTHS.to_vec();
        for &edge in self.boundaries.iter().filter(|&&it| it >= LONGEST_SHORT) {
            lengths.extend([edge, edge + 1]);
        }
        let longest_short = self.short_lengths().last().copied();
        let mut lengths = self.nearest_held(lengths);
        lengths.retain(|&length| Some(length) > longest_short);
        lengths
    }

    /// Of every magnitude, and half of them beside a multiple of some boundary, in order.
    pub fn random_lengths(&self, rng: &mut Rng) -> Vec<u32> {
        let count = match self.is_compiled_per_length {
            true => FEW_RANDOM_LENGTHS,
            false => RANDOM_LENGTHS,
        };
        let magnitudes = self.most.min(LONGEST_USUAL).ilog2().max(1);
        let mut lengths = Vec::new();
        for _ in 0..count {
            let least = 1 << rng.u32(..magnitudes);
            let mut length = rng.u32(least..=2 * least);
            if let Some(&edge) = rng.choice(&self.boundaries)
                && edge <= length
                && rng.bool()
            {
                length = length.next_multiple_of(edge) + rng.u32(..4) - 1;
            }
            lengths.push(length);
        }
        self.nearest_held(lengths)
    }

    fn nearest_held(&self, mut lengths: Vec<u32>) -> Vec<u32> {
        for length in &mut lengths {
            *length = (*length).max(1).next_multiple_of(self.step).min(self.most);
        }
        lengths.sort_unstable();
        lengths.dedup();
        lengths
    }
}
