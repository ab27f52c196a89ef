//! Atomic operations on integers. They run in the order in which the invocations take their turns.

use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op as Glsl, MemorySemantics, Op};

use super::Machine;
use super::memory::Accessor;
use crate::number::Dtype;
use crate::spirv::interpreter::operation::ScalarInstruction;
use crate::spirv::interpreter::value::Value;
use crate::spirv::opcode::Opcode;
use crate::spirv::query::id;
use crate::spirv::stop::{OrStop, malformed, unmodelled};

const RELEASING: MemorySemantics = MemorySemantics::RELEASE
    .union(MemorySemantics::ACQUIRE_RELEASE)
    .union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

impl Machine<'_, '_> {
    /// Its operands start with a pointer, a scope and memory semantics.
    pub(super) fn atomic(&mut self, instruction: &Instruction) -> OrStop<()> {
        let pointer = id(instruction, 0)?;
        let accessor = Accessor::of(instruction)?;
        let semantics = self.constant(id(instruction, 2)?)? as u32;
        if MemorySemantics::from_bits_truncate(semantics).intersects(RELEASING) {
            self.shared.order.fence(self.thread.local_index);
        }
        self.shared.order.atomic(self.thread.local_index);
        if accessor.opcode == Op::AtomicStore {
            let value = self.operand(instruction, 3)?.clone();
            let value = self.in_any_order(value);
            return self.store_by(pointer, value, accessor);
        }
        let old = self.load(pointer, accessor)?;
        let old = self.in_any_order(old);
        if let Some(new) = self.replacement(instruction, &old)? {
            let new = self.in_any_order(new);
            self.store_by(pointer, new, accessor)?;
        }
        self.define(instruction.result_id, old);
        Ok(())
    }

    fn in_any_order(&mut self, value: Value) -> Value {
        self.doubted(value, "the order of atomic operations")
    }

    /// What the instruction puts in place of a value, if anything.
    fn replacement(&mut self, instruction: &Instruction, old: &Value) -> OrStop<Option<Value>> {
        let opcode = instruction.class.opcode;
        let operand = match opcode {
            Op::AtomicLoad => return Ok(None),
            Op::AtomicExchange => return Ok(Some(self.operand(instruction, 3)?.clone())),
            Op::AtomicIIncrement | Op::AtomicIDecrement => Value::bits(1),
            Op::AtomicCompareExchange => self.operand(instruction, 5)?.clone(),
            _ => self.operand(instruction, 3)?.clone(),
        };
        let Some(arithmetic) = arithmetic(opcode) else {
            return unmodelled(Opcode::Core(opcode));
        };
        let result = instruction.result_id.ok_or_else(malformed)?;
        let dtype = self.module.dtype_of(result)?;
        let compares = opcode == Op::AtomicCompareExchange;
        let step = ScalarInstruction {
            opcode: arithmetic,
            id: result,
            result_dtype: if compares { Dtype::BOOL } else { dtype },
        };
        let outcome = self.combine(step, dtype, old, &operand)?;
        if !compares {
            return Ok(Some(outcome));
        }
        let is_equal = self.decide(outcome.scalar()?);
        if !is_equal.map_err(|unknown| unknown.into_stop())? {
            return Ok(None);
        }
        let new = self.operand(instruction, 4)?.clone();
        Ok(Some(self.depending_on(new, outcome.node())))
    }
}

/// What an atomic operation computes from the old value and its operand.
fn arithmetic(atomic: Op) -> Option<Opcode> {
    Some(match atomic {
        Op::AtomicIAdd | Op::AtomicIIncrement => Opcode::Core(Op::IAdd),
        Op::AtomicISub | Op::AtomicIDecrement => Opcode::Core(Op::ISub),
        Op::AtomicSMin => Opcode::Glsl(Glsl::SMin),
        Op::AtomicUMin => Opcode::Glsl(Glsl::UMin),
        Op::AtomicSMax => Opcode::Glsl(Glsl::SMax),
        Op::AtomicUMax => Opcode::Glsl(Glsl::UMax),
        Op::AtomicAnd => Opcode::Core(Op::BitwiseAnd),
        Op::AtomicOr => Opcode::Core(Op::BitwiseOr),
        Op::AtomicXor => Opcode::Core(Op::BitwiseXor),
        Op::AtomicCompareExchange => Opcode::Core(Op::IEqual),
        _ => return None,
    })
}
