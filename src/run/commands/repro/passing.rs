//! The results that a reproducer lets pass, as stretches of bit patterns.

use std::ops::RangeInclusive;

use crate::device::Model;
use crate::number::Dtype;
use crate::reference::{Checked, Contract, Operands, Results};

/// Whose rules a result is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    /// The reference, within its tolerance.
    Reference,
    /// Anything that Vulkan permits passes too. A driver or compiler owes no more than that.
    Vulkan,
}

/// What passes as one result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Passing {
    pub dtype: Dtype,
    pub expected: u64,
    /// Sorted and apart. No stretch has values of both signs.
    pub stretches: Vec<RangeInclusive<u64>>,
}

impl Passing {
    pub fn exactly(dtype: Dtype, expected: u64) -> Self {
        Self {
            dtype,
            expected,
            stretches: vec![expected..=expected],
        }
    }

    /// The bytes that hold one value. The rest of its element is not read.
    pub fn width(&self) -> usize {
        self.dtype.bits.div_ceil(8) as usize
    }

    pub fn holds(&self, bits: u64) -> bool {
        self.stretches.iter().any(|stretch| stretch.contains(&bits))
    }

    pub fn is_exact(&self) -> bool {
        self.stretches == [self.expected..=self.expected]
    }

    pub fn is_everything(&self) -> bool {
        let size = |stretch: &RangeInclusive<u64>| u128::from(stretch.end() - stretch.start()) + 1;
        self.stretches.iter().map(size).sum::<u128>() == 1 << self.dtype.bits
    }

    pub fn has_nan(&self) -> bool {
        let mut stretches = self.stretches.iter();
        stretches.any(|stretch| self.is_nan(*stretch.end()))
    }

    /// The least and the greatest number of each stretch, in the order of their values.
    pub fn intervals(&self) -> Vec<(u64, u64)> {
        let dtype = self.dtype;
        let mut intervals = Vec::new();
        for stretch in &self.stretches {
            let first = *stretch.start();
            if self.is_nan(first) {
                continue;
            }
            let last =
                first + longest_step(stretch.end() - first, |step| !self.is_nan(first + step));
            let is_rising = dtype.ordinal(first) <= dtype.ordinal(last);
            intervals.push(if is_rising {
                (first, last)
            } else {
                (last, first)
            });
        }
        intervals.sort_by_key(|&(least, _)| dtype.ordinal(least));
        intervals
    }

    fn is_nan(&self, bits: u64) -> bool {
        self.dtype.to_f64(bits).is_nan()
    }

    fn add(&mut self, stretch: RangeInclusive<u64>) {
        self.stretches.push(stretch);
        self.stretches.sort_by_key(|stretch| *stretch.start());
        let sign_bit = self.dtype.sign_bit();
        self.stretches.dedup_by(|next, earlier| {
            let touches = *next.start() <= earlier.end().saturating_add(1);
            let joins = touches && (next.start() ^ earlier.start()) & sign_bit == 0;
            if joins {
                *earlier = *earlier.start()..=*earlier.end().max(next.end());
            }
            joins
        });
    }
}

/// For each result of a case, by [`Standard::Reference`].
pub fn by_reference(contract: &Contract, operands: Operands) -> Vec<Passing> {
    find(contract, operands, &[], |results| {
        is_right(contract, operands, results)
    })
}

/// For each result of a case, by [`Standard::Vulkan`].
pub fn by_vulkan(contract: &Contract, operands: Operands, model: &Model) -> Vec<Passing> {
    // A flush, or the kernel's own error, can put legal results far from the right one.
    let mut seeds = Vec::new();
    let signature = contract.signature;
    for flushes in 0..1 << signature.arity() {
        let flushed = signature.case(|index, dtype| match flushes >> index & 1 {
            0 => operands[index],
            _ => dtype.flushed(operands[index]),
        });
        seeds.extend(model.ideal(flushed).op_results().ok());
    }
    seeds.sort();
    seeds.dedup();
    find(contract, operands, &seeds, |results| {
        is_right(contract, operands, results) || !model.forbids(operands, results)
    })
}

fn is_right(contract: &Contract, operands: Operands, results: Results) -> bool {
    matches!(contract.check(operands, results), Checked::Right(_))
}

/// Grows a stretch around each likely value that passes. Of two results, one is varied while the
/// other stays that of the right answer or of a seed.
fn find(
    contract: &Contract,
    operands: Operands,
    seeds: &[Results],
    passes: impl Fn(Results) -> bool,
) -> Vec<Passing> {
    let expected = contract.expected(operands);
    let mut all = Vec::new();
    for (index, dtype) in contract.signature.outputs().enumerate() {
        let mut passing = Passing {
            dtype,
            expected: expected[index],
            stretches: Vec::new(),
        };
        for &seed in [expected].iter().chain(seeds) {
            let passes_as = |bits| {
                let mut results = seed;
                results[index] = bits;
                passes(results)
            };
            for bits in likely_values(dtype, seed[index], &operands) {
                if !passing.holds(bits) && passes_as(bits) {
                    passing.add(stretch_around(dtype, bits, passes_as));
                }
            }
        }
        all.push(passing);
    }
    all
}

/// The value, an operand that is passed on unchanged, zero, infinity and NaN, each with either sign.
fn likely_values(dtype: Dtype, bits: u64, operands: &Operands) -> Vec<u64> {
    let largest = dtype.sign_bit() - 1;
    let mut magnitudes = vec![bits & largest, 0, largest];
    magnitudes.extend(operands.map(|operand| operand & largest));
    if dtype.is_float() {
        magnitudes.push(dtype.nearest(f64::INFINITY));
    }
    let negated = magnitudes.iter().map(|bits| bits | dtype.sign_bit());
    negated.chain(magnitudes.iter().copied()).collect()
}

fn stretch_around(dtype: Dtype, bits: u64, passes: impl Fn(u64) -> bool) -> RangeInclusive<u64> {
    let largest = dtype.sign_bit() - 1;
    let magnitude = bits & largest;
    let below = longest_step(magnitude, |step| passes(bits - step));
    let above = longest_step(largest - magnitude, |step| passes(bits + step));
    bits - below..=bits + above
}

/// The step, up to `limit`, after which the next fails. It is doubled before it is bisected, so as
/// not to leap to another stretch.
fn longest_step(limit: u64, passes: impl Fn(u64) -> bool) -> u64 {
    let mut good = 0;
    let mut bad = limit + 1;
    while bad - good > 1 {
        let step = good.midpoint(bad).min(2 * good + 1);
        if passes(step) {
            good = step;
        } else {
            bad = step;
        }
    }
    good
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_ends_exactly_where_passing_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for &dtype in Dtype::ALL {
            for _ in 0..200 {
                let sign = dtype.sign_bit() * random.u64(0..2);
                let mut value =
                    || sign | random.u64(..dtype.sign_bit()) >> random.u32(..dtype.bits);
                let mut points = [value(), value(), value()];
                points.sort();
                let [low, inside, high] = points;
                let found = stretch_around(dtype, inside, |bits| (low..=high).contains(&bits));
                assert_eq!(found, low..=high);
            }
        }
    }

    #[test]
    fn a_stretch_does_not_run_on_to_a_flushed_zero() {
        let passes = |bits| bits == 0 || (1000..=1004).contains(&bits);
        assert_eq!(stretch_around(Dtype::F32, 1002, passes), 1000..=1004);
    }
}
