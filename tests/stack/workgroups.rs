//! Verdicts on whole shaders whose invocations work together.

use serde_json::Value;

use crate::project::Project;

/// Runs a shader that should subtract `b` from `a`, and gives the summary.
fn run(body: &str) -> Value {
    let project = Project::new();
    project.write(
        "own.comp",
        format!(
            "#version 450
             layout(local_size_x = 16) in;
             layout(binding = 0) readonly buffer A {{ int a[]; }};
             layout(binding = 1) readonly buffer B {{ int b[]; }};
             layout(binding = 2) writeonly buffer D {{ int d[]; }};
             layout(push_constant) uniform P {{ uint count; }};
             shared int tile[16];
             void main() {{
                 uint i = gl_GlobalInvocationID.x, t = gl_LocalInvocationID.x;\n{body}\n}}"
        ),
    );
    project.tool("glslangValidator -g --target-env vulkan1.2 own.comp -o own.spv");
    project.json(
        "run --seed 1 --jobs 1 --cases 500 --op subtract --dtype i32 --kernel own.spv \
         --bind a=0,b=1,out=2 --set count=n --groups ceil(n/16)",
    )
}

#[test]
fn a_sound_exchange_has_no_finding_and_no_warning() {
    let summary = run("tile[15 - t] = a[i]; barrier(); if (i < count) d[i] = tile[15 - t] - b[i];");
    assert_eq!(summary["findings"], Value::Array(Vec::new()));
    assert_eq!(summary["warnings"], Value::Array(Vec::new()));
}

#[test]
fn a_missing_barrier_that_shows_is_undefined_at_its_line() {
    let read = "if (i < count) d[i] = tile[t] - b[i];";
    let summary = run(&format!("tile[t ^ 15] = a[i ^ 15];\n{read}"));
    let bug = &summary["bugs"][0];
    assert_eq!(bug["verdict"], "undefined", "{summary}");
    assert!(
        bug["reason"].to_string().contains("no barrier between"),
        "{bug}"
    );
    assert_eq!(bug["culprit"]["source"], read);
}

#[test]
fn a_fault_that_the_device_hides_gets_a_warning() {
    for (body, reason) in [
        (
            "tile[t ^ 1] = a[i ^ 1]; if (i < count) d[i] = tile[t] - b[i];",
            "no barrier between",
        ),
        (
            "int next = a[i | 1]; if (i < count) d[i] = a[i] + next - b[i] - next;",
            "past the end of a buffer",
        ),
    ] {
        let summary = run(body);
        assert!(
            summary["warnings"].to_string().contains(reason),
            "{summary}"
        );
    }
}
