//! The files that show one finding without ulpfuzz. A user's text reaches only the GLSL and, escaped, the bug report.

pub mod python;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rspirv::binary::Disassemble;

use super::detail;
use super::text::{markdown, markdown_table};
use crate::backend::{Backend, Compilation, Device};
use crate::corpus::{Example, Finding};
use crate::explain::Verdict;
use crate::kernel::{Kernel, Plan, Shader};
use crate::number::Dtype;
use crate::number::lanes::LANES;
use crate::oracle;
use crate::replay::{Suspect, Trial, runs_spirv, try_example};
use crate::search::Unit;
use crate::spirv::{self, Features};
use crate::subject::Subject;

const SPEC: &str = "https://docs.vulkan.org/spec/latest/appendices/spirvenv.html#spirvenv-precision-operation";

pub struct Reproducer<'a> {
    finding: &'a Finding,
    unit: Unit,
    example: Example,
    shader: Shader,
    device: Device,
    /// Whether this very shader has just failed on the device.
    pub is_confirmed: bool,
}

impl<'a> Reproducer<'a> {
    /// From the first example that fails on this back end, if any does.
    pub fn confirmed(finding: &'a Finding, root: &Path, backend: &dyn Backend) -> Result<Option<Self>> {
        ensure!(runs_spirv(backend), "{} runs no SPIR-V, so there is no shader to export", backend.device());
        let unit = Suspect::stored(finding).unit(root, true)?;
        let subject = Subject::new(backend, &unit.kernel, &unit.contract);
        let failure = finding.examples.iter().find_map(|example| {
            let (got, plan) = match try_example(&subject, example).ok()? {
                Trial::Right => return None,
                Trial::Wrong(mismatch, plan) => (Some(mismatch.got), plan),
                Trial::Broke(_) => (None, Plan::alone(example.form, example.operands)),
            };
            let program = subject.program(&plan).ok()?;
            let model =
                if let Compilation::Gave(compiled) = program.compilation() { compiled } else { program.model() };
            Some((Example { got, ..*example }, model?.shader.clone()))
        });
        drop(subject);
        let device = backend.device().clone();
        Ok(failure.map(|(example, shader)| Self { finding, unit, example, shader, device, is_confirmed: true }))
    }

    /// From the corpus alone, with the kernel as it was when it failed.
    pub fn as_stored(finding: &'a Finding, root: &Path) -> Result<Self> {
        let (example, device) = (finding.examples[0], finding.last_failure().clone());
        // Strict float controls are whatever the device offers, and a compiler's output is not stored.
        ensure!(
            !example.form.mode.strict && finding.class.verdict != Verdict::Compiler,
            "its shader depends on {device}, and it does not fail here; choose that device as the run did"
        );
        let given =
            finding.user_kernel.as_ref().map(|user| user.origin.kernel(root, finding.signature, user.copy.clone()));
        let unit =
            Suspect { given, ..Suspect::stored(finding) }.unit(root, true).context("there is no shader to export")?;
        let shader = Shader::build(&unit.kernel, &Plan::alone(example.form, example.operands), &Features::default())?;
        Ok(Self { finding, unit, example, shader, device, is_confirmed: false })
    }

    pub fn provenance(&self) -> String {
        match self.is_confirmed {
            true => format!("This shader was run on {}, and it failed.", self.device),
            false => {
                format!("The result is as recorded on {}; it did not show where this folder was written.", self.device)
            }
        }
    }

    pub fn files(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let (Shader { pipeline, prelude, main, launch, .. }, kernel) = (&self.shader, &self.unit.kernel);
        ensure!(launch.is_none(), "the C runner cannot launch your own module; `ulpfuzz eval` shows one case of it");
        let body =
            if self.example.form.mode.vector { vector_variant(kernel, prelude)? } else { kernel.standalone()? };
        let module = spirv::load(&pipeline.words)?;
        let wants_controls2 = module
            .capabilities
            .iter()
            .any(|capability| capability.operands[0].unwrap_capability() == rspirv::spirv::Capability::FloatControls2);
        Ok(vec![
            ("README.md", self.bug_report(&body).into()),
            ("shader.comp", format!("{prelude}\n{body}\n{main}").into()),
            ("shader.spv", bytemuck::cast_slice(&pipeline.words).to_vec()),
            ("shader.spvasm", (module.disassemble() + "\n").into()),
            ("case.h", self.header(wants_controls2).into()),
            ("runner.c", include_str!("runner.c").into()),
            (
                "Makefile",
                "run: runner\n\t./runner\n\nrunner: runner.c case.h\n\t$(CC) -o runner runner.c -lvulkan\n".into(),
            ),
        ])
    }

    fn header(&self, wants_controls2: bool) -> String {
        let (signature, pipeline) = (self.finding.signature, &self.shader.pipeline);
        let inputs = signature.inputs().zip(&pipeline.inputs).zip(self.example.operands);
        let inputs = inputs.map(|((dtype, binding), bits)| {
            format!("    {{{binding}, {}, {bits:#x}u, 0, 0, {{{{0}}}}}},\n", dtype.storage_bytes())
        });
        let outputs = signature.outputs().zip(&pipeline.outputs).enumerate().map(|(index, (dtype, binding))| {
            let ranges = self.right_ranges(index, dtype);
            let list: Vec<_> = ranges.iter().map(|(low, high)| format!("{{{low:#x}u, {high:#x}u}}")).collect();
            let (width, expected, mask) = (dtype.storage_bytes(), self.example.expected[index], dtype.mask());
            format!(
                "    {{{binding}, {width}, {expected:#x}u, {mask:#x}u, {}, {{{}}}}},\n",
                ranges.len(),
                list.join(", ")
            )
        });
        let constants = pipeline.specialization.iter().map(|(id, bytes)| {
            format!(
                "{{{id}, {}, {:#x}u}}, ",
                bytes.len(),
                bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
            )
        });
        format!(
            "/* {signature}: {} */\n\
             enum {{ LANES = {LANES}, GROUPS = {}, MAINTENANCE8 = {}, FLOAT_CONTROLS2 = {}, CONSTANTS = {} }};\n\
             static const struct buffer buffers[] = {{\n{}}};\n\
             static const struct constant constants[] = {{{}{{0, 0, 0}}}};\n",
            self.finding.describe(&self.example).replace("*/", "* /"),
            LANES / self.shader.lanes_per_group,
            u8::from(pipeline.maintenance8),
            u8::from(wants_controls2),
            pipeline.specialization.len(),
            inputs.chain(outputs).collect::<String>(),
            constants.collect::<String>(),
        )
    }

    /// The bit patterns that pass as one result. Under a tolerance, or for NaN, they are one stretch for each sign.
    fn right_ranges(&self, index: usize, dtype: Dtype) -> Vec<(u64, u64)> {
        let truth = oracle::truth_under(&self.unit.contract, self.example.operands);
        let passes = |bits: u64| {
            let mut results = truth.expected;
            results[index] = bits;
            truth.accepts(&self.unit.contract, results)
        };
        let edge = |mut inside: u64, mut outside: u64| {
            while inside.abs_diff(outside) > 1 {
                let middle = inside.midpoint(outside);
                if passes(middle) { inside = middle } else { outside = middle }
            }
            if passes(outside) { outside } else { inside }
        };
        let magnitude = dtype.sign_bit() - 1;
        let stretch = |sign: u64| {
            let anchor = [truth.expected[index] & magnitude, 0, magnitude]
                .into_iter()
                .map(|bits| bits | sign)
                .find(|&bits| passes(bits))?;
            Some((edge(anchor, sign), edge(anchor, sign | magnitude)))
        };
        [0, dtype.sign_bit()].into_iter().filter_map(stretch).collect()
    }

    fn bug_report(&self, kernel: &str) -> String {
        let (finding, example) = (self.finding, &self.example);
        let mut facts = vec![
            ("device", self.device.key.clone()),
            ("driver", self.device.version.clone()),
            ("form", example.form.to_string()),
        ];
        facts.extend(
            detail::facts(finding)
                .into_iter()
                .filter(|(label, _)| !["status", "note", "artifact", "fix"].contains(label)),
        );
        let strict = if example.form.mode.strict {
            " `shader.spv` also has the strictest float controls that the device offers, which GLSL cannot ask for."
        } else {
            ""
        };
        format!(
            "# {}\n\n{}\n\n{}\n{}\n## The specification\n\nThe verdict is `{}`: {}. See [Precision and Operation of SPIR-V Instructions]({SPEC}) in Vulkan's SPIR-V environment.\n\n\
             ## The kernel\n\n{}\n## To reproduce\n\nWith a C compiler and Vulkan's headers, run `make`. It runs `shader.spv` on the first device; `./runner NAME` chooses \
             another by part of its name. The runner exits with 1 if the result is wrong, 0 if it is right, and 125 if it cannot run.\n\n\
             `shader.comp` is the source, and `shader.spvasm` the disassembly.{strict}\n",
            markdown(&format!("{} on {}: {}", finding.signature, self.device.key, finding.describe(example))),
            markdown(&self.provenance()),
            markdown_table(&["", "decimal", "hex float", "bits"], detail::values(finding, example)),
            markdown_table(&["", ""], facts.into_iter().map(|(label, fact)| [label.into(), fact])),
            finding.class.verdict,
            markdown(&finding.reason),
            // No text can end an indented block, as it could a fenced one.
            kernel.replace('\r', "\n").lines().map(|line| format!("    {line}\n")).collect::<String>(),
        )
    }
}

/// [`Kernel::standalone`] for 4-vectors. That needs a scalar function to call, so the variant is expanded after one.
fn vector_variant(kernel: &Kernel, prelude: &str) -> Result<String> {
    const DIVIDER: &str = "ulpfuzz_vectors";
    let types = prelude.lines().filter(|line| line.starts_with("#define T ") || line.starts_with("#define RESULT_T "));
    let (types, text, mut both) = (types.collect::<Vec<_>>().join("\n"), &kernel.glsl.text, kernel.clone());
    both.glsl.text = format!("{text}\nconst int {DIVIDER} = 0;\n#undef T\n#undef RESULT_T\n{types}\n{text}");
    Ok(both
        .standalone()?
        .lines()
        .skip_while(|line| !line.contains(DIVIDER))
        .skip(1)
        .flat_map(|line| [line, "\n"])
        .collect())
}
