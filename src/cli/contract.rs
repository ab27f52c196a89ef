//! How `eval` and `oracle` are told what to compute.

use anyhow::{Context, Result, bail};

use crate::number::Dtype;
use crate::reference::{Contract, FORMULA, Label, Limits, OpName, Signature};
use crate::run::commands::eval::{single_contract, single_op};

#[derive(clap::Args)]
#[command(next_help_heading = "Formulas")]
pub struct ReferenceArgs {
    /// A formula in a, b, c and d, in place of OP
    #[arg(long = "ref", value_name = "FORMULA", allow_hyphen_values = true)]
    formula: Option<String>,
    /// The dtypes of a formula's operands and result, in place of DTYPE, as in 'i32,f32->f32'
    #[arg(long, value_name = "DTYPES->DTYPE")]
    signature: Option<String>,
    /// The same as OP
    #[arg(long = "op", value_name = "OP", id = "op_option")]
    op: Option<String>,
    /// The same as DTYPE
    #[arg(long = "dtype", value_name = "DTYPE", id = "dtype_option")]
    dtype: Option<Dtype>,
}

impl ReferenceArgs {
    /// Takes the op and the dtype from the start of `words`, unless options have given them.
    pub fn contract(&self, words: &mut &[&str], limits: Limits) -> Result<Contract> {
        let label = Label {
            op: self.op(words)?,
            dtype: self.dtype(words)?,
        };
        let limits = Limits {
            formula: self.formula.clone(),
            signature: self.signature.clone(),
            ..limits
        };
        single_contract(label, &limits)
    }

    fn op(&self, words: &mut &[&str]) -> Result<OpName> {
        if self.formula.is_some() {
            let is_name =
                |word: &str| word.parse::<Dtype>().is_err() && Dtype::F64.parse(word).is_err();
            let name = self.op.as_deref().or_else(|| take_if(words, is_name));
            return name.unwrap_or(FORMULA).parse();
        }
        let word = self.op.as_deref().or_else(|| take_if(words, |_| true));
        let word = word.context("name an op and a dtype, or give a formula with --ref")?;
        single_op(word)
    }

    fn dtype(&self, words: &mut &[&str]) -> Result<Dtype> {
        if let Some(dtype) = self.dtype {
            return Ok(dtype);
        }
        let is_dtype = |word: &str| self.signature.is_none() || word.parse::<Dtype>().is_ok();
        match (take_if(words, is_dtype), &self.signature) {
            (Some(word), _) => word.parse(),
            (None, Some(signature)) => Ok(signature.parse::<Signature>()?.input(0)),
            (None, None) => bail!("name a dtype, such as f32"),
        }
    }
}

fn take_if<'a>(words: &mut &[&'a str], is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
    let (&first, rest) = words.split_first().filter(|(first, _)| is_wanted(first))?;
    *words = rest;
    Some(first)
}
