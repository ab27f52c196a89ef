//! Instructions that are run as the formulas which define them. They never ground an accusation.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use super::Machine;
use crate::number::Dtype;
use crate::reference::table::Op;
use crate::spirv::interpreter::operation::ScalarInstruction;
use crate::spirv::interpreter::value::{Scalar, TypedScalar};
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::{OrStop, malformed};

/// Every equivalent formula is allowed too, so the error of the one here bounds nothing.
const UNBOUNDED: Scalar =
    Scalar::Unknown("an instruction that may be computed by any equivalent formula");

impl Machine<'_, '_> {
    /// The arguments of OpDot are the components of its first vector, then those of its second.
    pub(super) fn by_formula(
        &mut self,
        instruction: ScalarInstruction,
        arguments: &[TypedScalar],
    ) -> OrStop<Scalar> {
        if self.search().is_some() && !self.samples() {
            return Ok(UNBOUNDED);
        }
        let dtype = instruction.result_dtype;
        let constant = |value: f64| Scalar::Bits(dtype.nearest(value)).typed(dtype);
        let mut apply = |op: Op, arguments: &[TypedScalar]| {
            OrStop::Ok(self.float_op(instruction, op, arguments)?.typed(dtype))
        };
        let result = match (instruction.opcode, arguments) {
            (Opcode::Glsl(Glsl::Radians), &[x]) => {
                apply(Op::Multiply, &[x, constant(1f64.to_radians())])?
            }
            (Opcode::Glsl(Glsl::Degrees), &[x]) => {
                apply(Op::Multiply, &[x, constant(1f64.to_degrees())])?
            }
            (Opcode::Glsl(Glsl::FMix), &[x, y, y_weight]) => {
                let x_weight = apply(Op::Subtract, &[constant(1.0), y_weight])?;
                let x_share = apply(Op::Multiply, &[x, x_weight])?;
                let y_share = apply(Op::Multiply, &[y, y_weight])?;
                apply(Op::Add, &[x_share, y_share])?
            }
            (Opcode::Core(Core::QuantizeToF16), &[x]) => {
                let half = match apply(Op::Cast(&Dtype::F16), &[x])?.scalar {
                    Scalar::Bits(bits) => Scalar::Bits(Dtype::F16.flushed(bits)),
                    uncertain => uncertain,
                };
                apply(Op::Cast(&Dtype::F32), &[half.typed(Dtype::F16)])?
            }
            (Opcode::Core(Core::Dot), [_, _, ..]) => {
                let (left, right) = arguments.split_at(arguments.len() / 2);
                let mut sum = apply(Op::Multiply, &[left[0], right[0]])?;
                for (&a, &b) in left.iter().zip(right).skip(1) {
                    let product = apply(Op::Multiply, &[a, b])?;
                    sum = apply(Op::Add, &[sum, product])?;
                }
                sum
            }
            _ => return Err(malformed()),
        };
        Ok(result.scalar)
    }
}
