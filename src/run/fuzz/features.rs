//! libFuzzer cannot see into a driver, so it is shown numbers: classes of operands, nearness to a
//! boundary, and kinds of error. An input that sets a new counter is kept and mutated further.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::atomic::{AtomicU8, Ordering};

use crate::kernel::Mode;
use crate::reference::{Checker, Contract};

/// libFuzzer clears the section a word at a time, hence the alignment.
#[repr(align(8))]
struct Counters([AtomicU8; 1 << 15]);

#[used]
// SAFETY: the section holds nothing but byte counters. libFuzzer reads and clears them, which
// atomics allow, and only between two inputs.
#[unsafe(link_section = "__libfuzzer_extra_counters")]
static COUNTERS: Counters = Counters([const { AtomicU8::new(0) }; 1 << 15]);

/// A block's lanes come from one recipe, so a few speak for all.
const LANES_DESCRIBED: usize = 2;

fn count_feature(feature: impl Hash) {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(feature);
    COUNTERS.0[hash as usize % COUNTERS.0.len()].store(1, Ordering::Relaxed);
}

/// Describes a generated program by its features.
pub fn record_program(test: usize, features: &[u64]) {
    for feature in features {
        count_feature((test, feature));
    }
}

/// Describes the block that the checker has just seen.
pub fn record_block(test: usize, mode: Mode, contract: &Contract, checker: &Checker) {
    let mut previous = None;
    for (_, bucket) in checker.wrong_lanes.wrong() {
        let kind = bucket.without_signs();
        // Neighbours are mostly alike, and hashing is slow.
        if previous != Some(kind) {
            count_feature((test, mode, kind));
        }
        previous = Some(kind);
    }
    let columns = &checker.screened.values;
    for lane in 0..LANES_DESCRIBED {
        let values = columns.each_ref().map(|column| column[lane]);
        let [a, b, ..] = values;
        count_feature((test, a.classify() as u8, b.classify() as u8));
        let region = contract.regions.rank(values, 0.0);
        count_feature((test, region, nearness_to_a_half(a, b)));
    }
}

/// How near `a / b` is to a whole number or a half, in steps of 16 bits: from 0 for far to -4 for
/// exactly on one.
fn nearness_to_a_half(a: f64, b: f64) -> i32 {
    let ratio = if b == 0.0 { a } else { a / b };
    let halves = 2.0 * ratio;
    libm::ilogb(halves - halves.round()).clamp(-64, 0) / 16
}
