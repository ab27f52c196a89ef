//! One dispatch of a user's module, as plain data. A device runs it, the interpreter runs it, and a
//! reproducer prints it.

use std::borrow::Cow;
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

impl DispatchContents {
    /// It must have the binding.
    pub fn buffer(&self, binding: u32) -> &BoundBuffer {
        &self.buffers[self.position(binding)]
    }

    pub fn buffer_mut(&mut self, binding: u32) -> &mut BoundBuffer {
        let position = self.position(binding);
        &mut self.buffers[position]
    }

    fn position(&self, binding: u32) -> usize {
        let mut buffers = self.buffers.iter();
        let position = buffers.position(|buffer| buffer.binding == binding);
        position.expect("a launch binds every buffer that its layouts name")
    }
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

    /// Whether there are no gaps between the elements.
    pub fn is_dense(&self) -> bool {
        self.stride == self.item_bytes()
    }

    fn item_bytes(&self) -> usize {
        self.per_item * self.width
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let is_before = |first: &Self, second: &Self| {
            let are_in_one_item = second.start + second.item_bytes() <= first.start + first.stride;
            first.start + first.item_bytes() <= second.start && are_in_one_item
        };
        let are_apart = is_before(self, other) || is_before(other, self);
        self.binding == other.binding && !(self.stride == other.stride && are_apart)
    }

    /// How many elements lie wholly in the first so many bytes.
    pub fn count_within(&self, bytes: usize) -> usize {
        let from_start = bytes.saturating_sub(self.start);
        let in_last_item = (from_start % self.stride / self.width).min(self.per_item);
        from_start / self.stride * self.per_item + in_last_item
    }

    /// Sets the first `count` elements to `values`, which are repeated if there are too few.
    pub fn write(&self, buffer: &mut [u8], count: usize, values: &[u8]) {
        if self.is_dense() {
            fill_with_copies(&mut buffer[self.start..][..count * self.width], values);
            return;
        }
        let values = values.chunks_exact(self.width).cycle();
        for (element, value) in (0..count).zip(values) {
            buffer[self.bytes_of(element)].copy_from_slice(value);
        }
    }

    /// The first `count` elements, side by side.
    pub fn read<'a>(&self, buffer: &'a [u8], count: usize) -> Cow<'a, [u8]> {
        if self.is_dense() {
            return buffer[self.start..][..count * self.width].into();
        }
        let mut values = Vec::with_capacity(count * self.width);
        for element in 0..count {
            values.extend_from_slice(&buffer[self.bytes_of(element)]);
        }
        values.into()
    }
}

/// Repeats `pattern`, which must not be empty, through all of `bytes`.
pub fn fill_with_copies(bytes: &mut [u8], pattern: &[u8]) {
    let mut filled = pattern.len().min(bytes.len());
    bytes[..filled].copy_from_slice(&pattern[..filled]);
    while filled < bytes.len() {
        let more = filled.min(bytes.len() - filled);
        bytes.copy_within(..more, filled);
        filled += more;
    }
}
