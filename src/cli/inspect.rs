//! `ulpfuzz inspect`

use anyhow::Result;

use super::options::{OptionArgs, typed_only};
use super::output::{Exit, Output};
use crate::report::inspect::{json, render};
use crate::run::commands::inspect::inspect;

/// Print a whole shader's buffers, constants and workgroup, and an entry for ulpfuzz.toml
#[derive(clap::Args)]
#[command(
    args = typed_only(&["include", "define", "entry", "frontend"]),
    after_help = "Example:\n  ulpfuzz inspect unary.comp -D OP=tanh >> ulpfuzz.toml"
)]
pub struct InspectArgs {
    /// A .comp, .wgsl or .spv file, or any that --frontend compiles
    file: String,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    output: Output,
}

impl InspectArgs {
    pub fn execute(self) -> Result<Exit> {
        let inspection = inspect(&self.file, self.options.0)?;
        self.output
            .print(|| json(&inspection), || render(&inspection))
    }
}
