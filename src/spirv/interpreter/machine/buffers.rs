//! Buffers and push constants. They are bytes, which may be written as one type and read as
//! another.

use rspirv::spirv::Op;

use super::Machine;
use super::layout::Location;
use super::memory::Accessor;
use crate::number::{Dtype, little_endian};
use crate::spirv::interpreter::footprint::{PAST_BUFFER, Store};
use crate::spirv::interpreter::invocation::Place;
use crate::spirv::interpreter::value::{Pointer, Scalar, Value};
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::{OrStop, malformed, unmodelled};
use crate::spirv::types::byte_width;

/// Of one number.
const MAX_BYTES: usize = 8;

/// A number that the run has put in a buffer. No two overlap.
#[derive(Clone)]
pub struct Stored {
    pub value: Value,
    pub dtype: Dtype,
}

impl Machine<'_, '_> {
    pub(super) fn load_from_buffer(
        &mut self,
        pointer: &Pointer,
        reader: Accessor,
    ) -> OrStop<Value> {
        let binding = self.binding(pointer);
        self.build(self.locate(pointer)?, &mut |machine, location, dtype| {
            let value = match binding {
                Some(binding) => machine.read(place(binding, location, dtype))?,
                None => read_bits(machine.invocation.push, location.offset, byte_width(dtype)),
            };
            match value {
                Some(value) => Ok(value),
                None => machine.undefined_value(location.type_id, reader.undefined(PAST_BUFFER)),
            }
        })
    }

    /// What a place holds now. `None` if that is past its buffer.
    pub(super) fn read(&mut self, place: Place) -> OrStop<Option<Value>> {
        if let Some(stored) = self.stored.get(&place) {
            return Ok(Some(stored.value.clone()));
        }
        if self.stores_over(place).is_empty() {
            let buffer = self.invocation.buffer(place.binding).unwrap_or_default();
            let value = read_bits(buffer, place.offset, place.bytes);
            return Ok(value.map(|value| self.tracked(value)));
        }
        let mut bytes = Vec::new();
        for byte in bytes_of(place) {
            let Some(value) = self.read_byte(byte)? else {
                return Ok(None);
            };
            bytes.push(value);
        }
        let bytes = Value::Composite(bytes);
        let number = match self.pick_all_bits(&bytes)? {
            Ok(bytes) => Scalar::Bits(bytes.iter().rfold(0, |bits, byte| bits << 8 | byte)),
            Err(unknown) => unknown,
        };
        Ok(Some(self.made_from(number, &bytes.nodes())))
    }

    fn read_byte(&mut self, byte: Place) -> OrStop<Option<Value>> {
        match self.stores_over(byte)[..] {
            [whole] => self.byte_of(whole, byte).map(Some),
            _ => self.read(byte),
        }
    }

    /// One of the bytes of a stored number.
    fn byte_of(&mut self, whole: Place, byte: Place) -> OrStop<Value> {
        let mut value = self.stored[&whole].value.clone();
        let shift = 8 * (byte.offset - whole.offset);
        let scalar = match self.pick_bits(value.scalar()?) {
            Ok(bits) => Scalar::Bits((bits >> shift) & 0xff),
            Err(unknown) => unknown,
        };
        value.set_scalar(scalar);
        Ok(value)
    }

    /// The places of the stored numbers that share a byte with this one.
    pub(super) fn stores_over(&self, place: Place) -> Vec<Place> {
        let starting_at = |offset: usize| Place {
            binding: place.binding,
            offset,
            bytes: 0,
        };
        let near = starting_at(place.offset.saturating_sub(MAX_BYTES))..starting_at(place.end());
        let places = self.stored.range(near).map(|(&own, _)| own);
        places.filter(|own| own.overlaps(place)).collect()
    }

    pub(super) fn store_in_buffer(
        &mut self,
        pointer: &Pointer,
        value: &Value,
        writer: Accessor,
    ) -> OrStop<()> {
        let binding = self.binding(pointer).ok_or_else(malformed)?;
        let whole = self.locate(pointer)?;
        self.scatter(whole, value, |machine, location, dtype, value| {
            let place = place(binding, location, dtype);
            let store = Store {
                place,
                opcode: writer.opcode,
                id: writer.id,
            };
            machine.store_log.push(store);
            if machine.is_past_end(place) {
                machine.overrun.get_or_insert(store.as_overrun());
                return Ok(());
            }
            machine.write(place, Stored { value, dtype })
        })
    }

    fn is_past_end(&self, place: Place) -> bool {
        let buffer = self.invocation.buffer(place.binding).unwrap_or_default();
        self.invocation.grid.is_some() && place.end() > buffer.len()
    }

    fn write(&mut self, place: Place, stored: Stored) -> OrStop<()> {
        // Of a number that is partly overwritten, the other bytes stay.
        for old in self.stores_over(place) {
            for byte in bytes_of(old).filter(|byte| !byte.overlaps(place)) {
                let value = self.byte_of(old, byte)?;
                let dtype = Dtype::U8;
                self.stored.insert(byte, Stored { value, dtype });
            }
            self.stored.remove(&old);
        }
        self.stored.insert(place, stored);
        Ok(())
    }

    pub(super) fn array_length(&self, block: &Pointer, member: u32) -> OrStop<Value> {
        let array = self.locate_part(self.locate(block)?, member)?;
        // Only a whole shader is shown buffers as long as the device's.
        if self.invocation.grid.is_some()
            && let Some(binding) = self.binding(block)
            && let Some(buffer) = self.invocation.buffer(binding)
        {
            let bytes = buffer.len().saturating_sub(array.offset);
            let stride = self.module.array_stride(array.type_id).unwrap_or(0);
            let len = bytes.checked_div(stride).ok_or_else(malformed)?;
            return Ok(Value::bits(len as u64));
        }
        unmodelled(Opcode::Core(Op::ArrayLength))
    }
}

fn place(binding: u32, location: Location, dtype: Dtype) -> Place {
    Place {
        binding,
        offset: location.offset,
        bytes: byte_width(dtype),
    }
}

fn bytes_of(place: Place) -> impl Iterator<Item = Place> {
    (place.offset..place.end()).map(move |offset| Place {
        binding: place.binding,
        offset,
        bytes: 1,
    })
}

fn read_bits(buffer: &[u8], offset: usize, bytes: usize) -> Option<Value> {
    let bytes = buffer.get(offset..offset + bytes)?;
    Some(Value::bits(little_endian(bytes)))
}
