//! What a module from another compiler expects of its caller.

mod interface;
mod layout;

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use interface::Access;
pub use interface::{Interface, Parameter, StorageBuffer};
pub use layout::BlockField;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, ExecutionModel, GlslStd450Op, Op, StorageClass, Word};

use super::demands::{check_enabled, resources};
use super::module::{MAX_IDS, Module};
use super::pipeline::Pipeline;
use super::query::{code, float_types, globals, ids};
use super::size::check_size;
use super::usage::{Usage, usages};
use crate::number::Dtype;

pub fn reflect(words: &[u32]) -> Result<Interface> {
    let module = Module::parse(&Pipeline {
        words: words.into(),
        ..Pipeline::default()
    })?;
    check(&module)?;
    let mut interface = Interface {
        parameters: specialization_constants(&module)?,
        packs_halves: packs_halves(&module),
        floats: float_dtypes(&module),
        ..Interface::default()
    };
    let usages = usages(&module.source);
    let used: HashSet<_> = resources(&module.source)
        .filter_map(|(global, _)| global.result_id)
        .collect();
    for global in globals(&module.source, Op::Variable) {
        let (Some(id), Some(&Operand::StorageClass(class))) =
            (global.result_id, global.operands.first())
        else {
            continue;
        };
        let variable = Variable {
            module: &module,
            id,
            class,
            usage: usages.get(&id).copied().unwrap_or_default(),
            is_used: used.contains(&id),
        };
        // What the code never uses need not be understood.
        match variable.add_to(&mut interface) {
            Err(error) if variable.is_used => return Err(error),
            _ => {}
        }
    }
    interface.buffers.sort_by_key(StorageBuffer::slot);
    Ok(interface)
}

fn check(module: &Module) -> Result<()> {
    let source = &module.source;
    let declares = |opcode| globals(source, opcode).next().is_some();
    ensure!(
        !declares(Op::TypeImage) && !declares(Op::TypeSampler),
        "it works on images, and only buffers can be tested; give its arithmetic with --expr"
    );
    let compute = Operand::ExecutionModel(ExecutionModel::GLCompute);
    ensure!(
        matches!(&source.entry_points[..], [entry] if entry.operands[0] == compute),
        "it must have one entry point, a compute shader"
    );
    let header = source.header.as_ref().context("it has no header")?;
    check_enabled(source)?;
    check_size(source, 1)?;
    let has_true_bound = module.id_bound <= header.bound as usize && header.bound <= MAX_IDS;
    ensure!(
        has_true_bound && defines_every_id(source),
        "it uses an id that it does not define"
    );
    Ok(())
}

fn defines_every_id(source: &dr::Module) -> bool {
    let mut defined = HashSet::new();
    let mut used = HashSet::new();
    for instruction in source.all_inst_iter() {
        defined.extend(instruction.result_id);
        used.extend(instruction.result_type);
        used.extend(ids(instruction));
    }
    used.is_subset(&defined)
}

fn specialization_constants(module: &Module) -> Result<Vec<Parameter>> {
    let mut parameters = Vec::new();
    for global in &module.source.types_global_values {
        let (Some(id), Some(type_id)) = (global.result_id, global.result_type) else {
            continue;
        };
        let Some(number) = module.decoration_number(id, Decoration::SpecId) else {
            continue;
        };
        let Ok(dtype) = module.dtype(type_id) else {
            bail!("a specialization constant is not a number");
        };
        parameters.push(Parameter {
            name: layout::name(module, id),
            block: String::new(),
            address: format!("spec:{number}"),
            dtype,
            id,
            offset: None,
            is_used: true,
        });
    }
    Ok(parameters)
}

fn packs_halves(module: &Module) -> bool {
    let conversions = [GlslStd450Op::PackHalf2x16, GlslStd450Op::UnpackHalf2x16]
        .map(|opcode| Operand::LiteralExtInstInteger(opcode as u32));
    code(&module.source)
        .flat_map(|instruction| &instruction.operands)
        .any(|operand| conversions.contains(operand))
}

fn float_dtypes(module: &Module) -> Vec<Dtype> {
    let floats = float_types(&module.source).into_iter();
    floats
        .filter_map(|float| module.dtype(float.id).ok())
        .collect()
}

/// A global variable.
struct Variable<'a> {
    module: &'a Module,
    id: Word,
    class: StorageClass,
    usage: Usage,
    is_used: bool,
}

impl Variable<'_> {
    fn add_to(&self, interface: &mut Interface) -> Result<()> {
        let Ok(block) = self.module.pointee(self.id) else {
            bail!("a variable's type is no pointer")
        };
        let binding = self.number(Decoration::Binding);
        // Before SPIR-V 1.3, a storage buffer was a uniform block with this decoration.
        let is_old_style = self.class == StorageClass::Uniform
            && self.module.is_decorated(block, Decoration::BufferBlock);
        if self.class == StorageClass::StorageBuffer || is_old_style {
            return self
                .add_storage_buffer(interface, block)
                .with_context(|| format!("the buffer at binding {binding} cannot be supplied"));
        }
        let prefix = match self.class {
            StorageClass::PushConstant => "push".into(),
            StorageClass::Uniform => format!("uniform{binding}"),
            StorageClass::Workgroup => return Ok(()),
            class => bail!("it has a variable in {class:?} storage, which ulpfuzz cannot supply"),
        };
        self.add_parameters(interface, &prefix, layout::fields(self.module, block)?);
        match self.class {
            StorageClass::PushConstant if self.is_used => interface.push = Some(self.id),
            StorageClass::Uniform if self.is_used => interface.uniforms.push(self.id),
            _ => {}
        }
        Ok(())
    }

    fn add_parameters(&self, interface: &mut Interface, prefix: &str, fields: Vec<BlockField>) {
        let block = layout::name(self.module, self.id);
        // WGSL lets a number be a variable of its own.
        let is_bare = matches!(&fields[..], [only] if only.name.is_empty());
        for field in fields {
            interface.parameters.push(Parameter {
                name: if is_bare { block.clone() } else { field.name },
                block: block.clone(),
                address: format!("{prefix}:{}", field.offset),
                dtype: field.dtype,
                id: self.id,
                offset: Some(field.offset),
                is_used: self.usage.loaded,
            });
        }
    }

    fn add_storage_buffer(&self, interface: &mut Interface, block: Word) -> Result<()> {
        let layout = layout::buffer_layout(self.module, block)?;
        let binding = self.number(Decoration::Binding);
        let own_name = layout::name(self.module, self.id);
        let block_name = layout::name(self.module, block);
        let full_name = format!("{own_name}.{}", layout.array_name);
        let names = [&layout.array_name, &own_name, &block_name];
        let name = names.into_iter().find(|name| !name.is_empty()).cloned();
        let header = layout.header.iter();
        let ends = header.map(|field| field.offset + field.dtype.storage_bytes());
        interface.buffers.push(StorageBuffer {
            variable: self.id,
            name: name.unwrap_or_default(),
            other_names: vec![own_name, block_name, full_name],
            array: layout.array,
            header_bytes: ends.max().unwrap_or(0),
            declared: self.access(block),
            usage: self.usage,
            set: self.number(Decoration::DescriptorSet),
            binding,
        });
        self.add_parameters(interface, &format!("buffer{binding}"), layout.header);
        Ok(())
    }

    fn access(&self, block: Word) -> Access {
        let has = |decoration| {
            self.module.is_decorated(self.id, decoration)
                || self.module.is_member_decorated(block, 0, decoration)
        };
        if has(Decoration::NonWritable) {
            Access::Read
        } else if has(Decoration::NonReadable) {
            Access::Write
        } else {
            Access::Both
        }
    }

    fn number(&self, decoration: Decoration) -> u32 {
        let number = self.module.decoration_number(self.id, decoration);
        number.unwrap_or(0)
    }
}
