//! The buffers and numbers that a module's caller must supply.

use std::fmt;

use rspirv::spirv::Word;

use super::layout::{BlockField, BufferArray};
use crate::number::Dtype;
use crate::spirv::usage::Usage;

/// The most items of an array that count as parameters.
const MAX_PARAMETER_ITEMS: usize = 1 << 16;

/// What a buffer's decorations allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Both,
    Write,
}

/// One block in storage. Several may share a binding, as views of the same bytes.
#[derive(Clone, Debug)]
pub struct StorageBuffer {
    pub variable: Word,
    /// That of its array, or else its own. Empty if the module was stripped of names.
    pub name: String,
    /// Those of its variable and its block.
    pub(super) other_names: Vec<String>,
    /// Its last member, if that is an array.
    pub array: Option<BufferArray>,
    /// The bytes of its other members, which are among the interface's parameters.
    pub header_bytes: usize,
    pub declared: Access,
    pub usage: Usage,
    pub(super) set: u32,
    pub(super) binding: u32,
}

impl StorageBuffer {
    /// Its set and binding.
    pub fn slot(&self) -> (u32, u32) {
        (self.set, self.binding)
    }

    pub fn is_named(&self, name: &str) -> bool {
        !name.is_empty() && (self.name == name || self.other_names.iter().any(|own| own == name))
    }

    /// Its name, or else its binding.
    pub fn label(&self) -> String {
        if self.name.is_empty() {
            format!("buffer{}", self.binding)
        } else {
            self.name.clone()
        }
    }

    /// Whether a parameter lies in its array.
    pub fn has_item(&self, parameter: &Parameter) -> bool {
        let start = self.array.as_ref().map(|array| array.start);
        parameter.id == self.variable && start.is_some() && parameter.offset >= start
    }

    /// The number in its array that has this name, such as `shape.2`, or this address.
    pub fn item_parameter(&self, name: &str) -> Option<Parameter> {
        let array = self.array.as_ref()?;
        let prefix = format!("buffer{}:", self.binding);
        let (item, field) = match name.strip_prefix(&prefix) {
            Some(offset) => array.field_at(offset.parse().ok()?)?,
            None => self.named_field(array, name)?,
        };
        if item
            >= array
                .len
                .unwrap_or(MAX_PARAMETER_ITEMS)
                .min(MAX_PARAMETER_ITEMS)
        {
            return None;
        }
        let offset = array.start + item * array.stride + field.offset;
        Some(Parameter {
            name: name.into(),
            block: String::new(),
            address: format!("{prefix}{offset}"),
            dtype: field.dtype,
            id: self.variable,
            offset: Some(offset),
            is_used: self.usage.loaded,
        })
    }

    fn named_field<'a>(
        &self,
        array: &'a BufferArray,
        name: &str,
    ) -> Option<(usize, &'a BlockField)> {
        let mut dots = name.match_indices('.').map(|(position, _)| position);
        let end = dots.find(|&position| self.is_named(&name[..position]))?;
        let path = &name[end + 1..];
        let (item, member) = path.split_once('.').unwrap_or((path, ""));
        let field = array.fields.iter().find(|field| field.name == member)?;
        Some((item.parse().ok()?, field))
    }
}

impl fmt::Display for StorageBuffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let qualifier = match self.declared {
            Access::Read => "readonly ",
            Access::Both => "",
            Access::Write => "writeonly ",
        };
        let declaration = match &self.array {
            Some(array) => {
                let len = array.len.map(|len| len.to_string()).unwrap_or_default();
                format!("{array} {}[{len}]", self.name)
            }
            None => format!("block {}", self.name),
        };
        let usage = match (self.usage.loaded, self.usage.stored) {
            (true, true) => "read and written",
            (true, false) => "read",
            (false, true) => "written",
            (false, false) => "neither read nor written",
        };
        write!(
            formatter,
            "set {}, binding {}: {qualifier}{declaration}, {usage}",
            self.set, self.binding
        )
    }
}

/// A number that the caller supplies.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Empty if the module was stripped of names.
    pub name: String,
    /// The name of its block's variable, which may be written before its own.
    pub block: String,
    /// `push:OFFSET`, `uniformBINDING:OFFSET`, `bufferBINDING:OFFSET` or `spec:ID`.
    pub address: String,
    pub dtype: Dtype,
    /// The variable of its block, or the specialization constant itself.
    pub id: Word,
    /// `None` for a specialization constant.
    pub offset: Option<usize>,
    /// Whether the code uses its block.
    pub is_used: bool,
}

impl Parameter {
    /// Its name, or else its address.
    pub fn label(&self) -> &str {
        if self.name.is_empty() {
            &self.address
        } else {
            &self.name
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        let member = name.strip_prefix(&self.block);
        let member = member.and_then(|rest| rest.strip_prefix('.'));
        self.label() == name || self.address == name || member == Some(self.label())
    }

    /// Whether it is the same number, by whatever name.
    pub fn is(&self, other: &Parameter) -> bool {
        self.id == other.id && self.offset == other.offset
    }

    /// The offset just after it in its block.
    pub fn end(&self) -> usize {
        self.offset.unwrap_or(0) + self.dtype.storage_bytes()
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}: {} {}", self.address, self.dtype, self.name);
        formatter.write_str(text.trim_end())
    }
}

#[derive(Default)]
pub struct Interface {
    /// By set and binding, with those that the code never uses.
    pub buffers: Vec<StorageBuffer>,
    /// The blocks that the code uses.
    pub push: Option<Word>,
    pub uniforms: Vec<Word>,
    pub parameters: Vec<Parameter>,
    /// Whether the code converts between `uint` and pairs of f16.
    pub packs_halves: bool,
    /// The float types that the module has.
    pub floats: Vec<Dtype>,
}

impl Interface {
    /// The set and binding of each storage buffer, once.
    pub fn slots(&self) -> Vec<(u32, u32)> {
        let mut slots: Vec<_> = self.buffers.iter().map(StorageBuffer::slot).collect();
        slots.dedup();
        slots
    }

    /// The blocks on one binding.
    pub fn views(&self, slot: (u32, u32)) -> Vec<&StorageBuffer> {
        let buffers = self.buffers.iter();
        buffers.filter(|buffer| buffer.slot() == slot).collect()
    }

    /// The binding that a buffer is given in set 0: its place among [`Self::slots`].
    pub fn binding_of(&self, buffer: &StorageBuffer) -> u32 {
        self.slots().partition_point(|&slot| slot < buffer.slot()) as u32
    }

    /// The bytes of a block of push constants or uniforms.
    pub fn block_bytes(&self, variable: Word) -> usize {
        let members = self.parameters.iter().filter(|it| it.id == variable);
        members.map(Parameter::end).max().unwrap_or(0)
    }
}
