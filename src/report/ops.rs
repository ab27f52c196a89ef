//! The op table, as `list` and the manual show it.

use std::sync::Arc;

use crate::kernel;
use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp};
use crate::reference::{Accuracy, Reference};

/// What the words of [`dtypes`] stand for.
pub fn dtype_groups() -> String {
    let names = |wanted: fn(&Dtype) -> bool| {
        Dtype::ALL
            .iter()
            .filter(|dtype| wanted(dtype))
            .map(|dtype| dtype.name)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let floats = names(|dtype| dtype.is_float() && !dtype.is_fp8());
    format!(
        "floats: {floats}\nintegers: {}\nany: those, and {}\n",
        names(|dtype| !dtype.is_float()),
        names(|dtype| dtype.is_fp8())
    )
}

pub fn dtypes(op: Op) -> &'static str {
    match (op.takes(Dtype::F32), op.takes(Dtype::I32)) {
        _ if matches!(op, Op::Cast(_)) => "any",
        (true, true) => "floats, integers",
        (true, false) => "floats",
        (false, _) => "integers",
    }
}

pub fn tolerance(op: Op) -> String {
    match op.row().accuracy {
        Accuracy::Ulp(bound) => format!("{bound} ULP"),
        Accuracy::Rounded => "rounded".into(),
        Accuracy::Exact | Accuracy::Whole => "exact".into(),
    }
}

/// The names of the op's built-in kernels, for any dtype.
pub fn kernels(op: Op) -> Vec<String> {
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
