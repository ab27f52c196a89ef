//! The instructions on bits and booleans, which are no ops of the table.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use super::operation::ScalarInstruction;
use super::value::Scalar;
use crate::number::Dtype;
use crate::reference::Operands;
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::{OrStop, unmodelled};

/// `dtype` is that of the first operand.
pub fn bit_operation(
    instruction: ScalarInstruction,
    dtype: Dtype,
    operands: Operands,
) -> OrStop<Scalar> {
    use Core::*;
    let [a, b, ..] = operands;
    let bits = match instruction.opcode {
        Opcode::Core(BitwiseAnd | LogicalAnd) => a & b,
        Opcode::Core(BitwiseOr | LogicalOr) => a | b,
        Opcode::Core(BitwiseXor) => a ^ b,
        Opcode::Core(Not | LogicalNot) => !a,
        Opcode::Core(IEqual | LogicalEqual) => u64::from(a == b),
        Opcode::Core(INotEqual | LogicalNotEqual) => u64::from(a != b),
        // The carry; the sum is an op of the table.
        Opcode::Core(IAddCarry) => u64::from(a.wrapping_add(b) & dtype.mask() < a),
        Opcode::Core(UConvert) => a,
        Opcode::Core(SConvert) => dtype.sign_extend(a) as u64,
        Opcode::Core(BitCount) => a.count_ones().into(),
        Opcode::Core(BitReverse) => a.reverse_bits() >> (64 - dtype.bits),
        Opcode::Core(opcode @ (BitFieldInsert | BitFieldUExtract | BitFieldSExtract)) => {
            let Some(bits) = field_operation(opcode, dtype, operands) else {
                let why = instruction.undefined("for a field that passes the width");
                return Ok(Scalar::Poison(why));
            };
            bits
        }
        Opcode::Glsl(Glsl::FindILsb) => highest_bit(a & a.wrapping_neg()),
        Opcode::Glsl(Glsl::FindSMsb) if a & dtype.sign_bit() != 0 => highest_bit(!a & dtype.mask()),
        Opcode::Glsl(Glsl::FindSMsb | Glsl::FindUMsb) => highest_bit(a),
        other => return unmodelled(other),
    };
    Ok(Scalar::Bits(bits & instruction.result_dtype.mask()))
}

/// The position of the highest bit that is set, or -1 if none is.
fn highest_bit(bits: u64) -> u64 {
    bits.checked_ilog2().map_or(u64::MAX, u64::from)
}

/// `None` if the field passes the width.
fn field_operation(opcode: Core, dtype: Dtype, operands: Operands) -> Option<u64> {
    if opcode == Core::BitFieldInsert {
        let [base, insert, offset, count] = operands;
        let mask = field_mask(dtype, offset, count)?;
        return Some((base & !mask) | (insert.unbounded_shl(offset as u32) & mask));
    }
    let [base, offset, count, _] = operands;
    let field = (base & field_mask(dtype, offset, count)?).unbounded_shr(offset as u32);
    if opcode == Core::BitFieldUExtract {
        return Some(field);
    }
    let spare_bits = 64 - count as u32;
    let at_top = field.unbounded_shl(spare_bits) as i64;
    Some(at_top.unbounded_shr(spare_bits) as u64)
}

fn field_mask(dtype: Dtype, offset: u64, count: u64) -> Option<u64> {
    if offset.saturating_add(count) > u64::from(dtype.bits) {
        return None;
    }
    let ones = (1u128 << count) - 1;
    Some((ones << offset) as u64)
}
