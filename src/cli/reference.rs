//! How `eval` and `oracle` are told what to compute.

use anyhow::{Context, Result, bail, ensure};
use ulpfuzz::number::Dtype;
use ulpfuzz::reference::{
    self, Checked, Contract, FORMULA, Label, Limits, OpName, Operands, Signature, Truth,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Formulas")]
pub struct ReferenceOptions {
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

impl ReferenceOptions {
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
        let contract = Contract::new(label, &limits)?;
        ensure!(
            contract.reference.program().is_none(),
            "{} stands for many programs, which only `run` and its fuzz target make",
            label.op
        );
        super::shared::warn_of(&*contract.reference);
        Ok(contract)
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
        match reference::names_for(word)?[..] {
            [name] => Ok(name),
            _ => bail!("`{word}` is a family of ops; name one of them"),
        }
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

/// The right answer to a case, or why there is none.
pub fn truth(contract: &Contract, operands: Operands) -> Result<Truth> {
    contract.reference.truth(operands).with_context(|| {
        let call = contract.show_call(operands);
        match contract.check(operands, [0; 2]) {
            Checked::OutsideDomain => {
                format!("{call} is outside the domain: it has no value that the result can hold")
            }
            _ => format!("the oracle cannot decide {call} within its limits"),
        }
    })
}
