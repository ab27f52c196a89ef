//! A small expression tree, which gives the op `fold` its meaning.

use anyhow::{Context, Result, ensure};

use crate::number::{Dtype, Kind};
use crate::reference::table::{Op, TypedOp, oracle};
use crate::reference::{NO_OPERANDS, OPERAND_NAMES, Operands, Reference};

const MAX_WORDS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subtree {
    Operand(usize),
    Constant(u64),
    Apply(Op, Vec<Subtree>),
}

impl Subtree {
    /// The ops of a tree on this dtype. Each is one SPIR-V instruction.
    pub fn ops(dtype: Dtype) -> &'static [Op] {
        use Op::*;
        const INTEGER: &[Op] = &[
            Add,
            Subtract,
            Multiply,
            TruncDivide,
            Remainder,
            LeftShift,
            RightShift,
            Minimum,
            Maximum,
            Negative,
            Abs,
        ];
        match dtype.kind {
            Kind::Float(_) => &[
                Add, Subtract, Multiply, Divide, Remainder, Fmin, Fmax, Negative, Abs, Floor, Ceil,
                Trunc, Round,
            ],
            Kind::Signed => INTEGER,
            Kind::Unsigned => &INTEGER[..INTEGER.len() - 1],
        }
    }

    /// Whether every case is in the domain of every node: a divisor or count must be a constant
    /// that is always safe.
    pub fn is_total(&self, dtype: Dtype) -> bool {
        let Subtree::Apply(op, parts) = self else {
            return true;
        };
        let typed_op = TypedOp { op: *op, dtype };
        let safe = matches!(parts[..], [_, Subtree::Constant(b)] if typed_op.admits([dtype.sign_bit(), b, 0, 0]));
        (safe || typed_op.domain().is_none()) && parts.iter().all(|part| part.is_total(dtype))
    }

    /// Its value, with every node rounded once.
    pub fn evaluate(&self, dtype: Dtype, operands: Operands) -> u64 {
        match self {
            Subtree::Operand(index) => operands[*index],
            Subtree::Constant(bits) => *bits,
            Subtree::Apply(op, parts) => {
                let mut arguments = NO_OPERANDS;
                for (argument, part) in arguments.iter_mut().zip(parts) {
                    *argument = part.evaluate(dtype, operands);
                }
                oracle::expected(TypedOp { op: *op, dtype }, arguments)[0]
            }
        }
    }

    /// As in `negative(divide(negative(a), 3))`.
    pub fn show(&self, dtype: Dtype) -> String {
        match self {
            Subtree::Operand(index) => OPERAND_NAMES[*index].into(),
            Subtree::Constant(bits) => dtype.show_exact(*bits),
            Subtree::Apply(op, parts) => {
                format!(
                    "{op}({})",
                    parts
                        .iter()
                        .map(|part| part.show(dtype))
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
        }
    }

    pub fn parse(text: &str, dtype: Dtype) -> Result<Self> {
        let words = &mut text
            .split(['(', ')', ',', ' '])
            .filter(|word| !word.is_empty())
            .take(MAX_WORDS);
        let expression =
            Self::read(words, dtype).with_context(|| format!("in the tree `{text}`"))?;
        ensure!(
            words.next().is_none() && expression.is_total(dtype),
            "`{text}` is no tree that is defined for every case"
        );
        Ok(expression)
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>, dtype: Dtype) -> Result<Self> {
        let word = words.next().context("an operand is missing")?;
        if let Some(&op) = Self::ops(dtype).iter().find(|op| op.row().name == word) {
            let parts = (0..TypedOp { op, dtype }.arity()).map(|_| Self::read(words, dtype));
            return Ok(Subtree::Apply(op, parts.collect::<Result<_>>()?));
        }
        match OPERAND_NAMES[..2].iter().position(|&name| name == word) {
            Some(index) => Ok(Subtree::Operand(index)),
            None => dtype.parse(word).map(Subtree::Constant),
        }
    }

    /// Every tree with one node replaced by a part of it or by an operand, the outermost first.
    pub fn simpler(&self) -> Vec<Self> {
        let Subtree::Apply(op, parts) = self else {
            return Vec::new();
        };
        let mut trees = parts.clone();
        trees.push(Subtree::Operand(0));
        for (index, part) in parts.iter().enumerate() {
            trees.extend(part.simpler().into_iter().map(|simpler| {
                let mut parts = parts.clone();
                parts[index] = simpler;
                Subtree::Apply(*op, parts)
            }));
        }
        trees
    }
}
