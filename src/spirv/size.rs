//! How large a module is to a driver, which inlines every call and recurses into every block.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use rspirv::dr::{Function, Module};
use rspirv::spirv::{Op, Word};

const MAX_INSTRUCTIONS: u64 = 100_000;
const MAX_NESTING: usize = 256;
const MAX_CALL_DEPTH: usize = 64;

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
    ensure!(size.nesting <= MAX_NESTING, "its branches and loops nest more than the limit of {MAX_NESTING} deep");
    Ok(())
}

/// How many copies of the module's code fit within the limit on one.
pub fn copies_that_fit(module: &Module) -> Result<usize> {
    Ok((MAX_INSTRUCTIONS / measure(module)?.instructions.max(1)) as usize)
}

fn measure(module: &Module) -> Result<Size> {
    let functions = module.functions.iter().filter_map(|function| Some((function.def_id()?, function))).collect();
    let entry = module.entry_points.first().and_then(|entry| entry.operands.get(1)?.id_ref_any());
    Sizes { functions, known: HashMap::new() }.of(entry.context("it has no entry point")?, 0)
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
        let body = *self.functions.get(&function).context("it calls something that is no function")?;
        let mut size = Size::default();
        // The labels at which the open branches and loops end.
        let mut merges = Vec::new();
        for instruction in body.all_inst_iter() {
            let target = instruction.operands.first().and_then(|operand| operand.id_ref_any());
            let mut inlined = Size::default();
            match (instruction.class.opcode, target) {
                (Op::SelectionMerge | Op::LoopMerge, Some(label)) if merges.len() <= MAX_NESTING => merges.push(label),
                (Op::Label, _) => merges.retain(|&label| Some(label) != instruction.result_id),
                (Op::FunctionCall, Some(callee)) => {
                    inlined = self.of(callee, callers + 1)?;
                    size.call_depth = size.call_depth.max(inlined.call_depth + 1);
                }
                _ => {}
            }
            size.instructions = size.instructions.saturating_add(inlined.instructions).saturating_add(1);
            size.nesting = size.nesting.max(merges.len() + inlined.nesting);
        }
        self.known.insert(function, size);
        Ok(size)
    }
}
