//! How a user's module is launched: which buffer is which, and at what sizes.

use serde_json::Value;

use crate::project::{Project, editing_compiler};

const SUBTRACT: &str = "--op subtract --dtype i32 --kernel own.spv";
const COUNTED: &str =
    "--op subtract --dtype i32 --kernel own.spv --cases 4000 --set count=n --group-elements 256";
const BUFFERS: [&str; 3] = [
    "readonly buffer A { T a[]; }",
    "readonly buffer B { T b[]; }",
    "writeonly buffer D { T d[]; }",
];

/// The buffers have the bindings 0, 1 and so on, and `i` is the invocation's index.
fn module(element: &str, buffers: &[&str], body: &str) -> Project {
    let declare = |(binding, buffer)| format!("layout(binding = {binding}) {buffer};\n");
    let buffers: String = buffers.iter().enumerate().map(declare).collect();
    let project = Project::new();
    project.write(
        "own.comp",
        format!(
            "#version 450\n#define T {element}\nlayout(local_size_x = 64) in;
             layout(push_constant) uniform P {{ uint count; }};\n{buffers}
             void main() {{ uint i = gl_WorkGroupID.x * 64 + gl_LocalInvocationID.x; {body} }}"
        ),
    );
    project.tool("glslangValidator --target-env vulkan1.2 own.comp -o own.spv");
    project
}

/// Each invocation does four elements, and `tail` for each `j` after the last whole four.
fn with_tail(tail: &str) -> Project {
    let body = format!(
        "if (4 * i + 4 <= count) for (uint j = 4 * i; j < 4 * i + 4; j++) d[j] = a[j] - b[j];
         else for (uint j = 4 * i; j < count; j++) {{ {tail} }}"
    );
    module("int", &BUFFERS, &body)
}

/// Expects findings that all have this verdict, and that replay.
fn assert_found(project: &Project, options: &str, verdict: &str) -> Vec<Value> {
    let findings = project.findings(options);
    assert!(!findings.is_empty());
    for finding in &findings {
        assert_eq!(finding["verdict"], verdict, "{finding}");
        let replay = project.execute(&format!("ulpfuzz replay {} --check", finding["id"]));
        assert_eq!(replay.status.code(), Some(1), "{finding}: {replay:?}");
    }
    findings
}

#[test]
fn a_wrong_tail_is_the_kernels_fault() {
    for tail in [
        "d[j] = a[j] + b[j];",
        "d[j] = a[j] - b[4 * i];",
        "d[j] = j < 256 ? a[j] - b[j] : a[j];",
    ] {
        let findings = assert_found(&with_tail(tail), COUNTED, "kernel");
        assert!(
            findings[0].to_string().contains("buffer,buffer+len"),
            "{findings:?}"
        );
    }
}

#[test]
fn an_unwritten_tail_is_undefined() {
    assert_found(&with_tail(""), COUNTED, "undefined");
}

#[test]
fn a_result_that_depends_on_its_position_is_the_kernels_fault() {
    for position in ["i % 64 == 33", "i == 5000"] {
        let project = module(
            "int",
            &BUFFERS,
            &format!("d[i] = a[i] - b[i] + int({position});"),
        );
        assert_found(&project, &format!("{SUBTRACT} --cases 1000"), "kernel");
    }
}

#[test]
fn a_tail_that_a_compiler_breaks_is_the_compilers_fault() {
    let project = with_tail("d[j] = a[j] + ~b[j] + 1;");
    let findings = project.findings(&format!(
        "{COUNTED} {}",
        editing_compiler(&project, "s/OpNot /OpSNegate /")
    ));
    assert!(
        !findings.is_empty()
            && findings
                .iter()
                .all(|finding| finding["verdict"] == "compiler"),
        "{findings:?}"
    );
}

#[test]
fn a_right_module_passes_at_every_size() {
    assert!(
        with_tail("d[j] = a[j] - b[j];")
            .findings(COUNTED)
            .is_empty()
    );
    let plain = format!("{SUBTRACT} --cases 4000");
    let by_vectors = format!("{plain} --group-elements 256");
    for (element, guard, options) in [
        ("int", "true", plain.as_str()),
        ("int", "i < d.length()", &plain),
        (
            "int",
            "gl_WorkGroupID.x * 64 < count",
            &format!("{plain} --set count=n"),
        ),
        ("ivec4", "i < d.length()", &by_vectors),
        ("ivec4", "i < count / 4", COUNTED),
        ("ivec4", "i * 4 < count", COUNTED),
    ] {
        let project = module(
            element,
            &BUFFERS,
            &format!("if ({guard}) d[i] = a[i] - b[i];"),
        );
        assert_eq!(
            project.findings(options),
            [] as [Value; 0],
            "{element}, {guard}"
        );
    }
}

#[test]
fn a_module_that_strays_far_from_its_buffers_harms_nothing() {
    let body = "d[i] = a[i] - b[i]; if (a[i + 100000000] == 12345) return; d[i + 200000000] = a[i] - b[i];";
    let project = module("int", &BUFFERS, body);
    for driver in ["lavapipe", "/usr/lib/chromium/vk_swiftshader_icd.json"] {
        let summary = project.json(&format!("run {SUBTRACT} --cases 1000 --device {driver}"));
        assert!(
            !summary["findings"].to_string().contains("crash"),
            "{summary}"
        );
    }
}

#[test]
fn buffers_are_mapped_by_what_the_code_does() {
    let [a, b, d] = [
        "buffer A { T a[]; }",
        "buffer B { T b[]; }",
        "buffer D { T d[]; }",
    ];
    for (buffers, body) in [
        ([d, a, b], "d[i] = a[i] - b[i];"),
        ([a, d, b], "d[i] = a[i]; d[i] -= b[i];"),
        ([BUFFERS[0], d, b], "d[i] = a[i] - b[i];"),
        ([a, b, d], "a[i] -= b[i]; d[i] = a[i];"),
    ] {
        let findings = module("int", &buffers, body).findings(&format!("{SUBTRACT} --cases 1000"));
        assert!(findings.is_empty(), "{buffers:?}: {findings:?}");
    }
}

#[test]
fn buffers_whose_roles_are_in_doubt_are_refused() {
    let [a, b, d] = [
        "buffer A { T a[]; }",
        "buffer B { T b[]; }",
        "buffer D { T d[]; }",
    ];
    let alias = "layout(binding = 0) buffer B { T b[]; }";
    for (buffers, body, words) in [
        (
            &[a, BUFFERS[1], d][..],
            "d[i] = a[i] - b[i];",
            "declare every operand `readonly`",
        ),
        (
            &[a, b],
            "a[i] -= b[i];",
            "binding 0: i32 a[], read and written",
        ),
        (
            &[a, b, d],
            "a[i] -= b[i]; d[i] += a[i];",
            "not certain which",
        ),
        (&[a, b, d], "a[i] -= b[i] * d[i];", "is an operand too"),
        (&[a, alias, d], "d[i] = a[i] - b[i];", "share a binding"),
    ] {
        module("int", buffers, body).refuses(&format!("run {SUBTRACT}"), words);
    }
}
