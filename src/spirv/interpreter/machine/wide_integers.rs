//! Integer instructions in a run where some do not wrap.

use rspirv::spirv::Op as Core;
use rug::{Float, Integer};

use super::Machine;
use super::integers::integer_op;
use crate::number::{Dtype, Kind};
use crate::reference::table::Op;
use crate::spirv::interpreter::operation::{ScalarInstruction, WhichResult};
use crate::spirv::interpreter::value::{Scalar, TypedScalar};
use crate::spirv::interpreter::widening::WideValue;
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::OrStop;

impl Machine<'_, '_> {
    pub(super) fn wide_integer(
        &mut self,
        instruction: ScalarInstruction,
        which: WhichResult,
        arguments: &[TypedScalar],
    ) -> OrStop<Scalar> {
        let narrow = self.integer_instruction(instruction, which, arguments);
        let is_wide = |argument: &TypedScalar| matches!(argument.scalar, Scalar::Wide(_));
        // What is undefined for an operand's low bits may be defined for the whole of it.
        if !matches!(narrow, Ok(Scalar::Bits(_))) && !arguments.iter().any(is_wide) {
            return narrow;
        }
        match self.exact_integer(instruction, arguments) {
            Some(result) => Ok(result),
            None => narrow,
        }
    }

    /// `None` for an instruction that has a meaning only within a width.
    fn exact_integer(
        &mut self,
        instruction: ScalarInstruction,
        arguments: &[TypedScalar],
    ) -> Option<Scalar> {
        let kind = stated_kind(instruction.opcode);
        let mut arguments = arguments.to_vec();
        for argument in &mut arguments {
            argument.dtype = read_as(argument.dtype, kind);
        }
        let operands = self.reals_of(&arguments)?;
        let op = arithmetic(instruction.opcode);
        let value = match op {
            Some(op) => self.exactly(op, &operands),
            None => on_bits(instruction.opcode, &operands, arguments.first()?.dtype)?,
        };
        if !value.is_finite() {
            return None;
        }
        let dtype = read_as(instruction.result_dtype, kind);
        let mut exact = WideValue { value, dtype };
        if op == Some(Op::Divide) {
            self.truncate(instruction, &arguments, &mut exact);
        }
        Some(self.narrow_or_keep(instruction, &arguments, exact))
    }
}

/// How an instruction reads its operands. `None` if it has the same bits either way, so that only
/// their types tell what is meant.
fn stated_kind(opcode: Opcode) -> Option<Kind> {
    match opcode {
        Opcode::Core(Core::IAdd | Core::ISub | Core::IMul) => None,
        Opcode::Core(Core::SNegate | Core::ShiftLeftLogical) => None,
        Opcode::Core(Core::SConvert) => Some(Kind::Signed),
        Opcode::Core(Core::UConvert) => Some(Kind::Unsigned),
        _ => integer_op(opcode, WhichResult::First).map(|(_, kind)| kind),
    }
}

fn read_as(dtype: Dtype, kind: Option<Kind>) -> Dtype {
    let stated = kind.and_then(|kind| Dtype::find(kind, dtype.bits));
    stated.unwrap_or(dtype)
}

/// The op on real numbers that an instruction stands for.
fn arithmetic(opcode: Opcode) -> Option<Op> {
    use Core::{IAddCarry, ISubBorrow, SMulExtended, UMulExtended};
    match opcode {
        Opcode::Core(IAddCarry | ISubBorrow | UMulExtended | SMulExtended) => None,
        Opcode::Core(Core::ShiftLeftLogical) => None,
        Opcode::Core(Core::ShiftRightLogical | Core::ShiftRightArithmetic) => None,
        Opcode::Core(Core::SConvert | Core::UConvert) => Some(Op::Cast(&Dtype::I64)),
        Opcode::Core(Core::IEqual) => Some(Op::Equal),
        Opcode::Core(Core::INotEqual) => Some(Op::NotEqual),
        Opcode::Core(Core::UDiv | Core::SDiv) => Some(Op::Divide),
        Opcode::Core(Core::UMod) => Some(Op::Fmod),
        _ => integer_op(opcode, WhichResult::First).map(|(op, _)| op),
    }
}

/// Shifts and masks, in two's complement with no width.
fn on_bits(opcode: Opcode, operands: &[Float], dtype: Dtype) -> Option<Float> {
    let (Opcode::Core(opcode), [a, b]) = (opcode, operands) else {
        return None;
    };
    let a = a.clone().trunc().to_integer()?;
    let b = b.clone().trunc().to_integer()?;
    let count = b.to_u32().filter(|&count| count < dtype.bits);
    let result: Integer = match opcode {
        Core::BitwiseAnd => a & b,
        Core::BitwiseOr => a | b,
        Core::BitwiseXor => a ^ b,
        Core::ShiftLeftLogical => a << count?,
        // This is how a kernel asks for a mask of the sign.
        Core::ShiftRightArithmetic if count == Some(dtype.bits - 1) => -Integer::from(a < 0),
        Core::ShiftRightLogical | Core::ShiftRightArithmetic => a >> count?,
        _ => return None,
    };
    Some(Float::with_val(result.significant_bits().max(2), result))
}
