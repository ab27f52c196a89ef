//! Why the interpreter may not reach the end of a module.

use std::fmt;

use rspirv::spirv::{Op, Word};

use super::collective::Collective;
use super::opcode::Opcode;

/// An instruction used where the specification gives it no meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undefined {
    pub instruction: Opcode,
    /// Completes "the instruction is undefined".
    pub when: &'static str,
    /// The id of the instruction's result; for a store, that of its pointer.
    pub id: Option<Word>,
}

impl Undefined {
    pub const fn new(instruction: Opcode, when: &'static str) -> Self {
        Self {
            instruction,
            when,
            id: None,
        }
    }

    /// Whether it is about memory or how invocations share it, and not about arithmetic.
    pub fn is_about_memory(self) -> bool {
        match self.instruction {
            Opcode::Core(Op::Load | Op::Store | Op::CopyMemory) => true,
            Opcode::Core(opcode) => Collective::of(opcode).is_some(),
            Opcode::Glsl(_) => false,
        }
    }

    /// Places it at the instruction with this id, unless it has a place already.
    pub fn at(mut self, id: Word) -> Self {
        self.id.get_or_insert(id);
        self
    }
}

impl fmt::Display for Undefined {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} is undefined {}", self.instruction, self.when)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Undefined(Undefined),
    /// Control depends on a value that could be anything.
    Unbounded,
    /// Something that the interpreter does not model, named for the user.
    Unmodelled(String),
}

pub type OrStop<T> = Result<T, Stop>;

pub fn unmodelled<T>(what: impl fmt::Display) -> OrStop<T> {
    Err(Stop::Unmodelled(what.to_string()))
}

pub fn malformed() -> Stop {
    Stop::Unmodelled("a malformed instruction".into())
}
