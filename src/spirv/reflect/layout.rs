//! Where the numbers lie in a block, and what they are called.

use anyhow::{Context, Result, ensure};
use rspirv::dr::Operand;
use rspirv::spirv::Word;

use crate::number::Dtype;
use crate::spirv::module::Module;
use crate::spirv::query::constant;
use crate::spirv::types::{NumericType, Type, byte_width};

/// The least that Vulkan guarantees for a uniform buffer.
const MAX_BLOCK_BYTES: usize = 16384;
const MAX_NESTING: usize = 8;

/// One scalar of a block.
pub struct BlockField {
    /// Such as `size.x` or `strides.2`.
    pub name: String,
    pub offset: usize,
    pub dtype: Dtype,
}

/// A block, or a member, element or component at any depth of it.
struct BlockPart {
    type_id: Word,
    name: String,
    offset: usize,
}

/// Empty if the module was stripped of names.
pub fn name(module: &Module, target: Word) -> String {
    debug_name(module, &[Operand::IdRef(target)])
}

pub fn member_name(module: &Module, structure: Word, member: u32) -> String {
    let subject = [Operand::IdRef(structure), Operand::LiteralBit32(member)];
    debug_name(module, &subject)
}

fn debug_name(module: &Module, subject: &[Operand]) -> String {
    for debug in &module.source.debug_names {
        if let Some([Operand::LiteralString(name)]) = debug.operands.strip_prefix(subject) {
            return name.clone();
        }
    }
    String::new()
}

/// What a storage buffer is an array of. `None` unless it holds scalars or vectors with no gaps.
pub fn buffer_element(module: &Module, block: Word) -> Option<NumericType> {
    let mut type_id = block;
    let mut strides = Vec::new();
    for depth in 0..MAX_NESTING {
        match *module.get_type(type_id).ok()? {
            Type::Struct(ref members) if members.len() == 1 => {
                if module.member_offset(type_id, 0)? != 0 {
                    return None;
                }
                type_id = members[0];
            }
            Type::Array { element, len: None } if depth > 0 => {
                strides.push(module.array_stride(type_id)?);
                type_id = element;
            }
            Type::Scalar(_) | Type::Vector { .. } if depth > 1 => {
                let element = module.numeric_type(type_id).ok()?;
                let bytes = element.len.unwrap_or(1) * byte_width(element.dtype);
                let is_packed = strides.iter().all(|&stride| stride == bytes);
                return is_packed.then_some(element);
            }
            _ => return None,
        }
    }
    None
}

/// The scalars of a block of push constants or uniforms.
pub fn fields(module: &Module, block: Word) -> Result<Vec<BlockField>> {
    let whole = BlockPart {
        type_id: block,
        name: String::new(),
        offset: 0,
    };
    let mut fields = Vec::new();
    add_fields(module, whole, 0, &mut fields)?;
    Ok(fields)
}

fn add_fields(
    module: &Module,
    part: BlockPart,
    depth: usize,
    fields: &mut Vec<BlockField>,
) -> Result<()> {
    ensure!(
        depth < MAX_NESTING && part.offset < MAX_BLOCK_BYTES && fields.len() < MAX_BLOCK_BYTES,
        "a block of parameters is too large or too deeply nested"
    );
    if let Ok(&Type::Scalar(dtype)) = module.get_type(part.type_id)
        && dtype != Dtype::BOOL
    {
        fields.push(BlockField {
            name: part.name,
            offset: part.offset,
            dtype,
        });
        return Ok(());
    }
    let inner_parts = split(module, &part)
        .context("a block of parameters holds something other than numbers, vectors and arrays")?;
    for inner in inner_parts {
        add_fields(module, inner, depth + 1, fields)?;
    }
    Ok(())
}

/// What a vector, sized array or structure consists of. `None` for anything else, or if it is
/// empty.
fn split(module: &Module, outer: &BlockPart) -> Option<Vec<BlockPart>> {
    let mut parts = Vec::new();
    let mut add = |type_id: Word, name: &str, offset: usize| {
        parts.push(BlockPart {
            type_id,
            name: format!("{}.{name}", outer.name).trim_matches('.').into(),
            offset: outer.offset + offset,
        });
    };
    match *module.get_type(outer.type_id).ok()? {
        Type::Vector { element, len } => {
            let width = byte_width(module.dtype(element).ok()?);
            for (index, name) in ["x", "y", "z", "w"][..len as usize].iter().enumerate() {
                add(element, name, index * width);
            }
        }
        Type::Array { element, len } => {
            let stride = module.array_stride(outer.type_id)?;
            // One element past the limit is enough to have the block refused.
            let len = constant(&module.source, len?)?.min(MAX_BLOCK_BYTES as u64 + 1);
            for index in 0..len as usize {
                add(element, &index.to_string(), index * stride);
            }
        }
        Type::Struct(ref members) => {
            for (index, &member) in (0..).zip(members) {
                let offset = module.member_offset(outer.type_id, index).unwrap_or(0);
                add(member, &member_name(module, outer.type_id, index), offset);
            }
        }
        Type::Scalar(_) | Type::Pointer(_) => {}
    }
    (!parts.is_empty()).then_some(parts)
}
