//! `ulpfuzz list`

use anyhow::Result;
use serde_json::json;

use super::output::{Exit, Output};
use crate::reference::table::Op;
use crate::reference::{NAMED_FORMULAS, NamedFormula, OpName, names_for};
use crate::report::{ops, text};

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
        let chosen = self
            .op
            .iter()
            .map(|name| names_for(name))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let listed = || Op::all().filter(|op| chosen.is_empty() || chosen.contains(&op.name()));
        let is_listed = |formula: &&NamedFormula| {
            Op::named(formula.name).is_none()
                && (chosen.is_empty() || chosen.contains(&OpName::known(formula.name)))
        };
        let formulas = || NAMED_FORMULAS.iter().filter(is_listed);
        let formula_as_json =
            |formula: &NamedFormula| json!({"op": formula.name, "ref": formula.text});
        let formula_rows = || match formulas().next() {
            Some(_) => text::table(
                &["named formula", ""],
                formulas().map(|formula| [formula.name.into(), formula.text.into()]),
            ),
            None => String::new(),
        };
        let as_json = |op: Op| {
            let (row, dtypes) = (op.row(), op.dtypes().collect::<Vec<_>>());
            json!({"op": op.name(), "family": row.family.to_string(), "meaning": row.meaning, "dtypes": dtypes, "tolerance": ops::tolerance(op), "kernels": ops::kernels(op)})
        };
        let as_row = |op: Op| {
            [
                op.to_string(),
                ops::dtypes(op).into(),
                ops::tolerance(op),
                ops::kernels(op).join(" "),
            ]
        };
        self.output.print(
            || json!({"ops": listed().map(as_json).collect::<Vec<_>>(), "formulas": formulas().map(formula_as_json).collect::<Vec<_>>()}),
            || text::table(&["op", "dtypes", "tolerance", "kernels"], listed().map(as_row)) + &ops::dtype_groups() + &formula_rows(),
        )
    }
}
