//! A vectorised screen in front of the oracle. Of each result it says surely right, surely wrong, or ask.
//!
//! Its ground is that `f64` holds every float operand exactly, and that the host's `+ - * / sqrt` and fused
//! multiply-add are IEEE 754's. Each shortcut carries its argument. MPFR stays the only judge: see [`Checker`].

mod buckets;
mod checker;
mod division;
mod exact;
mod integer;
mod smooth;
mod tolerance;

pub use checker::{Checker, Mismatch, Tally, Worst};

use crate::batch::{Batch, Block};
use crate::number::Dtype;
use crate::number::lanes::{self, LANES, Lanes, vectorised};
use crate::op::{Accuracy, Contract};
use crate::oracle;

/// What the screen says of a lane, as a number so that loops over lanes vectorise.
pub const RIGHT: u64 = 0;
pub const WRONG: u64 = 1;
pub const ASK: u64 = 2;

/// Where the right results come from.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// A tree sees few cases, so it has no shortcut.
    Oracle,
    Integer,
    Exact,
    Smooth,
}

/// One block on its way through the screen.
#[repr(C, align(64))]
pub struct Screen<'a> {
    pub answers: Lanes<u64>,
    /// The operands' values, exact unless they are integers past 2^53.
    pub values: [Lanes<f64>; 3],
    /// The screen's own results, unless the op is on integers alone.
    pub reference: [Lanes<f64>; 2],
    /// Under a tolerance, about how many ULP off each finite result is.
    errors: Lanes<f64>,
    got_values: Lanes<f64>,
    /// The operands' bits, if they are integers.
    operands: Block,
    /// The bits of the screen's results and the device's, unless all are surely right.
    expected: [Lanes<u64>; 2],
    got: [Lanes<u64>; 2],
    contract: &'a Contract,
    method: Method,
    outputs: Vec<Dtype>,
}

impl<'a> Screen<'a> {
    pub fn new(contract: &'a Contract) -> Self {
        let (signature, bits, values) = (contract.signature, [0; LANES], [0.0; LANES]);
        let method = match signature.op.row().accuracy {
            _ if contract.formula.is_some() => Method::Oracle,
            _ if !signature.dtype.is_float() && !signature.output(0).is_float() => Method::Integer,
            Accuracy::Ulp(_) => Method::Smooth,
            _ => Method::Exact,
        };
        Self {
            answers: bits,
            values: [values; 3],
            reference: [values; 2],
            errors: values,
            got_values: values,
            operands: [bits; 3],
            expected: [bits; 2],
            got: [bits; 2],
            contract,
            method,
            outputs: signature.outputs().collect(),
        }
    }

    /// Answers for each lane of one block of an evaluated batch, and says whether all are surely right.
    pub fn pass(&mut self, batch: &Batch, block: usize) -> bool {
        let slack = self.evaluate(batch, block);
        if let Some((tolerance, format)) = self.contract.tolerance.zip(self.outputs[0].format()) {
            batch.outputs[0].read_values(block, &mut self.got_values);
            let all_right = tolerance::compare(self, format, tolerance, slack);
            if !all_right {
                lanes::encode(&self.outputs[0], &self.reference[0], &mut self.expected[0]);
                batch.outputs[0].read(block, &mut self.got[0]);
            }
            return all_right;
        }
        if matches!(self.method, Method::Exact | Method::Smooth) {
            for (index, dtype) in self.outputs.iter().enumerate() {
                lanes::encode(dtype, &self.reference[index], &mut self.expected[index]);
            }
        }
        // Most blocks are right to the bit, even in the payloads of their NaNs.
        let mut columns = batch.outputs.iter().zip(&self.expected);
        if columns.all(|(column, expected)| column.holds(block, expected)) && all_right(&self.answers) {
            return true;
        }
        for (index, dtype) in self.outputs.iter().enumerate() {
            let least_nan =
                dtype.format().map_or(u64::MAX, |format| format.overflow() + u64::from(format.has_infinity));
            batch.outputs[index].read(block, &mut self.got[index]);
            compare_bits(dtype.sign_bit() - 1, least_nan, &self.expected[index], &self.got[index], &mut self.answers);
        }
        all_right(&self.answers)
    }

    /// Computes the block's results, and gives the relative distance within which the true ones lie.
    fn evaluate(&mut self, batch: &Batch, block: usize) -> f64 {
        let signature = &self.contract.signature;
        for (index, column) in batch.inputs.iter().enumerate() {
            column.read_values(block, &mut self.values[index]);
            if !signature.dtype.is_float() {
                column.read(block, &mut self.operands[index]);
            }
        }
        self.answers.fill(RIGHT);
        match self.method {
            Method::Oracle => {
                let truth = |lane| oracle::truth_under(self.contract, batch.operands(block * LANES + lane));
                lanes::fill(&mut self.expected[0], |lane| truth(lane).expected[0]);
                lanes::decode(&signature.dtype, &self.expected[0], &mut self.reference[0]);
            }
            Method::Integer => {
                if !integer::evaluate(signature, &self.operands, &mut self.expected) {
                    self.answers.fill(ASK);
                }
            }
            Method::Exact => {
                exact::evaluate(signature, &self.operands, &self.values, &mut self.reference, &mut self.answers)
            }
            Method::Smooth => match smooth::evaluate(signature, &self.values, &mut self.reference[0]) {
                Some(slack) => return slack,
                None => self.answers.fill(ASK),
            },
        }
        0.0
    }
}

vectorised! {
    fn all_right(answers: &Lanes<u64>) -> bool {
        answers.iter().fold(RIGHT, |any, answer| any | answer) == RIGHT
    }
}

vectorised! {
    fn compare_bits(magnitude: u64, least_nan: u64, expected: &Lanes<u64>, got: &Lanes<u64>, answers: &mut Lanes<u64>) {
        for i in 0..LANES {
            let both_nan = (expected[i] & magnitude).min(got[i] & magnitude) >= least_nan;
            answers[i] = answers[i].max(if (expected[i] == got[i]) | both_nan { RIGHT } else { WRONG });
        }
    }
}
