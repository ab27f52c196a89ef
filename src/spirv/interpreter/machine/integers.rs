//! Instructions on integers and booleans. Arithmetic is left to the op table's oracle.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use super::{DeviceModel, Machine};
use crate::number::Kind::{Signed, Unsigned};
use crate::number::{Dtype, Kind};
use crate::reference::table::{Family, Op, TypedOp, oracle};
use crate::reference::{NO_OPERANDS, Operands};
use crate::spirv::interpreter::bits::bit_operation;
use crate::spirv::interpreter::operation::{ScalarInstruction, WhichResult};
use crate::spirv::interpreter::trace::EmulatedStep;
use crate::spirv::interpreter::value::{Scalar, TypedScalar};
use crate::spirv::opcode::Opcode;
use crate::spirv::precision::Liberties;
use crate::spirv::stop::{OrStop, Stop, malformed};

impl Machine<'_, '_> {
    pub(super) fn integer_instruction(
        &mut self,
        instruction: ScalarInstruction,
        which: WhichResult,
        arguments: &[TypedScalar],
    ) -> OrStop<Scalar> {
        let mut operands = NO_OPERANDS;
        if arguments.is_empty() || arguments.len() > operands.len() {
            return Err(malformed());
        }
        let dtype = arguments[0].dtype;
        // An unknown operand reads as 1, and then stands for the result.
        let mut unknown = None;
        for (bits, argument) in operands.iter_mut().zip(arguments) {
            let picked = self.pick_bits(argument.scalar);
            unknown = picked.err().or(unknown);
            *bits = picked.unwrap_or(1);
        }
        let result = match integer_op(instruction.opcode, which) {
            Some((op, kind)) => {
                // An unknown operand may make a division undefined, and with it the whole run.
                if let Some(unknown) = unknown
                    && op.row().family == Family::Division
                    && [0, 1, dtype.mask()].contains(&operands[1])
                {
                    return self.undefined_behaviour(unknown.into_stop());
                }
                let dtype = Dtype::find(kind, dtype.bits).ok_or_else(malformed)?;
                self.integer_arithmetic(instruction, TypedOp { op, dtype }, operands)
            }
            None => bit_operation(instruction, dtype, operands),
        };
        match (unknown, result) {
            (Some(unknown), Ok(_) | Err(Stop::Undefined(_))) => Ok(unknown),
            (_, result) => result,
        }
    }

    fn integer_arithmetic(
        &mut self,
        instruction: ScalarInstruction,
        typed_op: TypedOp,
        operands: Operands,
    ) -> OrStop<Scalar> {
        if let Some(when) = self.poisoned_when(typed_op, operands) {
            return Ok(Scalar::Poison(instruction.undefined(when)));
        }
        if !typed_op.admits(operands) {
            let when = "for a zero divisor, and for MIN / -1";
            return self.undefined_behaviour(Stop::Undefined(instruction.undefined(when)));
        }
        let ideal = oracle::expected(typed_op, operands)[0];
        let DeviceModel::Emulated(pick) = &mut self.device else {
            return Ok(Scalar::Bits(ideal));
        };
        Ok(Scalar::Bits(pick(&EmulatedStep {
            instruction: instruction.opcode,
            id: instruction.id,
            liberties: Liberties::default(),
            typed_op,
            operands,
            ideal,
            permitted: Some((ideal, ideal)),
        })))
    }

    /// If these operands leave the result undefined, but not the run, says why.
    fn poisoned_when(&self, typed_op: TypedOp, operands: Operands) -> Option<&'static str> {
        let [a, b, c, _] = operands.map(|bits| typed_op.dtype.ordinal(bits));
        let is_in_domain = typed_op.admits(operands);
        let lacks_feature = (a < 0 || b < 0) && !self.module.maintenance8;
        match typed_op.op {
            Op::LeftShift | Op::RightShift if !is_in_domain => {
                Some("for a shift by the width or more")
            }
            Op::Remainder | Op::Fmod if is_in_domain && lacks_feature => {
                Some("for a negative operand, unless the maintenance8 feature is enabled")
            }
            Op::Clip if b > c => Some("for a minimum above the maximum"),
            _ => None,
        }
    }
}

/// The op that gives a result of an instruction, and how it reads its operands.
pub(super) fn integer_op(opcode: Opcode, which: WhichResult) -> Option<(Op, Kind)> {
    use WhichResult::Second;
    match (opcode, which) {
        (Opcode::Core(Core::UMulExtended), Second) => Some((Op::MultiplyHigh, Unsigned)),
        (Opcode::Core(Core::SMulExtended), Second) => Some((Op::MultiplyHigh, Signed)),
        (Opcode::Core(Core::ISubBorrow), Second) => Some((Op::Less, Unsigned)),
        (Opcode::Core(Core::IAddCarry), Second) => None,
        (Opcode::Core(opcode), _) => core_integer_op(opcode),
        (Opcode::Glsl(opcode), _) => glsl_integer_op(opcode),
    }
}

fn core_integer_op(opcode: Core) -> Option<(Op, Kind)> {
    Some(match opcode {
        Core::IAdd | Core::IAddCarry => (Op::Add, Unsigned),
        Core::ISub | Core::ISubBorrow => (Op::Subtract, Unsigned),
        Core::IMul | Core::UMulExtended | Core::SMulExtended => (Op::Multiply, Unsigned),
        Core::SNegate => (Op::Negative, Signed),
        Core::UDiv => (Op::TruncDivide, Unsigned),
        Core::SDiv => (Op::TruncDivide, Signed),
        Core::UMod => (Op::Remainder, Unsigned),
        Core::SMod => (Op::Remainder, Signed),
        Core::SRem => (Op::Fmod, Signed),
        Core::ShiftLeftLogical => (Op::LeftShift, Unsigned),
        Core::ShiftRightLogical => (Op::RightShift, Unsigned),
        Core::ShiftRightArithmetic => (Op::RightShift, Signed),
        Core::ULessThan => (Op::Less, Unsigned),
        Core::SLessThan => (Op::Less, Signed),
        Core::ULessThanEqual => (Op::LessEqual, Unsigned),
        Core::SLessThanEqual => (Op::LessEqual, Signed),
        Core::UGreaterThan => (Op::Greater, Unsigned),
        Core::SGreaterThan => (Op::Greater, Signed),
        Core::UGreaterThanEqual => (Op::GreaterEqual, Unsigned),
        Core::SGreaterThanEqual => (Op::GreaterEqual, Signed),
        _ => return None,
    })
}

fn glsl_integer_op(opcode: Glsl) -> Option<(Op, Kind)> {
    Some(match opcode {
        Glsl::SAbs => (Op::Abs, Signed),
        Glsl::SSign => (Op::Sign, Signed),
        Glsl::UMin => (Op::Minimum, Unsigned),
        Glsl::SMin => (Op::Minimum, Signed),
        Glsl::UMax => (Op::Maximum, Unsigned),
        Glsl::SMax => (Op::Maximum, Signed),
        Glsl::UClamp => (Op::Clip, Unsigned),
        Glsl::SClamp => (Op::Clip, Signed),
        _ => return None,
    })
}
