//! The reproducer's `README.md`, which can be filed as it stands. A user's text is escaped in it.

use super::wording::{addressee, passes, provenance, source_file, title};
use super::{amber, compiler};
use crate::corpus::{Bug, Outcome};
use crate::device::POISON;
use crate::kernel::INSTRUCTION;
use crate::number::little_endian;
use crate::report::detail;
use crate::report::diagnostic::{self, conditions};
use crate::report::text::{counted, markdown, markdown_table};
use crate::run::commands::repro::{Compiler, Reproducer, Standard};
use crate::triage::Verdict;

const RUNNER: &str = "\
    The runner needs a C compiler and Vulkan's headers. It takes the first device that can run the \
    shader; `./runner NAME` chooses another by part of its name. It exits with 1 if the result is \
    wrong, 0 if it is right, and 125 if it cannot run.";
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

/// `function` is the GLSL of a kernel that is no whole shader.
pub fn bug_report(reproducer: &Reproducer, function: Option<&str>) -> String {
    let title = markdown(&title(reproducer));
    let addressee = addressee(reproducer.finding.class.verdict);
    let provenance = markdown(&provenance(reproducer));
    let conditions = reproducer.example.form.in_words();
    let values = values(reproducer);
    let kernel = match function {
        Some(function) => indented(function.trim()),
        None => launch(reproducer),
    };
    let why = why(reproducer);
    let steps = match &reproducer.compilers[..] {
        [] => steps(reproducer),
        compilers => steps_with_compilers(reproducer, compilers),
    };
    let facts = facts(reproducer);
    format!(
        "# {title}\n\n{addressee} {provenance}\n\n\
         ## The case\n\n{kernel}\nIt fails {conditions}.\n\n{values}\n\
         ## Why it is wrong\n\n{why}\n\
         ## To reproduce\n\n{steps}\n\
         ## Where it was seen\n\n{facts}"
    )
}

/// How a whole shader is dispatched.
fn launch(reproducer: &Reproducer) -> String {
    let dispatch = &reproducer.dispatch;
    let name = markdown(&reproducer.kernel.name);
    let elements = reproducer
        .shader
        .launch
        .as_ref()
        .map_or(0, |it| it.elements);
    let elements = counted(elements, "element");
    let [x, y, z] = dispatch.groups;
    let mut text =
        format!("{name} is dispatched over {elements}, as {x} by {y} by {z} workgroups.");
    if let Some((buffer, element)) = dispatch.first_failure() {
        text += &format!(" It first goes wrong at `{}[{element}]`.", buffer.name);
    }
    text += " `case.h` and `test.amber` have what each buffer holds. Those that the shader may \
             write go on past their last element, so that a stray write harms nothing.\n\n";
    let mut rows = Vec::new();
    for buffer in &dispatch.buffers {
        let kind = if buffer.is_uniform {
            "uniform"
        } else {
            "storage"
        };
        let place = format!("binding {}, {kind}", buffer.binding);
        rows.push([buffer.name.clone(), place]);
    }
    if !dispatch.push.is_empty() {
        let words = dispatch.push.chunks(4).map(little_endian);
        let words: Vec<_> = words.map(|word| format!("{word:#x}")).collect();
        rows.push(["push constants".into(), words.join(" ")]);
    }
    if let Some(origin) = &reproducer.kernel.origin {
        let settings = origin.options.set.iter();
        rows.extend(settings.map(|setting| ["set".into(), setting.clone()]));
    }
    text + &markdown_table(&["", ""], rows)
}

/// What the module was made from, and how it differs from that.
fn source(reproducer: &Reproducer) -> String {
    let strict = reproducer.example.form.mode.strict;
    if reproducer.shader.launch.is_none() {
        let controls = ", but for the float controls, which GLSL cannot ask for";
        return format!(
            "Its source is `shader.comp`{}.",
            if strict { controls } else { "" }
        );
    }
    let mut text = match source_file(reproducer) {
        Some((name, _)) => format!("Its source is `{name}`, without the files that it includes. "),
        None => String::new(),
    };
    text += "Its buffers have been moved to set 0, and its specialization constants given their \
             values.";
    if strict {
        text += " Float controls have been added.";
    }
    text
}

fn values(reproducer: &Reproducer) -> String {
    let mut example = reproducer.example;
    let mut note = String::new();
    if reproducer.is_never_stored() {
        example.got = None;
        note = format!(
            "\nThe result is never stored: its buffer still holds the {POISON:#x} bytes that it \
             was filled with before the dispatch.\n"
        );
    }
    let rows = detail::values(&reproducer.as_exported(), &example);
    markdown_table(&["", "decimal", "hex float", "bits"], rows) + &note
}

/// With the line at fault, unless the kernel is nothing else.
fn reason(reproducer: &Reproducer) -> String {
    let finding = reproducer.as_exported();
    let reason = markdown(&finding.reason);
    if reproducer.is_cut_down {
        let instruction = markdown(&reproducer.kernel.name);
        return format!("The kernel is the one instruction {instruction}. Reason: {reason}.\n");
    }
    let is_of_culprit = reproducer.example.operands == reproducer.finding.examples[0].operands;
    if finding.culprit.is_none() || finding.kernel == INSTRUCTION || !is_of_culprit {
        return format!("Reason: {reason}.\n");
    }
    indented(&diagnostic::render(&Bug::group([&finding])[0]))
}

fn why(reproducer: &Reproducer) -> String {
    let mut text = reason(reproducer);
    if reproducer.finding.class.cause.is_about_writes() {
        return text;
    }
    text += "\n";
    if reproducer.finding.class.verdict != Verdict::Kernel && reproducer.example.got.is_some() {
        text += &format!(
            "Vulkan's rules are in [Precision and Operation of SPIR-V Instructions]({SPEC}). "
        );
    }
    let meaning = markdown(&reproducer.contract.reference.meaning());
    text += &format!("The expected value is from MPFR or GMP, for this meaning: {meaning}. ");
    text += match reproducer.standard {
        Standard::Vulkan => "The tests below also pass any other result that Vulkan permits.\n",
        Standard::Reference => "The tests below hold the result to that and its tolerance.\n",
    };
    for passing in &reproducer.passing {
        text += &format!("\n{}\n", passes(passing));
    }
    text
}

fn steps(reproducer: &Reproducer) -> String {
    format!(
        "Run `make`, or with [Amber](https://github.com/google/amber), `{}`.\n\n{RUNNER}\n\n\
         Both run `shader.spv`, whose disassembly is `shader.spvasm`. {}\n",
        amber::COMMAND,
        source(reproducer)
    )
}

fn steps_with_compilers(reproducer: &Reproducer, compilers: &[Compiler]) -> String {
    let command = indented(&compiler::commands(compilers));
    let input = match &compilers[0].run.source {
        Some(file) => format!(
            "Its input is `{}`, and a right module for that is `before.spv`.",
            file.name
        ),
        None => "Its input is `before.spv`.".into(),
    };
    let source = source(reproducer);
    let output = if compilers.iter().all(|compiler| compiler.output.is_some()) {
        "It gave `after.spv`. The `.spvasm` files are the disassemblies of the two, and \
         `test.amber` runs `after.spv` under [Amber](https://github.com/google/amber)."
    } else {
        "It gave no module. `before.spvasm` is the disassembly of `before.spv`."
    };
    format!(
        "`compile.sh` has the compiler's command:\n\n{command}\n\
         {input} {source} {output}\n\n\
         `make` runs the command again, and then its output on a Vulkan device. `make before` runs \
         `before.spv` there.\n\n{RUNNER}\n"
    )
}

fn facts(reproducer: &Reproducer) -> String {
    let finding = &reproducer.finding;
    let mut facts = vec![
        ("device", reproducer.device.key.clone()),
        ("driver", reproducer.device.version.clone()),
    ];
    if reproducer.is_confirmed {
        facts.push(("host", host()));
    }
    for event in &finding.history {
        match event.outcome {
            _ if event.device == reproducer.device => {}
            Outcome::Fails => facts.push(("also fails on", event.device.to_string())),
            Outcome::Passes => facts.push(("passes on", event.device.to_string())),
        }
    }
    if reproducer.is_cut_down {
        facts.push((
            "cut down from",
            format!("a kernel for {}", finding.contract.label),
        ));
    } else {
        facts.push(("kernel", finding.kernel.clone()));
        facts.push(("limits", finding.contract.limits.to_string()));
        facts.push(("fails", conditions::of_finding(finding).unwrap_or_default()));
    }
    facts.push((
        "found by",
        format!("ulpfuzz, as the bug {}", finding.bug_id()),
    ));
    facts.retain(|(_, fact)| !fact.is_empty());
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
