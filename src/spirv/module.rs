//! A parsed module, indexed for the interpreter: types, decorations, constants and float modes.

use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, FPFastMathMode, Op, Word};
use rustc_hash::FxHashMap;

use super::collective::cooperates;
use super::flow::{self, BlockFlow, Flow};
use super::load::load;
use super::pipeline::Pipeline;
use super::query::{definition, group_size_operands, id, literal};
use super::stop::{OrStop, malformed, unmodelled};
use super::types::{NumericType, Type};
use crate::number::{Dtype, little_endian};

/// The universal limit of the SPIR-V specification.
pub const MAX_IDS: u32 = 4_194_303;

pub struct Module {
    pub source: dr::Module,
    pub entry: Word,
    pub glsl_set: Option<Word>,
    /// Whether anything at all is decorated RelaxedPrecision.
    pub has_relaxed_precision: bool,
    pub specialization: FxHashMap<u32, u64>,
    /// Whether an invocation's results can depend on the others of its workgroup.
    pub cooperates: bool,
    /// In x, y and z: literals, or the ids of constants.
    pub workgroup_size: Vec<Operand>,
    pub maintenance8: bool,
    /// Every id is below it.
    pub id_bound: usize,
    has_decoration_groups: bool,
    /// By id.
    types: Vec<Option<Type>>,
    /// The type of each result, by id.
    result_types: Vec<Word>,
    /// Each decoration's first argument.
    decorations: FxHashMap<DecorationKey, Option<Operand>>,
    /// For each function its index, and for each label that of its block.
    positions: FxHashMap<Word, usize>,
    /// Only whole shaders need it.
    flow: OnceLock<Flow>,
}

#[derive(PartialEq, Eq, Hash)]
struct DecorationKey {
    target: Word,
    member: Option<u32>,
    decoration: Decoration,
}

impl Module {
    pub fn parse(pipeline: &Pipeline) -> Result<Self> {
        let source = load(&pipeline.words)?;
        let id_bound = id_bound(&source)?;
        let mut types = vec![None; id_bound];
        let mut result_types = vec![0; id_bound];
        for instruction in source.all_inst_iter() {
            if let Some(result) = instruction.result_id {
                types[result as usize] = Type::parse(instruction);
                result_types[result as usize] = instruction.result_type.unwrap_or(0);
            }
        }
        let mut specialization = FxHashMap::default();
        for (id, bytes) in &pipeline.specialization {
            specialization.insert(*id, little_endian(bytes));
        }
        let entry_point = source.entry_points.first();
        let entry = entry_point.and_then(|entry_point| id(entry_point, 1).ok());
        let notes = || source.annotations.iter();
        let relaxed = Operand::Decoration(Decoration::RelaxedPrecision);

        Ok(Self {
            entry: entry.context("the module has no entry point")?,
            glsl_set: glsl_set(&source),
            has_relaxed_precision: notes().any(|note| note.operands.contains(&relaxed)),
            has_decoration_groups: notes().any(|note| note.class.opcode == Op::DecorationGroup),
            decorations: notes().filter_map(parse_decoration).collect(),
            cooperates: cooperates(&source),
            workgroup_size: group_size_operands(&source).unwrap_or_default().into(),
            flow: OnceLock::new(),
            maintenance8: pipeline.maintenance8,
            positions: positions(&source),
            specialization,
            id_bound,
            types,
            result_types,
            source,
        })
    }

    pub fn get_type(&self, type_id: Word) -> OrStop<&Type> {
        match self.types.get(type_id as usize) {
            Some(Some(known)) => Ok(known),
            _ => unmodelled("a type other than numbers, vectors, arrays and structures"),
        }
    }

    /// The id of a value's type.
    pub fn type_of(&self, value: Word) -> OrStop<Word> {
        let type_id = self.result_types.get(value as usize);
        type_id.copied().ok_or_else(malformed)
    }

    pub fn numeric_type(&self, type_id: Word) -> OrStop<NumericType> {
        match *self.get_type(type_id)? {
            Type::Scalar(dtype) => Ok(NumericType { dtype, len: None }),
            Type::Vector { element, len } => {
                let Type::Scalar(dtype) = *self.get_type(element)? else {
                    return Err(malformed());
                };
                let len = Some(len as usize);
                Ok(NumericType { dtype, len })
            }
            _ => unmodelled("arithmetic on a composite"),
        }
    }

    /// The dtype of a scalar type, or of a vector type's components.
    pub fn dtype(&self, type_id: Word) -> OrStop<Dtype> {
        Ok(self.numeric_type(type_id)?.dtype)
    }

    /// The dtype of a scalar value, or of a vector's components.
    pub fn dtype_of(&self, value: Word) -> OrStop<Dtype> {
        self.dtype(self.type_of(value)?)
    }

    /// The id of the type that a pointer points to.
    pub fn pointee(&self, pointer: Word) -> OrStop<Word> {
        match *self.get_type(self.type_of(pointer)?)? {
            Type::Pointer(pointee) => Ok(pointee),
            _ => Err(malformed()),
        }
    }

    /// The type of a composite type's part.
    pub fn part_type(&self, composite: Word, index: u32) -> Option<Word> {
        match self.get_type(composite).ok()? {
            Type::Vector { element, .. } | Type::Array { element, .. } => Some(*element),
            Type::Struct(members) => members.get(index as usize).copied(),
            _ => None,
        }
    }

    pub fn function(&self, id: Word) -> OrStop<&dr::Function> {
        let functions = &self.source.functions;
        functions.get(self.position(id)?).ok_or_else(malformed)
    }

    /// The index of a function in the module, or of a label's block in its function.
    pub fn position(&self, id: Word) -> OrStop<usize> {
        self.positions.get(&id).copied().ok_or_else(malformed)
    }

    pub fn flow(&self, block: &dr::Block) -> OrStop<BlockFlow> {
        let flow = self.flow.get_or_init(|| flow::analyse(self));
        let own = block.label_id().and_then(|label| flow.get(&label));
        own.copied().ok_or_else(malformed)
    }

    fn find_decoration(
        &self,
        target: Word,
        member: Option<u32>,
        decoration: Decoration,
    ) -> Option<&Option<Operand>> {
        self.decorations.get(&DecorationKey {
            target,
            member,
            decoration,
        })
    }

    pub fn is_decorated(&self, target: Word, decoration: Decoration) -> bool {
        self.find_decoration(target, None, decoration).is_some()
    }

    pub fn is_member_decorated(&self, target: Word, member: u32, decoration: Decoration) -> bool {
        self.find_decoration(target, Some(member), decoration)
            .is_some()
    }

    /// Whether RelaxedPrecision applies to this id, or to this member of it.
    pub fn is_relaxed(&self, target: Word, member: Option<u32>) -> bool {
        let decoration = self.find_decoration(target, member, Decoration::RelaxedPrecision);
        // Decoration groups are not followed, so one may reach anything.
        decoration.is_some() || self.has_decoration_groups
    }

    /// The argument of a decoration.
    pub fn decoration(&self, target: Word, decoration: Decoration) -> Option<&Operand> {
        self.find_decoration(target, None, decoration)?.as_ref()
    }

    /// The argument of a decoration such as Binding.
    pub fn decoration_number(&self, target: Word, decoration: Decoration) -> Option<u32> {
        Some(literal(self.decoration(target, decoration)?)? as u32)
    }

    /// In bytes from the start of the structure.
    pub fn member_offset(&self, structure: Word, member: u32) -> Option<usize> {
        let argument = self.find_decoration(structure, Some(member), Decoration::Offset)?;
        Some(literal(argument.as_ref()?)? as usize)
    }

    /// In bytes.
    pub fn array_stride(&self, array: Word) -> Option<usize> {
        Some(self.decoration_number(array, Decoration::ArrayStride)? as usize)
    }

    pub fn has_mode(&self, mode: ExecutionMode, width: u32) -> bool {
        let wanted = [Operand::ExecutionMode(mode), Operand::LiteralBit32(width)];
        let mut modes = self.source.execution_modes.iter();
        modes.any(|declared| declared.operands.ends_with(&wanted))
    }

    /// The fast-math flags of an instruction on this dtype, if the module states them.
    pub fn fast_math_flags(&self, result: Word, dtype: Dtype) -> Option<FPFastMathMode> {
        let own = self.decoration(result, Decoration::FPFastMathMode);
        if let Some(&Operand::FPFastMathMode(flags)) = own {
            return Some(flags);
        }
        let default = Operand::ExecutionMode(ExecutionMode::FPFastMathDefault);
        let mut flags = None;
        for mode in &self.source.execution_modes {
            if !mode.operands.contains(&default) {
                continue;
            }
            if id(mode, 2).and_then(|float| self.dtype(float)) == Ok(dtype) {
                return Some(self.default_flags(mode).unwrap_or(FPFastMathMode::all()));
            }
            // A default for one type clears the flags of the others.
            flags = Some(FPFastMathMode::NONE);
        }
        flags
    }

    /// The flags that an FPFastMathDefault sets. `None` unless they are a plain constant.
    fn default_flags(&self, mode: &Instruction) -> Option<FPFastMathMode> {
        let constant = definition(&self.source, id(mode, 3).ok()?)?;
        if constant.class.opcode != Op::Constant {
            return None;
        }
        let bits = literal(constant.operands.first()?)?;
        Some(FPFastMathMode::from_bits_truncate(bits as u32))
    }
}

fn id_bound(source: &dr::Module) -> Result<usize> {
    let instructions = source.all_inst_iter();
    let results = instructions.filter_map(|instruction| instruction.result_id);
    let highest = results.max().unwrap_or(0);
    ensure!(
        highest < MAX_IDS,
        "the module has an id past SPIR-V's limit of {MAX_IDS}"
    );
    Ok(highest as usize + 1)
}

fn glsl_set(source: &dr::Module) -> Option<Word> {
    let name = [Operand::LiteralString("GLSL.std.450".into())];
    let mut imports = source.ext_inst_imports.iter();
    imports.find(|import| import.operands == name)?.result_id
}

fn positions(source: &dr::Module) -> FxHashMap<Word, usize> {
    let mut positions = FxHashMap::default();
    for (index, function) in source.functions.iter().enumerate() {
        if let Some(id) = function.def_id() {
            positions.insert(id, index);
        }
        for (index, block) in function.blocks.iter().enumerate() {
            if let Some(label) = block.label_id() {
                positions.insert(label, index);
            }
        }
    }
    positions
}

/// What an annotation decorates with what, and the decoration's first argument.
fn parse_decoration(annotation: &Instruction) -> Option<(DecorationKey, Option<Operand>)> {
    let [Operand::IdRef(target), rest @ ..] = &annotation.operands[..] else {
        return None;
    };
    let (member, rest) = match rest {
        [Operand::LiteralBit32(member), rest @ ..] => (Some(*member), rest),
        _ => (None, rest),
    };
    let [Operand::Decoration(decoration), arguments @ ..] = rest else {
        return None;
    };
    let key = DecorationKey {
        target: *target,
        member,
        decoration: *decoration,
    };
    Some((key, arguments.first().cloned()))
}
