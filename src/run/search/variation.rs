//! The ways in which a search leaves the plain form.

use super::size_search::SizeSet;
use crate::device::PrepareResult;
use crate::device::runner::KernelRunner;
use crate::kernel::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variation {
    /// Buffer operands at these lengths.
    Sizes(SizeSet),
    /// Buffer operands in this mode.
    Buffers(Mode),
    /// The constants that folding rules match, such as 0, 1 and NaN, in this mode.
    Identities(Mode),
    /// Many generated constants in one program, in this mode.
    Constants(Mode),
}

impl Variation {
    /// All that the kernel has on this device.
    pub fn all(runner: &KernelRunner) -> PrepareResult<Vec<Self>> {
        let mut variations = Vec::new();
        if runner.sizes()?.is_some() {
            variations.extend([SizeSet::Short, SizeSet::Long, SizeSet::Random].map(Self::Sizes));
        }
        for mode in runner.modes()? {
            if mode != Mode::default() && mode.length == 0 {
                variations.push(Self::Buffers(mode));
            }
            if runner.takes_constants(mode) {
                variations.push(Self::Identities(mode));
                variations.push(Self::Constants(mode));
            }
        }
        Ok(variations)
    }
}
