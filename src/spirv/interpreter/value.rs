//! What the interpreter computes with.

use rspirv::spirv::{Op, Word};
use smallvec::{SmallVec, smallvec};

use super::dependencies::NodeId;
use crate::number::Dtype;
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::{OrStop, Stop, Undefined, malformed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bits(u64),
    /// Any member of the machine's value set with this index. A bitcast keeps it.
    OneOf(usize),
    /// The machine's wide value with this index: one that its dtype cannot hold.
    Wide(usize),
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
    pub storage: Storage,
    /// What its indices were computed from.
    pub node: Option<NodeId>,
}

/// Where a variable lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    /// Each invocation has its own.
    Own,
    Shared,
    /// In a buffer or in the push constants.
    Buffer,
}

impl Pointer {
    pub fn to(variable: Word, storage: Storage) -> Self {
        Self {
            variable,
            path: SmallVec::new(),
            relaxed: false,
            storage,
            node: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Scalar(Scalar),
    /// A scalar with its place in the graph of dependencies.
    Tracked(Scalar, NodeId),
    Composite(Vec<Value>),
    Pointer(Pointer),
}

impl Value {
    pub fn new(scalar: Scalar, node: Option<NodeId>) -> Self {
        match node {
            Some(node) => Value::Tracked(scalar, node),
            None => Value::Scalar(scalar),
        }
    }

    pub fn bits(bits: u64) -> Self {
        Value::Scalar(Scalar::Bits(bits))
    }

    pub fn scalar(&self) -> OrStop<Scalar> {
        if let Value::Scalar(scalar) | Value::Tracked(scalar, _) = self {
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

    pub fn node(&self) -> Option<NodeId> {
        match *self {
            Value::Tracked(_, node) => Some(node),
            _ => None,
        }
    }

    /// Those of its scalars that have one.
    pub fn nodes(&self) -> Vec<NodeId> {
        self.scalars().into_iter().filter_map(Value::node).collect()
    }

    /// Replaces a scalar, and keeps its node.
    pub fn set_scalar(&mut self, scalar: Scalar) {
        *self = Value::new(scalar, self.node());
    }

    pub fn set_node(&mut self, node: Option<NodeId>) {
        if let Ok(scalar) = self.scalar() {
            *self = Value::new(scalar, node);
        }
    }

    /// The scalars in it at any depth, in order.
    pub fn scalars(&self) -> SmallVec<[&Value; 4]> {
        match self {
            Value::Scalar(_) | Value::Tracked(..) => smallvec![self],
            Value::Composite(parts) => parts.iter().flat_map(Value::scalars).collect(),
            Value::Pointer(_) => SmallVec::new(),
        }
    }

    pub fn change_scalars(&mut self, change: &mut impl FnMut(&mut Value)) {
        match self {
            Value::Scalar(_) | Value::Tracked(..) => change(self),
            Value::Composite(parts) => parts.iter_mut().for_each(|own| own.change_scalars(change)),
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

    /// `None` if an index is out of bounds.
    pub fn part(&self, path: &[u32]) -> OrStop<Option<&Value>> {
        match (self, path) {
            (whole, []) => Ok(Some(whole)),
            (Value::Composite(parts), [index, rest @ ..]) => {
                let part = parts.get(*index as usize);
                part.map_or(Ok(None), |part| part.part(rest))
            }
            _ => Err(malformed()),
        }
    }

    pub fn part_mut(&mut self, path: &[u32]) -> OrStop<Option<&mut Value>> {
        match (self, path) {
            (whole, []) => Ok(Some(whole)),
            (Value::Composite(parts), [index, rest @ ..]) => {
                let part = parts.get_mut(*index as usize);
                part.map_or(Ok(None), |part| part.part_mut(rest))
            }
            _ => Err(malformed()),
        }
    }
}

pub const UNSET: Scalar = Scalar::Poison(Undefined::new(
    Opcode::Core(Op::Load),
    "for a variable that was never set",
));
