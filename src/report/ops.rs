//! The op table, as `list` and the manual show it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::text::table;
use crate::kernel;
use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp};
use crate::reference::{Accuracy, NAMED_FORMULAS, NamedFormula, OpName, Reference};

pub struct OpList {
    ops: Vec<Op>,
    formulas: Vec<&'static NamedFormula>,
}

impl OpList {
    /// With none chosen, it has them all.
    pub fn new(chosen: &[OpName]) -> Self {
        let is_chosen = |name| chosen.is_empty() || chosen.contains(&name);
        let mut formulas = Vec::from_iter(NAMED_FORMULAS);
        formulas.retain(|formula| Op::named(formula.name).is_none());
        formulas.retain(|formula| is_chosen(OpName::known(formula.name)));
        Self {
            ops: Op::all().filter(|op| is_chosen(op.name())).collect(),
            formulas,
        }
    }

    pub fn json(&self) -> Value {
        let formula = |each: &&NamedFormula| json!({"op": each.name, "ref": each.text});
        json!({
            "ops": self.ops.iter().copied().map(object).collect::<Value>(),
            "formulas": self.formulas.iter().map(formula).collect::<Value>(),
        })
    }

    pub fn render(&self) -> String {
        let rows = self.ops.iter().copied().map(row);
        let mut text = table(&["op", "dtypes", "tolerance", "kernels"], rows);
        text += &dtype_groups();
        if !self.formulas.is_empty() {
            let row = |each: &&NamedFormula| [each.name.into(), each.text.into()];
            text += &table(&["named formula", ""], self.formulas.iter().map(row));
        }
        text
    }
}

fn object(op: Op) -> Value {
    json!({
        "op": op.name(),
        "family": op.row().family.to_string(),
        "meaning": op.row().meaning,
        "dtypes": op.dtypes().collect::<Vec<_>>(),
        "tolerance": tolerance(op),
        "kernels": kernels(op),
    })
}

fn row(op: Op) -> Vec<String> {
    vec![
        op.to_string(),
        dtypes(op).into(),
        tolerance(op),
        kernels(op).join(" "),
    ]
}

/// What the words of [`dtypes`] stand for.
fn dtype_groups() -> String {
    let floats = dtype_names(|dtype| dtype.is_float() && !dtype.is_fp8());
    let integers = dtype_names(|dtype| !dtype.is_float());
    let fp8 = dtype_names(Dtype::is_fp8);
    format!("floats: {floats}\nintegers: {integers}\nany: those, and {fp8}\n")
}

fn dtype_names(is_wanted: fn(Dtype) -> bool) -> String {
    let wanted = Dtype::ALL.iter().filter(|&&dtype| is_wanted(dtype));
    wanted.map(|dtype| dtype.name).collect::<Vec<_>>().join(" ")
}

fn dtypes(op: Op) -> &'static str {
    match (op.takes(Dtype::F32), op.takes(Dtype::I32)) {
        _ if matches!(op, Op::Cast(_)) => "any",
        (true, true) => "floats, integers",
        (true, false) => "floats",
        (false, _) => "integers",
    }
}

fn tolerance(op: Op) -> String {
    match op.row().accuracy {
        Accuracy::Ulp(bound) => format!("{bound} ULP"),
        Accuracy::Rounded => "rounded".into(),
        Accuracy::Exact | Accuracy::Whole => "exact".into(),
    }
}

/// The names of the op's built-in kernels, for any dtype.
fn kernels(op: Op) -> Vec<String> {
    let mut names = Vec::new();
    for dtype in op.dtypes() {
        let reference: Arc<dyn Reference> = Arc::new(TypedOp { op, dtype });
        names.extend(
            kernel::built_in(&reference)
                .into_iter()
                .map(|kernel| kernel.name),
        );
    }
    names.sort();
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    const HEADER: &str = "\
        | Op | Family | Result | Dtypes | Tolerance | Vulkan's float bound | Built-in kernels |\n\
        |---|---|---|---|---|---|---|\n";

    fn markdown() -> String {
        let mut text = HEADER.to_owned();
        for op in Op::all() {
            let row = op.row();
            text += &format!(
                "| `{op}` | {} | {} | {} | {} | {} | {} |\n",
                row.family,
                row.meaning,
                dtypes(op),
                tolerance(op),
                row.vulkan,
                kernels(op).join(", ")
            );
        }
        text
    }

    #[test]
    fn the_op_table_is_current() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/ops.md");
        let page = fs::read_to_string(&path).unwrap();
        let current = page[..page.find("| Op | Family |").unwrap()].to_owned() + &markdown();
        if std::env::var_os("ULPFUZZ_UPDATE_DOCS").is_some() {
            fs::write(&path, &current).unwrap();
        }
        assert!(
            page == current,
            "docs/ops.md is stale; run this test with ULPFUZZ_UPDATE_DOCS=1 to rewrite it"
        );
    }
}
