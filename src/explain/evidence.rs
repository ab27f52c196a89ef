//! What a hypothesis is held against.

use crate::number::Dtype;
use crate::op::{Contract, Op, Operands, Results, Signature};
use crate::oracle;

/// One case and what a kernel made of it, right or wrong.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub contract: &'a Contract,
    pub operands: Operands,
    pub expected: Results,
    pub got: Results,
}

impl Evidence<'_> {
    pub fn signature(&self) -> Signature {
        self.contract.signature
    }

    pub fn value(&self, index: usize) -> f64 {
        self.signature().input(index).to_f64(self.operands[index])
    }

    /// Whether the result is this prediction, the sign of a zero aside. Of two results, one may simply be right.
    pub fn is(&self, predicted: Results) -> bool {
        let outputs = self.signature().outputs();
        let several = outputs.len() > 1;
        let agrees = |dtype: Dtype, left, right| {
            dtype.same(left, right) || (dtype.to_f64(left) == 0.0 && dtype.to_f64(right) == 0.0)
        };
        let matching = |from: Results| {
            outputs.clone().enumerate().map(move |(index, dtype)| agrees(dtype, from[index], self.got[index]))
        };
        let all_right = || matching(self.expected).all(|right| right);
        matching(predicted).zip(matching(self.expected)).all(|(fits, right)| fits || (several && right && !all_right()))
    }

    pub fn is_value(&self, predicted: f64) -> bool {
        self.is([self.signature().output(0).nearest(predicted), 0])
    }

    pub fn computes(&self, op: Op) -> bool {
        self.is(self.result_of(op))
    }

    pub fn result_of(&self, op: Op) -> Results {
        oracle::expected(self.signature().with(op), self.operands)
    }
}
