//! A parsed module, indexed for the interpreter: types, decorations, constants and float modes.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, FPFastMathMode, Op, Word};

use super::Pipeline;
use super::value::{Run, Stop, malformed, unmodelled};
use crate::number::{Dtype, Kind, little_endian};

/// The universal limit of the SPIR-V specification.
const MAX_IDS: u32 = 4_194_303;

#[derive(Clone, Debug)]
pub enum Type {
    Scalar(Dtype),
    Vector {
        element: Word,
        len: u32,
    },
    /// Its length is the id of a constant.
    Array {
        element: Word,
        len: Option<Word>,
    },
    Struct(Vec<Word>),
    Pointer(Word),
}

pub struct Module {
    pub source: dr::Module,
    pub entry: Word,
    pub glsl_set: Option<Word>,
    pub non_semantic_sets: Vec<Word>,
    /// Whether anything at all is decorated RelaxedPrecision.
    pub relaxed: bool,
    pub specialization: HashMap<u32, u64>,
    pub groups: Option<u32>,
    pub maintenance8: bool,
    pub bound: usize,
    has_decoration_groups: bool,
    types: Vec<Option<Type>>,
    /// The type of each result.
    result_types: Vec<Word>,
    /// By target, member and decoration: its first argument.
    decorations: HashMap<(Word, Option<u32>, Decoration), Option<Operand>>,
    /// For each function its index, and for each label that of its block.
    positions: HashMap<Word, usize>,
}

pub fn id(instruction: &Instruction, index: usize) -> Run<Word> {
    instruction
        .operands
        .get(index)
        .and_then(Operand::id_ref_any)
        .ok_or_else(malformed)
}

pub fn literal(operand: &Operand) -> Option<u64> {
    match *operand {
        Operand::LiteralBit32(value) | Operand::LiteralExtInstInteger(value) => Some(value.into()),
        Operand::LiteralBit64(value) => Some(value),
        _ => None,
    }
}

impl Module {
    pub fn parse(pipeline: &Pipeline) -> Result<Self> {
        let source = super::load(&pipeline.words)?;
        let bound = source
            .all_inst_iter()
            .filter_map(|instruction| instruction.result_id)
            .max()
            .unwrap_or(0);
        ensure!(
            bound < MAX_IDS,
            "the module has an id past SPIR-V's limit of {MAX_IDS}"
        );
        let bound = bound as usize + 1;
        let (mut types, mut result_types) = (vec![None; bound], vec![0; bound]);
        for instruction in source.all_inst_iter() {
            if let Some(result) = instruction.result_id {
                types[result as usize] = parse_type(instruction);
                result_types[result as usize] = instruction.result_type.unwrap_or(0);
            }
        }
        let mut positions = HashMap::new();
        for (index, function) in source.functions.iter().enumerate() {
            positions.extend(function.def_id().map(|id| (id, index)));
            positions.extend(
                function
                    .blocks
                    .iter()
                    .enumerate()
                    .filter_map(|(index, block)| Some((block.label_id()?, index))),
            );
        }
        let glsl = source
            .ext_inst_imports
            .iter()
            .find(|import| import.operands == [Operand::LiteralString("GLSL.std.450".into())]);
        let non_semantic = source.ext_inst_imports.iter().filter(|import| {
            matches!(import.operands.as_slice(), [Operand::LiteralString(name)] if name.starts_with("NonSemantic."))
        });
        let relaxed = Operand::Decoration(Decoration::RelaxedPrecision);

        Ok(Self {
            entry: source
                .entry_points
                .first()
                .and_then(|entry| id(entry, 1).ok())
                .context("the module has no entry point")?,
            glsl_set: glsl.and_then(|import| import.result_id),
            non_semantic_sets: non_semantic.filter_map(|import| import.result_id).collect(),
            relaxed: source
                .annotations
                .iter()
                .any(|annotation| annotation.operands.contains(&relaxed)),
            has_decoration_groups: source
                .annotations
                .iter()
                .any(|note| note.class.opcode == Op::DecorationGroup),
            specialization: pipeline
                .specialization
                .iter()
                .map(|(id, bytes)| (*id, little_endian(bytes)))
                .collect(),
            groups: pipeline.groups,
            maintenance8: pipeline.maintenance8,
            decorations: source
                .annotations
                .iter()
                .filter_map(parse_decoration)
                .collect(),
            bound,
            types,
            result_types,
            positions,
            source,
        })
    }

    pub fn get_type(&self, id: Word) -> Run<&Type> {
        self.types
            .get(id as usize)
            .and_then(Option::as_ref)
            .ok_or_else(|| {
                Stop::Unmodelled("a type other than numbers, vectors, arrays and structures".into())
            })
    }

    pub fn type_of(&self, result: Word) -> Run<Word> {
        self.result_types
            .get(result as usize)
            .copied()
            .ok_or_else(malformed)
    }

    /// The dtype of a scalar type or of a vector's components, and how many there are in a vector.
    pub fn shape(&self, id: Word) -> Run<(Dtype, Option<usize>)> {
        match *self.get_type(id)? {
            Type::Scalar(dtype) => Ok((dtype, None)),
            Type::Vector { element, len } => match *self.get_type(element)? {
                Type::Scalar(dtype) => Ok((dtype, Some(len as usize))),
                _ => Err(malformed()),
            },
            _ => unmodelled("arithmetic on a composite"),
        }
    }

    pub fn position(&self, id: Word) -> Run<usize> {
        self.positions.get(&id).copied().ok_or_else(malformed)
    }

    pub fn is_decorated(&self, target: Word, decoration: Decoration) -> bool {
        self.decorations.contains_key(&(target, None, decoration))
    }

    /// Whether RelaxedPrecision applies to this id, or to this member of it.
    pub fn is_relaxed(&self, target: Word, member: Option<u32>) -> bool {
        // Decoration groups are not followed, so one may reach anything.
        self.has_decoration_groups
            || self
                .decorations
                .contains_key(&(target, member, Decoration::RelaxedPrecision))
    }

    /// The type of a composite type's part.
    pub fn part_type(&self, composite: Word, index: u32) -> Option<Word> {
        match self.get_type(composite).ok()? {
            Type::Vector { element, .. } | Type::Array { element, .. } => Some(*element),
            Type::Struct(members) => members.get(index as usize).copied(),
            _ => None,
        }
    }

    pub fn decoration(
        &self,
        target: Word,
        member: Option<u32>,
        decoration: Decoration,
    ) -> Option<&Operand> {
        self.decorations
            .get(&(target, member, decoration))?
            .as_ref()
    }

    pub fn number(&self, target: Word, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        self.decoration(target, member, decoration)
            .and_then(literal)
            .map(|value| value as u32)
    }

    pub fn has_mode(&self, mode: ExecutionMode, width: u32) -> bool {
        let wanted = [Operand::ExecutionMode(mode), Operand::LiteralBit32(width)];
        self.source
            .execution_modes
            .iter()
            .any(|declared| declared.operands.ends_with(&wanted))
    }

    /// The fast-math flags of an instruction on this dtype, if the module states them.
    pub fn explicit_flags(&self, result: Word, dtype: Dtype) -> Option<FPFastMathMode> {
        if let Some(&Operand::FPFastMathMode(flags)) =
            self.decoration(result, None, Decoration::FPFastMathMode)
        {
            return Some(flags);
        }
        let default = Operand::ExecutionMode(ExecutionMode::FPFastMathDefault);
        let mut defaults = self
            .source
            .execution_modes
            .iter()
            .filter(|mode| mode.operands.contains(&default))
            .peekable();
        defaults.peek()?;
        let Some(own) = defaults.find(|mode| {
            id(mode, 2)
                .and_then(|float| self.shape(float))
                .is_ok_and(|shape| shape.0 == dtype)
        }) else {
            return Some(FPFastMathMode::NONE);
        };
        let constant = self
            .source
            .types_global_values
            .iter()
            .find(|global| global.result_id == id(own, 3).ok());
        let bits = constant
            .filter(|constant| constant.class.opcode == Op::Constant)
            .and_then(|constant| literal(constant.operands.first()?));
        Some(bits.map_or(FPFastMathMode::all(), |bits| {
            FPFastMathMode::from_bits_truncate(bits as u32)
        }))
    }
}

fn parse_type(instruction: &Instruction) -> Option<Type> {
    let number = |index: usize| {
        instruction
            .operands
            .get(index)
            .and_then(literal)
            .map(|value| value as u32)
    };
    let part = |index: usize| id(instruction, index).ok();
    Some(match instruction.class.opcode {
        Op::TypeBool => Type::Scalar(Dtype::BOOL),
        Op::TypeInt => Type::Scalar(Dtype::find(
            if number(1)? == 0 {
                Kind::Unsigned
            } else {
                Kind::Signed
            },
            number(0)?,
        )?),
        Op::TypeFloat if instruction.operands.len() == 1 => Type::Scalar(
            [Dtype::F16, Dtype::F32, Dtype::F64]
                .into_iter()
                .find(|float| Some(float.bits) == number(0))?,
        ),
        Op::TypeVector => Type::Vector {
            element: part(0)?,
            len: number(1).filter(|len| (2..=4).contains(len))?,
        },
        Op::TypeArray | Op::TypeRuntimeArray => Type::Array {
            element: part(0)?,
            len: part(1),
        },
        Op::TypeStruct => Type::Struct(
            instruction
                .operands
                .iter()
                .filter_map(Operand::id_ref_any)
                .collect(),
        ),
        Op::TypePointer => Type::Pointer(part(1)?),
        _ => return None,
    })
}

type Decorated = ((Word, Option<u32>, Decoration), Option<Operand>);

fn parse_decoration(instruction: &Instruction) -> Option<Decorated> {
    match instruction.operands.as_slice() {
        [Operand::IdRef(target), Operand::Decoration(kind), rest @ ..] => {
            Some(((*target, None, *kind), rest.first().cloned()))
        }
        [
            Operand::IdRef(target),
            Operand::LiteralBit32(member),
            Operand::Decoration(kind),
            rest @ ..,
        ] => Some(((*target, Some(*member), *kind), rest.first().cloned())),
        _ => None,
    }
}
