//! How large a module is to a driver, which inlines every call and recurses into every block.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use rspirv::dr::{Function, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};

use super::module::literal;

const MAX_INSTRUCTIONS: u64 = 100_000;
const MAX_NESTING: usize = 256;
const MAX_CALL_DEPTH: usize = 64;
const MAX_VARIABLE_SCALARS: u64 = 1 << 16;

/// Of a function with all that it calls inlined.
#[derive(Clone, Copy, Default)]
struct Size {
    instructions: u64,
    /// Of branches and loops.
    nesting: usize,
    call_depth: usize,
}

/// Fails for a module that could exhaust a driver's memory or stack. `copies` is how often it calls its kernel.
pub fn check_size(module: &Module, copies: usize) -> Result<()> {
    let size = measure(module)?;
    ensure!(
        size.instructions / copies as u64 <= MAX_INSTRUCTIONS,
        "with its calls inlined it has more than the limit of {MAX_INSTRUCTIONS} instructions"
    );
    ensure!(
        size.nesting <= MAX_NESTING,
        "its branches and loops nest more than the limit of {MAX_NESTING} deep"
    );
    ensure!(
        largest_variable(module) <= MAX_VARIABLE_SCALARS,
        "one of its variables holds more than the limit of {MAX_VARIABLE_SCALARS} numbers"
    );
    Ok(())
}

/// The scalars in the largest variable that the driver must find room for.
fn largest_variable(module: &Module) -> u64 {
    // For a type its scalars, for a pointer those of what it points to, and for a constant its value.
    let mut counts = HashMap::new();
    for global in &module.types_global_values {
        let count_of = |operand: &Operand| {
            literal(operand).or_else(|| counts.get(&operand.id_ref_any()?).copied())
        };
        let parts = global.operands.iter().filter_map(count_of);
        let count = match global.class.opcode {
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray => parts.fold(1, u64::saturating_mul),
            Op::TypeStruct | Op::TypePointer | Op::Constant | Op::SpecConstant => {
                parts.fold(0, u64::saturating_add)
            }
            _ => 1,
        };
        counts.extend(global.result_id.map(|id| (id, count)));
    }
    let own = [
        StorageClass::Function,
        StorageClass::Private,
        StorageClass::Workgroup,
    ]
    .map(Operand::StorageClass);
    let variables = module
        .all_inst_iter()
        .filter(|instruction| instruction.class.opcode == Op::Variable);
    let variables = variables.filter(|variable| {
        variable
            .operands
            .first()
            .is_some_and(|class| own.contains(class))
    });
    variables
        .filter_map(|variable| counts.get(&variable.result_type?).copied())
        .max()
        .unwrap_or(0)
}

/// How many copies of the module's code fit within the limit on one.
pub fn copies_that_fit(module: &Module) -> Result<usize> {
    Ok((MAX_INSTRUCTIONS / measure(module)?.instructions.max(1)) as usize)
}

fn measure(module: &Module) -> Result<Size> {
    let functions = module
        .functions
        .iter()
        .filter_map(|function| Some((function.def_id()?, function)))
        .collect();
    let entry = module
        .entry_points
        .first()
        .and_then(|entry| entry.operands.get(1)?.id_ref_any());
    Sizes {
        functions,
        known: HashMap::new(),
    }
    .of(entry.context("it has no entry point")?, 0)
}

struct Sizes<'a> {
    functions: HashMap<Word, &'a Function>,
    known: HashMap<Word, Size>,
}

impl Sizes<'_> {
    fn of(&mut self, function: Word, callers: usize) -> Result<Size> {
        let known = self.known.get(&function).copied();
        ensure!(
            callers + known.map_or(0, |size| size.call_depth) <= MAX_CALL_DEPTH,
            "its calls are recursive, or nest more than the limit of {MAX_CALL_DEPTH} deep"
        );
        if let Some(size) = known {
            return Ok(size);
        }
        let body = *self
            .functions
            .get(&function)
            .context("it calls something that is no function")?;
        let mut size = Size::default();
        // The labels at which the open branches and loops end.
        let mut merges = Vec::new();
        for instruction in body.all_inst_iter() {
            let target = instruction
                .operands
                .first()
                .and_then(|operand| operand.id_ref_any());
            let mut inlined = Size::default();
            match (instruction.class.opcode, target) {
                (Op::SelectionMerge | Op::LoopMerge, Some(label))
                    if merges.len() <= MAX_NESTING =>
                {
                    merges.push(label)
                }
                (Op::Label, _) => merges.retain(|&label| Some(label) != instruction.result_id),
                (Op::FunctionCall, Some(callee)) => {
                    inlined = self.of(callee, callers + 1)?;
                    size.call_depth = size.call_depth.max(inlined.call_depth + 1);
                }
                _ => {}
            }
            size.instructions = size
                .instructions
                .saturating_add(inlined.instructions)
                .saturating_add(1);
            size.nesting = size.nesting.max(merges.len() + inlined.nesting);
        }
        self.known.insert(function, size);
        Ok(size)
    }
}
