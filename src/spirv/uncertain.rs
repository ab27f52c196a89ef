//! Values on which conformant devices may differ: how they arise, and how a path settles on one.

use rspirv::dr::Instruction;
use rspirv::spirv::Op as Core;

use super::arithmetic::Site;
use super::machine::{Device, Machine};
use super::precision::Span;
use super::value::{Name, Scalar, Value};
use crate::number::Dtype;
use crate::op::{Op, Signature};

/// A span with more members is not tried one by one.
const MAX_MEMBERS: i128 = 16;

impl Machine<'_, '_> {
    /// A float that has only been moved. Unless the module keeps them, even a move may lose specials and zeros' signs.
    pub fn moved(&mut self, instruction: &Instruction, value: Value) -> Value {
        let shape = instruction.result_type.and_then(|result| self.module.shape(result).ok());
        let (Device::Conformant(_), Some((dtype, _)), Some(id)) =
            (&self.device, shape.filter(|shape| shape.0.is_float()), instruction.result_id)
        else {
            return value;
        };
        match value {
            Value::Composite(parts) => {
                Value::Composite(parts.into_iter().map(|part| self.moved(instruction, part)).collect())
            }
            Value::Scalar(Scalar::Bits(bits)) if dtype.to_f64(bits) == 0.0 || !dtype.to_f64(bits).is_finite() => {
                let site = Site { name: Name::Core(Core::FNegate), id, result: dtype };
                let liberties = self.module.liberties(site, Signature { op: Op::Negative, dtype });
                let span = liberties.loosen(Span::of(dtype, bits));
                Value::Scalar(span.map_or(Scalar::Free, |span| self.any_of(span, dtype)))
            }
            other => other,
        }
    }

    /// The bits of a value on this path, or else what to pass on in their place.
    pub fn settle(&mut self, scalar: Scalar) -> Result<u64, Scalar> {
        match (scalar, &mut self.device) {
            (Scalar::Bits(bits), _) => Ok(bits),
            (Scalar::Within(index), Device::Conformant(forks)) => {
                let (span, dtype, settled) = &mut self.spans[index];
                let (low, high) = (dtype.ordinal(dtype.nearest(span.low)), dtype.ordinal(dtype.nearest(span.high)));
                if high - low >= MAX_MEMBERS {
                    return Err(Scalar::Free);
                }
                Ok(*settled
                    .get_or_insert_with(|| dtype.at_ordinal(low + i128::from(forks.choose((high - low + 1) as u64)))))
            }
            (Scalar::Poison(_), _) => Err(scalar),
            _ => Err(Scalar::Free),
        }
    }

    pub fn any_of(&mut self, span: Span, dtype: Dtype) -> Scalar {
        if span.low.is_nan() {
            return Scalar::Nan;
        } else if dtype.nearest(span.low) == dtype.nearest(span.high) {
            return Scalar::Bits(dtype.nearest(span.low));
        }
        self.spans.push((span, dtype, None));
        let within = Scalar::Within(self.spans.len() - 1);
        if dtype.is_float() { within } else { self.settle(within).map_or_else(|unknown| unknown, Scalar::Bits) }
    }

    /// PackDouble2x32 leaves its result unspecified where that would be infinite or NaN.
    pub fn packed_double(&self, value: Value) -> Value {
        let finite = matches!(value, Value::Scalar(Scalar::Bits(bits)) if f64::from_bits(bits).is_finite());
        if finite || !matches!(self.device, Device::Conformant(_)) { value } else { Value::Scalar(Scalar::Free) }
    }
}
