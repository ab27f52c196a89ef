//! The only source of truth: every op's meaning, on MPFR and GMP.

mod float;
mod integer;
mod semantics;

use rug::Float;
use rug::float::Round;

pub use semantics::python_divmod;

use crate::number::{Dtype, Format};
use crate::op::{Contract, Formula, Operands, Results, Signature};

/// The right answer to one case.
#[derive(Clone, Debug)]
pub struct Truth {
    pub expected: Results,
    /// The first result before rounding, if it is a float: exact, or rounded to odd well past the format's precision.
    pub value: Option<Float>,
    operands: Operands,
}

/// The case must be in the signature's domain.
pub fn truth(signature: Signature, operands: Operands) -> Truth {
    if !signature.dtype.is_float() && !signature.output(0).is_float() {
        return Truth { expected: integer::evaluate(signature, operands), value: None, operands };
    }
    let (first, second) = float::evaluate(signature, operands);
    let store = |index: usize, value: &Float| {
        let dtype = signature.output(index);
        match dtype.format() {
            Some(format) => format.round_real(value, Round::Nearest),
            None => value.to_integer_round(Round::Zero).map_or(0, |(whole, _)| whole.to_u64_wrapping() & dtype.mask()),
        }
    };
    let expected = [store(0, &first), second.map_or(0, |value| store(1, &value))];
    Truth { expected, value: signature.output(0).is_float().then_some(first), operands }
}

/// [`truth`], for `fold` too.
pub fn truth_under(contract: &Contract, operands: Operands) -> Truth {
    let Contract { signature, formula, .. } = contract;
    match formula {
        Some(formula) => truth(*signature, [value_of(formula, signature.dtype, operands), 0, 0]),
        None => truth(*signature, operands),
    }
}

fn value_of(formula: &Formula, dtype: Dtype, operands: Operands) -> u64 {
    match *formula {
        Formula::Operand(index) => operands[index],
        Formula::Constant(bits) => bits,
        Formula::Apply(op, ref parts) => {
            let part = |index: usize| parts.get(index).map_or(0, |part| value_of(part, dtype, operands));
            expected(Signature { op, dtype }, [0, 1, 2].map(part))[0]
        }
    }
}

pub fn expected(signature: Signature, operands: Operands) -> Results {
    truth(signature, operands).expected
}

impl Truth {
    /// The distance of the first result from the true value, absolute and in ULP. `None` unless both are finite.
    fn distance(&self, format: Format, got: u64) -> Option<(f64, f64)> {
        let value = self.value.as_ref().filter(|value| value.is_finite())?;
        let got = Some(format.decode(got)).filter(|got| got.is_finite())?;
        let distance = Float::with_val(64, value - got).abs();
        Some((
            distance.to_f64_round(Round::Up),
            (distance / format.ulp_of_real(value)).to_f64_round(Round::Up).min(f64::MAX),
        ))
    }

    /// The error of a finite float result, in ULP of the true value.
    ///
    /// Once no digit is right, that figure says more about the true value than about the result: 1 in place of 0 is off
    /// by 7e44 ULP in f32. From there on the error counts the values between the result and the right one.
    pub fn error(&self, signature: Signature, got: Results) -> Option<f64> {
        let dtype = signature.output(0);
        let format = dtype.format()?;
        let (_, ulp) = self.distance(format, got[0])?;
        let no_digit_right = 1_u128 << format.precision();
        let steps = dtype.ordinal(got[0]).abs_diff(dtype.ordinal(self.expected[0]));
        Some(ulp.min(steps.max(no_digit_right) as f64))
    }

    pub fn accepts(&self, contract: &Contract, got: Results) -> bool {
        let signature = contract.signature;
        let close = || {
            let tolerance = contract.tolerance?;
            let (absolute, ulp) = self.distance(signature.output(0).format()?, got[0])?;
            // A distance of zero between unequal results is the other zero, which only `--atol` forgives.
            Some((tolerance.absolute > 0.0 && absolute <= tolerance.absolute) || (ulp > 0.0 && ulp <= tolerance.ulp))
        };
        let defined =
            || contract.limits.semantics.is_some_and(|library| library.defines(signature, self.operands, got));
        signature.same(self.expected, got) || close().unwrap_or(false) || defined()
    }
}
