//! Whole shaders as source: GLSL, WGSL, and any language through `--frontend`.

use std::fs;

use crate::project::{Project, classes, editing_compiler};

const BUFFERS: &str = "
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { TYPE a[]; };
layout(binding = 1) writeonly buffer R { TYPE r[]; };
";
const MAIN: &str = "void main() { uint i = gl_GlobalInvocationID.x; r[i] = OP(a[i]); }\n";
const NEGATIVE: &str = "--op negative --dtype i32 --cases 2000";
const GLSLANG: &str = "--frontend 'glslangValidator -V -S comp -DOP=~ -DTYPE=int {in} -o {out}'";

const OVERRIDES: &str = "
override SIGN: i32 = 1;
@id(7) override SIZE: u32 = 64;
@group(0) @binding(0) var<storage, read> a: array<i32>;
@group(0) @binding(1) var<storage, read_write> r: array<i32>;
@compute @workgroup_size(SIZE)
fn scale(@builtin(global_invocation_id) id: vec3<u32>) { r[id.x] = SIGN * a[id.x]; }
@compute @workgroup_size(SIZE)
fn negate(@builtin(global_invocation_id) id: vec3<u32>) { r[id.x] = -a[id.x]; }
";

fn with_shader(file: &str) -> Project {
    let project = Project::new();
    project.write(file, format!("#version 450\n{BUFFERS}{MAIN}"));
    project
}

fn is_right(project: &Project, options: &str) -> bool {
    let answer = project.json(&format!("eval negative i32 5 {options}"));
    answer["kernels"][0]["right"] == true
}

/// The id of a finding that a run stores.
fn found(project: &Project, options: &str) -> String {
    let findings = project.findings(&format!("{NEGATIVE} {options}"));
    findings[0]["id"].as_str().unwrap().into()
}

/// The exit status of `replay --check`, and what it printed.
fn replay(project: &Project, arguments: &str) -> (Option<i32>, String) {
    let output = project.execute(&format!("ulpfuzz replay --check {arguments}"));
    let said = [output.stdout, output.stderr].concat();
    (output.status.code(), String::from_utf8(said).unwrap())
}

#[test]
fn glsl_is_a_whole_shader_under_any_name_and_takes_macros_and_includes() {
    let project = Project::new();
    fs::create_dir(project.path("lib")).unwrap();
    project.write("lib/main.h", format!("{BUFFERS}{MAIN}"));
    let text =
        "\u{feff}/*\r\n#version 100\r\n*/\r\n# version 450 core // é\r\n#include <main.h>\r\n";
    for file in ["k.comp", "k.glsl"] {
        project.write(file, text);
        let options = format!("--kernel {file} -I lib -D TYPE=int");
        assert!(is_right(&project, &format!("{options} -D OP=-")));
        assert!(!is_right(&project, &format!("{options} -D OP=~")));
    }
}

#[test]
fn a_function_stays_one_in_a_comp_file_and_beside_a_commented_main() {
    let project = Project::new();
    project.write(
        "k.comp",
        "#version 450\n// void main() {}\nT kernel(T a) { return -a; }",
    );
    assert!(is_right(&project, "--kernel k.comp"));
}

#[test]
fn a_compile_error_quotes_its_line() {
    let run = format!("run {NEGATIVE} --kernel");
    let project = with_shader("k.comp");
    project.refuses(&format!("{run} k.comp -D TYPE=int"), "6 | void main()");
    project.write("k.wgsl", "\nfn f() -> i32 { return missing; }");
    project.refuses(&format!("{run} k.wgsl"), "k.wgsl:2:");
    project.write("k.slang", "");
    project.refuses(&format!("{run} k.slang"), "--frontend");
}

#[test]
fn a_shader_replays_from_its_source_and_then_from_its_copy() {
    let project = with_shader("k.comp");
    let id = found(&project, "--kernel k.comp -D TYPE=int -D OP=~");
    assert_eq!(replay(&project, &id).0, Some(1));
    let mended = MAIN.replace("OP", "-");
    project.write("k.comp", format!("#version 450\n{BUFFERS}{mended}"));
    assert_eq!(replay(&project, &id).0, Some(0));
    fs::remove_file(project.path("k.comp")).unwrap();
    assert_eq!(replay(&project, &id).0, Some(1));
}

#[test]
fn a_shader_that_only_the_corpus_names_includes_nothing_hidden() {
    let project = Project::new();
    project.write(".hidden.h", format!("{BUFFERS}{MAIN}"));
    project.write("k.comp", "#version 450\n#include \".hidden.h\"\n");
    let id = found(&project, "--kernel k.comp -D TYPE=int -D OP=~");
    let (status, said) = replay(&project, &id);
    assert!(status == Some(125) && said.contains(".hidden.h"), "{said}");
}

#[test]
fn the_wgsl_example_truncates_unless_it_is_told_not_to() {
    let project = Project::new();
    project.example("floor_divide.wgsl");
    let options = "--op floor_divide --kernel floor_divide.wgsl --set count=n";
    assert_eq!(classes(&project.findings(options)), ["kernel truncation"]);
    let told = format!("{options},round_down=1");
    assert!(project.findings(&told).is_empty());
}

#[test]
fn wgsl_takes_an_entry_point_and_overrides() {
    let project = Project::new();
    project.write("k.wgsl", OVERRIDES);
    assert!(is_right(&project, "--kernel k.wgsl --entry negate -D 7=32"));
    assert!(is_right(
        &project,
        "--kernel k.wgsl --entry scale -D SIGN=-1"
    ));
    assert!(!is_right(
        &project,
        "--kernel k.wgsl --entry scale -D SIZE=8"
    ));
    for (options, words) in [
        ("", "--entry: scale, negate"),
        ("--entry main", "only: scale, negate"),
        ("--entry scale -D OP=1", "only [SIGN, SIZE]"),
        ("--entry scale -D SIGN=0.5", "is an integer"),
    ] {
        project.refuses(&format!("run {NEGATIVE} --kernel k.wgsl {options}"), words);
    }
}

#[test]
fn a_frontend_runs_once_and_never_from_the_corpus() {
    let project = with_shader("k.mine");
    project.script(
        "compile",
        "echo >>calls\nglslangValidator -V -S comp -DOP='~' -DTYPE=int \"$1\" -o \"$2\"",
    );
    let kernel = "--kernel k.mine --frontend './compile {in} {out}'";
    let calls = || fs::read(project.path("calls")).unwrap().len();
    // Every dtype is tried, and one fits.
    let findings = project.findings(&format!("--op negative --cases 2000 {kernel}"));
    let id = findings[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(calls(), 1);
    assert_eq!(replay(&project, &id).0, Some(1));
    assert_eq!(calls(), 1);
    assert_eq!(replay(&project, &format!("{id} {kernel}")).0, Some(1));
    assert_eq!(calls(), 2);
}

#[test]
fn a_frontend_that_fails_is_quoted() {
    let project = with_shader("k.mine");
    project.script("fail", "echo one >&2; echo 'line two' >&2; exit 3");
    for (options, words) in [
        ("--frontend './fail {in} {out}'", "one\nline two"),
        ("--frontend 'true {in} {out}'", "wrote nothing"),
        ("--frontend 'cp {in} {out}'", "not binary SPIR-V"),
        ("--frontend './absent {in} {out}'", "cannot start ./absent"),
        (&format!("{GLSLANG} -D X"), "put them in its command"),
    ] {
        project.refuses(&format!("run {NEGATIVE} --kernel k.mine {options}"), words);
    }
    project.refuses(&format!("run {NEGATIVE} {GLSLANG}"), "--kernel");
}

#[test]
fn the_configuration_takes_every_kind() {
    let project = with_shader("k.comp");
    project.write("k.wgsl", OVERRIDES);
    let mut entries = String::new();
    for keys in [
        "file = 'k.comp'\ndefine = { TYPE = 'int', OP = '~' }",
        "file = 'k.wgsl'\nentry = 'scale'",
        "file = 'k.comp'\nfrontend = 'glslangValidator -V -DOP=~ -DTYPE=int {in} -o {out}'",
    ] {
        entries += &format!("[[kernel]]\nop = 'negative'\ndtype = 'i32'\n{keys}\n");
    }
    project.write("ulpfuzz.toml", entries);
    let findings = project.findings("");
    for name in ["k.comp -DOP=~ -DTYPE=int", "k.wgsl --entry scale", "k.comp"] {
        let has_name = findings.iter().any(|finding| finding["kernel"] == name);
        assert!(has_name, "{name}: {findings:?}");
    }
}

#[test]
fn a_module_for_any_vulkan_up_to_1_3_runs() {
    let project = with_shader("k.comp");
    for version in ["1.0", "1.1", "1.3"] {
        project.tool(&format!(
            "glslangValidator --target-env vulkan{version} -DOP=- -DTYPE=int k.comp -o k.spv"
        ));
        assert!(is_right(&project, "--kernel k.spv"), "{version}");
    }
}

#[test]
fn no_invalid_module_reaches_a_device() {
    let project = with_shader("k.comp");
    let via = editing_compiler(&project, "s/OpSNegate/OpFNegate/");
    project.tool("glslangValidator --target-env vulkan1.2 -DOP=- -DTYPE=int k.comp -o k.spv");
    project.tool("./edit k.spv bad.spv");
    project.write(
        "bad.glsl",
        "spirv_instruction(id = 127) T negate(T x);\nT kernel(T a) { return negate(a); }",
    );
    for options in [
        "--kernel bad.spv",
        "--kernel bad.glsl",
        "--kernel k.spv --frontend './edit {in} {out}'",
    ] {
        project.refuses(&format!("run {NEGATIVE} {options}"), "Expected floating");
    }
    let findings = project.findings(&format!("{NEGATIVE} --kernel k.spv {via}"));
    assert_eq!(findings[0]["verdict"], "compiler");
    let reason = findings[0]["reason"].as_str().unwrap();
    assert!(reason.contains("not a valid"), "{reason}");
    project.refuses(&format!("run {NEGATIVE} --kernel bad.spv"), "binding 1");
}
