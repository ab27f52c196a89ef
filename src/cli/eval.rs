//! `ulpfuzz eval`

use anyhow::{Result, ensure};

use super::contract::ReferenceArgs;
use super::options::{OptionArgs, arguments, typed_only};
use super::output::{Exit, Output};
use crate::number::Dtype;
use crate::report::eval;
use crate::run::commands::eval::{FormsToTry, eval};
use crate::run::options::Topic;
use crate::terminal::plain;

/// Show one case: the right answer beside every kernel's
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ulpfuzz eval floor_divide f32 1 0.1\n  ulpfuzz eval remainder i32 -7 2 --forms\n  ulpfuzz eval --ref 'a * a' f32 1e20 --expr 'a * a'"
)]
#[command(args = arguments(&[Topic::Kernels, Topic::Device]))]
#[command(args = typed_only(&["ulp", "atol", "rtol", "semantics"]))]
pub struct EvalArgs {
    #[arg(allow_hyphen_values = true)]
    op: String,
    #[arg(allow_hyphen_values = true)]
    dtype: Option<String>,
    /// A decimal, a hex float such as 0x1.8p3, or bits such as 0x42240000
    #[arg(allow_hyphen_values = true)]
    a: Option<String>,
    #[arg(allow_hyphen_values = true)]
    b: Option<String>,
    #[arg(allow_hyphen_values = true)]
    c: Option<String>,
    #[arg(allow_hyphen_values = true)]
    d: Option<String>,
    /// Also try constant operands, strict float controls and vectors, or a framework's lengths and strides
    #[arg(long)]
    forms: bool,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    reference: ReferenceArgs,
    #[command(flatten)]
    output: Output,
}

impl EvalArgs {
    pub fn execute(self) -> Result<Exit> {
        let options = &self.options.0;
        let later = [&self.dtype, &self.a, &self.b, &self.c, &self.d];
        let mut words = vec![self.op.as_str()];
        words.extend(later.into_iter().flatten().map(String::as_str));
        let mut words = &words[..];
        let limits = options.selection()?.effective_limits();
        let contract = self.reference.contract(&mut words, limits)?;
        let operands = contract.parse_operands(words, Dtype::parse)?;
        let forms = if self.forms {
            FormsToTry::All
        } else {
            FormsToTry::Plain
        };
        let outcome = eval(contract, operands, options, forms)?;
        let refusals = eval::refusals(&outcome);
        ensure!(
            !outcome.results.is_empty(),
            "{} cannot run {}: {}",
            plain(&outcome.device.to_string()),
            outcome.contract.label,
            refusals.join("\n")
        );
        self.output
            .print(|| eval::json(&outcome), || eval::render(&outcome))?;
        let mut untested = eval::crashes(&outcome);
        if options.names_kernels() {
            untested.extend(refusals);
        }
        ensure!(untested.is_empty(), "{}", untested.join("\n"));
        Ok(Exit::Clean)
    }
}
