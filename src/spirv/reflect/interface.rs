//! The buffers and numbers that a module's caller must supply.

use std::fmt;

use rspirv::spirv::Word;

use crate::number::Dtype;
use crate::spirv::usage::Usage;

/// What a buffer's decorations allow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Both,
    Write,
}

pub struct StorageBuffer {
    pub variable: Word,
    pub element: Dtype,
    /// How many elements are in each of its vectors; 1 for scalars.
    pub vector: usize,
    pub declared: Access,
    pub usage: Usage,
    /// Empty if the module was stripped of names.
    pub(super) name: String,
    pub(super) set: u32,
    pub(super) binding: u32,
}

impl StorageBuffer {
    /// Its set and binding.
    pub fn slot(&self) -> (u32, u32) {
        (self.set, self.binding)
    }
}

impl fmt::Display for StorageBuffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let qualifier = match self.declared {
            Access::Read => "readonly ",
            Access::Both => "",
            Access::Write => "writeonly ",
        };
        let usage = match (self.usage.loaded, self.usage.stored) {
            (true, true) => "read and written",
            (true, false) => "read",
            (false, true) => "written",
            (false, false) => "neither read nor written",
        };
        write!(
            formatter,
            "set {}, binding {}: {qualifier}{} {}[], {usage}",
            self.set, self.binding, self.element, self.name
        )
    }
}

/// A number that the caller supplies.
pub struct Parameter {
    /// Empty if the module was stripped of names.
    pub name: String,
    /// `push:OFFSET`, `uniformBINDING:OFFSET` or `spec:ID`.
    pub address: String,
    pub dtype: Dtype,
    /// The variable of its block, or the specialization constant itself.
    pub id: Word,
    /// `None` for a specialization constant.
    pub offset: Option<usize>,
}

#[derive(Default)]
pub struct Interface {
    /// The storage buffers, by set and binding.
    pub buffers: Vec<StorageBuffer>,
    pub push: Option<Word>,
    pub uniforms: Vec<Word>,
    pub parameters: Vec<Parameter>,
}
