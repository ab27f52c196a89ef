//! Rewriting a module to ask for the strictest arithmetic that a device offers.

use std::collections::BTreeSet;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionMode, Op, Word};

use super::features::{Features, FloatMode};
use super::query::{FloatType, code, float_types, globals};

/// Forbids rearrangement. Where the device can, it also keeps infinities, NaN, signed zeros and
/// subnormals, and rounds ties to even.
pub fn make_strict(module: &mut Module, features: &Features) {
    let floats = float_types(module);
    let keeps_specials =
        |float: &FloatType| features.offers(FloatMode::SignedZeroInfNanPreserve, float.width);
    // Clearing the fast-math flags of one type clears those of all, which each must then support.
    let clears_flags = features.float_controls2 && floats.iter().all(keeps_specials);
    for float in &floats {
        for &mode in FloatMode::ALL {
            let is_superseded = clears_flags && mode == FloatMode::SignedZeroInfNanPreserve;
            if features.offers(mode, float.width) && !is_superseded {
                set_float_mode(module, mode, &features.widths_sharing(mode, float.width));
            }
        }
    }
    let no_contraction = Operand::Decoration(Decoration::NoContraction);
    let annotations = &mut module.annotations;
    annotations.retain(|annotation| !annotation.operands.contains(&no_contraction));
    if clears_flags && !floats.is_empty() {
        clear_fast_math_flags(module, &floats);
    } else {
        forbid_contraction(module, &floats);
    }
}

fn set_float_mode(module: &mut Module, mode: FloatMode, widths: &[u32]) {
    add_capability(module, mode.capability());
    for &width in widths {
        let width = [Operand::LiteralBit32(width)];
        add_mode(module, Op::ExecutionMode, mode.execution_mode(), &width);
    }
}

/// Forbids all fast math by float_controls2.
fn clear_fast_math_flags(module: &mut Module, floats: &[FloatType]) {
    // A kernel may have set this mode itself, and the two may not stand together.
    let superseded = Operand::ExecutionMode(ExecutionMode::SignedZeroInfNanPreserve);
    let modes = &mut module.execution_modes;
    modes.retain(|mode| !mode.operands.contains(&superseded));

    let extension = Operand::LiteralString("SPV_KHR_float_controls2".into());
    add_once(&mut module.extensions, Op::Extension, vec![extension]);
    add_capability(module, Capability::FloatControls2);
    let no_flags = add_zero(module);
    for float in floats {
        let mode = ExecutionMode::FPFastMathDefault;
        let arguments = [Operand::IdRef(float.id), Operand::IdRef(no_flags)];
        add_mode(module, Op::ExecutionModeId, mode, &arguments);
    }
}

/// Decorates all float arithmetic NoContraction.
fn forbid_contraction(module: &mut Module, floats: &[FloatType]) {
    let mut float_types: BTreeSet<_> = floats.iter().map(|float| float.id).collect();
    for vector in globals(module, Op::TypeVector) {
        if float_types.contains(&vector.operands[0].unwrap_id_ref()) {
            float_types.extend(vector.result_id);
        }
    }
    let mut decorations = Vec::new();
    for instruction in code(module).filter(|it| may_contract(it.class.opcode)) {
        if let (Some(result), Some(result_type)) = (instruction.result_id, instruction.result_type)
            && float_types.contains(&result_type)
        {
            let decoration = Operand::Decoration(Decoration::NoContraction);
            let operands = vec![Operand::IdRef(result), decoration];
            decorations.push(Instruction::new(Op::Decorate, None, None, operands));
        }
    }
    module.annotations.extend(decorations);
}

fn may_contract(opcode: Op) -> bool {
    use Op::*;
    matches!(
        opcode,
        FAdd | FSub | FMul | FDiv | FRem | FMod | FNegate | VectorTimesScalar | Dot | ExtInst
    )
}

fn add_once(section: &mut Vec<Instruction>, opcode: Op, operands: Vec<Operand>) {
    let is_present = section.iter().any(|present| present.operands == operands);
    if !is_present {
        section.push(Instruction::new(opcode, None, None, operands));
    }
}

fn add_capability(module: &mut Module, capability: Capability) {
    let operands = vec![Operand::Capability(capability)];
    add_once(&mut module.capabilities, Op::Capability, operands);
}

fn add_mode(module: &mut Module, opcode: Op, mode: ExecutionMode, arguments: &[Operand]) {
    let entry = module.entry_points[0].operands[1].clone();
    let mut operands = vec![entry, Operand::ExecutionMode(mode)];
    operands.extend_from_slice(arguments);
    add_once(&mut module.execution_modes, opcode, operands);
}

/// Adds an unsigned 32-bit constant 0.
fn add_zero(module: &mut Module) -> Word {
    let spare_type = new_id(module);
    let zero = new_id(module);
    let unsigned = vec![Operand::LiteralBit32(32), Operand::LiteralBit32(0)];
    let existing = globals(module, Op::TypeInt).find(|integer| integer.operands == unsigned);
    let mut type_id = existing.and_then(|integer| integer.result_id);
    if type_id.is_none() {
        type_id = Some(spare_type);
        let declaration = Instruction::new(Op::TypeInt, None, type_id, unsigned);
        module.types_global_values.push(declaration);
    }
    let value = vec![Operand::LiteralBit32(0)];
    let constant = Instruction::new(Op::Constant, type_id, Some(zero), value);
    module.types_global_values.push(constant);
    zero
}

fn new_id(module: &mut Module) -> Word {
    let header = module.header.as_mut().expect("a parsed module has one");
    header.bound += 1;
    header.bound - 1
}
