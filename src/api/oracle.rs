//! Right answers, with no device.

use anyhow::Result;

use super::Error;
use crate::number::Dtype;
use crate::reference::{Contract, FORMULA, Label, Limits, Signature};
use crate::run::commands::eval::{single_contract, single_op, truth};

/// The correctly rounded results of an op or a formula, from MPFR. It needs no device.
///
/// ```
/// let oracle = ulpfuzz::Oracle::op("floor_divide", "f32")?;
/// assert_eq!(oracle.evaluate_text(&["1", "0.1"])?, ["9"]);
///
/// let square = ulpfuzz::Oracle::formula("a * a", "i32->f64")?;
/// assert_eq!(square.evaluate(&[3])?, [9f64.to_bits()]);
/// # Ok::<(), ulpfuzz::Error>(())
/// ```
///
/// Evaluating fails for a case outside the domain, and for one that cannot be decided.
#[derive(Clone, Debug)]
pub struct Oracle {
    contract: Contract,
}

impl Oracle {
    /// For an op or a named formula, on a dtype that it takes.
    pub fn op(name: &str, dtype: &str) -> Result<Self, Error> {
        op_contract(name, dtype).map(Self::of).map_err(Error)
    }

    /// For a formula, on one dtype such as `f32`, or on a signature such as `i32,f32->f32`.
    pub fn formula(formula: &str, dtypes: &str) -> Result<Self, Error> {
        formula_contract(formula, dtypes)
            .map(Self::of)
            .map_err(Error)
    }

    pub(crate) fn of(contract: Contract) -> Self {
        Self { contract }
    }

    /// How many operands a case has.
    pub fn arity(&self) -> usize {
        self.contract.signature.arity()
    }

    /// The bits of each result, from the bits of each operand. No bit past a dtype's may be set.
    pub fn evaluate(&self, operands: &[u64]) -> Result<Vec<u64>, Error> {
        let words: Vec<_> = operands.iter().map(|bits| format!("{bits:x}")).collect();
        self.answer(&words, Dtype::parse_bits, |_, bits| bits)
    }

    /// The same for numbers as text: decimals, hex floats, `inf` and `nan`.
    pub fn evaluate_text(&self, operands: &[&str]) -> Result<Vec<String>, Error> {
        self.answer(operands, Dtype::parse, Dtype::show)
    }

    /// The same for bits as hex words.
    pub fn evaluate_hex(&self, operands: &[&str]) -> Result<Vec<String>, Error> {
        self.answer(operands, Dtype::parse_bits, Dtype::show_bits)
    }

    fn answer<T>(
        &self,
        words: &[impl AsRef<str>],
        parse: fn(Dtype, &str) -> Result<u64>,
        show: fn(Dtype, u64) -> T,
    ) -> Result<Vec<T>, Error> {
        let operands = self.contract.parse_operands(words, parse).map_err(Error)?;
        let expected = truth(&self.contract, operands).map_err(Error)?.expected;
        let results = self.contract.signature.outputs().zip(expected);
        Ok(results.map(|(dtype, bits)| show(dtype, bits)).collect())
    }
}

fn op_contract(name: &str, dtype: &str) -> Result<Contract> {
    let label = Label {
        op: single_op(name)?,
        dtype: dtype.parse()?,
    };
    single_contract(label, &Limits::default())
}

fn formula_contract(formula: &str, dtypes: &str) -> Result<Contract> {
    let signature = dtypes.contains("->").then_some(dtypes);
    let dtype = match signature {
        Some(text) => text.parse::<Signature>()?.input(0),
        None => dtypes.parse()?,
    };
    let limits = Limits {
        formula: Some(formula.into()),
        signature: signature.map(String::from),
        ..Limits::default()
    };
    let op = FORMULA.parse()?;
    single_contract(Label { op, dtype }, &limits)
}
