//! A formula as a list of primitive operations, each of which appears once.

use rug::Rational;
use strum::{IntoStaticStr, VariantArray};

use crate::number::{Dtype, Format};

/// A node's place in its graph. A node's arguments come before it.
pub type NodeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Operand(usize),
    Literal(Rational),
    Pi,
    Infinity,
    Unary(Unary, NodeId),
    Binary(Binary, NodeId, NodeId),
    /// The condition is 0 or 1.
    Where {
        condition: NodeId,
        then: NodeId,
        otherwise: NodeId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negative,
    Abs,
    Whole(Rounding),
    /// The nearest value of the format.
    Narrow(Format),
    /// The next value of the format above an argument that is one of its values.
    NextUp(Format),
    Elementary(Elementary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Rounding {
    Floor,
    Ceil,
    Trunc,
    /// Ties go to even.
    Round,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Elementary {
    Sqrt,
    Cbrt,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Sin,
    Cos,
    Asin,
    Acos,
    Atan,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
    Lgamma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Pow,
    Minimum,
    Maximum,
    Less,
    Equal,
}

/// The arguments between two limits, at which a function is defined.
#[derive(Clone, Copy)]
pub struct FunctionDomain {
    pub least: f64,
    pub greatest: f64,
    /// Whether the limits themselves are left out.
    pub has_poles: bool,
}

impl Elementary {
    /// `None` stands for all the reals. The poles of `lgamma` are left to its callers.
    pub fn domain(self) -> Option<FunctionDomain> {
        let (least, greatest) = match self {
            Self::Sqrt | Self::Log | Self::Log2 | Self::Log10 => (0.0, f64::INFINITY),
            Self::Log1p => (-1.0, f64::INFINITY),
            Self::Acosh => (1.0, f64::INFINITY),
            Self::Asin | Self::Acos | Self::Atanh => (-1.0, 1.0),
            _ => return None,
        };
        let has_poles = !matches!(self, Self::Sqrt | Self::Acosh | Self::Asin | Self::Acos);
        Some(FunctionDomain {
            least,
            greatest,
            has_poles,
        })
    }

    pub fn is_decreasing(self) -> bool {
        matches!(self, Self::Acos | Self::Erfc)
    }
}

impl Node {
    /// The same operation on other nodes.
    pub fn with_arguments(&self, replace: impl Fn(NodeId) -> NodeId) -> Node {
        match *self {
            Node::Operand(_) | Node::Literal(_) | Node::Pi | Node::Infinity => self.clone(),
            Node::Unary(function, x) => Node::Unary(function, replace(x)),
            Node::Binary(function, x, y) => Node::Binary(function, replace(x), replace(y)),
            Node::Where {
                condition,
                then,
                otherwise,
            } => Node::Where {
                condition: replace(condition),
                then: replace(then),
                otherwise: replace(otherwise),
            },
        }
    }

    pub fn arguments(&self) -> impl Iterator<Item = NodeId> + use<> {
        let arguments = match *self {
            Node::Operand(_) | Node::Literal(_) | Node::Pi | Node::Infinity => [None; 3],
            Node::Unary(_, x) => [Some(x), None, None],
            Node::Binary(_, x, y) => [Some(x), Some(y), None],
            Node::Where {
                condition,
                then,
                otherwise,
            } => [condition, then, otherwise].map(Some),
        };
        arguments.into_iter().flatten()
    }
}

/// Some of the operands `a`, `b`, `c` and `d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OperandSet(u8);

impl OperandSet {
    pub(super) fn only(index: usize) -> Self {
        Self(1 << index)
    }

    /// Whether it has the operand at this place, where `a` is 0.
    pub fn contains(self, index: usize) -> bool {
        self.0 >> index & 1 == 1
    }

    /// Whether it has no operand.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The places of its operands.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..super::OPERAND_NAMES.len()).filter(move |&index| self.contains(index))
    }
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// For each node, the operands that it depends on.
    pub operands: Vec<OperandSet>,
    pub root: NodeId,
    pub inputs: Vec<Dtype>,
    pub output: Dtype,
}

impl Graph {
    /// It has no nodes, so its root is yet to be set.
    pub fn new(inputs: &[Dtype], output: Dtype) -> Self {
        Self {
            nodes: Vec::new(),
            operands: Vec::new(),
            root: 0,
            inputs: inputs.to_vec(),
            output,
        }
    }

    /// Finds the node, or adds it.
    pub fn insert(&mut self, node: Node) -> NodeId {
        if let Some(id) = self.nodes.iter().position(|known| *known == node) {
            return id;
        }
        let operands = match node {
            Node::Operand(index) => OperandSet::only(index),
            _ => OperandSet(
                node.arguments()
                    .fold(0, |set, id| set | self.operands[id].0),
            ),
        };
        self.operands.push(operands);
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The nodes that `target` is computed from, and itself, in order.
    pub fn needed_by(&self, target: NodeId) -> Vec<NodeId> {
        let mut needed = vec![false; target + 1];
        needed[target] = true;
        for id in (0..=target).rev() {
            if needed[id] {
                self.nodes[id]
                    .arguments()
                    .for_each(|argument| needed[argument] = true);
            }
        }
        (0..=target).filter(|&id| needed[id]).collect()
    }

    /// The operands' dtypes, then the result's.
    pub fn dtypes(&self) -> impl Iterator<Item = Dtype> {
        self.inputs.iter().copied().chain([self.output])
    }

    pub fn has_f64(&self) -> bool {
        self.dtypes().any(|dtype| dtype == Dtype::F64)
    }
}
