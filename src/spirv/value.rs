//! What the interpreter computes with, and why it stops.

use std::fmt;

use rspirv::spirv::{GlslStd450Op, Op, Word};
use smallvec::SmallVec;

/// An instruction's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Core(Op),
    Glsl(GlslStd450Op),
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Core(op) => write!(formatter, "Op{op:?}"),
            Name::Glsl(op) => write!(formatter, "{op:?}"),
        }
    }
}

/// An instruction used where the spec gives it no meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undefined {
    pub instruction: Name,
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

pub type Run<T> = Result<T, Stop>;

pub fn unmodelled<T>(what: impl fmt::Display) -> Run<T> {
    Err(Stop::Unmodelled(what.to_string()))
}

pub fn malformed() -> Stop {
    Stop::Unmodelled("a malformed instruction".into())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bits(u64),
    /// Any member of the machine's range with this index. A bitcast keeps it.
    Within(usize),
    /// A value that the interpreter cannot bound, because it does not follow this. It permits nothing.
    Unknown(&'static str),
    /// Any value, by one of Vulkan's liberties.
    Free,
    /// Any value, because something undefined made it. It does no harm until it is stored or branched on.
    Poison(Undefined),
}

impl Scalar {
    /// The stop that follows from letting this value, which is not plain bits, steer the program.
    pub fn steering(self) -> Stop {
        if let Scalar::Poison(why) = self {
            Stop::Undefined(why)
        } else {
            Stop::Unbounded
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    pub variable: Word,
    pub path: SmallVec<[u32; 4]>,
    /// Whether it is, or comes from, something decorated RelaxedPrecision.
    pub relaxed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Scalar(Scalar),
    Composite(Vec<Value>),
    Pointer(Pointer),
}

impl Value {
    pub fn bits(bits: u64) -> Self {
        Value::Scalar(Scalar::Bits(bits))
    }

    pub fn scalar(&self) -> Run<Scalar> {
        if let Value::Scalar(scalar) = self {
            Ok(*scalar)
        } else {
            Err(malformed())
        }
    }

    /// The components of a vector; a scalar is its own only one.
    pub fn components(&self) -> &[Value] {
        if let Value::Composite(parts) = self {
            parts
        } else {
            std::slice::from_ref(self)
        }
    }

    pub fn part(&self, path: &[u32]) -> Run<&Value> {
        path.iter().try_fold(self, |value, &index| match value {
            Value::Composite(parts) => parts.get(index as usize).ok_or(OUT_OF_BOUNDS),
            _ => Err(malformed()),
        })
    }

    pub fn part_mut(&mut self, path: &[u32]) -> Run<&mut Value> {
        path.iter().try_fold(self, |value, &index| match value {
            Value::Composite(parts) => parts.get_mut(index as usize).ok_or(OUT_OF_BOUNDS),
            _ => Err(malformed()),
        })
    }
}

pub const OUT_OF_BOUNDS: Stop = Stop::Undefined(Undefined {
    instruction: Name::Core(Op::AccessChain),
    when: "for an index out of bounds",
});
