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

pub use checker::{Checker, Mismatch, Tally, Worst};

use crate::batch::{Batch, Block};
use crate::number::Format;
use crate::number::lanes::{self, LANES, Lanes, fill, vectorised};
use crate::op::{Accuracy, Contract, Tolerance};

/// What the screen says of a lane, as a number so that loops over lanes vectorise.
pub const RIGHT: u64 = 0;
pub const WRONG: u64 = 1;
pub const ASK: u64 = 2;

/// One block on its way through the screen.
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
        if !signature.dtype.is_float() && !signature.output(0).is_float() {
            integer::evaluate(signature, &self.operands, &mut self.expected);
            lanes::decode(signature.output(0), &self.expected[0], &mut self.reference[0]);
        } else {
            match signature.op.row().accuracy {
                Accuracy::Ulp(_) => slack = smooth::evaluate(signature, &self.values, &mut self.reference[0]),
                _ => exact::evaluate(signature, &self.operands, &self.values, &mut self.reference, &mut self.answers),
            }
            for (index, dtype) in signature.outputs().enumerate() {
                lanes::encode(dtype, &self.reference[index], &mut self.expected[index]);
            }
        }
        if let Some((tolerance, format)) = contract.tolerance.zip(signature.output(0).format()) {
            lanes::decode(signature.output(0), &self.got[0], &mut self.got_values);
            return compare_within(self, format, tolerance, slack);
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

vectorised! {
    /// The true value lies within a relative `slack` of the reference; with no slack the reference rounds to the right
    /// result. A lane is sure only if every value that the truth could have gives it the same answer.
    fn compare_within(screen: &mut Screen, format: Format, tolerance: Tolerance, slack: f64) -> bool {
        let Screen { reference: [reference, _], got_values, answers, errors, .. } = screen;
        // An exact op's reference is still rounded to f64. The floor covers references that underflow.
        let (reach, floor) = (slack.max(f64::EPSILON), if slack == 0.0 { f64::from_bits(1) } else { 1e-290 });
        let [low, high] = &mut [[0.0; LANES]; 2];
        fill(low, |i| format.round(reference[i] * (1.0 - slack)));
        fill(high, |i| format.round(reference[i] * (1.0 + slack)));
        let mut any = RIGHT;
        for i in 0..LANES {
            let (value, got) = (reference[i], got_values[i]);
            let (distance, doubt) = ((got - value).abs(), value.abs() * reach + floor);
            let (small_ulp, large_ulp) = (format.ulp((value.abs() - doubt).max(0.0)), format.ulp(value.abs() + doubt));
            // The margins cover the roundings of these few operations.
            let close = (distance + doubt) * 1.000_001 <= (tolerance.ulp * small_ulp).max(tolerance.absolute);
            let far = (distance - doubt) * 0.999_999 > (tolerance.ulp * large_ulp).max(tolerance.absolute);
            let is = |rounded: f64| (rounded.to_bits() == got.to_bits()) | (rounded.is_nan() & got.is_nan());
            // Only the oracle knows whether a zero reference is exact, and so whether its sign binds.
            let other_zero = (distance == 0.0) & (value.to_bits() != got.to_bits());
            let underflowed = (slack > 0.0) & (value.abs() < floor) & (format.fraction_bits == 52);
            // A reference that overflows f64 may stand for a true value just past the range.
            let just_overflowed = value.is_infinite() & got.is_finite() & (got.abs() > 1e290) | got.is_infinite() & value.is_finite() & (value.abs() > 1e290);
            let hopeless = far | !got.is_finite() | !value.is_finite();
            let right = (is(low[i]) & is(high[i]) & !underflowed) | (close & !other_zero);
            let wrong = hopeless & !is(low[i]) & !is(high[i]) & !just_overflowed;
            answers[i] = answers[i].max(if right { RIGHT } else if wrong { WRONG } else { ASK });
            errors[i] = if (distance < f64::INFINITY) & low[i].is_finite() { (distance - doubt) / large_ulp } else { 0.0 };
            any |= answers[i];
        }
        any == RIGHT
    }
}
