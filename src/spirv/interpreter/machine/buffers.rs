//! Values as they lie in buffers and push constants.

use rspirv::spirv::{Decoration, Op, Word};

use super::Machine;
use crate::number::{Dtype, little_endian};
use crate::spirv::interpreter::invocation::Place;
use crate::spirv::interpreter::value::{OUT_OF_BOUNDS, Pointer, Scalar, Value};
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::{OrStop, malformed, unmodelled};
use crate::spirv::types::{Type, byte_width};

/// Deeper than SPIR-V lets types nest; it stops a type that contains itself.
const MAX_NESTING: usize = 255;
/// Far past any buffer, and far from overflowing.
const MAX_OFFSET: usize = 1 << 40;

/// Where a value of some type lies.
#[derive(Clone, Copy)]
struct Location {
    /// `None` for push constants.
    binding: Option<u32>,
    offset: usize,
    type_id: Word,
}

impl Location {
    /// `None` where nothing can be stored.
    fn place(self) -> Option<Place> {
        Some(Place {
            binding: self.binding?,
            offset: self.offset,
        })
    }
}

impl Machine<'_, '_> {
    pub(super) fn load_from_buffer(&mut self, pointer: &Pointer) -> OrStop<Value> {
        let whole = self.locate(pointer)?;
        self.build(whole, 0, &mut Self::read_scalar)
    }

    fn read_scalar(&mut self, location: Location, dtype: Dtype) -> OrStop<Scalar> {
        if let Some(place) = location.place()
            && let Some(stored) = self.stored.get(&place)
        {
            return Ok(stored.scalar);
        }
        let buffer = match location.binding {
            Some(binding) => self.invocation.buffer(binding).unwrap_or_default(),
            None => self.invocation.push,
        };
        let bytes = buffer.get(location.offset..location.offset + byte_width(dtype));
        Ok(Scalar::Bits(little_endian(bytes.ok_or(OUT_OF_BOUNDS)?)))
    }

    pub(super) fn store_in_buffer(&mut self, pointer: &Pointer, value: &Value) -> OrStop<()> {
        let whole = self.locate(pointer)?;
        let mut scalars = Vec::new();
        value.flatten(&mut scalars);
        let mut scalars = scalars.into_iter();
        self.build(whole, 0, &mut |machine, location, dtype| {
            let place = location.place().ok_or_else(malformed)?;
            let scalar = scalars.next().ok_or_else(malformed)?;
            machine.stored.insert(place, scalar.typed(dtype));
            Ok(scalar)
        })?;
        Ok(())
    }

    /// The value of a type whose every scalar is this one.
    pub(super) fn filled(&mut self, type_id: Word, scalar: Scalar) -> OrStop<Value> {
        let nowhere = Location {
            binding: None,
            offset: 0,
            type_id,
        };
        self.build(nowhere, 0, &mut |_, _, _| Ok(scalar))
    }

    pub(super) fn array_length(&self, block: &Pointer, member: u32) -> OrStop<Value> {
        let array = self.locate_part(self.locate(block)?, member)?;
        // Only a module with a fixed launch is shown buffers as long as the device's.
        if self.module.groups.is_some()
            && let Some(binding) = array.binding
            && let Some(buffer) = self.invocation.buffer(binding)
        {
            let bytes = buffer.len().saturating_sub(array.offset);
            let stride = self.module.array_stride(array.type_id).unwrap_or(0);
            let len = bytes.checked_div(stride).ok_or_else(malformed)?;
            return Ok(Value::bits(len as u64));
        }
        unmodelled(Opcode::Core(Op::ArrayLength))
    }

    fn locate(&self, pointer: &Pointer) -> OrStop<Location> {
        let module = self.module;
        let mut location = Location {
            binding: module.decoration_number(pointer.variable, Decoration::Binding),
            offset: 0,
            type_id: module.pointee(pointer.variable)?,
        };
        for &index in &pointer.path {
            location = self.locate_part(location, index)?;
        }
        Ok(location)
    }

    fn locate_part(&self, outer: Location, index: u32) -> OrStop<Location> {
        let module = self.module;
        let distance = match *module.get_type(outer.type_id)? {
            Type::Vector { element, .. } => index as usize * byte_width(module.dtype(element)?),
            Type::Array { .. } => index as usize * module.array_stride(outer.type_id).unwrap_or(0),
            Type::Struct(_) => module.member_offset(outer.type_id, index).unwrap_or(0),
            Type::Scalar(_) | Type::Pointer(_) => return Err(malformed()),
        };
        let part_type = module.part_type(outer.type_id, index);
        let type_id = part_type.ok_or_else(malformed)?;
        let offset = outer.offset.saturating_add(distance);
        if offset >= MAX_OFFSET {
            return Err(OUT_OF_BOUNDS);
        }
        Ok(Location {
            binding: outer.binding,
            offset,
            type_id,
        })
    }

    /// Makes a value of the location's type, asking `leaf` for each scalar in order.
    fn build(
        &mut self,
        location: Location,
        depth: usize,
        leaf: &mut dyn FnMut(&mut Self, Location, Dtype) -> OrStop<Scalar>,
    ) -> OrStop<Value> {
        self.spend(1)?;
        let len = match *self.module.get_type(location.type_id)? {
            _ if depth > MAX_NESTING => return Err(malformed()),
            Type::Scalar(dtype) => return leaf(self, location, dtype).map(Value::Scalar),
            Type::Vector { len, .. } => len,
            Type::Array { len: Some(len), .. } => match self.value(len)?.scalar()? {
                Scalar::Bits(len) => len as u32,
                _ => return Err(malformed()),
            },
            Type::Struct(ref members) => members.len() as u32,
            _ => return unmodelled("a variable that holds a pointer or an unsized array"),
        };
        let mut parts = Vec::new();
        for index in 0..len {
            let part = self.locate_part(location, index)?;
            parts.push(self.build(part, depth + 1, leaf)?);
        }
        Ok(Value::Composite(parts))
    }
}
