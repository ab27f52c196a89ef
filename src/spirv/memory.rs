//! Variables, buffers and composites.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass, Word};

use super::interpret::Place;
use super::machine::Machine;
use super::module::{Type, literal};
use super::value::{
    Name, OUT_OF_BOUNDS, Pointer, Run, Scalar, Undefined, Value, malformed, unmodelled,
};
use crate::number::Dtype;

const UNSET: Scalar = Scalar::Poison(Undefined {
    instruction: Name::Core(Op::Load),
    when: "for a variable that was never set",
});
/// Deeper than SPIR-V lets types nest; it stops a type that contains itself.
const MAX_NESTING: usize = 255;

/// Where a value of some type lies in a buffer. Push constants have no binding.
#[derive(Clone, Copy)]
struct Location {
    binding: Option<u32>,
    offset: usize,
    type_id: Word,
}

impl Machine<'_, '_> {
    /// Runs an instruction that only moves values about, or gives `None` for any other.
    pub fn access(&mut self, instruction: &Instruction) -> Run<Option<Value>> {
        let result_type = instruction.result_type.unwrap_or(0);
        let path = |skip: usize| {
            instruction
                .operands
                .iter()
                .skip(skip)
                .filter_map(literal)
                .map(|index| index as u32)
                .collect::<Vec<_>>()
        };
        let value = match instruction.class.opcode {
            Op::Undef => self.filled(result_type, UNSET)?,
            Op::Variable => self.declare(instruction)?,
            Op::Load => {
                let pointer = as_pointer(self.operand(instruction, 0)?)?.clone();
                let value = self.load(&pointer)?;
                self.relax_through(&pointer, value)
            }
            Op::AccessChain | Op::InBoundsAccessChain => {
                let mut pointer = as_pointer(self.operand(instruction, 0)?)?.clone();
                for index in 1..instruction.operands.len() {
                    pointer.path.push(
                        self.steer(instruction, index)?
                            .try_into()
                            .map_err(|_| OUT_OF_BOUNDS)?,
                    );
                }
                Value::Pointer(pointer)
            }
            Op::ArrayLength => {
                let block = self.locate(as_pointer(self.operand(instruction, 0)?)?)?;
                self.array_length(self.member(block, *path(1).first().ok_or_else(malformed)?)?)?
            }
            Op::CopyObject | Op::CopyLogical => self.operand(instruction, 0)?.clone(),
            Op::CompositeExtract => self.operand(instruction, 0)?.part(&path(1))?.clone(),
            Op::VectorExtractDynamic => {
                let index = self.steer(instruction, 1)? as u32;
                self.operand(instruction, 0)?.part(&[index])?.clone()
            }
            Op::CompositeInsert => {
                let mut composite = self.operand(instruction, 1)?.clone();
                *composite.part_mut(&path(2))? = self.operand(instruction, 0)?.clone();
                composite
            }
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                let parts = (0..instruction.operands.len())
                    .map(|index| self.operand(instruction, index).cloned())
                    .collect::<Run<Vec<_>>>()?;
                let flat = matches!(self.module.get_type(result_type)?, Type::Vector { .. });
                Value::Composite(if flat {
                    parts.iter().flat_map(Value::components).cloned().collect()
                } else {
                    parts
                })
            }
            Op::VectorShuffle => {
                let both = [
                    self.operand(instruction, 0)?.components(),
                    self.operand(instruction, 1)?.components(),
                ]
                .concat();
                Value::Composite(
                    path(2)
                        .into_iter()
                        .map(|index| {
                            both.get(index as usize)
                                .cloned()
                                .unwrap_or(Value::Scalar(UNSET))
                        })
                        .collect(),
                )
            }
            _ => return Ok(None),
        };
        self.spend(size(&value) - 1)?;
        Ok(Some(value))
    }

    pub fn filled(&mut self, type_id: Word, scalar: Scalar) -> Run<Value> {
        self.build(
            Location {
                binding: None,
                offset: 0,
                type_id,
            },
            0,
            &mut |_, _, _| Ok(scalar),
        )
    }

    pub fn store(&mut self, pointer: &Value, value: Value) -> Run<()> {
        let pointer = as_pointer(pointer)?;
        let value = self.relax_through(pointer, value);
        if let Some(variable) = self.variables.get_mut(&pointer.variable) {
            *variable.part_mut(&pointer.path)? = value;
            return Ok(());
        }
        let location = self.locate(pointer)?;
        let mut scalars = Vec::new();
        flatten(&value, &mut scalars);
        let mut scalars = scalars.into_iter();
        self.build(location, 0, &mut |machine, location, dtype| {
            let (binding, scalar) = location.binding.zip(scalars.next()).ok_or_else(malformed)?;
            machine.stored.insert(
                Place {
                    binding,
                    offset: location.offset,
                },
                (scalar, dtype),
            );
            Ok(scalar)
        })?;
        Ok(())
    }

    fn declare(&mut self, instruction: &Instruction) -> Run<Value> {
        let variable = instruction.result_id.ok_or_else(malformed)?;
        let contents = match instruction.operands.as_slice() {
            [_, _initializer] => Some(self.operand(instruction, 1)?.clone()),
            [Operand::StorageClass(StorageClass::Function | StorageClass::Private)] => {
                Some(self.filled(self.pointee(variable)?, UNSET)?)
            }
            [Operand::StorageClass(StorageClass::Input)] => Some(self.built_in(variable)?),
            [
                Operand::StorageClass(
                    StorageClass::StorageBuffer
                    | StorageClass::Uniform
                    | StorageClass::PushConstant,
                ),
            ] => None,
            _ => return unmodelled("shared memory or an image"),
        };
        self.variables
            .extend(contents.map(|contents| (variable, contents)));
        Ok(Value::Pointer(Pointer {
            variable,
            path: Default::default(),
            relaxed: false,
        }))
    }

    fn built_in(&self, variable: Word) -> Run<Value> {
        let index = u64::from(self.invocation.index);
        let group_size = || match super::group_size(&self.module.source) {
            Some([size, 1, 1]) if size > 0 => Ok(size),
            _ => unmodelled("a workgroup of several dimensions"),
        };
        match self.module.decoration(variable, None, Decoration::BuiltIn) {
            Some(Operand::BuiltIn(BuiltIn::GlobalInvocationId)) => Ok(Value::Composite(
                [self.invocation.index.into(), 0, 0].map(Value::bits).into(),
            )),
            Some(Operand::BuiltIn(BuiltIn::WorkgroupId)) => Ok(Value::Composite(
                [index / group_size()?, 0, 0].map(Value::bits).into(),
            )),
            Some(Operand::BuiltIn(BuiltIn::LocalInvocationId)) => Ok(Value::Composite(
                [index % group_size()?, 0, 0].map(Value::bits).into(),
            )),
            Some(Operand::BuiltIn(BuiltIn::LocalInvocationIndex)) => {
                Ok(Value::bits(index % group_size()?))
            }
            Some(Operand::BuiltIn(BuiltIn::NumWorkgroups))
                if let Some(groups) = self.module.groups =>
            {
                Ok(Value::Composite(
                    [groups.into(), 1, 1].map(Value::bits).into(),
                ))
            }
            other => unmodelled(format_args!("the input {other:?}")),
        }
    }

    fn load(&mut self, pointer: &Pointer) -> Run<Value> {
        if let Some(variable) = self.variables.get(&pointer.variable) {
            return variable.part(&pointer.path).cloned();
        }
        self.build(
            self.locate(pointer)?,
            0,
            &mut |machine,
                  Location {
                      binding, offset, ..
                  },
                  dtype| {
                if let Some(&(scalar, _)) =
                    binding.and_then(|binding| machine.stored.get(&Place { binding, offset }))
                {
                    return Ok(scalar);
                }
                let buffer = match binding {
                    Some(binding) => machine
                        .invocation
                        .inputs
                        .iter()
                        .find(|input| input.0 == binding)
                        .map_or(&[][..], |input| input.1),
                    None => machine.invocation.push,
                };
                let bytes = buffer
                    .get(offset..offset + dtype.bits as usize / 8)
                    .ok_or(OUT_OF_BOUNDS)?;
                Ok(Scalar::Bits(crate::number::little_endian(bytes)))
            },
        )
    }

    fn array_length(&self, array: Location) -> Run<Value> {
        let buffer = self
            .invocation
            .inputs
            .iter()
            .find(|input| Some(input.0) == array.binding);
        // Only a module with a fixed launch is shown buffers as long as the device's.
        let Some((_, bytes)) = buffer.filter(|_| self.module.groups.is_some()) else {
            return unmodelled(Name::Core(Op::ArrayLength));
        };
        let stride = self
            .module
            .number(array.type_id, None, Decoration::ArrayStride)
            .unwrap_or(0);
        let len = bytes
            .len()
            .saturating_sub(array.offset)
            .checked_div(stride as usize)
            .ok_or_else(malformed)?;
        Ok(Value::bits(len as u64))
    }

    pub fn pointee(&self, variable: Word) -> Run<Word> {
        if let Type::Pointer(pointee) = *self.module.get_type(self.module.type_of(variable)?)? {
            Ok(pointee)
        } else {
            Err(malformed())
        }
    }

    fn locate(&self, pointer: &Pointer) -> Run<Location> {
        let binding = self
            .module
            .number(pointer.variable, None, Decoration::Binding);
        let whole = Location {
            binding,
            offset: 0,
            type_id: self.pointee(pointer.variable)?,
        };
        pointer
            .path
            .iter()
            .try_fold(whole, |location, &index| self.member(location, index))
    }

    fn member(&self, outer: Location, index: u32) -> Run<Location> {
        let module = self.module;
        let (type_id, step) = match *module.get_type(outer.type_id)? {
            Type::Vector { element, .. } => (
                element,
                index as usize * module.shape(element)?.0.bits as usize / 8,
            ),
            Type::Array { element, .. } => (
                element,
                index as usize
                    * module
                        .number(outer.type_id, None, Decoration::ArrayStride)
                        .unwrap_or(0) as usize,
            ),
            Type::Struct(ref members) => (
                *members.get(index as usize).ok_or_else(malformed)?,
                module
                    .number(outer.type_id, Some(index), Decoration::Offset)
                    .unwrap_or(0) as usize,
            ),
            _ => return Err(malformed()),
        };
        Ok(Location {
            offset: outer
                .offset
                .checked_add(step)
                .filter(|&offset| offset < 1 << 40)
                .ok_or(OUT_OF_BOUNDS)?,
            type_id,
            ..outer
        })
    }

    /// Makes a value of the location's type, asking `leaf` for each scalar in order.
    fn build(
        &mut self,
        location: Location,
        depth: usize,
        leaf: &mut dyn FnMut(&mut Self, Location, Dtype) -> Run<Scalar>,
    ) -> Run<Value> {
        self.spend(1)?;
        let len = match *self.module.get_type(location.type_id)? {
            _ if depth > MAX_NESTING => return Err(malformed()),
            Type::Scalar(dtype) => return leaf(self, location, dtype).map(Value::Scalar),
            Type::Vector { len, .. } => len,
            Type::Array { len: Some(len), .. } => match self.value(len)?.scalar()? {
                Scalar::Bits(len) => len as u32,
                _ => return Err(malformed()),
            },
            Type::Struct(ref members) => members.len() as u32,
            _ => return unmodelled("a variable that holds a pointer or an unsized array"),
        };
        (0..len)
            .map(|index| self.build(self.member(location, index)?, depth + 1, leaf))
            .collect::<Run<_>>()
            .map(Value::Composite)
    }
}

fn as_pointer(value: &Value) -> Run<&Pointer> {
    if let Value::Pointer(pointer) = value {
        Ok(pointer)
    } else {
        Err(malformed())
    }
}

fn flatten(value: &Value, scalars: &mut Vec<Scalar>) {
    match value {
        Value::Composite(parts) => parts.iter().for_each(|part| flatten(part, scalars)),
        other => scalars.extend(other.scalar()),
    }
}

fn size(value: &Value) -> usize {
    if let Value::Composite(parts) = value {
        1 + parts.iter().map(size).sum::<usize>()
    } else {
        1
    }
}
