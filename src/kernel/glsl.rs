//! Types and values as GLSL writes them.

use crate::number::Dtype;
use crate::op::{OPERAND_NAMES, Signature};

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
    let mut parameters: Vec<_> =
        signature.inputs().zip(OPERAND_NAMES).map(|(dtype, name)| format!("{} {name}", dtype.glsl)).collect();
    if signature.outputs().len() == 1 {
        return format!("{} kernel({})", signature.output(0).glsl, parameters.join(", "));
    }
    parameters.extend(signature.outputs().zip(["q", "r"]).map(|(dtype, name)| format!("out {} {name}", dtype.glsl)));
    format!("void kernel({})", parameters.join(", "))
}

/// A decimal, as users write it, wherever one names the value exactly.
pub fn literal(dtype: Dtype, bits: u64) -> String {
    let value = dtype.to_f64(bits);
    if dtype.is_float() && !dtype.is_fp8() && (bits == 0 || (value.is_normal() && !dtype.is_subnormal(bits))) {
        format!("{}({value:?}lf)", dtype.glsl)
    } else if dtype == Dtype::F64 {
        // In halves, since a device with f64 may lack 64-bit integers.
        format!("packDouble2x32(uvec2({:#x}u, {:#x}u))", bits as u32, bits >> 32)
    } else {
        from_bits(dtype, &format!("{bits:#x}{}", if dtype.bits == 64 { "ul" } else { "u" }))
    }
}

pub fn from_bits(dtype: Dtype, bits: &str) -> String {
    match dtype {
        Dtype::F32 => format!("uintBitsToFloat({bits})"),
        Dtype::F16 => format!("unpackFloat2x16({bits}).x"),
        _ if dtype.is_widened() => format!("ulpfuzz_widen({bits})"),
        _ => format!("{}({bits})", dtype.glsl),
    }
}
