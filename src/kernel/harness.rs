//! The compute shader around a kernel: buffers, constants and one call for each slot of a plan.

use super::glsl::{define_lines, storage_type, type_name};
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
    text + &define_lines(&glsl.defines)
}

/// The GLSL after a kernel's own, and a pipeline that lacks only its words. Operand k is at binding
/// k, and result k at binding [`FIRST_OUTPUT_BINDING`] + k.
pub fn main(signature: Signature, plan: &Plan) -> (String, Pipeline) {
    let mut writer = Writer {
        signature,
        plan,
        // Four lanes at a time go through the buffers as one vector, which is what makes a software
        // driver fast.
        width: if plan.slots.len() >= 4 { 4 } else { 1 },
        globals: String::new(),
        specialization: Vec::new(),
    };
    let text = writer.main();
    let push_bytes = if writer.counts() {
        size_of::<Counter>()
    } else {
        0
    };
    let output_bindings = (FIRST_OUTPUT_BINDING as u32..).take(signature.outputs().len());
    let pipeline = Pipeline {
        inputs: (0..writer.loaded_inputs().len() as u32).collect(),
        outputs: output_bindings.collect(),
        push_bytes: push_bytes as u32,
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
    /// The lanes in one element of a buffer.
    width: usize,
    globals: String,
    specialization: Vec<(u32, Vec<u8>)>,
}

impl Writer<'_> {
    /// Whether the operands are made from the lane's index.
    fn counts(&self) -> bool {
        self.plan.slots[0].feeds[0] == Feed::Index
    }

    /// The dtypes of the operands that have buffers.
    fn loaded_inputs(&self) -> Vec<Dtype> {
        if self.counts() {
            return Vec::new();
        }
        self.signature.inputs().collect()
    }

    fn element_type(&self, dtype: Dtype) -> String {
        storage_type(dtype, self.width > 1)
    }

    /// What picks one lane out of an element.
    fn component(&self, lane: usize) -> String {
        match self.width {
            1 => String::new(),
            _ => format!("[{lane}]"),
        }
    }

    fn main(&mut self) -> String {
        self.declare_interface();
        let elements = self.plan.slots.len() / self.width;
        let mut body = String::new();
        for element in 0..elements {
            let position = match elements {
                1 => String::new(),
                _ => format!(" * {elements}u + {element}u"),
            };
            body += &format!("  {{\n    uint ulpfuzz_at = gl_GlobalInvocationID.x{position};\n");
            for (index, dtype) in self.loaded_inputs().into_iter().enumerate() {
                let element = self.element_type(dtype);
                body +=
                    &format!("    {element} ulpfuzz_a{index} = ulpfuzz_in{index}[ulpfuzz_at];\n");
            }
            body += &self.calls(element * self.width);
            body += &self.stores();
            body += "  }\n";
        }
        format!("{}\nvoid main() {{\n{body}}}\n", self.globals)
    }

    fn declare_interface(&mut self) {
        let group_size = lanes_per_group(self.plan) / self.plan.slots.len();
        self.globals += &format!("layout(local_size_x = {group_size}) in;\n");
        if self.counts() {
            self.globals += &format!(
                "layout(push_constant) uniform ulpfuzz_counter {{ uint ulpfuzz_first; \
                 uint[{MAX_OPERANDS}] ulpfuzz_fixed, ulpfuzz_shift, ulpfuzz_mask; }};\n"
            );
        }
        for (index, dtype) in self.loaded_inputs().into_iter().enumerate() {
            self.declare_buffer(index, "readonly", &format!("ulpfuzz_in{index}"), dtype);
        }
        for (index, dtype) in self.signature.outputs().enumerate() {
            let binding = FIRST_OUTPUT_BINDING + index;
            self.declare_buffer(binding, "writeonly", &format!("ulpfuzz_out{index}"), dtype);
        }
    }

    fn declare_buffer(&mut self, binding: usize, access: &str, name: &str, dtype: Dtype) {
        let element = self.element_type(dtype);
        self.globals += &format!(
            "layout(std430, binding = {binding}) {access} buffer {name}_block \
             {{ {element} {name}[]; }};\n"
        );
    }

    /// Computes one element of each result, whose first lane is that of the slot `first`.
    fn calls(&mut self, first: usize) -> String {
        let signature = self.signature;
        let mut text = String::new();
        for (index, dtype) in signature.outputs().enumerate() {
            text += &format!(
                "    {} ulpfuzz_r{index};\n",
                type_name(dtype, self.width > 1)
            );
        }
        let mut lanes: Vec<Vec<String>> = Vec::new();
        for lane in 0..self.width {
            let component = self.component(lane);
            let operand = |index| self.operand(first + lane, index, &component);
            lanes.push((0..signature.arity()).map(operand).collect());
        }
        if self.plan.mode.vector {
            let mut vectors = Vec::new();
            for (index, dtype) in signature.inputs().enumerate() {
                let parts: Vec<_> = lanes.iter().map(|operands| &*operands[index]).collect();
                vectors.push(format!("{}({})", type_name(dtype, true), parts.join(", ")));
            }
            return text + &self.call(&vectors, "");
        }
        for (lane, operands) in lanes.iter().enumerate() {
            text += &self.call(operands, &self.component(lane));
        }
        text
    }

    fn call(&self, operands: &[String], component: &str) -> String {
        let operands = operands.join(", ");
        match self.signature.outputs().len() {
            1 => format!("    ulpfuzz_r0{component} = kernel({operands});\n"),
            _ => format!("    kernel({operands}, ulpfuzz_r0{component}, ulpfuzz_r1{component});\n"),
        }
    }

    fn stores(&self) -> String {
        let mut text = String::new();
        for (index, dtype) in self.signature.outputs().enumerate() {
            let convert = if dtype.is_widened() {
                "ulpfuzz_narrow".into()
            } else {
                self.element_type(dtype)
            };
            // Only 8 bits of the word are read back, and verdicts must see the same result.
            let mask = if dtype.is_fp8() { " & 0xffu" } else { "" };
            text += &format!(
                "    ulpfuzz_out{index}[ulpfuzz_at] = {convert}(ulpfuzz_r{index}){mask};\n"
            );
        }
        text
    }

    fn operand(&mut self, slot: usize, index: usize, component: &str) -> String {
        let dtype = self.signature.input(index);
        let bits = self.plan.slots[slot].constants[index];
        match self.plan.slots[slot].feeds[index] {
            Feed::Buffer if dtype.is_widened() => {
                format!("ulpfuzz_widen(ulpfuzz_a{index}{component})")
            }
            Feed::Buffer => format!("ulpfuzz_a{index}{component}"),
            Feed::Literal | Feed::Scalar => dtype.glsl_literal(bits),
            Feed::Index => {
                let slots = self.plan.slots.len();
                let lane = format!("ulpfuzz_first + gl_GlobalInvocationID.x * {slots}u + {slot}u");
                let counted = format!("({lane}) >> ulpfuzz_shift[{index}] & ulpfuzz_mask[{index}]");
                dtype.glsl_from_bits(&format!("ulpfuzz_fixed[{index}] | {counted}"))
            }
            Feed::Spec => self.specialization_constant(dtype, bits),
        }
    }

    /// Declares one, and gives its name.
    fn specialization_constant(&mut self, dtype: Dtype, mut bits: u64) -> String {
        let id = FIRST_CONSTANT_ID + self.specialization.len() as u32;
        if dtype.is_widened() {
            bits <<= 32 - dtype.bits;
        }
        let bytes = bits.to_le_bytes()[..dtype.storage_bytes()].to_vec();
        self.specialization.push((id, bytes));
        let name = format!("ulpfuzz_spec{id}");
        let glsl = dtype.glsl;
        self.globals += &format!("layout(constant_id = {id}) const {glsl} {name} = {glsl}(1);\n");
        name
    }
}
