//! Where the numbers lie in a block, and what they are called.

use std::fmt;

use anyhow::{Context, Result, ensure};
use rspirv::dr::Operand;
use rspirv::spirv::Word;

use crate::number::Dtype;
use crate::spirv::module::Module;
use crate::spirv::query::constant;
use crate::spirv::types::{Type, byte_width};

/// The least that Vulkan guarantees for a uniform buffer.
const MAX_BLOCK_BYTES: usize = 16384;
const MAX_NESTING: usize = 8;
const NOT_NUMBERS: &str =
    "a block holds something other than numbers, vectors, structures and arrays";

/// One scalar of a block, or of one item of an array.
#[derive(Clone, Debug)]
pub struct BlockField {
    /// Such as `size.x` or `strides.2`.
    pub name: String,
    pub offset: usize,
    pub dtype: Dtype,
}

/// The array that a storage buffer ends with.
#[derive(Clone, Debug)]
pub struct BufferArray {
    /// The offset of its first item.
    pub start: usize,
    pub stride: usize,
    /// `None` if it is as long as the buffer.
    pub len: Option<usize>,
    /// Those of one item, of which there is at least one.
    pub fields: Vec<BlockField>,
    /// Whether an item is a structure of several members.
    pub has_members: bool,
}

impl BufferArray {
    /// The item and field that start at this offset in the buffer.
    pub fn field_at(&self, offset: usize) -> Option<(usize, &BlockField)> {
        let from_start = offset.checked_sub(self.start)?;
        let mut fields = self.fields.iter();
        let field = fields.find(|field| field.offset == from_start % self.stride)?;
        Some((from_start / self.stride, field))
    }
}

/// The type of an item: `f32`, `f32x4` or `{f32 value, u32 count}`.
impl fmt::Display for BufferArray {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |field: &BlockField| format!("{} {}", field.dtype, field.name);
        match &self.fields[..] {
            [only] => write!(formatter, "{}", only.dtype),
            [first, ..] if !self.has_members => {
                write!(formatter, "{}x{}", first.dtype, self.fields.len())
            }
            all => {
                let members: Vec<_> = all.iter().map(describe).collect();
                write!(formatter, "{{{}}}", members.join(", "))
            }
        }
    }
}

/// What a storage buffer's block holds.
#[derive(Default)]
pub struct BufferLayout {
    /// The scalars before its array.
    pub header: Vec<BlockField>,
    pub array: Option<BufferArray>,
    pub array_name: String,
}

/// A block, or a member, element or component at any depth of it.
struct BlockPart {
    type_id: Word,
    name: String,
    offset: usize,
}

impl BlockPart {
    fn whole(type_id: Word) -> Self {
        Self {
            type_id,
            name: String::new(),
            offset: 0,
        }
    }
}

/// Empty if the module was stripped of names.
pub fn name(module: &Module, target: Word) -> String {
    debug_name(module, &[Operand::IdRef(target)])
}

fn member_name(module: &Module, structure: Word, member: u32) -> String {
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

pub fn buffer_layout(module: &Module, block: Word) -> Result<BufferLayout> {
    ensure!(
        matches!(module.get_type(block), Ok(Type::Struct(_))),
        "it is an array of buffers, and ulpfuzz binds one to a binding"
    );
    let mut layout = BufferLayout::default();
    let mut last = BlockPart::whole(block);
    for depth in 0..MAX_NESTING {
        match module.get_type(last.type_id) {
            Ok(Type::Struct(_)) => {
                let mut members = split(module, &last).context(NOT_NUMBERS)?;
                last = members.pop().context(NOT_NUMBERS)?;
                for member in members {
                    add_fields(module, member, depth, &mut layout.header)?;
                }
            }
            Ok(&Type::Array { element, len }) => {
                layout.array = Some(array(module, &last, element, len)?);
                layout.array_name = last.name;
                return Ok(layout);
            }
            _ => break,
        }
    }
    add_fields(module, last, 0, &mut layout.header)?;
    Ok(layout)
}

fn array(module: &Module, part: &BlockPart, item: Word, len: Option<Word>) -> Result<BufferArray> {
    let fields = fields(module, item)?;
    let stride = module.array_stride(part.type_id).unwrap_or(0);
    let is_within = |field: &BlockField| field.offset + byte_width(field.dtype) <= stride;
    ensure!(
        fields.iter().all(is_within) && stride <= MAX_BLOCK_BYTES && part.offset <= MAX_BLOCK_BYTES,
        "its array's items overlap, or its offset or stride is over {MAX_BLOCK_BYTES} bytes"
    );
    let len = len.and_then(|id| constant(&module.source, id));
    Ok(BufferArray {
        start: part.offset,
        stride,
        len: len.map(|len| len.min(u32::MAX.into()) as usize),
        fields,
        has_members: matches!(module.get_type(item), Ok(Type::Struct(members)) if members.len() > 1),
    })
}

/// The scalars of a block, or of any other type with a size.
pub fn fields(module: &Module, type_id: Word) -> Result<Vec<BlockField>> {
    let mut fields = Vec::new();
    add_fields(module, BlockPart::whole(type_id), 0, &mut fields)?;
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
        "a block is too large or too deeply nested"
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
    let inner_parts = split(module, &part).context(NOT_NUMBERS)?;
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
