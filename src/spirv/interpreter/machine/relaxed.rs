//! RelaxedPrecision: what it decorates may be cut to 16 bits ("Relaxed Precision" in SPIR-V).

use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};

use super::Machine;
use crate::number::{Dtype, Kind};
use crate::spirv::interpreter::value::{Pointer, Scalar, TypedScalar, Value};
use crate::spirv::interpreter::value_set::ValueSet;
use crate::spirv::precision::{HALF, Interval};
use crate::spirv::stop::{OrStop, malformed};
use crate::spirv::types::Type;

/// What a search that does not sample makes of a result that it cannot bound.
const UNBOUNDED: Scalar = Scalar::Unknown("arithmetic under RelaxedPrecision");

/// A relaxed float need only reach magnitudes below this.
const FLOAT_RANGE: f64 = 16384.0;
/// A relaxed integer has from so many bits to 32.
const LEAST_WIDTH: usize = 16;

impl Machine<'_, '_> {
    fn relaxes(&self) -> bool {
        self.module.has_relaxed_precision && self.search().is_some_and(|options| options.relaxes)
    }

    pub(super) fn is_relaxed(&self, id: Word) -> bool {
        self.relaxes() && self.module.is_relaxed(id, None)
    }

    /// Vulkan's bounds are for instructions "unless decorated with RelaxedPrecision".
    pub(super) fn unless_unbounded_by_relaxation(
        &mut self,
        instruction: &Instruction,
        result: Value,
    ) -> OrStop<Value> {
        let is_relaxed = instruction.result_id.is_some_and(|id| self.is_relaxed(id));
        if !is_relaxed || self.samples() || only_truncates(instruction.class.opcode) {
            return Ok(result);
        }
        self.filled(instruction.result_type.ok_or_else(malformed)?, UNBOUNDED)
    }

    /// Cuts the value of an id, as far as that id and the members of its type are decorated.
    pub(super) fn relax_as(&mut self, id: Word, value: Value) -> Value {
        if !self.relaxes() {
            return value;
        }
        let scope = RelaxedScope {
            type_id: self.module.type_of(id).unwrap_or(0),
            is_decorated: self.is_relaxed(id),
        };
        self.relax(value, scope)
    }

    /// Cuts a value that is loaded or stored, if its variable or a member on the way is decorated.
    pub(super) fn relax_through(&mut self, pointer: &Pointer, value: Value) -> Value {
        if !self.relaxes() {
            return value;
        }
        let mut scope = RelaxedScope {
            type_id: self.module.pointee(pointer.variable).unwrap_or(0),
            is_decorated: pointer.relaxed,
        };
        for &index in &pointer.path {
            scope = self.enter_part(scope, index);
        }
        self.relax(value, scope)
    }

    fn enter_part(&self, outer: RelaxedScope, index: u32) -> RelaxedScope {
        RelaxedScope {
            type_id: self.module.part_type(outer.type_id, index).unwrap_or(0),
            is_decorated: outer.is_decorated || self.module.is_relaxed(outer.type_id, Some(index)),
        }
    }

    fn relax(&mut self, value: Value, scope: RelaxedScope) -> Value {
        match value {
            Value::Pointer(mut pointer) => {
                pointer.relaxed |= scope.is_decorated;
                Value::Pointer(pointer)
            }
            Value::Scalar(scalar) | Value::Tracked(scalar, _) => {
                match self.module.get_type(scope.type_id) {
                    Ok(&Type::Scalar(dtype)) if scope.is_decorated => {
                        Value::new(self.cut(scalar.typed(dtype)), value.node())
                    }
                    _ => value,
                }
            }
            Value::Composite(parts) => {
                let mut relaxed = Vec::new();
                for (index, part) in (0..).zip(parts) {
                    relaxed.push(self.relax(part, self.enter_part(scope, index)));
                }
                Value::Composite(relaxed)
            }
        }
    }

    /// What a 32-bit value may be when it has fewer bits.
    pub(super) fn cut(&mut self, value: TypedScalar) -> Scalar {
        match value.dtype {
            Dtype::F32 => match self.interval_of(value) {
                Ok(interval) => self.cut_float(interval),
                Err(unknown) => unknown,
            },
            Dtype::I32 | Dtype::U32 => match self.pick_bits(value.scalar) {
                Ok(bits) => self.cut_integer(bits, value.dtype.kind),
                Err(unknown) => unknown,
            },
            _ => value.scalar,
        }
    }

    fn cut_float(&mut self, interval: Interval) -> Scalar {
        if !interval.is_finite() || interval.magnitude() >= FLOAT_RANGE {
            return Scalar::Free;
        }
        let halves = interval.outward(HALF).or_flushed(HALF);
        self.one_of(ValueSet::new(halves, Dtype::F32))
    }

    fn cut_integer(&mut self, bits: u64, kind: Kind) -> Scalar {
        if truncate(bits, kind, LEAST_WIDTH) == bits {
            return Scalar::Bits(bits);
        }
        if !self.samples() {
            return UNBOUNDED;
        }
        let width = match self.relaxed_width {
            Some(width) => width,
            None => LEAST_WIDTH + self.choose(32 - LEAST_WIDTH + 1),
        };
        self.relaxed_width = Some(width);
        Scalar::Bits(truncate(bits, kind, width))
    }
}

/// The type of a value, and whether it or something that holds it is decorated.
#[derive(Clone, Copy)]
struct RelaxedScope {
    type_id: Word,
    is_decorated: bool,
}

/// Whether cutting the operands and result is all that RelaxedPrecision can do to an instruction.
fn only_truncates(opcode: Op) -> bool {
    use Op::*;
    matches!(
        opcode,
        Select | IAdd | ISub | IMul | SNegate | Not | BitwiseAnd | BitwiseOr | BitwiseXor
    )
}

/// The low `width` bits of a 32-bit integer, extended to 32 again.
fn truncate(bits: u64, kind: Kind, width: usize) -> u64 {
    let spare_bits = 32 - width;
    let at_top = (bits as u32) << spare_bits;
    let extended = match kind {
        Kind::Signed => (at_top as i32 >> spare_bits) as u32,
        _ => at_top >> spare_bits,
    };
    extended.into()
}
