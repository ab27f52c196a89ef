//! Instructions that build vectors, arrays and structures, or take them apart.

use rspirv::dr::Instruction;
use rspirv::spirv::Op;

use super::Machine;
use super::memory::{Accessor, PAST_ARRAY};
use crate::spirv::interpreter::value::{UNSET, Value};
use crate::spirv::query::literal;
use crate::spirv::stop::{OrStop, malformed};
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
                let part = self.operand(instruction, 0)?.part(&indices(instruction))?;
                part.ok_or_else(malformed)?.clone()
            }
            Op::CompositeInsert => {
                let mut composite = self.operand(instruction, 1)?.clone();
                let part = composite.part_mut(&indices(instruction))?;
                *part.ok_or_else(malformed)? = self.operand(instruction, 0)?.clone();
                composite
            }
            Op::VectorExtractDynamic => self.extract_component(instruction)?,
            Op::VectorInsertDynamic => self.insert_component(instruction)?,
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                self.construct(instruction)?
            }
            Op::VectorShuffle => self.shuffle(instruction)?,
            _ => return Ok(None),
        }))
    }

    fn extract_component(&mut self, instruction: &Instruction) -> OrStop<Value> {
        let index = self.steering_bits(instruction, 1)? as usize;
        let component = match self.operand(instruction, 0)?.components().get(index) {
            Some(component) => component.clone(),
            None => self.past_vector(instruction)?,
        };
        Ok(self.depending_on(component, self.operand(instruction, 1)?.node()))
    }

    fn insert_component(&mut self, instruction: &Instruction) -> OrStop<Value> {
        let index = self.steering_bits(instruction, 2)? as usize;
        let mut components = self.operand(instruction, 0)?.components().to_vec();
        let Some(component) = components.get_mut(index) else {
            return self.past_vector(instruction);
        };
        let inserted = self.operand(instruction, 1)?.clone();
        *component = self.depending_on(inserted, self.operand(instruction, 2)?.node());
        Ok(Value::Composite(components))
    }

    /// The result of an instruction whose index is past its vector.
    fn past_vector(&mut self, instruction: &Instruction) -> OrStop<Value> {
        let why = Accessor::of(instruction)?.undefined(PAST_ARRAY);
        self.undefined_value(instruction.result_type.unwrap_or(0), why)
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
