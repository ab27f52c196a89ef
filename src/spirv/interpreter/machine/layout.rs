//! Where each number of a value lies, in a buffer or in shared memory.

use rspirv::spirv::{Decoration, Word};

use super::Machine;
use crate::number::Dtype;
use crate::spirv::interpreter::value::{Pointer, Scalar, Storage, Value};
use crate::spirv::stop::{OrStop, malformed, unmodelled};
use crate::spirv::types::{Type, byte_width};

/// Deeper than SPIR-V lets types nest; it stops a type that contains itself.
const MAX_NESTING: usize = 255;
/// Far past any buffer, and far from overflowing.
const MAX_OFFSET: usize = 1 << 48;

/// Where a value of some type lies in its variable.
#[derive(Clone, Copy)]
pub struct Location {
    pub type_id: Word,
    pub offset: usize,
    /// `None` in a buffer, whose offsets are bytes. Other variables have no layout. There an offset
    /// has a digit for each index on the way, and this is what the next digit is worth.
    scale: Option<usize>,
    /// Whether an index on the way was past its array or vector.
    pub is_out_of_bounds: bool,
}

impl Location {
    fn unlaid(type_id: Word) -> Self {
        Self {
            type_id,
            offset: 0,
            scale: Some(1),
            is_out_of_bounds: false,
        }
    }
}

impl Machine<'_, '_> {
    /// `None` for push constants.
    pub(super) fn binding(&self, pointer: &Pointer) -> Option<u32> {
        let variable = pointer.variable;
        self.module.decoration_number(variable, Decoration::Binding)
    }

    pub(super) fn locate(&self, pointer: &Pointer) -> OrStop<Location> {
        let mut location = Location::unlaid(self.module.pointee(pointer.variable)?);
        if pointer.storage == Storage::Buffer {
            location.scale = None;
        }
        for &index in &pointer.path {
            location = self.locate_part(location, index)?;
        }
        Ok(location)
    }

    pub(super) fn locate_part(&self, outer: Location, index: u32) -> OrStop<Location> {
        let len = self.part_count(outer.type_id)?;
        let part_type = self.module.part_type(outer.type_id, index);
        let mut part = Location {
            type_id: part_type.ok_or_else(malformed)?,
            ..outer
        };
        let is_past_end = len.is_some_and(|len| index >= len);
        let distance = match outer.scale {
            Some(scale) => {
                part.is_out_of_bounds |= is_past_end;
                part.scale = Some(scale.saturating_mul(len.ok_or_else(malformed)? as usize));
                scale.saturating_mul(index as usize)
            }
            // Only the buffer's size bounds it: shaders declare `float data[1]` for any length.
            None => self.bytes_to_part(outer.type_id, index)?,
        };
        part.offset = outer.offset.saturating_add(distance).min(MAX_OFFSET);
        Ok(part)
    }

    fn bytes_to_part(&self, composite: Word, index: u32) -> OrStop<usize> {
        let module = self.module;
        Ok(match *module.get_type(composite)? {
            Type::Vector { element, .. } => index as usize * byte_width(module.dtype(element)?),
            Type::Array { .. } => index as usize * module.array_stride(composite).unwrap_or(0),
            _ => module.member_offset(composite, index).unwrap_or(0),
        })
    }

    /// `None` for an unsized array.
    fn part_count(&self, composite: Word) -> OrStop<Option<u32>> {
        Ok(match *self.module.get_type(composite)? {
            Type::Vector { len, .. } => Some(len),
            Type::Array { len: Some(len), .. } => Some(self.constant(len)? as u32),
            Type::Array { len: None, .. } => None,
            Type::Struct(ref members) => Some(members.len() as u32),
            Type::Pointer(_) => return unmodelled("a variable that holds a pointer"),
            Type::Scalar(_) => return Err(malformed()),
        })
    }

    /// The value of a type whose every scalar is this one.
    pub(super) fn filled(&mut self, type_id: Word, scalar: Scalar) -> OrStop<Value> {
        self.build_anew(type_id, &mut |_, _, _| Ok(Value::Scalar(scalar)))
    }

    /// As [`Self::build`], for a value that lies nowhere.
    pub(super) fn build_anew(&mut self, type_id: Word, leaf: &mut Leaf<Self>) -> OrStop<Value> {
        self.build(Location::unlaid(type_id), leaf)
    }

    /// Makes a value of the location's type, asking `leaf` for each scalar in order.
    pub(super) fn build(&mut self, location: Location, leaf: &mut Leaf<Self>) -> OrStop<Value> {
        self.build_at_depth(location, 0, leaf)
    }

    fn build_at_depth(
        &mut self,
        location: Location,
        depth: usize,
        leaf: &mut Leaf<Self>,
    ) -> OrStop<Value> {
        self.spend(1)?;
        if depth > MAX_NESTING {
            return Err(malformed());
        }
        if let Type::Scalar(dtype) = *self.module.get_type(location.type_id)? {
            return leaf(self, location, dtype);
        }
        let Some(len) = self.part_count(location.type_id)? else {
            return unmodelled("a copy of an unsized array");
        };
        let mut parts = Vec::new();
        for index in 0..len {
            let part = self.locate_part(location, index)?;
            parts.push(self.build_at_depth(part, depth + 1, leaf)?);
        }
        Ok(Value::Composite(parts))
    }

    /// Hands each scalar of a value to `write`, with its part of the location.
    pub(super) fn scatter(
        &mut self,
        location: Location,
        value: &Value,
        mut write: impl FnMut(&mut Self, Location, Dtype, Value) -> OrStop<()>,
    ) -> OrStop<()> {
        let mut scalars = value.scalars().into_iter();
        self.build(location, &mut |machine, location, dtype| {
            let scalar = scalars.next().ok_or_else(malformed)?;
            write(machine, location, dtype, scalar.clone())?;
            Ok(scalar.clone())
        })?;
        Ok(())
    }
}

/// Gives the scalar at a location.
type Leaf<'a, Machine> = dyn FnMut(&mut Machine, Location, Dtype) -> OrStop<Value> + 'a;
