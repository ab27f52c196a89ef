//! `ulpfuzz list`

use anyhow::Result;
use serde_json::json;
use ulpfuzz::op::Op;
use ulpfuzz::report::{ops, text};

use super::shared::{Exit, Output};

/// List the ops, with their dtypes and built-in kernels
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ulpfuzz list\n  ulpfuzz list --op division")]
pub struct List {
    /// Only these ops or families
    #[arg(long, value_delimiter = ',', value_name = "OPS")]
    op: Vec<String>,
    #[command(flatten)]
    output: Output,
}

impl List {
    pub fn execute(self) -> Result<Exit> {
        let chosen = self.op.iter().map(|name| Op::select(name)).collect::<Result<Vec<_>>>()?.concat();
        let listed = || Op::all().filter(|op| chosen.is_empty() || chosen.contains(op));
        let as_json = |op: Op| {
            let (row, dtypes) = (op.row(), op.dtypes().collect::<Vec<_>>());
            json!({"op": op, "family": row.family.to_string(), "meaning": row.meaning, "dtypes": dtypes, "tolerance": ops::tolerance(op), "kernels": ops::kernels(op)})
        };
        let as_row = |op: Op| [op.to_string(), ops::dtypes(op).into(), ops::tolerance(op), ops::kernels(op).join(" ")];
        self.output.print(
            || json!({"ops": listed().map(as_json).collect::<Vec<_>>()}),
            || text::table(&["op", "dtypes", "tolerance", "kernels"], listed().map(as_row)) + &ops::dtype_groups(),
        )
    }
}
