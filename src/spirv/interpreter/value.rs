//! What the interpreter computes with.

use rspirv::spirv::{Op, Word};
use smallvec::SmallVec;

use crate::number::Dtype;
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::{OrStop, Stop, Undefined, malformed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bits(u64),
    /// Any member of the machine's value set with this index. A bitcast keeps it.
    OneOf(usize),
    /// A value that the interpreter cannot bound, for this reason. It permits nothing.
    Unknown(&'static str),
    /// Any value, by one of Vulkan's liberties.
    Free,
    /// Any value, because something undefined made it. It does no harm until it is stored or
    /// branched on.
    Poison(Undefined),
}

impl Scalar {
    pub fn typed(self, dtype: Dtype) -> TypedScalar {
        TypedScalar {
            scalar: self,
            dtype,
        }
    }

    /// The stop that follows from letting this value, which is not plain bits, steer the program.
    pub fn into_stop(self) -> Stop {
        if let Scalar::Poison(why) = self {
            Stop::Undefined(why)
        } else {
            Stop::Unbounded
        }
    }
}

/// What can be had of a scalar, or else the scalar to pass on in place of all that depends on it.
pub type OrPassOn<T> = Result<T, Scalar>;

#[derive(Clone, Copy)]
pub struct TypedScalar {
    pub scalar: Scalar,
    pub dtype: Dtype,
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

    pub fn scalar(&self) -> OrStop<Scalar> {
        if let Value::Scalar(scalar) = self {
            Ok(*scalar)
        } else {
            Err(malformed())
        }
    }

    pub fn pointer(&self) -> OrStop<&Pointer> {
        match self {
            Value::Pointer(pointer) => Ok(pointer),
            _ => Err(malformed()),
        }
    }

    /// The scalars in it at any depth, in order.
    pub fn flatten(&self, scalars: &mut Vec<Scalar>) {
        match self {
            Value::Scalar(scalar) => scalars.push(*scalar),
            Value::Composite(parts) => parts.iter().for_each(|part| part.flatten(scalars)),
            Value::Pointer(_) => {}
        }
    }

    /// How many values are in it at any depth, itself aside.
    pub fn part_count(&self) -> usize {
        match self {
            Value::Composite(parts) => parts.iter().map(|part| 1 + part.part_count()).sum(),
            _ => 0,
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

    pub fn part(&self, path: &[u32]) -> OrStop<&Value> {
        path.iter().try_fold(self, |value, &index| match value {
            Value::Composite(parts) => parts.get(index as usize).ok_or(OUT_OF_BOUNDS),
            _ => Err(malformed()),
        })
    }

    pub fn part_mut(&mut self, path: &[u32]) -> OrStop<&mut Value> {
        path.iter().try_fold(self, |value, &index| match value {
            Value::Composite(parts) => parts.get_mut(index as usize).ok_or(OUT_OF_BOUNDS),
            _ => Err(malformed()),
        })
    }
}

pub const OUT_OF_BOUNDS: Stop = Stop::Undefined(Undefined::new(
    Opcode::Core(Op::AccessChain),
    "for an index out of bounds",
));

pub const UNSET: Scalar = Scalar::Poison(Undefined::new(
    Opcode::Core(Op::Load),
    "for a variable that was never set",
));
