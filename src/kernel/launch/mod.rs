//! How a user's module is launched. `docs/launch.md` is its manual.
//!
//! A [`LaunchRule`] is what the module and `--bind`, `--set` and `--groups` say together. At one
//! size it gives a [`Launch`], and that with some cases gives the [`DispatchContents`].

mod buffers;
mod contents;
mod elements;
mod extent;
mod grid;
mod guess;
mod inference;
mod options;
mod parameters;
mod roles;
mod rule;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use buffers::BufferSize;
pub use contents::{BoundBuffer, DispatchContents, ElementLayout, fill_with_copies};
use fastrand::Rng;
pub use guess::LaunchGuess;
pub(super) use parameters::Settings;
pub use rule::LaunchRule;

/// Each buffer's guard zone is another stretch of these bytes, so that a copy from one to another
/// shows.
static GUARD_PATTERN: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(0);
    (0..8192).map(|_| rng.u8(1..u8::MAX)).collect()
});
const GUARD_SPACING: usize = 67;

/// One size of dispatch.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Those of each operand, which is what `n` stands for.
    pub elements: usize,
    /// Those of each result.
    pub result_elements: usize,
    pub groups: [u32; 3],
    pub operands: Vec<OperandPlace>,
    pub results: Vec<ElementLayout>,
    pub rule: Arc<LaunchRule>,
    /// The elements that the buffers have room for, with those that fill up a last vector.
    capacity: usize,
    push: Vec<u8>,
    /// The pipeline's inputs, and then its outputs.
    buffers: Vec<LaunchBuffer>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OperandPlace {
    Elements(ElementLayout),
    /// One value for every element, in the buffer with this binding or else the push constants.
    Shared {
        binding: Option<u32>,
        bytes: Range<usize>,
    },
}

impl OperandPlace {
    /// The bytes in one value.
    pub fn width(&self) -> usize {
        match self {
            Self::Elements(layout) => layout.width,
            Self::Shared { bytes, .. } => bytes.len(),
        }
    }
}

#[derive(Clone, Debug)]
struct LaunchBuffer {
    binding: u32,
    size: BufferSize,
    /// What it starts with.
    constants: Vec<u8>,
}

impl Launch {
    pub fn push_bytes(&self) -> usize {
        self.push.len()
    }

    /// The operand that this result replaces, if it works in place.
    pub fn operand_under(&self, result: &ElementLayout) -> Option<usize> {
        let place = OperandPlace::Elements(*result);
        self.operands.iter().position(|operand| *operand == place)
    }

    pub fn is_in_place(&self) -> bool {
        let mut results = self.results.iter();
        results.any(|result| self.operand_under(result).is_some())
    }

    /// A dispatch that lacks only its operands. Its results have `poison` in every byte.
    pub fn blank_contents(&self, poison: u8) -> DispatchContents {
        let mut contents = DispatchContents {
            groups: self.groups,
            push: self.push.clone(),
            buffers: self.buffers.iter().map(LaunchBuffer::blank).collect(),
        };
        self.poison_results(&mut contents, poison);
        contents
    }

    pub fn poison_results(&self, contents: &mut DispatchContents, poison: u8) {
        for layout in &self.results {
            let buffer = &mut contents.buffer_mut(layout.binding).bytes;
            layout.write(buffer, self.result_elements, &[poison; 8][..layout.width]);
        }
    }

    /// Gives an operand its values, which are repeated if there are too few. A shared operand takes
    /// the first.
    pub fn put_operand(&self, contents: &mut DispatchContents, index: usize, values: &[u8]) {
        match &self.operands[index] {
            OperandPlace::Elements(layout) => {
                let buffer = &mut contents.buffer_mut(layout.binding).bytes;
                layout.write(buffer, self.capacity, values);
            }
            OperandPlace::Shared { binding, bytes } => {
                let block = match binding {
                    Some(binding) => &mut contents.buffer_mut(*binding).bytes,
                    None => &mut contents.push,
                };
                block[bytes.clone()].copy_from_slice(&values[..bytes.len()]);
            }
        }
    }
}

impl LaunchBuffer {
    fn blank(&self) -> BoundBuffer {
        let BufferSize { own, bound } = self.size;
        let mut bytes = vec![0; bound];
        let constants = &self.constants[..self.constants.len().min(own)];
        bytes[..constants.len()].copy_from_slice(constants);
        let start = self.binding as usize * GUARD_SPACING % (GUARD_PATTERN.len() / 2);
        fill_with_copies(&mut bytes[own..], &GUARD_PATTERN[start..]);
        BoundBuffer {
            binding: self.binding,
            bytes,
            size: own,
        }
    }
}
