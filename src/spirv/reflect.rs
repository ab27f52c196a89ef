//! What a module from another compiler expects of its caller.

use std::collections::HashSet;
use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, ExecutionModel, Op, StorageClass, Word};

use super::Pipeline;
use super::demands::{check_enabled, resources};
use super::module::{Module, Type, id, literal};
use super::usage::{Usage, usages};
use crate::number::Dtype;

/// The least that Vulkan guarantees for a uniform buffer.
const MAX_BLOCK_BYTES: usize = 16384;
const MAX_NESTING: usize = 8;

/// What a buffer's decorations allow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Both,
    Write,
}

pub struct Buffer {
    pub variable: Word,
    pub element: Dtype,
    /// How many elements are in each of its vectors; 1 for scalars.
    pub vector: usize,
    pub declared: Access,
    pub usage: Usage,
    /// Empty if the module was stripped of names.
    name: String,
    set: u32,
    binding: u32,
}

impl Buffer {
    /// Its set and binding.
    pub fn slot(&self) -> (u32, u32) {
        (self.set, self.binding)
    }
}

impl fmt::Display for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let qualifier = match self.declared {
            Access::Read => "readonly ",
            Access::Both => "",
            Access::Write => "writeonly ",
        };
        let usage = match (self.usage.loaded, self.usage.stored) {
            (true, true) => "read and written",
            (true, false) => "read",
            (false, true) => "written",
            (false, false) => "neither read nor written",
        };
        let Self {
            set,
            binding,
            element,
            name,
            ..
        } = self;
        write!(
            formatter,
            "set {set}, binding {binding}: {qualifier}{element} {name}[], {usage}"
        )
    }
}

/// A number that the caller supplies.
pub struct Parameter {
    /// Empty if the module was stripped of names.
    pub name: String,
    /// `push:OFFSET`, `uniformBINDING:OFFSET` or `spec:ID`.
    pub address: String,
    pub dtype: Dtype,
    /// The variable of its block, or the specialization constant itself.
    pub id: Word,
    /// `None` for a specialization constant.
    pub offset: Option<usize>,
}

#[derive(Default)]
pub struct Interface {
    /// The storage buffers, by set and binding.
    pub buffers: Vec<Buffer>,
    pub push: Option<Word>,
    pub uniforms: Vec<Word>,
    pub parameters: Vec<Parameter>,
}

pub fn reflect(words: &[u32]) -> Result<Interface> {
    let module = Module::parse(&Pipeline {
        words: words.into(),
        ..Pipeline::default()
    })?;
    check(&module)?;
    let (source, mut interface) = (&module.source, Interface::default());

    for global in &source.types_global_values {
        let (Some(result), Some(type_id)) = (global.result_id, global.result_type) else {
            continue;
        };
        if let Some(number) = module.number(result, None, Decoration::SpecId) {
            let (name, dtype) = (module.name(result, None), module.scalar(type_id)?);
            interface.parameters.push(Parameter {
                name,
                address: format!("spec:{number}"),
                dtype,
                id: result,
                offset: None,
            });
        }
    }
    let usages = usages(source);
    for (global, class) in resources(source) {
        if let (Some(variable), Some(pointer)) = (global.result_id, global.result_type) {
            let usage = usages.get(&variable).copied().unwrap_or_default();
            interface.add_variable(&module, variable, pointer, class, usage)?;
        }
    }
    interface.buffers.sort_by_key(Buffer::slot);
    Ok(interface)
}

fn check(module: &Module) -> Result<()> {
    let source = &module.source;
    ensure!(
        !source
            .types_global_values
            .iter()
            .any(|global| matches!(global.class.opcode, Op::TypeImage | Op::TypeSampler)),
        "it works on images, and only buffers can be tested; give its arithmetic with --expr"
    );
    ensure!(
        matches!(&source.entry_points[..], [entry] if entry.operands[0] == Operand::ExecutionModel(ExecutionModel::GLCompute)),
        "it must have one entry point, a compute shader"
    );
    let header = source.header.as_ref().context("it has no header")?;
    ensure!(
        header.version() <= (1, 5),
        "it is newer than SPIR-V 1.5; compile it for Vulkan 1.2"
    );
    check_enabled(source)?;
    super::check_size(source, 1)?;
    let defined: HashSet<_> = source
        .all_inst_iter()
        .filter_map(|instruction| instruction.result_id)
        .collect();
    let mut named = source.all_inst_iter().flat_map(|instruction| {
        instruction
            .operands
            .iter()
            .filter_map(Operand::id_ref_any)
            .chain(instruction.result_type)
    });
    ensure!(
        module.bound <= header.bound as usize
            && header.bound < 1 << 22
            && named.all(|id| defined.contains(&id)),
        "it uses an id that it does not define; spirv-val can say more"
    );
    Ok(())
}

impl Interface {
    fn add_variable(
        &mut self,
        module: &Module,
        variable: Word,
        pointer: Word,
        class: StorageClass,
        usage: Usage,
    ) -> Result<()> {
        let number = |decoration| module.number(variable, None, decoration).unwrap_or(0);
        let (set, binding) = (
            number(Decoration::DescriptorSet),
            number(Decoration::Binding),
        );
        let Ok(&Type::Pointer(block)) = module.get_type(pointer) else {
            bail!("a variable's type is no pointer")
        };
        let class = match class {
            StorageClass::Uniform if module.is_decorated(block, Decoration::BufferBlock) => {
                StorageClass::StorageBuffer
            }
            class => class,
        };
        let prefix = match class {
            StorageClass::StorageBuffer => {
                let (element, bytes) = module.element(block, 0).with_context(|| {
                    format!(
                        "the buffer at binding {binding} is not a plain array of numbers or vectors"
                    )
                })?;
                let has = |decoration| {
                    module.is_decorated(variable, decoration)
                        || module.member_has(block, decoration)
                };
                let declared = match (has(Decoration::NonWritable), has(Decoration::NonReadable)) {
                    (true, _) => Access::Read,
                    (_, true) => Access::Write,
                    _ => Access::Both,
                };
                let vector = (bytes / (element.bits as usize).div_ceil(8)).max(1);
                let member = module.name(block, Some(0));
                let name = if member.is_empty() {
                    module.name(variable, None)
                } else {
                    member
                };
                self.buffers.push(Buffer {
                    variable,
                    element,
                    vector,
                    declared,
                    usage,
                    name,
                    set,
                    binding,
                });
                return Ok(());
            }
            StorageClass::PushConstant => {
                self.push = Some(variable);
                "push".into()
            }
            StorageClass::Uniform => {
                self.uniforms.push(variable);
                format!("uniform{binding}")
            }
            StorageClass::Workgroup => return Ok(()),
            class => bail!("it has a variable in {class:?} storage, which ulpfuzz cannot supply"),
        };
        let mut fields = Vec::new();
        module.fields(block, String::new(), 0, 0, &mut fields)?;
        self.parameters
            .extend(fields.into_iter().map(|(name, offset, dtype)| Parameter {
                name,
                address: format!("{prefix}:{offset}"),
                dtype,
                id: variable,
                offset: Some(offset),
            }));
        Ok(())
    }
}

impl Module {
    fn name(&self, target: Word, member: Option<u32>) -> String {
        let name =
            self.source
                .debug_names
                .iter()
                .find_map(|debug| match (&debug.operands[..], member) {
                    ([Operand::IdRef(id), Operand::LiteralString(name)], None) if *id == target => {
                        Some(name)
                    }
                    (
                        [
                            Operand::IdRef(id),
                            Operand::LiteralBit32(index),
                            Operand::LiteralString(name),
                        ],
                        Some(member),
                    ) => (*id == target && *index == member).then_some(name),
                    _ => None,
                });
        name.cloned().unwrap_or_default()
    }

    fn member_has(&self, block: Word, decoration: Decoration) -> bool {
        let wanted = [
            Operand::IdRef(block),
            Operand::LiteralBit32(0),
            Operand::Decoration(decoration),
        ];
        self.source
            .annotations
            .iter()
            .any(|annotation| annotation.operands == wanted)
    }

    fn scalar(&self, type_id: Word) -> Result<Dtype> {
        self.shape(type_id)
            .map(|shape| shape.0)
            .map_err(|_| anyhow!("a specialization constant is not a number"))
    }

    /// The scalar that a type is packed with, and the bytes that it takes, or one element of it if it is unsized.
    fn element(&self, type_id: Word, depth: usize) -> Option<(Dtype, usize)> {
        match *self
            .get_type(type_id)
            .ok()
            .filter(|_| depth < MAX_NESTING)?
        {
            Type::Scalar(_) | Type::Vector { .. } if depth > 1 => {
                let (dtype, len) = self.shape(type_id).ok()?;
                Some((dtype, len.unwrap_or(1) * dtype.bits as usize / 8))
            }
            Type::Array { element, len: None } if depth > 0 => {
                self.element(element, depth + 1).filter(|&(_, bytes)| {
                    self.number(type_id, None, Decoration::ArrayStride) == Some(bytes as u32)
                })
            }
            Type::Struct(ref members)
                if members.len() == 1
                    && self.number(type_id, Some(0), Decoration::Offset)? == 0 =>
            {
                self.element(members[0], depth + 1)
            }
            _ => None,
        }
    }

    /// Lists the scalars of a block, with names such as `size.x` and `strides.2`.
    fn fields(
        &self,
        type_id: Word,
        name: String,
        offset: usize,
        depth: usize,
        out: &mut Vec<(String, usize, Dtype)>,
    ) -> Result<()> {
        ensure!(
            depth < MAX_NESTING && offset < MAX_BLOCK_BYTES && out.len() < MAX_BLOCK_BYTES,
            "a block of parameters is too large or too deeply nested"
        );
        let unsuitable = || {
            anyhow!("a block of parameters holds something other than numbers, vectors and arrays")
        };
        let parts: Vec<(Word, String, usize)> =
            match *self.get_type(type_id).map_err(|_| unsuitable())? {
                Type::Scalar(dtype) if dtype != Dtype::BOOL => {
                    out.push((name, offset, dtype));
                    return Ok(());
                }
                Type::Vector { element, len } => {
                    let width = self.shape(element).map_err(|_| unsuitable())?.0.bits as usize / 8;
                    (0..len as usize)
                        .map(|index| (element, "xyzw"[index..=index].into(), index * width))
                        .collect()
                }
                Type::Array {
                    element,
                    len: Some(len),
                } => {
                    let stride = self
                        .number(type_id, None, Decoration::ArrayStride)
                        .ok_or_else(unsuitable)? as usize;
                    let len = constant(&self.source, len)
                        .ok_or_else(unsuitable)?
                        .min(MAX_BLOCK_BYTES as u64 + 1) as usize;
                    (0..len)
                        .map(|index| (element, index.to_string(), index * stride))
                        .collect()
                }
                Type::Struct(ref members) => (0..)
                    .zip(members)
                    .map(|(index, &member)| {
                        let offset = self
                            .number(type_id, Some(index), Decoration::Offset)
                            .unwrap_or(0);
                        (member, self.name(type_id, Some(index)), offset as usize)
                    })
                    .collect(),
                _ => Vec::new(),
            };
        ensure!(!parts.is_empty(), unsuitable());
        parts.into_iter().try_for_each(|(part, own, step)| {
            let name = format!("{name}.{own}").trim_matches('.').into();
            self.fields(part, name, offset + step, depth + 1, out)
        })
    }
}

fn definition(module: &rspirv::dr::Module, result: Word) -> Option<&Instruction> {
    module
        .types_global_values
        .iter()
        .find(|global| global.result_id == Some(result))
}

fn constant(module: &rspirv::dr::Module, result: Word) -> Option<u64> {
    literal(
        definition(module, result)
            .filter(|global| global.result_type.is_some())?
            .operands
            .first()?,
    )
}

/// The workgroup's size, with specialization constants at their defaults.
pub fn group_size(module: &rspirv::dr::Module) -> Option<[u64; 3]> {
    use rspirv::spirv::{BuiltIn, ExecutionMode};
    let built_in = module.annotations.iter().find(|note| {
        note.operands
            .contains(&Operand::BuiltIn(BuiltIn::WorkgroupSize))
    });
    let sizes = match built_in {
        Some(note) => &definition(module, id(note, 0).ok()?)?.operands[..],
        None => module
            .execution_modes
            .iter()
            .find_map(|mode| match &mode.operands[..] {
                [
                    _,
                    Operand::ExecutionMode(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId),
                    sizes @ ..,
                ] => Some(sizes),
                _ => None,
            })?,
    };
    let size =
        |operand: &Operand| literal(operand).or_else(|| constant(module, operand.id_ref_any()?));
    sizes
        .iter()
        .map(size)
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}
