//! Small questions about a module as rspirv holds it.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, ExecutionMode, Op, Word};

use super::stop::{OrStop, malformed};

/// The id that is an instruction's operand at this index.
pub fn id(instruction: &Instruction, index: usize) -> OrStop<Word> {
    let operand = instruction.operands.get(index);
    operand.and_then(Operand::id_ref_any).ok_or_else(malformed)
}

/// Those of an instruction's operands that are ids.
pub fn ids(instruction: &Instruction) -> impl Iterator<Item = Word> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}

pub fn literal(operand: &Operand) -> Option<u64> {
    match *operand {
        Operand::LiteralBit32(value) | Operand::LiteralExtInstInteger(value) => Some(value.into()),
        Operand::LiteralBit64(value) => Some(value),
        _ => None,
    }
}

/// The instructions of all functions.
pub fn code(module: &Module) -> impl Iterator<Item = &Instruction> {
    let functions = module.functions.iter();
    functions.flat_map(|function| function.all_inst_iter())
}

/// The types, constants or variables that this opcode declares.
pub fn globals(module: &Module, opcode: Op) -> impl Iterator<Item = &Instruction> {
    let all = module.types_global_values.iter();
    all.filter(move |global| global.class.opcode == opcode)
}

/// The declaration of a type, a constant or a global variable.
pub fn definition(module: &Module, id: Word) -> Option<&Instruction> {
    let mut all = module.types_global_values.iter();
    all.find(|global| global.result_id == Some(id))
}

/// The value of a scalar constant, or the default of a specialization constant.
pub fn constant(module: &Module, id: Word) -> Option<u64> {
    let global = definition(module, id).filter(|global| global.result_type.is_some())?;
    literal(global.operands.first()?)
}

#[derive(Clone, Copy)]
pub struct FloatType {
    pub id: Word,
    pub width: u32,
}

pub fn float_types(module: &Module) -> Vec<FloatType> {
    let describe = |float: &Instruction| {
        Some(FloatType {
            id: float.result_id?,
            width: float.operands[0].unwrap_literal_bit32(),
        })
    };
    globals(module, Op::TypeFloat)
        .filter_map(describe)
        .collect()
}

/// The workgroup's size in x, y and z, with specialization constants at their defaults.
pub fn group_size(module: &Module) -> Option<[u64; 3]> {
    let mut sizes = Vec::new();
    for operand in group_size_operands(module)? {
        sizes.push(match literal(operand) {
            Some(size) => size,
            None => constant(module, operand.id_ref_any()?)?,
        });
    }
    sizes.try_into().ok()
}

/// A constant that is decorated WorkgroupSize overrides the execution mode.
pub fn group_size_operands(module: &Module) -> Option<&[Operand]> {
    let built_in = Operand::BuiltIn(BuiltIn::WorkgroupSize);
    for annotation in &module.annotations {
        if annotation.operands.contains(&built_in) {
            let constant = definition(module, id(annotation, 0).ok()?)?;
            return Some(&constant.operands);
        }
    }
    for declared in &module.execution_modes {
        if let [_, Operand::ExecutionMode(mode), sizes @ ..] = &declared.operands[..]
            && matches!(mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId)
        {
            return Some(sizes);
        }
    }
    None
}
