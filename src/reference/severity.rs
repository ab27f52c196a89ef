//! How much a wrong result matters.

use serde::{Deserialize, Serialize};

use super::{Contract, Operands, Results, Tolerance};
use crate::number::Dtype;

/// The worst is the greatest.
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
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// It concerns only the sign of a zero, subnormals, infinities or NaN.
    Edge,
    /// It is past the reference's tolerance, but within that of `torch.testing.assert_close`.
    Imprecise,
    Wrong,
}

impl Contract {
    /// The severity of results that are known to be wrong.
    pub fn severity(&self, operands: Operands, expected: Results, got: Results) -> Severity {
        let mut inputs = self.signature.inputs().zip(operands);
        if !inputs.all(|(dtype, bits)| is_plain(dtype, bits)) {
            return Severity::Edge;
        }
        let mut severity = Severity::Edge;
        for (index, dtype) in self.signature.outputs().enumerate() {
            severity = severity.max(self.severity_of_value(dtype, expected[index], got[index]));
        }
        severity
    }

    fn severity_of_value(&self, dtype: Dtype, expected: u64, got: u64) -> Severity {
        if dtype.same(expected, got) {
            return Severity::Edge;
        }
        let Some(format) = dtype.format() else {
            return Severity::Wrong;
        };
        let right = format.decode(expected);
        let result = format.decode(got);
        let both_vanish = right.abs() < format.min_normal() && result.abs() < format.min_normal();
        if both_vanish || !right.is_finite() {
            return Severity::Edge;
        }
        let close = Tolerance::assert_close(dtype);
        let is_close = (result - right).abs() <= close.absolute + close.relative * right.abs();
        if is_close && !self.reference.is_exact() {
            Severity::Imprecise
        } else {
            Severity::Wrong
        }
    }
}

/// A failure at +0 too has a case of its own, so one at -0 is about the sign.
fn is_plain(dtype: Dtype, bits: u64) -> bool {
    let is_negative_zero = dtype.is_float() && bits == dtype.sign_bit();
    dtype.to_f64(bits).is_finite() && !dtype.is_subnormal(bits) && !is_negative_zero
}

#[cfg(test)]
mod tests {
    use super::Severity::{self, Edge, Imprecise, Wrong};
    use crate::reference::{Contract, Label, Limits};

    fn severity(op: &str, dtype: &str, operands: &str, got: &str) -> Severity {
        let label = Label {
            op: op.parse().unwrap(),
            dtype: dtype.parse().unwrap(),
        };
        let contract = Contract::new(label, &Limits::default()).unwrap();
        let words: Vec<_> = operands.split(' ').collect();
        let operands = contract.parse_operands(&words, |dtype, word| dtype.parse(word));
        let operands = operands.unwrap();
        let got = contract.signature.output(0).parse(got).unwrap();
        contract.severity(operands, contract.expected(operands), [got, 0])
    }

    #[test]
    fn each_kind_of_error_has_its_severity() {
        for (op, dtype, operands, got, expected) in [
            ("divide", "f32", "7 7", "0.99999994", Imprecise),
            ("divide", "f32", "7 7", "0.9999", Wrong),
            ("divide", "f16", "7 7", "0.9995", Imprecise),
            ("divide", "f32", "1 0", "0", Edge),
            ("floor", "f32", "8388607.5", "8388608", Wrong),
            ("fmod", "f32", "1 0.1", "0.1", Wrong),
            ("fmod", "f32", "2e-38 1.5e-38", "0", Edge),
            ("remainder", "i32", "-1 2", "-1", Wrong),
            ("tanh", "f32", "100", "nan", Wrong),
            ("tanh", "f32", "inf", "nan", Edge),
            ("cos", "f32", "0", "nan", Wrong),
            ("atan2", "f32", "-0 1", "3.1415927", Edge),
            ("ceil", "f32", "1e-45", "0", Edge),
            ("trunc", "f32", "-0.5", "0", Edge),
            ("multiply", "f32", "1e-30 1e-10", "0", Edge),
            ("multiply", "f32", "1e-30 1e-10", "1", Wrong),
            ("log1p", "f32", "1e-10", "0", Imprecise),
        ] {
            let found = severity(op, dtype, operands, got);
            assert_eq!(found, expected, "{op} {dtype} {operands} = {got}");
        }
    }
}
