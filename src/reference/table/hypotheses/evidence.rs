//! What a hypothesis is held against.

use crate::reference::table::{Op, TypedOp, oracle};
use crate::reference::{Contract, Observation, Operands, Results};

/// An [`Observation`] of one op.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub typed_op: TypedOp,
    pub contract: &'a Contract,
    pub operands: Operands,
    pub expected: Results,
    pub got: Results,
}

impl Evidence<'_> {
    pub fn value(&self, index: usize) -> f64 {
        self.typed_op.input(index).to_f64(self.operands[index])
    }

    /// See [`Observation::matches`].
    pub fn is(&self, predicted: Results) -> bool {
        let Self {
            operands,
            expected,
            got,
            ..
        } = *self;
        Observation {
            operands,
            expected,
            got,
        }
        .matches(self.contract.signature, predicted)
    }

    pub fn is_value(&self, predicted: f64) -> bool {
        self.is([self.typed_op.output(0).nearest(predicted), 0])
    }

    pub fn computes(&self, op: Op) -> bool {
        self.is(self.result_of(op))
    }

    pub fn result_of(&self, op: Op) -> Results {
        oracle::expected(self.typed_op.with(op), self.operands)
    }
}
