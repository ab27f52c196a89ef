//! The instructions through which invocations work together.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};

use super::query::{code, globals, ids};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    Barrier,
    Subgroup,
    Atomic,
}

impl Collective {
    pub fn of(opcode: Op) -> Option<Self> {
        let is_between =
            |first: Op, last: Op| (first as u32..=last as u32).contains(&(opcode as u32));
        match opcode {
            Op::ControlBarrier => Some(Self::Barrier),
            Op::GroupNonUniformRotateKHR => Some(Self::Subgroup),
            _ if is_between(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap) => {
                Some(Self::Subgroup)
            }
            _ if is_between(Op::AtomicLoad, Op::AtomicXor) => Some(Self::Atomic),
            _ => None,
        }
    }
}

/// Whether an invocation's results can depend on the others of its workgroup.
pub fn cooperates(module: &Module) -> bool {
    let variables = globals(module, Op::Variable);
    let shared: Vec<Word> = variables
        .filter(|variable| is_shared(variable))
        .filter_map(|variable| variable.result_id)
        .collect();
    code(module).any(|instruction| {
        Collective::of(instruction.class.opcode).is_some()
            || (!shared.is_empty() && ids(instruction).any(|id| shared.contains(&id)))
    })
}

fn is_shared(variable: &Instruction) -> bool {
    variable.operands.first() == Some(&Operand::StorageClass(StorageClass::Workgroup))
}
