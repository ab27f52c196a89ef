//! `ulpfuzz inspect`

use serde_json::json;

use crate::project::Project;

/// Runs the entry that `inspect` prints, with only `op` filled in.
fn passes(project: &Project, arguments: &str, op: &str) -> bool {
    let output = project.execute(&format!("ulpfuzz inspect {arguments}"));
    assert!(output.status.success(), "{output:?}");
    let entry = String::from_utf8(output.stdout).unwrap();
    let filled = entry.replace("# op = \"\"", &format!("op = \"{op}\""));
    project.write("ulpfuzz.toml", filled);
    project.findings("--cases 20000").is_empty()
}

#[test]
fn it_lists_buffers_constants_and_the_workgroup() {
    let project = Project::new();
    project.example("floor_divide.comp");
    let answer = project.json("inspect floor_divide.comp");
    assert_eq!(answer["workgroup"], json!([256, 1, 1]));
    let result = json!({
        "set": 0, "binding": 2, "name": "data_d", "type": "f32", "length": null,
        "read": false, "written": true,
    });
    assert_eq!(answer["buffers"][2], result);
    let stride = json!({"name": "stride_a", "address": "push:4", "type": "u32"});
    assert!(answer["constants"].as_array().unwrap().contains(&stride));
    let entry = answer["entry"].as_str().unwrap();
    assert!(
        entry.contains(r#"["count=n", "stride_a=1", "stride_b=1"]"#),
        "{entry}"
    );
    project.write("k.glsl", "T kernel(T a) { return a; }");
    project.refuses("inspect k.glsl", "no whole shader");
}

#[test]
fn its_entry_runs_a_shader_of_vectors_that_works_in_place() {
    let project = Project::new();
    project.write(
        "k.comp",
        "#version 450
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer A { ivec4 total[]; };
        layout(binding = 3) readonly buffer B { ivec4 part[]; };
        layout(push_constant) uniform P { uint offset; uint numVectors; };
        void main() {
            uint i = gl_GlobalInvocationID.x;
            if (i < numVectors) total[i + offset] OP part[i];
        }",
    );
    assert!(passes(&project, "k.comp -D OP=+=", "add"));
    assert!(!passes(&project, "k.comp -D OP=-=", "add"));
}

#[test]
fn its_entry_counts_scalars_beside_vectors_and_names_one_parameter() {
    let project = Project::new();
    project.write(
        "k.comp",
        "#version 450
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer V { ivec4 vectors[]; };
        layout(binding = 0) buffer S { int scalars[]; };
        layout(constant_id = 0) const uint n = 0;
        layout(push_constant) uniform P { uint n; } p;
        void main() {
            uint i = gl_GlobalInvocationID.x, count = n == 0 ? p.n : n;
            if (4 * i + 4 <= count) vectors[i] = -vectors[i];
            else for (uint j = 4 * i; j < count; j++) scalars[j] = -scalars[j];
        }",
    );
    assert!(passes(&project, "k.comp", "negative"));
}

#[test]
fn its_entry_runs_wgsl_with_several_groups() {
    let project = Project::new();
    project.example("floor_divide.wgsl");
    assert!(passes(&project, "floor_divide.wgsl", "trunc_divide"));
}
