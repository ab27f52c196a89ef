//! Variables, and pointers into them.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass, Word};

use super::Machine;
use crate::spirv::interpreter::value::{OUT_OF_BOUNDS, Pointer, UNSET, Value};
use crate::spirv::query::{group_size, literal};
use crate::spirv::stop::{OrStop, malformed, unmodelled};

impl Machine<'_, '_> {
    /// `None` for any other kind of instruction.
    pub(super) fn memory_instruction(
        &mut self,
        instruction: &Instruction,
    ) -> OrStop<Option<Value>> {
        Ok(Some(match instruction.class.opcode {
            Op::Undef => self.filled(instruction.result_type.unwrap_or(0), UNSET)?,
            Op::Variable => self.declare(instruction)?,
            Op::Load => {
                let pointer = self.operand(instruction, 0)?.pointer()?.clone();
                self.load(&pointer)?
            }
            Op::AccessChain | Op::InBoundsAccessChain => {
                let mut pointer = self.operand(instruction, 0)?.pointer()?.clone();
                for position in 1..instruction.operands.len() {
                    let index = u32::try_from(self.steering_bits(instruction, position)?);
                    pointer.path.push(index.map_err(|_| OUT_OF_BOUNDS)?);
                }
                Value::Pointer(pointer)
            }
            Op::ArrayLength => {
                let block = self.operand(instruction, 0)?.pointer()?;
                let member = instruction.operands.get(1).and_then(literal);
                self.array_length(block, member.ok_or_else(malformed)? as u32)?
            }
            _ => return Ok(None),
        }))
    }

    fn load(&mut self, pointer: &Pointer) -> OrStop<Value> {
        let value = match self.variables.get(&pointer.variable) {
            Some(contents) => contents.part(&pointer.path)?.clone(),
            None => self.load_from_buffer(pointer)?,
        };
        Ok(self.relax_through(pointer, value))
    }

    pub(super) fn store(&mut self, pointer: Word, value: Value) -> OrStop<()> {
        let pointer = self.value(pointer)?.pointer()?.clone();
        let value = self.relax_through(&pointer, value);
        match self.variables.get_mut(&pointer.variable) {
            Some(contents) => *contents.part_mut(&pointer.path)? = value,
            None => self.store_in_buffer(&pointer, &value)?,
        }
        Ok(())
    }

    fn declare(&mut self, declaration: &Instruction) -> OrStop<Value> {
        let variable = declaration.result_id.ok_or_else(malformed)?;
        if let Some(contents) = self.first_contents(declaration, variable)? {
            self.variables.insert(variable, contents);
        }
        Ok(Value::Pointer(Pointer {
            variable,
            path: Default::default(),
            relaxed: false,
        }))
    }

    /// `None` for a variable that lies in a buffer.
    fn first_contents(&mut self, declaration: &Instruction, id: Word) -> OrStop<Option<Value>> {
        use StorageClass::{Function, Input, Private, PushConstant, StorageBuffer, Uniform};
        Ok(Some(match declaration.operands[..] {
            [_, ref _initializer] => self.operand(declaration, 1)?.clone(),
            [Operand::StorageClass(Function | Private)] => {
                self.filled(self.module.pointee(id)?, UNSET)?
            }
            [Operand::StorageClass(Input)] => self.built_in(id)?,
            [Operand::StorageClass(StorageBuffer | Uniform | PushConstant)] => return Ok(None),
            _ => return unmodelled("shared memory or an image"),
        }))
    }

    fn built_in(&self, variable: Word) -> OrStop<Value> {
        let decoration = self.module.decoration(variable, Decoration::BuiltIn);
        let unknown = || unmodelled(format_args!("the input {decoration:?}"));
        let Some(Operand::BuiltIn(built_in)) = decoration else {
            return unknown();
        };
        let index = u64::from(self.invocation.index);
        Ok(match (built_in, self.module.groups) {
            (BuiltIn::GlobalInvocationId, _) => vector(index, 0, 0),
            (BuiltIn::WorkgroupId, _) => vector(index / self.group_size()?, 0, 0),
            (BuiltIn::LocalInvocationId, _) => vector(index % self.group_size()?, 0, 0),
            (BuiltIn::LocalInvocationIndex, _) => Value::bits(index % self.group_size()?),
            (BuiltIn::NumWorkgroups, Some(groups)) => vector(groups.into(), 1, 1),
            _ => return unknown(),
        })
    }

    fn group_size(&self) -> OrStop<u64> {
        match group_size(&self.module.source) {
            Some([size, 1, 1]) if size > 0 => Ok(size),
            _ => unmodelled("a workgroup of several dimensions"),
        }
    }
}

fn vector(x: u64, y: u64, z: u64) -> Value {
    Value::Composite(vec![Value::bits(x), Value::bits(y), Value::bits(z)])
}
