//! The op table, as `list` and the manual show it.

use crate::kernel;
use crate::number::Dtype;
use crate::op::{Accuracy, Op, Signature};

pub const DTYPE_GROUPS: &str = "floats: f16 bf16 f32 f64. integers: i8 to i64, u8 to u64. any: those, e4m3 and e5m2.\n";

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
    let mut names: Vec<_> =
        op.dtypes().flat_map(|dtype| kernel::built_in(Signature { op, dtype })).map(|kernel| kernel.name).collect();
    names.sort();
    names.dedup();
    names
}

pub fn markdown() -> String {
    let row = |op: Op| {
        let row = op.row();
        format!(
            "| `{op}` | {} | {} | {} | {} | {} | {} |\n",
            row.family,
            row.meaning,
            dtypes(op),
            tolerance(op),
            row.vulkan,
            kernels(op).join(", ")
        )
    };
    "| Op | Family | Result | Dtypes | Tolerance | Vulkan's float bound | Built-in kernels |\n|---|---|---|---|---|---|---|\n".to_owned() + &Op::all().map(row).collect::<String>()
}
