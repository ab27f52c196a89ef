//! `ulpfuzz list`

use anyhow::Result;

use super::output::{Exit, Output};
use crate::reference::names_for;
use crate::report::ops::OpList;

/// List the ops, with their dtypes and built-in kernels
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ulpfuzz list\n  ulpfuzz list --op division")]
pub struct ListArgs {
    /// Only these ops or families
    #[arg(long, value_delimiter = ',', value_name = "OPS")]
    op: Vec<String>,
    #[command(flatten)]
    output: Output,
}

impl ListArgs {
    pub fn execute(self) -> Result<Exit> {
        let mut chosen = Vec::new();
        for word in &self.op {
            chosen.extend(names_for(word)?);
        }
        let list = OpList::new(&chosen);
        self.output.print(|| list.json(), || list.render())
    }
}
