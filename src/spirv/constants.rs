//! Which operands a compiler can work out before the shader runs.

use std::collections::{HashMap, HashSet};

use rspirv::dr::{Instruction, Module};
use rspirv::spirv::{Op, Word};

use super::query::{code, ids};

/// What derives only from constants, through instructions, calls and variables that are set once.
pub struct Constants {
    /// A pointer is among them if what it points to is constant.
    ids: HashSet<Word>,
    /// What each result, variable and parameter is made from.
    sources: HashMap<Word, Vec<Word>>,
}

impl Constants {
    pub(super) fn of(module: &Module) -> Self {
        let mut ids = HashSet::new();
        for global in &module.types_global_values {
            let varies = matches!(global.class.opcode, Op::Variable | Op::Undef);
            ids.extend(global.result_id.filter(|_| !varies));
        }
        let sources = sources(module);
        loop {
            let known = ids.len();
            for result in code(module).filter_map(|instruction| instruction.result_id) {
                let Some(own) = sources.get(&result) else {
                    continue;
                };
                if !own.is_empty() && own.iter().all(|source| ids.contains(source)) {
                    ids.insert(result);
                }
            }
            if ids.len() == known {
                return Self { ids, sources };
            }
        }
    }

    /// Whether the instruction with this result id has a constant as its operand at this index.
    pub fn has_operand(&self, id: Word, index: usize) -> bool {
        let operand = self.sources.get(&id).and_then(|sources| sources.get(index));
        operand.is_some_and(|operand| self.ids.contains(operand))
    }
}

fn sources(module: &Module) -> HashMap<Word, Vec<Word>> {
    let mut sources: HashMap<Word, Vec<Word>> = HashMap::new();
    let mut chain_bases = HashMap::new();
    let mut stored = HashSet::new();
    for instruction in code(module) {
        let opcode = instruction.class.opcode;
        // The first id of these names a set of instructions, or a function.
        let names = usize::from(matches!(opcode, Op::ExtInst | Op::FunctionCall));
        let operands: Vec<_> = ids(instruction).skip(names).collect();
        match (opcode, instruction.result_id, &operands[..]) {
            (Op::Store, _, &[pointer, value, ..]) => {
                let variable = *chain_bases.get(&pointer).unwrap_or(&pointer);
                // A variable that is set twice depends on itself, and so is never constant.
                let source = if stored.insert(variable) {
                    value
                } else {
                    variable
                };
                sources.entry(variable).or_default().push(source);
            }
            (Op::AccessChain | Op::InBoundsAccessChain, Some(pointer), &[base, ..]) => {
                chain_bases.insert(pointer, *chain_bases.get(&base).unwrap_or(&base));
            }
            (Op::FunctionCall, _, _) => {
                for (parameter, &argument) in parameters(module, instruction).zip(&operands) {
                    sources.entry(parameter).or_default().push(argument);
                }
            }
            _ => {}
        }
        if let Some(result) = instruction.result_id {
            sources.entry(result).or_default().extend(operands);
        }
    }
    sources
}

/// Those of the function that is called.
fn parameters<'a>(module: &'a Module, call: &Instruction) -> impl Iterator<Item = Word> + use<'a> {
    let callee = ids(call).next();
    let functions = module.functions.iter();
    functions
        .filter(move |function| function.def_id() == callee)
        .flat_map(|function| &function.parameters)
        .filter_map(|parameter| parameter.result_id)
}
