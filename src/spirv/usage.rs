//! What a module's code does with each of its variables.

use std::collections::HashMap;

use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Op, Word};

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub loaded: bool,
    pub stored: bool,
    /// Whether the code asks for its length.
    pub measured: bool,
}

/// By global variable.
pub fn usages(module: &Module) -> HashMap<Word, Usage> {
    let globals = module
        .types_global_values
        .iter()
        .filter(|global| global.class.opcode == Op::Variable);
    // For each pointer, the variable that it points into. Pointers are defined before they are used.
    let mut variables: HashMap<_, _> = globals
        .filter_map(|global| global.result_id)
        .map(|id| (id, id))
        .collect();
    let mut usages = HashMap::<Word, Usage>::new();
    for instruction in module
        .functions
        .iter()
        .flat_map(|function| function.all_inst_iter())
    {
        for (index, pointer) in instruction
            .operands
            .iter()
            .filter_map(Operand::id_ref_any)
            .enumerate()
        {
            let Some(&variable) = variables.get(&pointer) else {
                continue;
            };
            let usage = usages.entry(variable).or_default();
            match (instruction.class.opcode, index) {
                (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, _) => {
                    variables.extend(instruction.result_id.map(|derived| (derived, variable)));
                }
                (Op::ArrayLength, _) => usage.measured = true,
                (Op::Load | Op::AtomicLoad, _) | (Op::CopyMemory, 1) => usage.loaded = true,
                (Op::Store | Op::AtomicStore | Op::CopyMemory, 0) => usage.stored = true,
                _ => {
                    usage.loaded = true;
                    usage.stored = true;
                }
            }
        }
    }
    usages
}
