//! What is bound to each binding of a user's module, and how large it is.

use rspirv::spirv::Word;

use super::elements::Elements;
use super::roles::Roles;
use crate::spirv::{Interface, StorageBuffer};

/// After each operand's and result's last byte. A write that overruns starts here.
const GUARD_BYTES: usize = 4096;
/// For an array that is neither operand nor result, of whose length nothing is known.
const LEAST_SPARE_BYTES: usize = 4096;
const BLOCK_ALIGNMENT: usize = 16;

/// One binding of the pipeline, whatever the size of the dispatch.
#[derive(Debug)]
pub struct Binding {
    pub number: u32,
    /// The module's variables that see it.
    pub variables: Vec<Word>,
    pub is_uniform: bool,
    /// Whether the code may store to it.
    pub is_output: bool,
    /// The blocks on it that the code uses.
    views: Vec<StorageBuffer>,
    /// The operands and results in it.
    data: Vec<Elements>,
    /// The bytes of the parameters that it starts with.
    header_bytes: usize,
}

/// The bytes of one binding in one dispatch.
#[derive(Clone, Copy, Debug)]
pub struct BufferSize {
    /// Those that the module may touch.
    pub own: usize,
    /// With the guard zone.
    pub bound: usize,
}

impl Binding {
    /// All that the pipeline needs: the inputs, and then the outputs.
    pub fn all(interface: &Interface, roles: &Roles) -> Vec<Self> {
        let slots = interface.slots();
        let mut bindings = Vec::new();
        for (number, &slot) in (0..).zip(&slots) {
            let binding = Self::storage(number, &interface.views(slot), roles);
            if !binding.views.is_empty() || !binding.data.is_empty() {
                bindings.push(binding);
            }
        }
        for (number, &variable) in (slots.len() as u32..).zip(&interface.uniforms) {
            bindings.push(Self {
                number,
                variables: vec![variable],
                is_uniform: true,
                is_output: false,
                views: Vec::new(),
                data: Vec::new(),
                header_bytes: interface.block_bytes(variable),
            });
        }
        bindings.sort_by_key(|binding| binding.is_output);
        bindings
    }

    fn storage(number: u32, declared: &[&StorageBuffer], roles: &Roles) -> Self {
        let mut views: Vec<_> = declared.iter().copied().cloned().collect();
        views.retain(|view| view.usage.is_any());
        let mut data: Vec<_> = roles.all_elements().cloned().collect();
        data.retain(|elements| elements.layout.binding == number);
        let header_bytes = views.iter().map(|view| view.header_bytes).max();
        Self {
            number,
            variables: declared.iter().map(|view| view.variable).collect(),
            is_uniform: false,
            is_output: views.iter().any(|view| view.usage.stored),
            header_bytes: header_bytes.unwrap_or(0),
            views,
            data,
        }
    }

    pub fn holds_data(&self) -> bool {
        !self.data.is_empty()
    }

    /// The arrays that the code reads here, if they are neither operand nor result.
    pub fn constant_arrays(&self) -> impl Iterator<Item = &StorageBuffer> {
        let is_constant = !self.holds_data() && !self.is_output;
        let views = self.views.iter();
        views.filter(move |view| is_constant && view.array.is_some())
    }

    /// The most elements in one item of any of its blocks.
    pub fn widest_item(&self) -> usize {
        let mut widest = 1;
        for Elements { layout, .. } in &self.data {
            widest = widest.max(layout.per_item);
            for array in self.views.iter().filter_map(|view| view.array.as_ref()) {
                if layout.is_dense() {
                    widest = widest.max(array.stride / layout.width);
                }
            }
        }
        widest
    }

    /// The most elements that it has room for, if its array has a fixed length.
    pub fn fixed_capacity(&self) -> Option<usize> {
        let capacity = |elements: &Elements| {
            let items = elements.buffer.array.as_ref()?.len?;
            Some(items * elements.layout.per_item)
        };
        self.data.iter().filter_map(capacity).min()
    }

    /// The shortest item among the arrays whose length the code asks for, with their start.
    fn measured_array(&self) -> Option<(usize, usize)> {
        let measured = self.views.iter().filter(|view| view.usage.measured);
        let arrays = measured.filter_map(|view| view.array.as_ref());
        arrays.map(|array| (array.stride, array.start)).min()
    }

    /// Whether the code learns the number of elements from its length.
    pub fn tells_size(&self) -> bool {
        self.holds_data() && self.measured_array().is_some()
    }

    /// With room for so many elements, or for `set_bytes` of constants.
    pub fn size(&self, elements: usize, set_bytes: usize) -> BufferSize {
        let Some(data_bytes) = self.data.iter().map(|data| data.bytes(elements)).max() else {
            let own = self.spare_bytes(elements, set_bytes);
            return BufferSize { own, bound: own };
        };
        let own = data_bytes.max(self.header_bytes);
        let bound = match self.measured_array() {
            Some((stride, start)) => start + own.saturating_sub(start).next_multiple_of(stride),
            None => (own + GUARD_BYTES).max(self.declared_bytes(0)),
        };
        BufferSize { own, bound }
    }

    /// For constants, or a buffer that the module uses for its own ends.
    fn spare_bytes(&self, elements: usize, set_bytes: usize) -> usize {
        let declared = self.declared_bytes(elements).max(set_bytes);
        match self.measured_array() {
            Some((stride, start)) if set_bytes > start => {
                start + (set_bytes - start).next_multiple_of(stride)
            }
            Some(_) => declared,
            None if self.is_uniform => declared.next_multiple_of(BLOCK_ALIGNMENT),
            None => declared.max(LEAST_SPARE_BYTES),
        }
    }

    /// What its blocks take, with so many items in an array of no fixed length.
    fn declared_bytes(&self, open_items: usize) -> usize {
        let arrays = self.views.iter().filter_map(|view| view.array.as_ref());
        let ends = arrays.map(|array| array.start + array.len.unwrap_or(open_items) * array.stride);
        ends.fold(self.header_bytes, usize::max)
    }
}

impl Elements {
    /// The bytes of a buffer that ends with the last of so many elements, or with the scalar or
    /// structure that it is part of.
    fn bytes(&self, count: usize) -> usize {
        let layout = &self.layout;
        match &self.buffer.array {
            Some(array) if count.is_multiple_of(layout.per_item) => {
                array.start + count / layout.per_item * layout.stride
            }
            _ => {
                let end = layout.bytes_of(count - 1).end;
                end.next_multiple_of(self.scalar_bytes)
            }
        }
    }
}
