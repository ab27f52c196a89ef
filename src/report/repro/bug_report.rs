//! The reproducer's `README.md`, which can be filed as it stands. A user's text is escaped in it.

use crate::report::detail;
use crate::report::text::{markdown, markdown_table};
use crate::run::commands::repro::Reproducer;

const FORMS: &str = "\
    A form says where each operand comes from (a `buffer`, a `literal`, a `spec`ialization \
    constant, or `any` of them), and whether the shader has float controls (`+strict`), works on \
    4-vectors (`+vec4`) or has that feature (`+maintenance8`).";
const TO_REPRODUCE: &str = "\
    With a C compiler and Vulkan's headers, run `make`. It runs `shader.spv` on the first device \
    that can; `./runner NAME` chooses another by part of its name. The runner exits with 1 if the \
    result is wrong, 0 if it is right, and 125 if it cannot run.\n\n\
    `shader.comp` is the source, and `shader.spvasm` the disassembly.";
const STRICT: &str = " `shader.spv` also has the strictest float controls that the device offers, \
    which GLSL cannot ask for.";
/// These mean something only in the user's corpus.
const PRIVATE_FACTS: [&str; 5] = ["status", "note", "reopened", "artifact", "fix"];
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

pub fn bug_report(reproducer: &Reproducer, kernel: &str) -> String {
    let finding = &reproducer.finding;
    let example = &reproducer.example;
    let title = markdown(&format!(
        "{} on {}: {}",
        finding.contract.label,
        reproducer.device.key,
        finding.describe(example)
    ));
    let provenance = markdown(&provenance(reproducer));
    let header = ["", "decimal", "hex float", "bits"];
    let values = markdown_table(&header, detail::values(finding, example));
    let facts = facts(reproducer);
    let verdict = finding.class.verdict;
    let reason = markdown(&finding.reason);
    let kernel = indented(kernel);
    let strict = if example.form.mode.strict { STRICT } else { "" };
    format!(
        "# {title}\n\n{provenance}\n\n{values}\n{facts}\n{FORMS}\n\n\
         ## The specification\n\n\
         The verdict is `{verdict}`: {reason}. See [Precision and Operation of SPIR-V \
         Instructions]({SPEC}) in Vulkan's SPIR-V environment.\n\n\
         ## The kernel\n\n{kernel}\n\
         ## To reproduce\n\n{TO_REPRODUCE}{strict}\n"
    )
}

/// Whether the result is from the corpus, or has just been seen again.
pub fn provenance(reproducer: &Reproducer) -> String {
    let device = &reproducer.device;
    if reproducer.is_confirmed {
        return format!("This shader was run on {device}, and it failed.");
    }
    format!("The result is as recorded on {device}; it did not show where this folder was written.")
}

fn facts(reproducer: &Reproducer) -> String {
    let mut facts = vec![
        ("device", reproducer.device.key.clone()),
        ("driver", reproducer.device.version.clone()),
        ("form", reproducer.example.form.to_string()),
    ];
    if reproducer.is_confirmed {
        facts.push(("host", host()));
    }
    facts.extend(detail::facts(&reproducer.finding));
    facts.retain(|(label, _)| !PRIVATE_FACTS.contains(label));
    let rows = facts.into_iter().map(|(label, fact)| [label.into(), fact]);
    markdown_table(&["", ""], rows)
}

/// No text can end an indented block, as it could a fenced one.
fn indented(code: &str) -> String {
    let code = code.replace('\r', "\n");
    code.lines().map(|line| format!("    {line}\n")).collect()
}

/// What a software driver's code depends on besides its version.
fn host() -> String {
    let cpu = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = field(&cpu, "model name").unwrap_or(std::env::consts::ARCH);
    let mut sets = Vec::from_iter(field(&cpu, "flags").unwrap_or_default().split(' '));
    sets.retain(|flag| INSTRUCTION_SETS.contains(flag));
    let mut text = format!("{model} [{}]", sets.join(" "));
    for name in DRIVER_VARIABLES {
        if let Ok(value) = std::env::var(name) {
            text += &format!("; {name}={value}");
        }
    }
    text
}

fn field<'a>(cpuinfo: &'a str, name: &str) -> Option<&'a str> {
    let line = cpuinfo.lines().find(|line| line.starts_with(name))?;
    Some(line.split_once(": ")?.1)
}
