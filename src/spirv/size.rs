//! How large a module is to a driver, which inlines every call and recurses into every block.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use rspirv::dr::{Function, Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};

use super::query::{id, literal};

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

/// Fails for a module that could exhaust a driver's memory or stack. `copies` is how often it calls
/// its kernel.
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
    // For a type its scalars, for a pointer those of what it points to, and for a constant its
    // value.
    let mut counts = HashMap::new();
    for global in &module.types_global_values {
        let count_of = |operand: &Operand| match operand.id_ref_any() {
            Some(id) => counts.get(&id).copied(),
            None => literal(operand),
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
    let variables = module.all_inst_iter().filter(|it| is_own_variable(it));
    let sizes = variables.filter_map(|variable| counts.get(&variable.result_type?));
    sizes.copied().max().unwrap_or(0)
}

/// Whether it declares a variable that lies in no buffer.
fn is_own_variable(instruction: &Instruction) -> bool {
    use StorageClass::{Function, Private, Workgroup};
    let is_own = matches!(
        instruction.operands.first(),
        Some(Operand::StorageClass(Function | Private | Workgroup))
    );
    instruction.class.opcode == Op::Variable && is_own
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
    let entry_point = module.entry_points.first();
    let entry = entry_point.and_then(|entry_point| id(entry_point, 1).ok());
    let mut sizes = Sizes {
        functions,
        known: HashMap::new(),
    };
    sizes.of(entry.context("it has no entry point")?, 0)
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
        let size = self.of_body(body, callers)?;
        self.known.insert(function, size);
        Ok(size)
    }

    fn of_body(&mut self, body: &Function, callers: usize) -> Result<Size> {
        let mut size = Size::default();
        // The labels at which the open branches and loops end.
        let mut merges = Vec::new();
        for instruction in body.all_inst_iter() {
            let target = id(instruction, 0).ok();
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
        Ok(size)
    }
}
