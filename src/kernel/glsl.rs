//! Types and values as GLSL writes them.

use anyhow::{Result, ensure};

use crate::number::Dtype;
use crate::reference::{OPERAND_NAMES, Signature};

/// The type that a kernel sees, or its 4-vector.
pub fn type_name(dtype: Dtype, vector: bool) -> String {
    match dtype.glsl {
        scalar if !vector => scalar.into(),
        "float" => "vec4".into(),
        "bool" => "bvec4".into(),
        _ if dtype.is_fp8() => "uvec4".into(),
        _ => format!("{dtype}vec4"),
    }
}

pub fn storage_type(dtype: Dtype, vector: bool) -> String {
    type_name(if dtype.is_native() { dtype } else { Dtype::U32 }, vector)
}

pub fn prototype(signature: Signature) -> String {
    let mut parameters: Vec<_> = signature
        .inputs()
        .zip(OPERAND_NAMES)
        .map(|(dtype, name)| format!("{} {name}", dtype.glsl))
        .collect();
    if signature.outputs().len() == 1 {
        return format!(
            "{} kernel({})",
            signature.output(0).glsl,
            parameters.join(", ")
        );
    }
    parameters.extend(
        signature
            .outputs()
            .zip(["q", "r"])
            .map(|(dtype, name)| format!("out {} {name}", dtype.glsl)),
    );
    format!("void kernel({})", parameters.join(", "))
}

/// The name and value of a `-D`.
pub fn split_define(define: &str) -> (&str, &str) {
    define.split_once('=').unwrap_or((define, "1"))
}

pub fn define_lines(defines: &[String]) -> String {
    let mut text = String::new();
    for (name, value) in defines.iter().map(|define| split_define(define)) {
        text += &format!("#define {name} {value}\n");
    }
    text
}

/// The function for an expression in the operands. Two results take two, with a comma between.
pub fn function(expression: &str, signature: Signature) -> Result<String> {
    let mut depth = 0;
    let is_outer_comma = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    let expression = expression.trim().trim_end_matches(';');
    let parts: Vec<_> = expression.split(is_outer_comma).collect();
    let results = signature.outputs().len();
    ensure!(
        parts.len() == results,
        "there are {results} result(s), so --expr takes as many expressions, with a comma between"
    );
    let first = signature.output(0).glsl;
    let second = signature.output(1).glsl;
    let body = match parts[..] {
        [q, r] => format!("q = {first}({q}); r = {second}({r});"),
        _ => format!("return {first}({expression});"),
    };
    Ok(format!("{} {{ {body} }}", prototype(signature)))
}
