//! RelaxedPrecision: the values that it decorates may be cut to 16 bits ("Relaxed Precision" in SPIR-V).

use rspirv::spirv::{Op as Core, Word};

use super::machine::Machine;
use super::module::Type;
use super::precision::HALF;
use super::span::Span;
use super::uncertain::Range;
use super::value::{Pointer, Scalar, Value};
use crate::number::{Dtype, Kind};

/// What a search that does not sample makes of a result that it cannot bound.
pub const RELAXED: Scalar = Scalar::Unknown("arithmetic under RelaxedPrecision");

/// A relaxed float need only reach magnitudes below this.
const FLOAT_RANGE: f64 = 16384.0;

/// Whether cutting the instruction's operands and result is all that RelaxedPrecision can do to it.
pub fn only_truncates(opcode: Core) -> bool {
    use Core::*;
    matches!(
        opcode,
        Select | IAdd | ISub | IMul | SNegate | Not | BitwiseAnd | BitwiseOr | BitwiseXor
    )
}

impl Machine<'_, '_> {
    pub fn is_relaxed(&self, id: Word) -> bool {
        self.relaxes() && self.module.is_relaxed(id, None)
    }

    fn relaxes(&self) -> bool {
        self.module.relaxed && self.search().is_some_and(|search| search.relaxes)
    }

    /// Cuts a value if it is `decorated`, and those of its members that are.
    pub fn relax(&mut self, value: Value, type_id: Word, decorated: bool) -> Value {
        let module = self.module;
        if !self.relaxes() {
            return value;
        }
        match (value, module.get_type(type_id)) {
            (Value::Pointer(pointer), _) => Value::Pointer(Pointer {
                relaxed: pointer.relaxed || decorated,
                ..pointer
            }),
            (Value::Scalar(scalar), Ok(&Type::Scalar(dtype))) if decorated => {
                Value::Scalar(self.cut(scalar, dtype))
            }
            (Value::Composite(parts), _) => {
                let mut relaxed = Vec::new();
                for (index, part) in (0..).zip(parts) {
                    let part_type = module.part_type(type_id, index).unwrap_or(0);
                    relaxed.push(self.relax(
                        part,
                        part_type,
                        decorated || module.is_relaxed(type_id, Some(index)),
                    ));
                }
                Value::Composite(relaxed)
            }
            (value, _) => value,
        }
    }

    /// Cuts a value that is loaded or stored, if its variable or a member on the way to it is decorated.
    pub fn relax_through(&mut self, pointer: &Pointer, value: Value) -> Value {
        if !self.relaxes() {
            return value;
        }
        let mut type_id = self.pointee(pointer.variable).unwrap_or(0);
        let mut decorated = pointer.relaxed;
        for &index in &pointer.path {
            decorated |= self.module.is_relaxed(type_id, Some(index));
            type_id = self.module.part_type(type_id, index).unwrap_or(0);
        }
        self.relax(value, type_id, decorated)
    }

    pub fn cut(&mut self, scalar: Scalar, dtype: Dtype) -> Scalar {
        let cut = match dtype {
            Dtype::F32 => self.span_of(scalar, dtype).map(|span| self.cut_float(span)),
            Dtype::I32 | Dtype::U32 => self
                .settle(scalar)
                .map(|bits| self.cut_integer(bits, dtype)),
            _ => Ok(scalar),
        };
        cut.unwrap_or_else(|unknown| unknown)
    }

    fn cut_float(&mut self, span: Span) -> Scalar {
        if !span.is_finite() || span.magnitude() >= FLOAT_RANGE {
            return Scalar::Free;
        }
        self.any_of(Range::new(span.outward(HALF).or_flushed(HALF), Dtype::F32))
    }

    fn cut_integer(&mut self, bits: u64, dtype: Dtype) -> Scalar {
        let in_width = |width: usize| {
            let top = (bits as u32) << (32 - width);
            let extended = if dtype.kind == Kind::Signed {
                (top as i32 >> (32 - width)) as u32
            } else {
                top >> (32 - width)
            };
            u64::from(extended)
        };
        if in_width(16) == bits {
            return Scalar::Bits(bits);
        } else if !self.samples() {
            return RELAXED;
        }
        let width = self.relaxed_width.unwrap_or_else(|| 16 + self.choose(17));
        self.relaxed_width = Some(width);
        Scalar::Bits(in_width(width))
    }
}
