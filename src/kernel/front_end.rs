//! A whole shader in the language of a front end under test. It has the buffers and the lanes of
//! ulpfuzz's own harness.

use anyhow::Result;

use super::glsl::storage_type;
use super::harness::{self, FIRST_OUTPUT_BINDING};
use super::{INSTRUCTION, Kernel, Plan, Slot};
use crate::number::Dtype;
use crate::reference::program::{Language, enclosed};
use crate::reference::table::{Op, TypedOp};

/// `None` if the kernel cannot be written in the language.
pub fn source_for_front_end(
    kernel: &Kernel,
    plan: &Plan,
    language: Language,
) -> Result<Option<String>> {
    let writer = Writer {
        kernel,
        plan,
        language,
    };
    if let Some(source) = writer.shader() {
        return Ok(Some(source));
    }
    let (Language::Glsl, Some(glsl)) = (language, kernel.glsl()) else {
        return Ok(None);
    };
    let prelude = harness::prelude(kernel.signature, glsl, plan.mode.vector);
    let function = super::compile::expand(glsl, &prelude)?;
    let (main, _) = harness::main(kernel.signature, plan);
    Ok(Some(prelude + &function + &main))
}

/// For a generated program, or for an op's instruction, which is written around its constants so
/// that the front end can fold them.
struct Writer<'a> {
    kernel: &'a Kernel,
    plan: &'a Plan,
    language: Language,
}

impl Writer<'_> {
    fn shader(&self) -> Option<String> {
        let signature = self.kernel.signature;
        if !signature
            .inputs()
            .all(|dtype| self.language.has_dtype(dtype))
        {
            return None;
        }
        let function = match self.kernel.reference.program() {
            Some(program) => program.source(self.language)?,
            None => String::new(),
        };
        let mut code = String::new();
        for (index, dtype) in signature.inputs().enumerate() {
            code += &self.buffer(index, &format!("in{index}"), dtype);
        }
        code += &self.buffer(FIRST_OUTPUT_BINDING, "results", signature.output(0));
        code += &format!("\n{function}\n{}", self.main()?);
        Some(format!("{}{code}", self.header(&code)))
    }

    fn header(&self, code: &str) -> &'static str {
        match self.language {
            Language::Glsl => {
                "#version 460\n\
                 #extension GL_EXT_shader_explicit_arithmetic_types : enable\n\
                 #extension GL_EXT_shader_16bit_storage : enable\n\
                 #extension GL_EXT_shader_8bit_storage : enable\n"
            }
            Language::Wgsl if code.contains("f16") || has_half_literal(code) => "enable f16;\n",
            Language::Wgsl | Language::Slang => "",
        }
    }

    fn stored_type(&self, dtype: Dtype) -> String {
        match self.language {
            Language::Glsl => storage_type(dtype, false),
            _ if dtype == Dtype::BOOL => self.stored_type(Dtype::U32),
            language => language.scalar_name(dtype).into(),
        }
    }

    fn buffer(&self, binding: usize, name: &str, dtype: Dtype) -> String {
        let element = self.stored_type(dtype);
        let is_result = binding >= FIRST_OUTPUT_BINDING;
        match self.language {
            Language::Glsl => format!(
                "layout(std430, binding = {binding}) {} buffer {name}_block {{ {element} {name}[]; }};\n",
                if is_result { "writeonly" } else { "readonly" }
            ),
            Language::Wgsl => format!(
                "@group(0) @binding({binding}) var<storage, {}> {name}: array<{element}>;\n",
                if is_result { "read_write" } else { "read" }
            ),
            Language::Slang => format!(
                "[[vk::binding({binding})]] {}StructuredBuffer<{element}> {name};\n",
                if is_result { "RW" } else { "" }
            ),
        }
    }

    fn main(&self) -> Option<String> {
        let slots = self.plan.slots.len();
        let size = harness::lanes_per_group(self.plan) / slots;
        let mut text = match self.language {
            Language::Glsl => format!(
                "layout(local_size_x = {size}) in;\nvoid main() {{\n  uvec3 id = gl_GlobalInvocationID;\n"
            ),
            Language::Wgsl => format!(
                "@compute @workgroup_size({size})\n\
                 fn main(@builtin(global_invocation_id) id: vec3<u32>) {{\n"
            ),
            Language::Slang => format!(
                "[shader(\"compute\")]\n[numthreads({size}, 1, 1)]\n\
                 void main(uint3 id : SV_DispatchThreadID) {{\n"
            ),
        };
        for (position, slot) in self.plan.slots.iter().enumerate() {
            let lane = match slots {
                1 => "id.x".into(),
                _ => format!("id.x * {slots}u + {position}u"),
            };
            text += &format!("  results[{lane}] = {};\n", self.result(slot, &lane)?);
        }
        Some(text + "}\n")
    }

    fn result(&self, slot: &Slot, lane: &str) -> Option<String> {
        let signature = self.kernel.signature;
        let instruction = self.instruction();
        let is_taken = instruction.is_none_or(|op| self.takes_constants(op, slot));
        let mut operands = Vec::new();
        for (index, dtype) in signature.inputs().enumerate() {
            let bits = slot.constants[index];
            let has_literal = self.language == Language::Glsl || dtype.to_f64(bits).is_finite();
            // The buffer holds a constant's value too.
            operands.push(
                match slot.feeds[index].is_constant() && has_literal && is_taken {
                    true => enclosed(self.language.literal(dtype, bits)),
                    false => format!("in{index}[{lane}]"),
                },
            );
        }
        if self.kernel.reference.program().is_some() {
            return Some(format!("kernel({})", operands.join(", ")));
        }
        let value = self.language.spell_op(instruction?, &operands)?;
        Some(match signature.output(0) {
            Dtype::BOOL => format!("{}({value})", self.stored_type(Dtype::BOOL)),
            _ => value,
        })
    }

    /// The op, if the kernel is its built-in instruction and a language's own function means the same.
    fn instruction(&self) -> Option<TypedOp> {
        let kernel = self.kernel;
        let label = kernel.reference.label();
        let op = Op::named(&label.op).filter(|_| kernel.origin.is_none())?;
        let is_plain = !matches!(op, Op::Fmin | Op::Fmax | Op::MultiplyHigh);
        let is_emulated = op == Op::Fmod && self.language == Language::Glsl;
        let dtype = label.dtype;
        (kernel.name == INSTRUCTION && is_plain && !is_emulated).then_some(TypedOp { op, dtype })
    }

    fn takes_constants(&self, typed_op: TypedOp, slot: &Slot) -> bool {
        let is_constant = |index: usize| slot.feeds[index].is_constant();
        let operands = slot.constants;
        let known =
            (0..typed_op.arity()).map(|index| is_constant(index).then_some(operands[index]));
        self.language
            .takes_constants(typed_op, &known.collect::<Vec<_>>())
    }
}

/// As in `0.5h`.
fn has_half_literal(code: &str) -> bool {
    let mut pairs = code.as_bytes().windows(2);
    pairs.any(|pair| pair[0].is_ascii_digit() && pair[1] == b'h')
}
