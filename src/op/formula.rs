//! A small expression tree, which gives the op `fold` its meaning.

use anyhow::{Context, Result, ensure};

use super::{OPERAND_NAMES, Op, Signature};
use crate::number::{Dtype, Kind};

const MAX_WORDS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    Operand(usize),
    Constant(u64),
    Apply(Op, Vec<Formula>),
}

impl Formula {
    /// The ops of a tree on this dtype. Each is one SPIR-V instruction.
    pub fn ops(dtype: Dtype) -> &'static [Op] {
        use Op::*;
        const INTEGER: &[Op] =
            &[Add, Subtract, Multiply, TruncDivide, Remainder, LeftShift, RightShift, Minimum, Maximum, Negative, Abs];
        match dtype.kind {
            Kind::Float(_) => {
                &[Add, Subtract, Multiply, Divide, Remainder, Fmin, Fmax, Negative, Abs, Floor, Ceil, Trunc, Round]
            }
            Kind::Signed => INTEGER,
            Kind::Unsigned => &INTEGER[..INTEGER.len() - 1],
        }
    }

    /// Whether every case is in the domain of every node: a divisor or count must be a constant that is always safe.
    pub fn is_total(&self, dtype: Dtype) -> bool {
        let Formula::Apply(op, parts) = self else { return true };
        let signature = Signature { op: *op, dtype };
        let safe = matches!(parts[..], [_, Formula::Constant(b)] if signature.admits([dtype.sign_bit(), b, 0]));
        (safe || signature.restriction().is_none()) && parts.iter().all(|part| part.is_total(dtype))
    }

    /// As in `negative(divide(negative(a), 3))`.
    pub fn show(&self, dtype: Dtype) -> String {
        match self {
            Formula::Operand(index) => OPERAND_NAMES[*index].into(),
            Formula::Constant(bits) => dtype.show_exact(*bits),
            Formula::Apply(op, parts) => {
                format!("{op}({})", parts.iter().map(|part| part.show(dtype)).collect::<Vec<_>>().join(", "))
            }
        }
    }

    pub fn parse(text: &str, dtype: Dtype) -> Result<Self> {
        let words = &mut text.split(['(', ')', ',', ' ']).filter(|word| !word.is_empty()).take(MAX_WORDS);
        let formula = Self::read(words, dtype).with_context(|| format!("in the tree `{text}`"))?;
        ensure!(
            words.next().is_none() && formula.is_total(dtype),
            "`{text}` is no tree that is defined for every case"
        );
        Ok(formula)
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>, dtype: Dtype) -> Result<Self> {
        let word = words.next().context("an operand is missing")?;
        if let Some(&op) = Self::ops(dtype).iter().find(|op| op.row().name == word) {
            let parts = (0..Signature { op, dtype }.arity()).map(|_| Self::read(words, dtype));
            return Ok(Formula::Apply(op, parts.collect::<Result<_>>()?));
        }
        match OPERAND_NAMES[..2].iter().position(|&name| name == word) {
            Some(index) => Ok(Formula::Operand(index)),
            None => dtype.parse(word).map(Formula::Constant),
        }
    }

    /// Every tree with one node replaced by a part of it or by an operand, the outermost first.
    pub fn simpler(&self) -> Vec<Self> {
        let Formula::Apply(op, parts) = self else { return Vec::new() };
        let mut trees = parts.clone();
        trees.push(Formula::Operand(0));
        for (index, part) in parts.iter().enumerate() {
            trees.extend(part.simpler().into_iter().map(|simpler| {
                let mut parts = parts.clone();
                parts[index] = simpler;
                Formula::Apply(*op, parts)
            }));
        }
        trees
    }
}
