//! Constants and global variables.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

use super::Machine;
use crate::spirv::interpreter::value::{Scalar, Value};
use crate::spirv::query::literal;
use crate::spirv::stop::{OrStop, malformed};

impl Machine<'_, '_> {
    /// Defines what all invocations have in common.
    pub(super) fn define_globals(&mut self) {
        let module = self.module;
        self.steps += module.source.types_global_values.len();
        for global in &module.source.types_global_values {
            match global.result_type {
                Some(_) if is_per_invocation(global) => self.own_globals.push(global),
                Some(result_type) => self.define_global(global, result_type),
                None => {}
            }
        }
    }

    /// Gives the current thread its built-in inputs and private variables.
    pub(super) fn define_own_globals(&mut self) {
        for index in 0..self.own_globals.len() {
            let global = self.own_globals[index];
            self.define_global(global, global.result_type.unwrap_or(0));
        }
    }

    fn define_global(&mut self, global: &Instruction, result_type: Word) {
        // A global that cannot be modelled matters only if it is used.
        if let Ok(value) = self.global(global, result_type) {
            self.define(global.result_id, value);
        }
    }

    fn global(&mut self, global: &Instruction, result_type: Word) -> OrStop<Value> {
        let specialized = self.specialization(global);
        match (global.class.opcode, &global.operands[..]) {
            (Op::Constant | Op::SpecConstant, [default]) => {
                let bits = specialized.or(literal(default)).ok_or_else(malformed)?;
                Ok(Value::bits(bits & self.module.dtype(result_type)?.mask()))
            }
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => {
                Ok(Value::bits(specialized.unwrap_or(1).min(1)))
            }
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => {
                Ok(Value::bits(specialized.unwrap_or(0).min(1)))
            }
            (Op::ConstantNull, _) => self.filled(result_type, Scalar::Bits(0)),
            (Op::SpecConstantOp, [Operand::LiteralSpecConstantOpInteger(opcode), rest @ ..]) => {
                let inner =
                    Instruction::new(*opcode, global.result_type, global.result_id, rest.into());
                self.evaluate(&inner)
            }
            _ => self.evaluate(global),
        }
    }

    /// The bits that the pipeline gives a specialization constant.
    fn specialization(&self, constant: &Instruction) -> Option<u64> {
        let module = self.module;
        let number = module.decoration_number(constant.result_id?, Decoration::SpecId)?;
        module.specialization.get(&number).copied()
    }

    /// The value of an integer constant.
    pub(super) fn constant(&self, id: Word) -> OrStop<u64> {
        match self.value(id)?.scalar()? {
            Scalar::Bits(bits) => Ok(bits),
            _ => Err(malformed()),
        }
    }
}

fn is_per_invocation(global: &Instruction) -> bool {
    use StorageClass::{Input, Private};
    let class = global.operands.first();
    matches!(class, Some(Operand::StorageClass(Input | Private)))
}
