//! libFuzzer cannot see into a driver, so it is shown numbers: classes of operands, nearness to a boundary, and kinds
//! of error. An input that lights a new counter is kept and mutated further.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::atomic::{AtomicU8, Ordering};

use crate::kernel::Mode;
use crate::reference::{Checker, Contract};

/// libFuzzer clears the section a word at a time, hence the alignment.
#[repr(align(8))]
struct Counters([AtomicU8; 1 << 15]);

#[used]
// SAFETY: libFuzzer reads this section as plain bytes, and nothing else looks at it.
#[unsafe(link_section = "__libfuzzer_extra_counters")]
static COUNTERS: Counters = Counters([const { AtomicU8::new(0) }; 1 << 15]);

/// A block's lanes come from one recipe, so a few speak for all.
const LANES_DESCRIBED: usize = 2;

fn light(feature: impl Hash) {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(feature);
    COUNTERS.0[hash as usize % COUNTERS.0.len()].store(1, Ordering::Relaxed);
}

/// Describes a generated program by its features.
pub fn record_tree(test: usize, features: &[u64]) {
    features.iter().for_each(|feature| light((test, feature)));
}

/// Describes the block that the checker has just seen.
pub fn record(test: usize, mode: Mode, contract: &Contract, checker: &Checker) {
    let mut previous = None;
    for kind in checker
        .sorter
        .wrong()
        .map(|(_, bucket)| bucket.without_signs())
    {
        if previous.replace(kind) != Some(kind) {
            light((test, mode, kind));
        }
    }
    let screen = &checker.screened;
    for lane in 0..LANES_DESCRIBED {
        let [a, b, c, d] = screen.values.each_ref().map(|values| values[lane]);
        let ratio = if b == 0.0 { a } else { a / b };
        let nearness = libm::ilogb(2.0 * ratio - (2.0 * ratio).round()).clamp(-64, 0) / 16;
        light((test, a.classify() as u8, b.classify() as u8));

        light((test, contract.regions.rank([a, b, c, d], 0.0), nearness));
    }
}
