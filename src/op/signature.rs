//! An op on a dtype: its operand and result types, and its domain.

use std::fmt;

use anyhow::{Result, ensure};

use super::table::Shape;
use super::{Domain, Op};
use crate::number::Dtype;

/// Operand bits. Those past the op's arity are zero.
pub type Operands = [u64; 3];
/// Result bits. The second is zero for an op with one result.
pub type Results = [u64; 2];

pub const OPERAND_NAMES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signature {
    pub op: Op,
    pub dtype: Dtype,
}

impl Signature {
    pub fn new(op: Op, dtype: Dtype) -> Result<Self> {
        let names = || op.dtypes().map(|dtype| dtype.name).collect::<Vec<_>>().join(", ");
        ensure!(op.takes(dtype), "{op} is not defined for {dtype}; it takes {}", names());
        Ok(Self { op, dtype })
    }

    pub fn all() -> impl Iterator<Item = Signature> {
        Op::all().flat_map(|op| op.dtypes().map(move |dtype| Signature { op, dtype }))
    }

    pub fn arity(self) -> usize {
        match self.op.row().shape {
            Shape::Maps(count) | Shape::Tests(count) | Shape::Splits(count) => count,
            Shape::TakesExponent => 2,
            Shape::GivesExponent | Shape::Converts(_) => 1,
        }
    }

    pub fn input(self, index: usize) -> Dtype {
        if index == 1 && self.op.row().shape == Shape::TakesExponent { Dtype::I32 } else { self.dtype }
    }

    pub fn inputs(self) -> impl ExactSizeIterator<Item = Dtype> + Clone {
        (0..self.arity()).map(move |index| self.input(index))
    }

    pub fn output(self, index: usize) -> Dtype {
        match self.op.row().shape {
            Shape::Tests(_) => Dtype::BOOL,
            Shape::Converts(target) => target,
            Shape::GivesExponent if index == 1 => Dtype::I32,
            _ => self.dtype,
        }
    }

    pub fn outputs(self) -> impl ExactSizeIterator<Item = Dtype> + Clone {
        let count = if matches!(self.op.row().shape, Shape::Splits(_) | Shape::GivesExponent) { 2 } else { 1 };
        (0..count).map(move |index| self.output(index))
    }

    /// The same operands under another op.
    pub fn with(self, op: Op) -> Signature {
        Signature { op, ..self }
    }

    pub fn same(self, left: Results, right: Results) -> bool {
        self.outputs().enumerate().all(|(index, dtype)| dtype.same(left[index], right[index]))
    }

    /// The rule that some operands break, or `None` if every case is in the domain.
    pub fn restriction(self) -> Option<&'static str> {
        Domain::of(self).map(Domain::rule)
    }

    pub fn admits(self, [a, b, _]: Operands) -> bool {
        Domain::of(self).is_none_or(|domain| domain.admits(a, b))
    }

    /// Reads one case, each word by `parse`, and refuses one outside the domain.
    pub fn parse_operands(self, words: &[impl AsRef<str>], parse: fn(Dtype, &str) -> Result<u64>) -> Result<Operands> {
        ensure!(words.len() == self.arity(), "{} takes {} operand(s), not {}", self.op, self.arity(), words.len());
        let mut operands = [0; 3];
        for (index, word) in words.iter().enumerate() {
            operands[index] = parse(self.input(index), word.as_ref())?;
        }
        let rule = self.restriction().unwrap_or_default();
        ensure!(self.admits(operands), "{} is outside the domain: {rule}", self.show_call(operands));
        Ok(operands)
    }

    pub fn operand_words(self, operands: Operands, show: fn(Dtype, u64) -> String) -> Vec<String> {
        self.inputs().zip(operands).map(|(dtype, bits)| show(dtype, bits)).collect()
    }

    pub fn result_words(self, results: Results, show: fn(Dtype, u64) -> String) -> Vec<String> {
        self.outputs().zip(results).map(|(dtype, bits)| show(dtype, bits)).collect()
    }

    /// The case as a person writes it: `41 // 41`, `round(1.5)`.
    pub fn show_call(self, operands: Operands) -> String {
        let words = self.operand_words(operands, Dtype::show_operand);
        match self.op {
            Op::FloorDivide => words.join(" // "),
            Op::Remainder => words.join(" % "),
            Op::Divide => words.join(" / "),
            op => format!("{op}({})", words.join(", ")),
        }
    }

    pub fn show_results(self, results: Results) -> String {
        let words = self.result_words(results, Dtype::show);
        if words.len() == 1 { words.concat() } else { format!("({})", words.join(", ")) }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.op, self.dtype)
    }
}
