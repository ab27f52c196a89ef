//! A vectorised screen in front of the oracle. Of each result it says surely right, surely wrong, or ask.
//!
//! Its ground is that `f64` holds every float operand exactly, and that the host's `+ - * / sqrt` and fused
//! multiply-add are IEEE 754's. Each shortcut carries its argument. MPFR stays the only judge: see [`Checker`].

mod checker;
mod division;
mod exact;
mod integer;
mod series;
mod smooth;
mod tolerance;

pub use checker::{Checker, Mismatch, Tally, Worst};

use crate::batch::{Batch, Block};

use crate::number::lanes::{self, LANES, Lanes, vectorised};
use crate::op::{Accuracy, Contract};
use crate::oracle;

/// What the screen says of a lane, as a number so that loops over lanes vectorise.
pub const RIGHT: u64 = 0;
pub const WRONG: u64 = 1;
pub const ASK: u64 = 2;

/// One block on its way through the screen.
#[repr(align(64))]
pub struct Screen {
    pub operands: Block,
    pub got: [Lanes<u64>; 2],
    pub answers: Lanes<u64>,
    /// The operands' values, exact unless they are integers past 2^53.
    pub values: [Lanes<f64>; 3],
    /// The screen's own results, as values and rounded.
    pub reference: [Lanes<f64>; 2],
    pub expected: [Lanes<u64>; 2],
    pub got_values: Lanes<f64>,
    /// Under a tolerance, about how many ULP off each finite result is.
    pub errors: Lanes<f64>,
}

impl Default for Screen {
    fn default() -> Self {
        let (bits, values) = ([0; LANES], [0.0; LANES]);
        Self {
            operands: [bits; 3],
            got: [bits; 2],
            answers: bits,
            values: [values; 3],
            reference: [values; 2],
            expected: [bits; 2],
            got_values: values,
            errors: values,
        }
    }
}

impl Screen {
    /// Answers for each lane of one block of an evaluated batch, and says whether all are surely right.
    pub fn pass(&mut self, contract: &Contract, batch: &Batch, block: usize) -> bool {
        let signature = contract.signature;
        for (index, column) in batch.inputs.iter().enumerate() {
            column.read(block, &mut self.operands[index]);
            lanes::decode(signature.input(index), &self.operands[index], &mut self.values[index]);
        }
        for (column, got) in batch.outputs.iter().zip(&mut self.got) {
            column.read(block, got);
        }
        self.answers.fill(RIGHT);
        let mut slack = 0.0;
        if contract.formula.is_some() {
            // A tree sees few cases, so it has no shortcut.
            let expected = |lane| oracle::truth_under(contract, batch.operands(block * LANES + lane)).expected[0];
            lanes::fill(&mut self.expected[0], expected);
            lanes::decode(signature.dtype, &self.expected[0], &mut self.reference[0]);
        } else if !signature.dtype.is_float() && !signature.output(0).is_float() {
            integer::evaluate(signature, &self.operands, &mut self.expected);
            lanes::decode(signature.output(0), &self.expected[0], &mut self.reference[0]);
        } else {
            match signature.op.row().accuracy {
                Accuracy::Ulp(_) => match smooth::evaluate(signature, &self.values, &mut self.reference[0]) {
                    Some(bound) => slack = bound,
                    None => self.answers.fill(ASK),
                },
                _ => exact::evaluate(signature, &self.operands, &self.values, &mut self.reference, &mut self.answers),
            }
            for (index, dtype) in signature.outputs().enumerate() {
                lanes::encode(dtype, &self.reference[index], &mut self.expected[index]);
            }
        }
        if let Some((tolerance, format)) = contract.tolerance.zip(signature.output(0).format()) {
            lanes::decode(signature.output(0), &self.got[0], &mut self.got_values);
            return tolerance::compare(self, format, tolerance, slack);
        }
        let mut all_right = true;
        for (index, dtype) in signature.outputs().enumerate() {
            let least_nan = dtype.format().map(|format| format.overflow() + u64::from(format.has_infinity));
            all_right = compare_bits(
                dtype.sign_bit() - 1,
                least_nan.unwrap_or(u64::MAX),
                &self.expected[index],
                &self.got[index],
                &mut self.answers,
            );
        }
        all_right
    }
}

vectorised! {
    fn compare_bits(magnitude: u64, least_nan: u64, expected: &Lanes<u64>, got: &Lanes<u64>, answers: &mut Lanes<u64>) -> bool {
        let mut any = RIGHT;
        for i in 0..LANES {
            let both_nan = (expected[i] & magnitude).min(got[i] & magnitude) >= least_nan;
            answers[i] = answers[i].max(if (expected[i] == got[i]) | both_nan { RIGHT } else { WRONG });
            any |= answers[i];
        }
        any == RIGHT
    }
}
