//! The compute shader around a kernel: buffers, constants and one call for each slot of a plan.

use super::glsl::{storage_type, type_name};
use super::{Feed, Glsl, Plan};
use crate::number::lanes::LANES;
use crate::number::{Dtype, Kind};
use crate::reference::{Counter, MAX_OPERANDS, Signature};
use crate::spirv::Pipeline;

/// Clear of the ids that a kernel's own specialization constants are likely to have.
const FIRST_CONSTANT_ID: u32 = 1024;
pub const FIRST_OUTPUT_BINDING: usize = MAX_OPERANDS;

pub fn prelude(signature: Signature, glsl: &Glsl, vector: bool) -> String {
    let mut text = String::from("#version 460\n");
    for extension in [
        "EXT_shader_explicit_arithmetic_types",
        "EXT_shader_16bit_storage",
        "EXT_shader_8bit_storage",
        "EXT_spirv_intrinsics",
        "GOOGLE_include_directive",
    ] {
        text += &format!("#extension GL_{extension} : enable\n");
    }
    for (alias, prefix, dtype) in [
        ("T", "DTYPE", signature.input(0)),
        ("RESULT_T", "RESULT", signature.output(0)),
    ] {
        let kind = match dtype.kind {
            Kind::Float(_) => "FLOAT",
            Kind::Signed => "SIGNED",
            Kind::Unsigned => "UNSIGNED",
        };
        text += &format!(
            "#define {alias} {}\n#define {prefix}_BITS {}\n",
            type_name(dtype, vector),
            dtype.bits
        );
        text += &format!(
            "#define {prefix}_{} 1\n#define {prefix}_{kind} 1\n",
            dtype.name.to_uppercase()
        );
        if let Some(format) = dtype.format() {
            text += &format!(
                "#define {prefix}_FRACTION_BITS {}\n#define {prefix}_HAS_INFINITY {}\n",
                format.fraction_bits, format.has_infinity
            );
        }
    }
    if let Some(widened) = signature.inputs().find(|dtype| dtype.is_widened()) {
        text += &format!("#define ULPFUZZ_WIDENED_BITS {}\n", widened.bits);
        text += include_str!("../../shaders/harness/widen.glsl");
    }
    if signature.output(0).is_widened() {
        text += include_str!("../../shaders/harness/narrow.glsl");
    }
    for define in &glsl.defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        text += &format!("#define {name} {value}\n");
    }
    text
}

/// The GLSL after a kernel's own, and a pipeline that lacks only its words. Operand k is at binding k, and result k at
/// binding [`FIRST_OUTPUT_BINDING`] + k.
pub fn main(signature: Signature, plan: &Plan) -> (String, Pipeline) {
    let mut writer = Writer {
        signature,
        plan,
        globals: String::new(),
        specialization: Vec::new(),
    };
    let text = writer.main(lanes_per_group(plan) / plan.slots.len());
    let pipeline = Pipeline {
        inputs: (0..if writer.counts() {
            0
        } else {
            signature.arity() as u32
        })
            .collect(),
        outputs: (0..signature.outputs().len())
            .map(|index| (FIRST_OUTPUT_BINDING + index) as u32)
            .collect(),
        push_bytes: if writer.counts() {
            size_of::<Counter>() as u32
        } else {
            0
        },
        specialization: writer.specialization,
        maintenance8: plan.mode.maintenance8,
        ..Pipeline::default()
    };
    (text, pipeline)
}

pub fn lanes_per_group(plan: &Plan) -> usize {
    LANES.min(64 * plan.slots.len())
}

struct Writer<'a> {
    signature: Signature,
    plan: &'a Plan,
    globals: String,
    specialization: Vec<(u32, Vec<u8>)>,
}

impl Writer<'_> {
    fn counts(&self) -> bool {
        self.plan.slots[0].feeds[0] == Feed::Index
    }

    /// Four lanes at a time go through the buffers as one vector, which is what makes a software driver fast.
    fn main(&mut self, group_size: usize) -> String {
        let (signature, slots) = (self.signature, self.plan.slots.len());
        let width = if slots >= 4 { 4 } else { 1 };
        let buffer = |binding: usize, access: &str, name: String, dtype: Dtype| {
            format!(
                "layout(std430, binding = {binding}) {access} buffer {name}_block {{ {} {name}[]; }};\n",
                storage_type(dtype, width == 4)
            )
        };
        self.globals = format!("layout(local_size_x = {group_size}) in;\n");
        if self.counts() {
            self.globals += &format!(
                "layout(push_constant) uniform ulpfuzz_counter {{ uint ulpfuzz_first; uint[{MAX_OPERANDS}] ulpfuzz_fixed, ulpfuzz_shift, ulpfuzz_mask; }};\n"
            );
        }
        let loaded = if self.counts() { 0 } else { signature.arity() };
        self.globals.extend(
            signature
                .inputs()
                .take(loaded)
                .enumerate()
                .map(|(index, dtype)| {
                    buffer(index, "readonly", format!("ulpfuzz_in{index}"), dtype)
                }),
        );
        self.globals
            .extend(signature.outputs().enumerate().map(|(index, dtype)| {
                buffer(
                    FIRST_OUTPUT_BINDING + index,
                    "writeonly",
                    format!("ulpfuzz_out{index}"),
                    dtype,
                )
            }));
        let mut body = String::new();
        for first in (0..slots).step_by(width) {
            let position = if slots == width {
                String::new()
            } else {
                format!(" * {}u + {}u", slots / width, first / width)
            };
            body += &format!("  {{\n    uint ulpfuzz_at = gl_GlobalInvocationID.x{position};\n");
            for (index, dtype) in signature.inputs().take(loaded).enumerate() {
                body += &format!(
                    "    {} ulpfuzz_a{index} = ulpfuzz_in{index}[ulpfuzz_at];\n",
                    storage_type(dtype, width == 4)
                );
            }
            body += &self.calls(first, width);
            body += "  }\n";
        }
        format!("{}\nvoid main() {{\n{body}}}\n", self.globals)
    }

    /// Computes and stores `width` lanes, from the slot `first` on.
    fn calls(&mut self, first: usize, width: usize) -> String {
        let signature = self.signature;
        let component = |lane: usize| {
            if width == 1 {
                String::new()
            } else {
                format!("[{lane}]")
            }
        };
        let mut text = String::new();
        for (index, dtype) in signature.outputs().enumerate() {
            text += &format!("    {} ulpfuzz_r{index};\n", type_name(dtype, width == 4));
        }
        let mut calls: Vec<(String, Vec<String>)> = (0..width)
            .map(|lane| {
                (
                    component(lane),
                    (0..signature.arity())
                        .map(|index| self.operand(first + lane, index, &component(lane)))
                        .collect(),
                )
            })
            .collect();
        if self.plan.mode.vector {
            let joined = |(index, dtype): (usize, Dtype)| {
                let lanes: Vec<_> = calls
                    .iter()
                    .map(|(_, operands)| operands[index].as_str())
                    .collect();
                format!("{}({})", type_name(dtype, true), lanes.join(", "))
            };
            calls = vec![(
                String::new(),
                signature.inputs().enumerate().map(joined).collect(),
            )];
        }
        for (component, operands) in calls {
            let operands = operands.join(", ");
            text += &match signature.outputs().len() {
                1 => format!("    ulpfuzz_r0{component} = kernel({operands});\n"),
                _ => format!(
                    "    kernel({operands}, ulpfuzz_r0{component}, ulpfuzz_r1{component});\n"
                ),
            };
        }
        for (index, dtype) in signature.outputs().enumerate() {
            let narrow = if dtype.is_widened() {
                "ulpfuzz_narrow".into()
            } else {
                storage_type(dtype, width == 4)
            };
            text += &format!("    ulpfuzz_out{index}[ulpfuzz_at] = {narrow}(ulpfuzz_r{index});\n");
        }
        text
    }

    fn operand(&mut self, slot: usize, index: usize, component: &str) -> String {
        let (dtype, bits) = (
            self.signature.input(index),
            self.plan.slots[slot].constants[index],
        );
        match self.plan.slots[slot].feeds[index] {
            Feed::Buffer if dtype.is_widened() => {
                format!("ulpfuzz_widen(ulpfuzz_a{index}{component})")
            }
            Feed::Buffer => format!("ulpfuzz_a{index}{component}"),
            Feed::Literal | Feed::Scalar => dtype.glsl_literal(bits),
            Feed::Index => {
                let lane = format!(
                    "ulpfuzz_first + gl_GlobalInvocationID.x * {}u + {slot}u",
                    self.plan.slots.len()
                );
                dtype.glsl_from_bits(&format!("ulpfuzz_fixed[{index}] | ({lane}) >> ulpfuzz_shift[{index}] & ulpfuzz_mask[{index}]"),
                )
            }
            Feed::Spec => {
                let id = FIRST_CONSTANT_ID + self.specialization.len() as u32;
                let bits = if dtype.is_widened() {
                    bits << (32 - dtype.bits)
                } else {
                    bits
                };
                self.specialization
                    .push((id, bits.to_le_bytes()[..dtype.storage_bytes()].to_vec()));
                self.globals += &format!(
                    "layout(constant_id = {id}) const {0} ulpfuzz_spec{id} = {0}(1);\n",
                    dtype.glsl
                );
                format!("ulpfuzz_spec{id}")
            }
        }
    }
}
