//! The compute shader around a kernel: buffers, constants and one call for each slot of a plan.

use anyhow::{Result, bail};
use rspirv::binary::Assemble;

use super::adapt::{Launch, adapt};
use super::{CompileError, Feed, Foreign, Kernel, Plan, compile};
use crate::batch::Counter;
use crate::number::lanes::LANES;
use crate::number::{Dtype, Kind};
use crate::op::{OPERAND_NAMES, Signature};
use crate::spirv::{self, Features, Pipeline, make_strict};

/// Clear of the ids that a kernel's own specialization constants are likely to have.
const FIRST_CONSTANT_ID: u32 = 1024;
pub const FIRST_OUTPUT_BINDING: usize = 3;

/// A kernel compiled for a plan. Operand k is at binding k, and result k at binding 3 + k.
#[derive(Clone, Debug)]
pub struct Shader {
    pub pipeline: Pipeline,
    pub lanes_per_group: usize,
    /// The GLSL before and after the kernel's own.
    pub prelude: String,
    pub main: String,
    /// For a user's module, which has no GLSL.
    pub launch: Option<Launch>,
}

impl Shader {
    pub fn build(kernel: &Kernel, plan: &Plan, features: &Features) -> Result<Self> {
        let signature = kernel.signature;
        match (&kernel.foreign, &kernel.origin) {
            (None, _) => {}
            (Some(Foreign::Module(bytes)), Some(origin)) => {
                return spirv::words(bytes)
                    .and_then(|words| adapt(&words, origin, signature, plan.mode, features))
                    .map_err(|error| {
                        CompileError(format!("{} cannot run {signature}: {error:#}", kernel.name)).into()
                    });
            }
            _ => bail!("{} runs in Python: name its framework with --backend, as in --backend torch", kernel.name),
        }
        let group_size = (LANES / plan.slots.len()).min(64);
        let mut writer = Writer { signature, plan, globals: String::new(), specialization: Vec::new() };
        let (prelude, main) = (prelude(kernel, plan.mode.vector), writer.main(group_size));
        let mut words = compile::compile(&kernel.glsl, &prelude, &main).map_err(|error| {
            CompileError(format!(
                "{} does not compile for {signature}, as `{}`:\n{error}",
                kernel.name,
                prototype(signature)
            ))
        })?;
        if plan.mode.strict {
            let mut module = spirv::load(&words)?;
            make_strict(&mut module, features);
            words = module.assemble();
        }
        let pipeline = Pipeline {
            words,
            inputs: (0..if writer.counts() { 0 } else { signature.arity() as u32 }).collect(),
            outputs: (0..signature.outputs().len()).map(|index| (FIRST_OUTPUT_BINDING + index) as u32).collect(),
            push_bytes: if writer.counts() { size_of::<Counter>() as u32 } else { 0 },
            specialization: writer.specialization,
            maintenance8: plan.mode.maintenance8,
            ..Pipeline::default()
        };
        Ok(Self { pipeline, lanes_per_group: group_size * plan.slots.len(), prelude, main, launch: None })
    }
}

/// The type that a kernel sees, or its 4-vector.
pub fn glsl_type(dtype: Dtype, vector: bool) -> String {
    match dtype.glsl {
        scalar if !vector => scalar.into(),
        "float" => "vec4".into(),
        "bool" => "bvec4".into(),
        _ if dtype.is_fp8() => "uvec4".into(),
        _ => format!("{dtype}vec4"),
    }
}

fn storage_type(dtype: Dtype, vector: bool) -> String {
    glsl_type(if dtype.is_native() { dtype } else { Dtype::U32 }, vector)
}

fn prototype(signature: Signature) -> String {
    let mut parameters: Vec<_> =
        signature.inputs().zip(OPERAND_NAMES).map(|(dtype, name)| format!("{} {name}", dtype.glsl)).collect();
    if signature.outputs().len() == 1 {
        return format!("{} kernel({})", signature.output(0).glsl, parameters.join(", "));
    }
    parameters.extend(signature.outputs().zip(["q", "r"]).map(|(dtype, name)| format!("out {} {name}", dtype.glsl)));
    format!("void kernel({})", parameters.join(", "))
}

pub fn prelude(kernel: &Kernel, vector: bool) -> String {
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
    for (alias, prefix, dtype) in
        [("T", "DTYPE", kernel.signature.dtype), ("RESULT_T", "RESULT", kernel.signature.output(0))]
    {
        let kind = match dtype.kind {
            Kind::Float(_) => "FLOAT",
            Kind::Signed => "SIGNED",
            Kind::Unsigned => "UNSIGNED",
        };
        text += &format!("#define {alias} {}\n#define {prefix}_BITS {}\n", glsl_type(dtype, vector), dtype.bits);
        text += &format!("#define {prefix}_{} 1\n#define {prefix}_{kind} 1\n", dtype.name.to_uppercase());
    }
    if [kernel.signature.dtype, kernel.signature.output(0)].contains(&Dtype::BF16) {
        text += include_str!("../../shaders/harness/bf16.glsl");
    }
    for define in &kernel.glsl.defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        text += &format!("#define {name} {value}\n");
    }
    text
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
            self.globals += "layout(push_constant) uniform ulpfuzz_counter { uint ulpfuzz_first, ulpfuzz_fixed[3], ulpfuzz_shift[3], ulpfuzz_mask[3]; };\n";
        }
        let loaded = if self.counts() { 0 } else { signature.arity() };
        self.globals.extend(
            signature
                .inputs()
                .take(loaded)
                .enumerate()
                .map(|(index, dtype)| buffer(index, "readonly", format!("ulpfuzz_in{index}"), dtype)),
        );
        self.globals.extend(signature.outputs().enumerate().map(|(index, dtype)| {
            buffer(FIRST_OUTPUT_BINDING + index, "writeonly", format!("ulpfuzz_out{index}"), dtype)
        }));
        let mut body = String::new();
        for first in (0..slots).step_by(width) {
            let position =
                if slots == width { String::new() } else { format!(" * {}u + {}u", slots / width, first / width) };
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
        let component = |lane: usize| if width == 1 { String::new() } else { format!("[{lane}]") };
        let mut text = String::new();
        for (index, dtype) in signature.outputs().enumerate() {
            text += &format!("    {} ulpfuzz_r{index};\n", glsl_type(dtype, width == 4));
        }
        let mut calls: Vec<(String, Vec<String>)> = (0..width)
            .map(|lane| {
                (
                    component(lane),
                    (0..signature.arity()).map(|index| self.operand(first + lane, index, &component(lane))).collect(),
                )
            })
            .collect();
        if self.plan.mode.vector {
            let joined = |(index, dtype): (usize, Dtype)| {
                let lanes: Vec<_> = calls.iter().map(|(_, operands)| operands[index].as_str()).collect();
                format!("{}({})", glsl_type(dtype, true), lanes.join(", "))
            };
            calls = vec![(String::new(), signature.inputs().enumerate().map(joined).collect())];
        }
        for (component, operands) in calls {
            let operands = operands.join(", ");
            text += &match signature.outputs().len() {
                1 => format!("    ulpfuzz_r0{component} = kernel({operands});\n"),
                _ => format!("    kernel({operands}, ulpfuzz_r0{component}, ulpfuzz_r1{component});\n"),
            };
        }
        for (index, dtype) in signature.outputs().enumerate() {
            let narrow = if dtype == Dtype::BF16 { "ulpfuzz_narrow".into() } else { storage_type(dtype, width == 4) };
            text += &format!("    ulpfuzz_out{index}[ulpfuzz_at] = {narrow}(ulpfuzz_r{index});\n");
        }
        text
    }

    fn operand(&mut self, slot: usize, index: usize, component: &str) -> String {
        let (dtype, bits) = (self.signature.input(index), self.plan.slots[slot].constants[index]);
        match self.plan.slots[slot].feeds[index] {
            Feed::Buffer if dtype == Dtype::BF16 => format!("ulpfuzz_widen(ulpfuzz_a{index}{component})"),
            Feed::Buffer => format!("ulpfuzz_a{index}{component}"),
            Feed::Literal | Feed::Scalar => literal(dtype, bits),
            Feed::Index => {
                let lane = format!("ulpfuzz_first + gl_GlobalInvocationID.x * {}u + {slot}u", self.plan.slots.len());
                from_bits(
                    dtype,
                    &format!("ulpfuzz_fixed[{index}] | ({lane}) >> ulpfuzz_shift[{index}] & ulpfuzz_mask[{index}]"),
                )
            }
            Feed::Spec => {
                let id = FIRST_CONSTANT_ID + self.specialization.len() as u32;
                let bits = if dtype == Dtype::BF16 { bits << 16 } else { bits };
                self.specialization.push((id, bits.to_le_bytes()[..dtype.storage_bytes()].to_vec()));
                self.globals +=
                    &format!("layout(constant_id = {id}) const {0} ulpfuzz_spec{id} = {0}(1);\n", dtype.glsl);
                format!("ulpfuzz_spec{id}")
            }
        }
    }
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

fn from_bits(dtype: Dtype, bits: &str) -> String {
    match dtype {
        Dtype::F32 => format!("uintBitsToFloat({bits})"),
        Dtype::F16 => format!("unpackFloat2x16({bits}).x"),
        Dtype::BF16 => format!("ulpfuzz_widen({bits})"),
        _ => format!("{}({bits})", dtype.glsl),
    }
}
