//! `--kernel FILE.spv`

use crate::project::{Project, classes, editing_compiler, with_verdict};

const LIBRARY: &str = "--op floor_divide --kernel own.spv --set count=n,stride_a=1,stride_b=1";

fn library_shader() -> Project {
    let project = Project::new();
    project.example("floor_divide.comp");
    project.tool("glslangValidator -V floor_divide.comp -o own.spv");
    project
}

fn compiled(body: &str) -> Project {
    let project = Project::new();
    project.write(
        "own.comp",
        format!(
            "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : enable\n{body}"
        ),
    );
    project.tool("glslangValidator -V own.comp -o own.spv");
    project
}

#[test]
fn a_tensor_librarys_shader_gets_verdicts_and_replays_from_its_copy() {
    let project = library_shader();
    let findings = project.findings(&format!("{LIBRARY} --group-elements 512"));
    assert!(
        classes(&findings).contains(&"kernel rounded-quotient".into()),
        "{findings:?}"
    );
    assert!(
        with_verdict(&findings, "unexplained").is_empty()
            && with_verdict(&findings, "driver").is_empty()
    );
    std::fs::remove_file(project.path("own.spv")).unwrap();
    assert_eq!(
        project
            .execute(&format!("ulpfuzz replay {} --check", findings[0]["id"]))
            .status
            .code(),
        Some(1)
    );
}

#[test]
fn parameters_are_set_by_name_or_by_address() {
    let project = library_shader();
    project.tool("spirv-opt --strip-debug own.spv -o bare.spv");
    for options in [
        "--kernel own.spv --set count=n,stride_a=1,stride_b=1,ROUND_DOWN=false --group-elements 512",
        "--kernel bare.spv --set push:0=n,push:4=1,push:8=1,spec:1=false,spec:0=24 --group-elements 48",
    ] {
        let answer = &project.json(&format!("eval floor_divide f32 -7 2 {options}"))["kernels"][0];
        assert_eq!(
            [&answer["verdict"], &answer["cause"]],
            ["kernel", "truncation"],
            "{options}"
        );
    }
}

#[test]
fn bf16_travels_as_its_bits_and_a_compiler_can_be_blamed() {
    let project = compiled(
        "layout(local_size_x = 48) in;
         layout(binding = 0) buffer A { uint16_t a[]; };
         layout(binding = 1) buffer R { uint16_t r[]; };
         void main() {
           for (uint i = gl_GlobalInvocationID.x; i < r.length(); i += gl_NumWorkGroups.x * 48) r[i] = uint16_t(uint(a[i]) ^ 0x8000u);
         }",
    );
    let options = "--op negative --dtype bf16 --kernel own.spv --group-elements 100";
    assert!(project.findings(options).is_empty());
    let via = editing_compiler(&project, "s/OpBitwiseXor/OpBitwiseOr/");
    project.tool("glslangValidator --target-env vulkan1.2 own.comp -o own.spv");
    let findings = project.findings(&format!("{options} {via}"));
    assert!(
        !findings.is_empty() && with_verdict(&findings, "compiler").len() == findings.len(),
        "{findings:?}"
    );
}

#[test]
fn a_missing_setting_is_an_error_and_no_finding() {
    let project = library_shader();
    for (options, words) in [
        ("--dtype f32", "wrote 0 of"),
        ("--set count=n --group-elements 512", "other elements"),
        (
            "--set count=n,stride_a=1,stride_b=1 --group-elements 1024",
            "--group-elements",
        ),
        (
            "--set length=n",
            "only [spec:0, ROUND_DOWN, count, stride_a",
        ),
        ("--set count=-1", "--set count=-1"),
        ("--dtype i32", "not a plain array of i32"),
        ("--expr a --set count=n", "for whole shaders"),
    ] {
        project.refuses(
            &format!("run --op floor_divide --kernel own.spv -j1 {options}"),
            words,
        );
    }
    assert!(!project.path("corpus/floor_divide.toml").exists());
}

#[test]
fn an_unsuitable_module_is_refused() {
    let run = "run --op floor --dtype f32 --kernel own.spv";
    let buffers =
        "layout(binding = 0) buffer A { float a[]; }; layout(binding = 1) buffer R { float r[]; };";
    for (body, words) in [
        (
            "layout(r32f, binding = 0) uniform image2D i; void main() { imageStore(i, ivec2(0), vec4(0)); }",
            "--expr",
        ),
        (
            &format!(
                "layout(local_size_x = 1024, local_size_y = 8) in; {buffers} void main() {{ r[0] = a[0]; }}"
            ),
            "from 1 to 4096",
        ),
        (
            "layout(binding = 0) buffer A { vec3 a[]; }; void main() { a[0] = a[1]; }",
            "not a plain array",
        ),
    ] {
        compiled(body).refuses(run, words);
    }
    let project = library_shader();
    let bytes = std::fs::read(project.path("own.spv")).unwrap();
    for (contents, words) in [
        (&b"; SPIR-V"[..], "spirv-as"),
        (&[], "not binary"),
        (&bytes[..402], "middle of a word"),
        (&bytes[..400], "cut short"),
    ] {
        project.write("own.spv", contents);
        project.refuses(run, words);
    }
}

#[test]
fn debug_information_changes_nothing() {
    let (project, options) = (library_shader(), format!("{LIBRARY} --group-elements 512"));
    let plain = classes(&project.findings(&options));
    project.tool("glslangValidator -V -gVS floor_divide.comp -o own.spv");
    assert_eq!(classes(&project.findings(&options)), plain);
}

#[test]
fn a_module_past_the_devices_limits_is_left_out() {
    let buffers =
        "layout(binding = 0) buffer A { float a[]; }; layout(binding = 1) buffer R { float r[]; };";
    for (declarations, scale, words) in [
        (
            "layout(local_size_x = 512) in;",
            "1.0",
            "512 invocations in a workgroup, and the device takes 256",
        ),
        (
            "layout(push_constant) uniform P { float p[61]; };",
            "p[60]",
            "bytes of push constants, and the device takes 128",
        ),
    ] {
        compiled(&format!(
            "{declarations} {buffers} void main() {{ uint i = gl_GlobalInvocationID.x; r[i] = floor(a[i] * {scale}); }}"
        ))
        .refuses(
            "run --op floor --dtype f32 --kernel own.spv --device /usr/lib/chromium/vk_swiftshader_icd.json",
            words,
        );
    }
}

#[test]
fn a_comparison_that_stores_all_ones_is_no_fault_of_the_drivers() {
    let project = compiled(
        "layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer A { int a[]; };
        layout(binding = 1) readonly buffer B { int b[]; };
        layout(binding = 2) writeonly buffer R { uint r[]; };
        void main() { uint i = gl_GlobalInvocationID.x; r[i] = a[i] <= b[i] ? ~0u : 0u; }",
    );
    let findings = project.findings("--op less --dtype i32 --kernel own.spv");
    assert!(!findings.is_empty());
    assert!(with_verdict(&findings, "driver").is_empty(), "{findings:?}");
}
