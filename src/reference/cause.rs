//! The closed list of causes, and the symptom that stands in when no hypothesis fits.

use serde::{Deserialize, Serialize};

use super::{Contract, Mismatch, Operands, Region, Results, Signature};
use crate::number::Dtype;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    /// The process or device died, or the call raised an exception
    Crash,
    /// No answer came within the time limit
    Hang,
    /// An element of the result is never written
    Unwritten,
    /// It writes past the end of an array
    WritePastEnd,
    /// It writes into an operand that no result replaces
    OperandOverwritten,
    /// The first operand comes back unchanged
    Identity,
    /// The remainder takes the dividend's sign, as C's does
    DividendSign,
    /// The remainder takes the divisor's sign, as Python's does
    DivisorSign,
    /// It adds to the dividend to round the quotient, which works only for positive operands
    AssumesPositive,
    /// Signed operands are read as unsigned
    TreatedAsUnsigned,
    /// Unsigned operands are read as signed
    TreatedAsSigned,
    /// It rounds toward zero
    Truncation,
    /// It rounds toward minus infinity
    RoundsDown,
    /// It rounds to nearest
    RoundsToNearest,
    /// Ties go away from zero
    TiesAway,
    /// Ties go to the even neighbour
    TiesToEven,
    /// Ties go toward zero
    TiesTowardZero,
    /// Ties go toward plus infinity
    TiesUp,
    /// The quotient is rounded before it is made whole
    RoundedQuotient,
    /// It multiplies by a rounded reciprocal in place of dividing
    ReciprocalMultiply,
    /// The quotient is a few ULP off
    ApproximateDivide,
    /// The result is rounded twice
    DoubleRounding,
    /// It goes through a type that is too narrow
    NarrowIntermediate,
    /// A subnormal operand, intermediate or result becomes zero
    FlushToZero,
    /// Something on the way overflows, though the answer does not
    Overflow,
    /// NaN in place of a finite answer
    NanResult,
    /// The right magnitude with the wrong sign
    WrongSign,
    /// A whole number that is one off
    OffByOne,
    /// A neighbour of the correctly rounded result
    Misrounded,
    /// Further from the true value than the tolerance allows
    Inaccurate,
    /// Wrong in no way that is named here
    WrongValue,
    /// Whatever an undefined instruction happened to leave
    UndefinedValue,
    /// Wrong where an operand or the answer is infinite or NaN
    SpecialValue,
    /// The wrong one of +0 and -0
    LostZeroSign,
}

impl Cause {
    /// Whether it only describes the result, and no hypothesis stands behind it.
    pub fn is_symptom(self) -> bool {
        self >= Cause::NanResult
    }

    /// Whether it is about where a kernel writes, and not about a value.
    pub fn is_about_writes(self) -> bool {
        matches!(
            self,
            Cause::Unwritten | Cause::WritePastEnd | Cause::OperandOverwritten
        )
    }

    pub fn meaning(self) -> &'static str {
        strum::EnumMessage::get_documentation(&self).unwrap_or_default()
    }
}

/// How close to the true value a reference asks a result to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    /// Bit for bit, whatever `--ulp` says.
    Exact,
    /// The same, and the first result is a whole number.
    Whole,
    /// Bit for bit, unless `--ulp` allows more.
    Rounded,
    /// Within so many ULP of the true value.
    Ulp(f64),
}

/// A guess at what a wrong kernel did, which predicts its result from the operands alone.
#[derive(Clone, Copy, Debug)]
pub struct Hypothesis {
    pub cause: Cause,
    /// It allows a range of results, so a sharper one that explains nearly as much is better.
    pub is_loose: bool,
}

/// One case and what a kernel made of it, right or wrong.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub operands: Operands,
    pub expected: Results,
    pub got: Results,
}

impl Observation {
    /// Whether the result is this prediction, the sign of a zero aside. Of two results, one may
    /// simply be right.
    pub fn matches(&self, signature: Signature, predicted: Results) -> bool {
        let agrees = |other: Results, index: usize| {
            let dtype = signature.output(index);
            let are_zeros =
                dtype.to_f64(other[index]) == 0.0 && dtype.to_f64(self.got[index]) == 0.0;
            are_zeros || dtype.same(other[index], self.got[index])
        };
        let mut indices = 0..signature.outputs().len();
        let is_partly_wrong =
            indices.len() > 1 && !indices.clone().all(|index| agrees(self.expected, index));
        indices.all(|index| {
            agrees(predicted, index) || (is_partly_wrong && agrees(self.expected, index))
        })
    }
}

/// What the first result that is wrong by more than a zero's sign looks like.
pub fn symptom(contract: &Contract, accuracy: Accuracy, mismatch: &Mismatch) -> Cause {
    let signature = contract.signature;
    let differs = |&(index, dtype): &(usize, Dtype)| {
        let expected = mismatch.expected[index];
        let got = mismatch.got[index];
        !dtype.same(expected, got) && (dtype.to_f64(expected) != 0.0 || dtype.to_f64(got) != 0.0)
    };
    let Some((index, dtype)) = signature.outputs().enumerate().find(differs) else {
        return Cause::LostZeroSign;
    };
    let expected = dtype.to_f64(mismatch.expected[index]);
    let got = dtype.to_f64(mismatch.got[index]);
    let adjacent = dtype
        .ordinal(mismatch.expected[index])
        .abs_diff(dtype.ordinal(mismatch.got[index]))
        == 1;
    let is_one_off =
        got.fract() == 0.0 && (adjacent || (dtype.is_float() && (got - expected).abs() == 1.0));
    let is_approximate =
        contract.tolerance.is_some() && !matches!(accuracy, Accuracy::Whole | Accuracy::Exact);
    if mismatch.region == Region::Special {
        Cause::SpecialValue
    } else if got.is_nan() {
        Cause::NanResult
    } else if got.is_infinite() {
        Cause::Overflow
    } else if is_approximate {
        Cause::Inaccurate
    } else if accuracy == Accuracy::Whole && index == 0 && is_one_off {
        Cause::OffByOne
    } else if accuracy == Accuracy::Rounded && dtype.is_float() && adjacent {
        Cause::Misrounded
    } else if accuracy != Accuracy::Whole && got == -expected && !contract.reference.divides() {
        Cause::WrongSign
    } else {
        Cause::WrongValue
    }
}
