//! What a module's code does with each of its variables.

use std::collections::HashMap;

use rspirv::dr::Module;
use rspirv::spirv::{Op, Word};

use super::query::{code, globals, ids};

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub loaded: bool,
    pub stored: bool,
    /// Whether the code asks for its length.
    pub measured: bool,
}

impl Usage {
    pub fn is_any(self) -> bool {
        self.loaded || self.stored || self.measured
    }
}

/// By global variable.
pub fn usages(module: &Module) -> HashMap<Word, Usage> {
    // The variable that each pointer points into. Pointers are defined before they are used.
    let mut variables = HashMap::new();
    for id in globals(module, Op::Variable).filter_map(|variable| variable.result_id) {
        variables.insert(id, id);
    }
    let mut usages = HashMap::<Word, Usage>::new();
    for instruction in code(module) {
        for (index, pointer) in ids(instruction).enumerate() {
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
