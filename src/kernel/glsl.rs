//! Types and values as GLSL writes them.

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
