//! Instructions that build vectors, arrays and structures, or take them apart.

use rspirv::dr::Instruction;
use rspirv::spirv::Op;

use super::Machine;
use crate::spirv::interpreter::value::{UNSET, Value};
use crate::spirv::query::literal;
use crate::spirv::stop::OrStop;
use crate::spirv::types::Type;

impl Machine<'_, '_> {
    /// `None` for any other kind of instruction.
    pub(super) fn composite_instruction(
        &mut self,
        instruction: &Instruction,
    ) -> OrStop<Option<Value>> {
        Ok(Some(match instruction.class.opcode {
            Op::CopyObject | Op::CopyLogical => self.operand(instruction, 0)?.clone(),
            Op::CompositeExtract => {
                let composite = self.operand(instruction, 0)?;
                composite.part(&indices(instruction))?.clone()
            }
            Op::VectorExtractDynamic => {
                let index = self.steering_bits(instruction, 1)? as u32;
                self.operand(instruction, 0)?.part(&[index])?.clone()
            }
            Op::CompositeInsert => {
                let mut composite = self.operand(instruction, 1)?.clone();
                let part = self.operand(instruction, 0)?.clone();
                *composite.part_mut(&indices(instruction))? = part;
                composite
            }
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                self.construct(instruction)?
            }
            Op::VectorShuffle => self.shuffle(instruction)?,
            _ => return Ok(None),
        }))
    }

    fn construct(&self, instruction: &Instruction) -> OrStop<Value> {
        let mut parts = self.operands_from(instruction, 0)?;
        let result_type = self.module.get_type(instruction.result_type.unwrap_or(0))?;
        // A vector may be made of shorter ones.
        if let Type::Vector { .. } = result_type {
            parts = parts.iter().flat_map(Value::components).cloned().collect();
        }
        Ok(Value::Composite(parts))
    }

    fn shuffle(&self, instruction: &Instruction) -> OrStop<Value> {
        let first = self.operand(instruction, 0)?.components();
        let second = self.operand(instruction, 1)?.components();
        let both = [first, second].concat();
        let mut picked = Vec::new();
        for index in indices(instruction) {
            let component = both.get(index as usize).cloned();
            picked.push(component.unwrap_or(Value::Scalar(UNSET)));
        }
        Ok(Value::Composite(picked))
    }
}

/// The literals that follow an instruction's ids.
fn indices(instruction: &Instruction) -> Vec<u32> {
    let literals = instruction.operands.iter().filter_map(literal);
    literals.map(|index| index as u32).collect()
}
