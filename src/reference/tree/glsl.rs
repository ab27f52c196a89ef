//! An expression tree as a kernel.

use super::Subtree;
use crate::number::Dtype;
use crate::reference::OPERAND_NAMES;
use crate::reference::table::Op;

pub fn glsl(expression: &Subtree, dtype: Dtype) -> String {
    let mut lines = Vec::new();
    let result = emit(expression, dtype, &mut lines);
    format!(
        "T kernel(T a, T b) {{\n{}  return {result};\n}}\n",
        lines.concat()
    )
}

/// Every node has a variable, so that glslang folds nothing before the compiler or driver under
/// test can.
fn emit(expression: &Subtree, dtype: Dtype, lines: &mut Vec<String>) -> String {
    let value = match expression {
        Subtree::Operand(index) => return OPERAND_NAMES[*index].into(),
        Subtree::Constant(bits) => dtype.glsl_literal(*bits),
        Subtree::Apply(op, parts) => {
            let parts: Vec<_> = parts.iter().map(|part| emit(part, dtype, lines)).collect();
            let call = |function: &str| format!("{function}({})", parts.join(", "));
            match op {
                Op::Add => parts.join(" + "),
                Op::Subtract => parts.join(" - "),
                Op::Multiply => parts.join(" * "),
                Op::Divide | Op::TruncDivide => parts.join(" / "),
                Op::Remainder if dtype.is_float() => call("mod"),
                Op::Remainder => parts.join(" % "),
                Op::LeftShift => parts.join(" << "),
                Op::RightShift => parts.join(" >> "),
                Op::Minimum | Op::Fmin => call("min"),
                Op::Maximum | Op::Fmax => call("max"),
                Op::Negative => call("-"),
                Op::Round => call("roundEven"),
                _ => call(op.row().name),
            }
        }
    };
    let name = format!("t{}", lines.len());
    lines.push(format!(
        "  {}T {name} = {value};\n",
        if dtype.is_float() { "precise " } else { "" }
    ));
    name
}
