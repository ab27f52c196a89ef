//! Values as GLSL writes them.

use super::Dtype;

impl Dtype {
    /// A decimal, as users write it, wherever one names the value exactly.
    pub fn glsl_literal(self, bits: u64) -> String {
        let value = self.to_f64(bits);
        if self.is_float()
            && !self.is_fp8()
            && (bits == 0 || (value.is_normal() && !self.is_subnormal(bits)))
        {
            format!("{}({value:?}lf)", self.glsl)
        } else if self == Dtype::F64 {
            // In halves, since a device with f64 may lack 64-bit integers.
            format!(
                "packDouble2x32(uvec2({:#x}u, {:#x}u))",
                bits as u32,
                bits >> 32
            )
        } else {
            self.glsl_from_bits(&format!(
                "{bits:#x}{}",
                if self.bits == 64 { "ul" } else { "u" }
            ))
        }
    }

    /// The value whose bits a GLSL expression gives.
    pub fn glsl_from_bits(self, bits: &str) -> String {
        match self {
            Dtype::F32 => format!("uintBitsToFloat({bits})"),
            Dtype::F16 => format!("unpackFloat2x16({bits}).x"),
            _ if self.is_widened() => format!("ulpfuzz_widen({bits})"),
            _ => format!("{}({bits})", self.glsl),
        }
    }
}
