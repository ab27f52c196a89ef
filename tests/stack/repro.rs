//! `ulpfuzz repro` for each kind of bug: its runner is built and run.

use std::fs;

use serde_json::Value;

use crate::project::{Project, editing_compiler, with_verdict};

const BUILD: &str = "make -s -C bug runner 'CC=cc -std=c11 -Wall -Wextra -Werror'";
const ONE_CASE: &str = "--fix a=1 --fix b=3";

fn read(project: &Project, name: &str) -> String {
    fs::read_to_string(project.path(name)).unwrap()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// Exports a finding that still fails, and gives the report.
#[track_caller]
fn export(project: &Project, finding: &Value, options: &str) -> String {
    let answer = project.json(&format!("repro {} --out bug {options}", finding["id"]));
    assert_eq!(answer["confirmed"], true);
    project.tool(BUILD);
    assert_amber_has_a_valid_shader(project);
    read(project, "bug/README.md")
}

/// Amber takes for the shader all that comes before the first `END`.
fn assert_amber_has_a_valid_shader(project: &Project) {
    let script = read(project, "bug/test.amber");
    let (_, rest) = script.split_once("SPIRV-ASM TARGET_ENV ").unwrap();
    let (version, rest) = rest.split_once('\n').unwrap();
    project.write("amber.spvasm", rest.split_once("END").unwrap().0);
    project.tool(&format!(
        "spirv-as --target-env {version} amber.spvasm -o amber.spv"
    ));
    project.tool("spirv-val --target-env vulkan1.2 amber.spv");
}

/// What the runner prints, which must exit so.
#[track_caller]
fn run(project: &Project, module: &str, status: i32) -> String {
    let output = project.execute(&format!("bug/runner '' {module}"));
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs the exported shader after an edit of its disassembly.
#[track_caller]
fn run_edited(project: &Project, from: &str, to: &str, status: i32) {
    let assembly = read(project, "bug/shader.spvasm");
    assert_has(&assembly, from);
    project.write("edited.spvasm", assembly.replace(from, to));
    project.tool("spirv-as --target-env vulkan1.2 edited.spvasm -o edited.spv");
    run(project, "edited.spv", status);
}

#[test]
fn a_kernels_own_bug_accuses_no_driver() {
    let project = Project::new();
    project.write(
        "own.glsl",
        "T kernel(T a) { T APPEND = trunc(a); return APPEND; }",
    );
    let findings = project.findings("--op floor --dtype f16 --fix a=-1.5 --kernel own.glsl");
    assert_has(&export(&project, &findings[0], ""), "the kernel's own bug");
    assert_has(
        &run(&project, "bug/shader.spv", 1),
        "expected 0xc000, got 0xbc00",
    );
    run_edited(&project, "Trunc", "Floor", 0);
    let script = read(&project, "bug/test.amber");
    assert_has(&script, "DEVICE_FEATURE Float16Int8Features.shaderFloat16");
    assert_has(&script, "EXPECT out IDX 0 EQ 0xc000");
}

#[test]
fn what_is_permitted_or_undefined_says_so() {
    for (options, verdict, words) in [
        (
            "--op floor_divide --dtype f32 --fix a=41 --fix b=41 --expr 'floor(a / 41.0)' \
             --via 'spirv-opt -O {in} -o {out}'",
            "permitted",
            "no bug of the driver's",
        ),
        (
            "--op remainder --dtype i32 --fix a=-1 --fix b=2 --expr 'a << 40'",
            "undefined",
            "relies on what is undefined",
        ),
    ] {
        let project = Project::new();
        let findings = project.findings(&format!("{options} --cases 100"));
        let via = options.find("--via").map_or("", |start| &options[start..]);
        assert_has(
            &export(&project, with_verdict(&findings, verdict)[0], via),
            words,
        );
        run(&project, "bug/shader.spv", 1);
    }
}

#[test]
fn a_formula_keeps_its_tolerance() {
    let project = Project::new();
    let findings = project
        .findings("--ref 'a * 3' --dtype f32 --fix a=1 --atol 0.25 --expr 'a * 3.5' --cases 100");
    assert_has(&export(&project, &findings[0], ""), "2.75 to 3.25");
    run(&project, "bug/shader.spv", 1);
    run_edited(&project, " 3.5\n", " 3.25\n", 0);
    run_edited(&project, " 3.5\n", " 3.2500002\n", 1);
}

#[test]
fn a_compiler_gets_both_modules_and_its_command() {
    let project = Project::new();
    editing_compiler(&project, "s/OpISub/OpIAdd/");
    let via = r#"--via "./edit {in} {out} '; touch ran \$(touch ran)' '*/ # END'""#;
    let findings = project.findings(&format!(
        "--op subtract --dtype i32 --fix a=-7 --fix b=2 --expr 'a - b' --cases 100 {via}"
    ));
    let id = &findings[0]["id"];
    project.refuses(&format!("repro {id} --out bug"), "needs its compiler");
    assert_has(&export(&project, &findings[0], via), "the compiler's bug");
    assert_has(&read(&project, "bug/before.spvasm"), "OpISub");
    assert!(!read(&project, "bug/after.spvasm").contains("OpISub"));
    run(&project, "bug/before.spv", 0);
    run(&project, "bug/after.spv", 1);

    let output = project.execute("make -C bug");
    assert_has(&String::from_utf8_lossy(&output.stdout), "WRONG");
    editing_compiler(&project, "");
    project.tool("make -C bug");
    assert!(!project.path("bug/ran").exists());
}

#[test]
fn a_compilers_crash_comes_again_from_its_script() {
    let project = Project::new();
    project.script("compiler", "kill -KILL $$");
    let via = "--via './compiler {in} {out}'";
    let findings = project.findings(&format!("--op add --dtype i32 --expr 'a + b' {via}"));
    assert_has(&export(&project, &findings[0], via), "It gave no module");
    assert!(!project.path("bug/after.spv").exists());
    assert!(!project.execute("make -C bug").status.success());
    project.script("compiler", "cp \"$1\" \"$2\"");
    project.tool("make -C bug");
}

#[test]
fn a_generated_program_is_cut_down_to_its_instruction() {
    let project = Project::new();
    let via = editing_compiler(&project, "s/OpShiftRightArithmetic/OpShiftRightLogical/");
    let findings = project.findings(&format!("--op fold --dtype i32 --cases 6144 {via}"));
    assert_has(
        &export(&project, &findings[0], via),
        "OpShiftRightArithmetic",
    );
    run(&project, "bug/before.spv", 0);
    run(&project, "bug/after.spv", 1);
}

#[test]
fn a_frameworks_script_keeps_the_tolerance() {
    let project = Project::new();
    project.write("own.py", "def kernel(a): return a * xp.float32(3.5)");
    let findings = project.findings(
        "--backend numpy --ref 'a * 3' --dtype f32 --fix a=1 --atol 0.25 --kernel own.py --cases 100",
    );
    project.tool(&format!("ulpfuzz repro {} --out bug", findings[0]["id"]));
    assert_eq!(
        project.execute("python3 bug/repro.py").status.code(),
        Some(1)
    );
    project.write(
        "bug/kernel.py",
        "def kernel(a): return a * xp.float32(3.125)",
    );
    project.tool("python3 bug/repro.py");
}

/// A subtraction with a push constant, a uniform buffer and a specialization constant.
fn whole_shader(project: &Project, default_sign: i32, body: &str) {
    project.write(
        "own.comp",
        format!(
            "#version 450
             layout(local_size_x = 8) in;
             layout(constant_id = 3) const int sign = {default_sign};
             layout(push_constant) uniform P {{ uint count; }};
             layout(binding = 3) uniform U {{ int scale; }};
             layout(binding = 0) readonly buffer A {{ int a[]; }};
             layout(binding = 1) readonly buffer B {{ int b[]; }};
             layout(binding = 2) writeonly buffer D {{ int d[]; }};
             int f(uint i) {{ return (a[i] + sign * b[i]) * scale; }}
             void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
        ),
    );
    project.tool("glslangValidator --target-env vulkan1.2 own.comp -o own.spv");
}

#[track_caller]
fn assert_launched(body: &str, operands: &str, printed: &str) {
    let project = Project::new();
    whole_shader(&project, 0, body);
    let findings = project.findings(&format!(
        "--op subtract --dtype i32 --kernel own.comp {operands} --cases 100 \
         --set count=n --set scale=1 --set sign=-1"
    ));
    assert_has(&export(&project, &findings[0], ""), "push constants");
    assert_eq!(
        read(&project, "bug/source.comp"),
        read(&project, "own.comp")
    );
    assert_has(&run(&project, "bug/shader.spv", 1), printed);
    whole_shader(&project, -1, "if (i < count) d[i] = f(i);");
    run(&project, "own.spv", 0);
}

#[test]
fn a_whole_shader_is_launched_as_it_was_tested() {
    assert_launched(
        "if (i < count) d[i] = abs(f(i));",
        ONE_CASE,
        "got 0x00000002",
    );
}

#[test]
fn a_whole_shader_reads_a_neighbour_in_its_tail() {
    let body = "if (i < count) d[i] = f(i == count - 1 && count % 8 == 3 ? i - 1 : i);";
    assert_launched(body, "", "in out[2]");
}

#[test]
fn a_whole_shader_leaves_an_element_unwritten() {
    assert_launched(
        "if (i < count - count % 2) d[i] = f(i);",
        ONE_CASE,
        "never stored",
    );
}

#[test]
fn a_whole_shader_writes_past_the_end() {
    assert_launched(
        "if (i < count + count % 2) d[i] = f(i);",
        ONE_CASE,
        "past the end",
    );
}
