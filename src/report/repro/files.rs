//! The files that show one finding without ulpfuzz. A user's text reaches only the GLSL and, escaped, the bug report.

use anyhow::{Result, ensure};
use rspirv::binary::Disassemble;
use rspirv::dr::{Module, Operand};
use rspirv::spirv::Capability;

use crate::kernel::{Code, Glsl, Kernel, Shader};
use crate::number::lanes::LANES;
use crate::number::{Dtype, little_endian};
use crate::reference::Checked;
use crate::report::detail;
use crate::report::text::{markdown, markdown_table};
use crate::run::commands::repro::Reproducer;
use crate::spirv;

const SPEC: &str =
    "https://docs.vulkan.org/spec/latest/appendices/spirvenv.html#spirvenv-precision-operation";
const INSTRUCTION_SETS: [&str; 6] = ["sse4_1", "avx", "f16c", "fma", "avx2", "avx512f"];
/// Those that change the code which Mesa's drivers make.
const DRIVER_VARIABLES: [&str; 9] = [
    "GALLIUM_OVERRIDE_CPU_CAPS",
    "GALLIVM_PERF",
    "LP_NATIVE_VECTOR_WIDTH",
    "NIR_DEBUG",
    "RADV_DEBUG",
    "RADV_PERFTEST",
    "ACO_DEBUG",
    "INTEL_DEBUG",
    "NAK_DEBUG",
];

impl Reproducer {
    pub fn files(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let (
            Shader {
                pipeline,
                prelude,
                main,
                launch,
                ..
            },
            kernel,
        ) = (&self.shader, &self.test.kernel);
        ensure!(
            launch.is_none(),
            "the C runner cannot launch your own module; `ulpfuzz eval` shows one case of it"
        );
        let body = if self.example.form.mode.vector {
            vector_variant(kernel, prelude)?
        } else {
            kernel.standalone()?
        };
        let module = spirv::load(&pipeline.words)?;

        Ok(vec![
            ("README.md", self.bug_report(&body).into()),
            ("shader.comp", format!("{prelude}\n{body}\n{main}").into()),
            ("shader.spv", bytemuck::cast_slice(&pipeline.words).to_vec()),
            ("shader.spvasm", (module.disassemble() + "\n").into()),
            ("case.h", self.header(&module).into()),
            ("runner.c", include_str!("runner.c").into()),
            (
                "Makefile",
                "run: runner\n\t./runner\n\nrunner: runner.c case.h\n\t$(CC) -o runner runner.c -lvulkan\n".into(),
            ),
        ])
    }

    fn header(&self, module: &Module) -> String {
        let wants_controls2 = module
            .capabilities
            .iter()
            .any(|has| has.operands == [Operand::Capability(Capability::FloatControls2)]);
        let (signature, pipeline) = (self.finding.contract.signature, &self.shader.pipeline);
        let inputs = signature
            .inputs()
            .zip(&pipeline.inputs)
            .zip(self.example.operands);
        let inputs = inputs.map(|((dtype, binding), bits)| {
            format!(
                "    {{{binding}, {}, {bits:#x}u, 0, 0, {{{{0}}}}}},\n",
                dtype.storage_bytes()
            )
        });
        let outputs = signature.outputs().zip(&pipeline.outputs).enumerate().map(
            |(index, (dtype, binding))| {
                let ranges = self.right_ranges(index, dtype);
                let list: Vec<_> = ranges
                    .iter()
                    .map(|(low, high)| format!("{{{low:#x}u, {high:#x}u}}"))
                    .collect();
                let (width, expected, mask) = (
                    dtype.storage_bytes(),
                    self.example.expected[index],
                    dtype.mask(),
                );
                format!(
                    "    {{{binding}, {width}, {expected:#x}u, {mask:#x}u, {}, {{{}}}}},\n",
                    ranges.len(),
                    list.join(", ")
                )
            },
        );
        let constants = pipeline.specialization.iter().map(|(id, bytes)| {
            format!("{{{id}, {}, {:#x}u}}, ", bytes.len(), little_endian(bytes))
        });
        format!(
            "/* {}: {} */\n\
             #define NEEDS ({})\n\
             enum {{ LANES = {LANES}, GROUPS = {}, MAINTENANCE8 = {}, FLOAT_CONTROLS2 = {}, CONSTANTS = {} }};\n\
             static const struct buffer buffers[] = {{\n{}}};\n\
             static const struct constant constants[] = {{{}{{0, 0, 0}}}};\n",
            self.finding.contract.label,
            self.finding.describe(&self.example).replace("*/", "* /"),
            needs(module),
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
        let expected = self.test.contract.expected(self.example.operands);
        let passes = |bits: u64| {
            let mut results = expected;
            results[index] = bits;
            matches!(
                self.test.contract.check(self.example.operands, results),
                Checked::Right(_)
            )
        };
        let edge = |mut inside: u64, mut outside: u64| {
            while inside.abs_diff(outside) > 1 {
                let middle = inside.midpoint(outside);
                if passes(middle) {
                    inside = middle
                } else {
                    outside = middle
                }
            }
            if passes(outside) { outside } else { inside }
        };
        let magnitude = dtype.sign_bit() - 1;
        let stretch = |sign: u64| {
            let anchor = [expected[index] & magnitude, 0, magnitude]
                .into_iter()
                .map(|bits| bits | sign)
                .find(|&bits| passes(bits))?;
            Some((edge(anchor, sign), edge(anchor, sign | magnitude)))
        };
        [0, dtype.sign_bit()]
            .into_iter()
            .filter_map(stretch)
            .collect()
    }

    fn bug_report(&self, kernel: &str) -> String {
        let (finding, example) = (&self.finding, &self.example);
        let mut facts = vec![
            ("device", self.device.key.clone()),
            ("driver", self.device.version.clone()),
            ("form", example.form.to_string()),
        ];
        facts.extend(self.is_confirmed.then(|| ("host", host())));
        facts.extend(detail::facts(finding).into_iter().filter(|(label, _)| {
            !["status", "note", "reopened", "artifact", "fix"].contains(label)
        }));
        let strict = if example.form.mode.strict {
            " `shader.spv` also has the strictest float controls that the device offers, which GLSL cannot ask for."
        } else {
            ""
        };
        format!(
            "# {}\n\n{}\n\n{}\n{}\n\
             A form says where each operand comes from (a `buffer`, a `literal`, a `spec`ialization constant, or `any` of them), and whether \
             the shader has float controls (`+strict`), works on 4-vectors (`+vec4`) or has that feature (`+maintenance8`).\n\n\
             ## The specification\n\nThe verdict is `{}`: {}. See [Precision and Operation of SPIR-V Instructions]({SPEC}) in Vulkan's SPIR-V environment.\n\n\
             ## The kernel\n\n{}\n## To reproduce\n\nWith a C compiler and Vulkan's headers, run `make`. It runs `shader.spv` on the first device that can; `./runner NAME` chooses \
             another by part of its name. The runner exits with 1 if the result is wrong, 0 if it is right, and 125 if it cannot run.\n\n\
             `shader.comp` is the source, and `shader.spvasm` the disassembly.{strict}\n",
            markdown(&format!(
                "{} on {}: {}",
                finding.contract.label,
                self.device.key,
                finding.describe(example)
            )),
            markdown(&self.provenance()),
            markdown_table(
                &["", "decimal", "hex float", "bits"],
                detail::values(finding, example)
            ),
            markdown_table(
                &["", ""],
                facts.into_iter().map(|(label, fact)| [label.into(), fact])
            ),
            finding.class.verdict,
            markdown(&finding.reason),
            // No text can end an indented block, as it could a fenced one.
            kernel
                .replace('\r', "\n")
                .lines()
                .map(|line| format!("    {line}\n"))
                .collect::<String>(),
        )
    }
}

/// [`Kernel::standalone`] for 4-vectors. That needs a scalar function to call, so the variant is expanded after one.
fn vector_variant(kernel: &Kernel, prelude: &str) -> Result<String> {
    const DIVIDER: &str = "ulpfuzz_vectors";
    let types = prelude
        .lines()
        .filter(|line| line.starts_with("#define T ") || line.starts_with("#define RESULT_T "));
    let types = types.collect::<Vec<_>>().join("\n");
    let mut both = kernel.clone();
    if let Code::Glsl(Glsl { text, .. }) = &mut both.code {
        *text =
            format!("{text}\nconst int {DIVIDER} = 0;\n#undef T\n#undef RESULT_T\n{types}\n{text}");
    }
    Ok(both
        .standalone()?
        .lines()
        .skip_while(|line| !line.contains(DIVIDER))
        .skip(1)
        .flat_map(|line| [line, "\n"])
        .collect())
}

/// What a software driver's code depends on besides its version.
fn host() -> String {
    let cpu = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        cpu.lines()
            .find_map(|line| line.strip_prefix(name)?.split_once(": "))
            .map(|pair| pair.1)
    };
    let sets = field("flags")
        .unwrap_or_default()
        .split(' ')
        .filter(|flag| INSTRUCTION_SETS.contains(flag));
    let mut text = format!(
        "{} [{}]",
        field("model name").unwrap_or(std::env::consts::ARCH),
        sets.collect::<Vec<_>>().join(" ")
    );
    text.extend(
        DRIVER_VARIABLES
            .iter()
            .filter_map(|name| Some(format!("; {name}={}", std::env::var(name).ok()?))),
    );
    text
}

/// A C expression for whether a device has all that the module needs.
fn needs(module: &Module) -> String {
    let feature = |declared: &[Operand]| match *declared {
        [Operand::Capability(capability)] => match capability {
            Capability::Float64 | Capability::Int16 | Capability::Int64 => {
                Some(format!("v10.shader{capability:?}"))
            }
            Capability::Float16 | Capability::Int8 => Some(format!("v12.shader{capability:?}")),
            Capability::StorageBuffer16BitAccess => Some("v11.storageBuffer16BitAccess".into()),
            Capability::StorageBuffer8BitAccess => Some("v12.storageBuffer8BitAccess".into()),
            _ => None,
        },
        [
            _,
            Operand::ExecutionMode(mode),
            Operand::LiteralBit32(width),
        ] => Some(format!("controls.shader{mode:?}Float{width}")),
        _ => None,
    };
    let features = module
        .capabilities
        .iter()
        .chain(&module.execution_modes)
        .filter_map(|declared| feature(&declared.operands));
    features
        .reduce(|all, next| all + " && " + &next)
        .unwrap_or("1".into())
}
