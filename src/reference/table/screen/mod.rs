//! The op table's screen.
//!
//! Its ground is that `f64` holds every float operand exactly, and that the host's `+ - * / sqrt`
//! and fused multiply-add are IEEE 754's. Each shortcut carries its argument.

mod division;
mod exact;
mod integer;
mod smooth;
#[cfg(test)]
mod tests;
mod tolerance;

use super::TypedOp;
use crate::number::lanes::{self, LANES, Lanes, vectorised};
use crate::reference::screen::{ASK, RIGHT, WRONG};
use crate::reference::{
    Accuracy, Batch, Block, Contract, MAX_OPERANDS, Screen, ScreenedBlock, Semantics,
};

/// Where the right results come from.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Integer,
    Exact,
    Smooth,
}

#[repr(C, align(64))]
pub struct TableScreen<'a> {
    /// The screen's own results, unless the op is on integers alone.
    reference: [Lanes<f64>; 2],
    got_values: Lanes<f64>,
    /// The operands' bits, if they are integers.
    operands: Block,
    typed_op: TypedOp,
    contract: &'a Contract,
    semantics: Option<Semantics>,
    method: Method,
}

impl Screen for TableScreen<'_> {
    fn check(&mut self, batch: &Batch, block: usize, out: &mut ScreenedBlock) -> bool {
        let slack = self.evaluate(batch, block, out);
        let is_all_right = match self.contract.tolerance {
            Some(_) => self.compare_values(batch, block, slack, out),
            None => self.compare_bits(batch, block, out),
        };
        if !is_all_right && let Some(semantics) = self.semantics {
            for (lane, answer) in (block * LANES..).zip(&mut out.answers) {
                if *answer != RIGHT
                    && semantics.defines(self.typed_op, batch.operands(lane), batch.results(lane))
                {
                    *answer = RIGHT;
                }
            }
        }
        is_all_right
    }
}

impl<'a> TableScreen<'a> {
    pub fn new(typed_op: TypedOp, contract: &'a Contract) -> Self {
        let method = match typed_op.op.row().accuracy {
            _ if !typed_op.dtype.is_float() && !typed_op.output(0).is_float() => Method::Integer,
            Accuracy::Ulp(_) => Method::Smooth,
            _ => Method::Exact,
        };
        Self {
            reference: [[0.0; LANES]; 2],
            got_values: [0.0; LANES],
            operands: [[0; LANES]; MAX_OPERANDS],
            typed_op,
            contract,
            semantics: contract.semantics(),
            method,
        }
    }

    /// Computes the block's results, and gives the relative distance within which the true ones
    /// lie.
    fn evaluate(&mut self, batch: &Batch, block: usize, out: &mut ScreenedBlock) -> f64 {
        let typed_op = &self.typed_op;
        for (index, column) in batch.inputs.iter().enumerate() {
            column.read_values(block, &mut out.values[index]);
            if !typed_op.dtype.is_float() {
                column.read(block, &mut self.operands[index]);
            }
        }
        out.answers.fill(RIGHT);
        match self.method {
            Method::Integer => {
                if !integer::evaluate(typed_op, &self.operands, &mut out.expected) {
                    out.answers.fill(ASK);
                }
            }
            Method::Exact => exact::evaluate(
                typed_op,
                &self.operands,
                &out.values,
                &mut self.reference,
                &mut out.answers,
            ),
            Method::Smooth => match smooth::evaluate(typed_op, &out.values, &mut self.reference[0])
            {
                Some(slack) => return slack,
                None => out.answers.fill(ASK),
            },
        }
        0.0
    }

    fn compare_values(
        &mut self,
        batch: &Batch,
        block: usize,
        slack: f64,
        out: &mut ScreenedBlock,
    ) -> bool {
        let dtype = self.contract.signature.output(0);
        let (Some(format), Some(tolerance)) = (dtype.format(), self.contract.tolerance) else {
            unreachable!("only a float result has a tolerance");
        };
        batch.outputs[0].read_values(block, &mut self.got_values);
        let values = tolerance::Values {
            reference: &self.reference[0],
            got: &self.got_values,
        };
        let is_all_right = tolerance::compare(&values, out, format, tolerance, slack);
        if !is_all_right {
            lanes::encode(&dtype, &self.reference[0], &mut out.expected[0]);
            batch.outputs[0].read(block, &mut out.got[0]);
        }
        is_all_right
    }

    fn compare_bits(&self, batch: &Batch, block: usize, out: &mut ScreenedBlock) -> bool {
        let outputs = self.contract.signature.outputs().enumerate();
        if self.method != Method::Integer {
            for (index, dtype) in outputs.clone() {
                lanes::encode(&dtype, &self.reference[index], &mut out.expected[index]);
            }
        }
        // Most blocks are right to the bit, even in the payloads of their NaNs.
        let mut columns = batch.outputs.iter().zip(&out.expected);
        if columns.all(|(column, expected)| column.holds(block, expected))
            && all_right(&out.answers)
        {
            return true;
        }
        for (index, dtype) in outputs {
            let least_nan = dtype.format().map_or(u64::MAX, |format| {
                format.overflow() + u64::from(format.has_infinity)
            });
            batch.outputs[index].read(block, &mut out.got[index]);
            mark_differences(
                dtype.sign_bit() - 1,
                least_nan,
                &out.expected[index],
                &out.got[index],
                &mut out.answers,
            );
        }
        all_right(&out.answers)
    }
}

vectorised! {
    fn all_right(answers: &Lanes<u64>) -> bool {
        answers.iter().fold(RIGHT, |any, answer| any | answer) == RIGHT
    }
}

vectorised! {
    fn mark_differences(magnitude: u64, least_nan: u64, expected: &Lanes<u64>, got: &Lanes<u64>, answers: &mut Lanes<u64>) {
        for i in 0..LANES {
            let both_nan = (expected[i] & magnitude).min(got[i] & magnitude) >= least_nan;
            answers[i] = answers[i].max(if (expected[i] == got[i]) | both_nan { RIGHT } else { WRONG });
        }
    }
}
