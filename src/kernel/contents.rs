//! One dispatch of a user's module, as plain data. A device runs it, the interpreter runs it, and a
//! reproducer prints it.

use std::ops::Range;

use crate::spirv::Place;

/// All that one dispatch is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DispatchContents {
    pub groups: [u32; 3],
    pub push: Vec<u8>,
    /// One for each of the pipeline's inputs, and then for each of its outputs.
    pub buffers: Vec<BoundBuffer>,
}

/// What one binding holds before the dispatch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BoundBuffer {
    /// In set 0. Several variables of the module may have it.
    pub binding: u32,
    /// All that is bound, and so what `.length()` measures.
    pub bytes: Vec<u8>,
    /// How many of the bytes are the buffer's own. The rest are its guard zone, which is out of
    /// bounds.
    pub size: usize,
}

/// Where the elements of one operand or result lie. An element may be only part of a number that
/// the module loads or stores, as an f16 in a `uint` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementLayout {
    pub binding: u32,
    /// The offset of the first element.
    pub start: usize,
    /// The bytes in one element.
    pub width: usize,
    /// How many elements lie side by side in one item of the buffer's array, such as a vector.
    pub per_item: usize,
    /// The bytes from one item to the next.
    pub stride: usize,
}

impl ElementLayout {
    pub fn bytes_of(&self, element: usize) -> Range<usize> {
        let item = element / self.per_item;
        let component = element % self.per_item;
        let start = self.start + item * self.stride + component * self.width;
        start..start + self.width
    }

    pub fn place(&self, element: usize) -> Place {
        Place {
            binding: self.binding,
            offset: self.bytes_of(element).start,
            bytes: self.width,
        }
    }
}
