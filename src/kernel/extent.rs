//! The sizes at which a user's module is dispatched.

use crate::spirv::StorageBuffer;

/// About how many elements a dispatch has in a form with no length.
const ELEMENTS: usize = 1 << 14;
/// One element; a short tail; a tail after many whole vectors; and whole fours that are not whole
/// eights.
const SHORT_LENGTHS: [usize; 4] = [1, 6, 67, 100];

/// One size of dispatch, and what decides which others a module can take.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// What `n` stands for.
    pub elements: usize,
    pub group_elements: usize,
    /// The most elements in one vector of any buffer.
    vector: usize,
    /// Whether some parameter is set to `n`.
    told: bool,
    /// Whether it asks how long a buffer is.
    measures: bool,
}

impl Extent {
    /// For a form with this length. A module that cannot know the size always gets the same whole
    /// workgroups.
    pub fn new(length: u32, group_elements: usize, buffers: &[&StorageBuffer], told: bool) -> Self {
        let vector = buffers
            .iter()
            .map(|buffer| buffer.vector)
            .max()
            .unwrap_or(1);
        let measures = buffers.iter().any(|buffer| buffer.usage.measured);
        let elements = match length {
            1.. if told || measures => vector.max(length as usize),
            _ => ELEMENTS.next_multiple_of(group_elements),
        };
        Self {
            elements,
            group_elements,
            vector,
            told,
            measures,
        }
    }

    /// The lengths of the other forms that are worth running.
    pub fn lengths(&self) -> Vec<u32> {
        if !self.told && !self.measures {
            return Vec::new();
        }
        let round_groups = [self.group_elements + 1, 3 * self.group_elements - 1];
        let lengths = SHORT_LENGTHS
            .into_iter()
            .chain(round_groups)
            .map(|length| length.max(self.vector));
        let mut lengths: Vec<_> = lengths
            .filter_map(|length| length.try_into().ok())
            .collect();
        lengths.sort();
        lengths.dedup();
        lengths
    }

    pub fn groups(&self) -> usize {
        self.elements.div_ceil(self.group_elements)
    }

    /// The elements that must be written. A module of vectors may take it that no vector is cut
    /// short.
    pub fn required(&self) -> usize {
        self.elements - self.elements % self.vector
    }

    /// The elements in each buffer. It has room for whole workgroups, which a module with no bounds
    /// check fills, unless the module takes its size from there.
    pub fn capacity(&self) -> usize {
        let elements = if self.measures {
            self.elements
        } else {
            self.groups() * self.group_elements
        };
        elements.next_multiple_of(self.vector)
    }
}
