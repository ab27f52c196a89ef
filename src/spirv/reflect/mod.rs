//! What a module from another compiler expects of its caller.

mod interface;
mod layout;

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use interface::Access;
pub use interface::{Interface, Parameter, StorageBuffer};
use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, ExecutionModel, Op, StorageClass, Word};

use super::demands::{check_enabled, resources};
use super::module::{MAX_IDS, Module};
use super::pipeline::Pipeline;
use super::query::{globals, ids};
use super::size::check_size;
use super::usage::{Usage, usages};

pub fn reflect(words: &[u32]) -> Result<Interface> {
    let module = Module::parse(&Pipeline {
        words: words.into(),
        ..Pipeline::default()
    })?;
    check(&module)?;
    let mut interface = Interface {
        parameters: specialization_constants(&module)?,
        ..Interface::default()
    };
    let usages = usages(&module.source);
    for (global, class) in resources(&module.source) {
        if let Some(variable) = global.result_id {
            let usage = usages.get(&variable).copied().unwrap_or_default();
            add_variable(&mut interface, &module, variable, class, usage)?;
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
    ensure!(
        header.version() <= (1, 5),
        "it is newer than SPIR-V 1.5; compile it for Vulkan 1.2"
    );
    check_enabled(source)?;
    check_size(source, 1)?;
    let has_true_bound = module.id_bound <= header.bound as usize && header.bound <= MAX_IDS;
    ensure!(
        has_true_bound && defines_every_id(source),
        "it uses an id that it does not define; spirv-val can say more"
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
            address: format!("spec:{number}"),
            dtype,
            id,
            offset: None,
        });
    }
    Ok(parameters)
}

fn add_variable(
    interface: &mut Interface,
    module: &Module,
    variable: Word,
    class: StorageClass,
    usage: Usage,
) -> Result<()> {
    let Ok(block) = module.pointee(variable) else {
        bail!("a variable's type is no pointer")
    };
    // Before SPIR-V 1.3, a storage buffer was a uniform block with this decoration.
    let is_old_style =
        class == StorageClass::Uniform && module.is_decorated(block, Decoration::BufferBlock);
    if class == StorageClass::StorageBuffer || is_old_style {
        let buffer = storage_buffer(module, variable, block, usage)?;
        interface.buffers.push(buffer);
        return Ok(());
    }
    let prefix = match class {
        StorageClass::PushConstant => {
            interface.push = Some(variable);
            "push".into()
        }
        StorageClass::Uniform => {
            interface.uniforms.push(variable);
            format!("uniform{}", binding(module, variable))
        }
        StorageClass::Workgroup => return Ok(()),
        _ => bail!("it has a variable in {class:?} storage, which ulpfuzz cannot supply"),
    };
    for field in layout::fields(module, block)? {
        interface.parameters.push(Parameter {
            name: field.name,
            address: format!("{prefix}:{}", field.offset),
            dtype: field.dtype,
            id: variable,
            offset: Some(field.offset),
        });
    }
    Ok(())
}

fn storage_buffer(
    module: &Module,
    variable: Word,
    block: Word,
    usage: Usage,
) -> Result<StorageBuffer> {
    let binding = binding(module, variable);
    let Some(element) = layout::buffer_element(module, block) else {
        bail!("the buffer at binding {binding} is not a plain array of numbers or vectors");
    };
    let has = |decoration| {
        module.is_decorated(variable, decoration)
            || module.is_member_decorated(block, 0, decoration)
    };
    let declared = if has(Decoration::NonWritable) {
        Access::Read
    } else if has(Decoration::NonReadable) {
        Access::Write
    } else {
        Access::Both
    };
    let mut name = layout::member_name(module, block, 0);
    if name.is_empty() {
        name = layout::name(module, variable);
    }
    let set = module.decoration_number(variable, Decoration::DescriptorSet);
    Ok(StorageBuffer {
        variable,
        element: element.dtype,
        vector: element.len.unwrap_or(1),
        declared,
        usage,
        name,
        set: set.unwrap_or(0),
        binding,
    })
}

fn binding(module: &Module, variable: Word) -> u32 {
    let binding = module.decoration_number(variable, Decoration::Binding);
    binding.unwrap_or(0)
}
