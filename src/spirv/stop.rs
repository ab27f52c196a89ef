//! Why the interpreter may not reach the end of a module.

use std::fmt;

use super::opcode::Opcode;

/// An instruction used where the specification gives it no meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undefined {
    pub instruction: Opcode,
    pub when: &'static str,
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
