//! The dtypes of a function's operands and results, and one case's values.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

use crate::number::Dtype;

pub const MAX_OPERANDS: usize = 4;
pub const OPERAND_NAMES: [&str; MAX_OPERANDS] = ["a", "b", "c", "d"];

/// The bits of one case's operands. Those past the signature's arity are zero.
pub type Operands = [u64; MAX_OPERANDS];
/// The bits of one case's results. The second is zero for a function with one result.
pub type Results = [u64; 2];

/// For where a case is needed and its values do not matter.
pub const NO_OPERANDS: Operands = [0; MAX_OPERANDS];

/// Written as `i32,f32->f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Past the arity they repeat the first, so that code which is blind to arity reads zeros.
    inputs: [&'static Dtype; MAX_OPERANDS],
    outputs: [&'static Dtype; 2],
    arity: usize,
    result_count: usize,
}

impl Signature {
    /// It takes one to [`MAX_OPERANDS`] operands, and one or two results.
    pub fn new(inputs: &[Dtype], outputs: &[Dtype]) -> Self {
        let padded =
            |dtypes: &[Dtype], index: usize| dtypes.get(index).unwrap_or(&dtypes[0]).as_static();
        Self {
            inputs: std::array::from_fn(|index| padded(inputs, index)),
            outputs: std::array::from_fn(|index| padded(outputs, index)),
            arity: inputs.len(),
            result_count: outputs.len(),
        }
    }

    pub fn arity(self) -> usize {
        self.arity
    }

    pub fn input(self, index: usize) -> Dtype {
        *self.inputs[index]
    }

    pub fn inputs(self) -> impl ExactSizeIterator<Item = Dtype> + Clone {
        (0..self.arity).map(move |index| self.input(index))
    }

    pub fn output(self, index: usize) -> Dtype {
        *self.outputs[index]
    }

    pub fn outputs(self) -> impl ExactSizeIterator<Item = Dtype> + Clone {
        (0..self.result_count).map(move |index| self.output(index))
    }

    /// A case from the bits of each operand, which is given its index and dtype.
    pub fn case(self, mut bits: impl FnMut(usize, Dtype) -> u64) -> Operands {
        let mut operands = NO_OPERANDS;
        for (index, dtype) in self.inputs().enumerate() {
            operands[index] = bits(index, dtype);
        }
        operands
    }

    /// Equality of results: every NaN equals every other, and the two zeros differ.
    pub fn same(self, left: Results, right: Results) -> bool {
        self.outputs()
            .enumerate()
            .all(|(index, dtype)| dtype.same(left[index], right[index]))
    }

    pub fn operand_words(self, operands: Operands, show: fn(Dtype, u64) -> String) -> Vec<String> {
        self.inputs()
            .zip(operands)
            .map(|(dtype, bits)| show(dtype, bits))
            .collect()
    }

    pub fn result_words(self, results: Results, show: fn(Dtype, u64) -> String) -> Vec<String> {
        self.outputs()
            .zip(results)
            .map(|(dtype, bits)| show(dtype, bits))
            .collect()
    }

    /// The case as a call of a function with this name.
    pub fn show_call(self, name: &str, operands: Operands) -> String {
        format!(
            "{name}({})",
            self.operand_words(operands, Dtype::show_operand).join(", ")
        )
    }

    pub fn show_results(self, results: Results) -> String {
        let words = self.result_words(results, Dtype::show);
        if words.len() == 1 {
            words.concat()
        } else {
            format!("({})", words.join(", "))
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs: Vec<_> = self.inputs().map(|dtype| dtype.name).collect();
        let outputs: Vec<_> = self.outputs().map(|dtype| dtype.name).collect();
        write!(formatter, "{}->{}", inputs.join(","), outputs.join(","))
    }
}

/// A signature that a user writes has one result, which may be `bool`.
impl FromStr for Signature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (inputs, output) = text
                .split_once("->")
                .context("write it as in i32,f32->f32")?;
            let names = inputs
                .split([',', ' ', '(', ')'])
                .filter(|name| !name.is_empty());
            let inputs = names.map(str::parse).collect::<Result<Vec<Dtype>>>()?;
            ensure!(
                (1..=MAX_OPERANDS).contains(&inputs.len()),
                "it must have 1 to {MAX_OPERANDS} operands, and has {}",
                inputs.len()
            );
            ensure!(!output.contains(','), "a formula has one result");
            let is_bool = output.trim().eq_ignore_ascii_case(Dtype::BOOL.name);
            Ok(Self::new(
                &inputs,
                &[if is_bool {
                    Dtype::BOOL
                } else {
                    output.parse()?
                }],
            ))
        };
        parse().with_context(|| format!("in the signature `{text}`"))
    }
}
