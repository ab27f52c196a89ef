//! Variables, and pointers into them.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

use super::Machine;
use crate::spirv::interpreter::value::{Pointer, Scalar, Storage, UNSET, Value};
use crate::spirv::opcode::Opcode;
use crate::spirv::query::{id, literal};
use crate::spirv::stop::{OrStop, Stop, Undefined, malformed, unmodelled};

pub(super) const PAST_ARRAY: &str = "for an index out of bounds";

/// The instruction that reads or writes memory.
#[derive(Clone, Copy)]
pub struct Accessor {
    pub opcode: Op,
    /// That of its result; for a store, that of its pointer.
    pub id: Word,
}

impl Accessor {
    pub fn of(instruction: &Instruction) -> OrStop<Self> {
        Ok(Self {
            opcode: instruction.class.opcode,
            id: instruction
                .result_id
                .map_or_else(|| id(instruction, 0), Ok)?,
        })
    }

    pub fn undefined(self, when: &'static str) -> Undefined {
        Undefined::new(Opcode::Core(self.opcode), when).at(self.id)
    }
}

impl Machine<'_, '_> {
    /// `None` for any other kind of instruction.
    pub(super) fn memory_instruction(
        &mut self,
        instruction: &Instruction,
    ) -> OrStop<Option<Value>> {
        Ok(Some(match instruction.class.opcode {
            Op::Undef => self.filled(instruction.result_type.unwrap_or(0), UNSET)?,
            Op::Variable => self.declare(instruction)?,
            Op::Load => self.load(id(instruction, 0)?, Accessor::of(instruction)?)?,
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(instruction)?,
            Op::ArrayLength => {
                let block = self.operand(instruction, 0)?.pointer()?;
                let member = instruction.operands.get(1).and_then(literal);
                self.array_length(block, member.ok_or_else(malformed)? as u32)?
            }
            _ => return Ok(None),
        }))
    }

    fn access_chain(&mut self, instruction: &Instruction) -> OrStop<Value> {
        let mut pointer = self.operand(instruction, 0)?.pointer()?.clone();
        for position in 1..instruction.operands.len() {
            let index = self.steering_bits(instruction, position)?;
            pointer.path.push(index.try_into().unwrap_or(u32::MAX));
            let node = self.operand(instruction, position)?.node();
            pointer.node = self.join(pointer.node, node);
        }
        Ok(Value::Pointer(pointer))
    }

    pub(super) fn load(&mut self, pointer_id: Word, reader: Accessor) -> OrStop<Value> {
        let pointer = self.value(pointer_id)?.pointer()?.clone();
        let value = match pointer.storage {
            Storage::Own => self.load_own(&pointer, pointer_id, reader)?,
            Storage::Shared => self.load_shared(&pointer, reader)?,
            Storage::Buffer => self.load_from_buffer(&pointer, reader)?,
        };
        let value = self.depending_on(value, pointer.node);
        Ok(self.relax_through(&pointer, value))
    }

    fn load_own(&mut self, pointer: &Pointer, pointer_id: Word, reader: Accessor) -> OrStop<Value> {
        let contents = self.thread.variables.get(&pointer.variable);
        let Some(part) = contents.ok_or_else(malformed)?.part(&pointer.path)? else {
            let type_id = self.module.pointee(pointer_id)?;
            return self.undefined_value(type_id, reader.undefined(PAST_ARRAY));
        };
        let mut value = part.clone();
        value.change_scalars(&mut |own| {
            if let Ok(Scalar::Poison(why)) = own.scalar() {
                own.set_scalar(Scalar::Poison(why.at(reader.id)));
            }
        });
        Ok(value)
    }

    pub(super) fn execute_store(&mut self, store: &Instruction) -> OrStop<()> {
        let value = self.operand(store, 1)?.clone();
        let type_id = self.module.type_of(id(store, 1)?)?;
        // A store has no id, and so no decoration of its own.
        let value = self.moved(0, type_id, value);
        let pointer = id(store, 0)?;
        let mut writer = Accessor::of(store)?;
        // A whole variable is stored with no access chain, and its own line is elsewhere.
        if self.value(pointer)?.pointer()?.path.is_empty() {
            writer.id = id(store, 1)?;
        }
        self.store_by(pointer, value, writer)
    }

    pub(super) fn copy_memory(&mut self, copy: &Instruction) -> OrStop<()> {
        let source = id(copy, 1)?;
        let value = self.load(source, Accessor::of(copy)?)?;
        let value = self.moved(0, self.module.pointee(source)?, value);
        self.store(id(copy, 0)?, value)
    }

    pub(super) fn store(&mut self, pointer: Word, value: Value) -> OrStop<()> {
        let writer = Accessor {
            opcode: Op::Store,
            id: pointer,
        };
        self.store_by(pointer, value, writer)
    }

    pub(super) fn store_by(&mut self, pointer: Word, value: Value, writer: Accessor) -> OrStop<()> {
        let pointer = self.value(pointer)?.pointer()?.clone();
        let value = self.relax_through(&pointer, value);
        let value = self.depending_on(value, pointer.node);
        match pointer.storage {
            Storage::Own => self.store_own(&pointer, value, writer),
            Storage::Shared => {
                let value = self.published(value);
                self.store_shared(&pointer, &value, writer)
            }
            Storage::Buffer => {
                let value = self.published(value);
                self.store_in_buffer(&pointer, &value, writer)
            }
        }
    }

    fn store_own(&mut self, pointer: &Pointer, value: Value, writer: Accessor) -> OrStop<()> {
        let value = self.guarded(value);
        let contents = self.thread.variables.get_mut(&pointer.variable);
        let part = contents.ok_or_else(malformed)?.part_mut(&pointer.path)?;
        *part.ok_or(Stop::Undefined(writer.undefined(PAST_ARRAY)))? = value;
        Ok(())
    }

    fn declare(&mut self, declaration: &Instruction) -> OrStop<Value> {
        let variable = declaration.result_id.ok_or_else(malformed)?;
        let storage = self.storage(declaration, variable)?;
        if storage == Storage::Own {
            let contents = match declaration.operands[..] {
                [_, ref _initializer] => self.operand(declaration, 1)?.clone(),
                [Operand::StorageClass(StorageClass::Input)] => self.built_in(variable)?,
                _ => self.filled(self.module.pointee(variable)?, UNSET)?,
            };
            self.thread.variables.insert(variable, contents);
        }
        Ok(Value::Pointer(Pointer::to(variable, storage)))
    }

    fn storage(&self, declaration: &Instruction, variable: Word) -> OrStop<Storage> {
        use StorageClass::*;
        let Some(&Operand::StorageClass(class)) = declaration.operands.first() else {
            return Err(malformed());
        };
        let module = self.module;
        match class {
            Function | Private | Input => Ok(Storage::Own),
            StorageBuffer | Uniform | PushConstant => Ok(Storage::Buffer),
            // Blocks in shared memory lie on top of each other.
            Workgroup if !module.is_decorated(module.pointee(variable)?, Decoration::Block) => {
                Ok(Storage::Shared)
            }
            _ => unmodelled(format_args!("a variable of the class {class:?}")),
        }
    }
}
