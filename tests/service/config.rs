//! ulpfuzz.toml

use crate::project::{FLOORS, Project, TRUNCATES, assert_has};

const TWO_KERNELS: &str = r#"
[[kernel]]
file = "own.glsl"
op = "floor"
dtypes = ["f32", "f64"]
range = { a = "-100..-1" }

[[kernel]]
expr = "a + b"
op = ["add"]
dtype = "i32"
fix = "b=7"
"#;

#[test]
fn its_kernels_replace_the_built_in_ones_and_the_command_line_narrows_them() {
    let project = Project::new();
    project.write("ulpfuzz.toml", TWO_KERNELS);
    project.write("own.glsl", FLOORS);
    let tested = |options: &str| {
        let run = project.json(&format!("run --cases 600 -j1 {options}"), 0);
        let name = |unit: &serde_json::Value| {
            format!("{} {}", unit["dtype"], unit["kernel"]).replace('"', "")
        };
        run["tested"]
            .as_array()
            .unwrap()
            .iter()
            .map(name)
            .collect::<Vec<_>>()
    };
    assert_eq!(tested(""), ["f32 own.glsl", "f64 own.glsl", "i32 a + b"]);
    assert_eq!(tested("--dtype f64"), ["f64 own.glsl"]);
    assert_eq!(
        tested("--op add --dtype u32 --no-config"),
        ["u32 instruction"]
    );
    assert_has(&project.text("run --op exp", 2), "--no-config");
}

#[test]
fn each_device_runs_each_kernel_under_the_kernels_own_settings() {
    let mut project = Project::new();
    project.unname_device();
    project.write("own.glsl", TRUNCATES);
    let kernel = "[kernel]\nfile = 'own.glsl'\nop = 'floor'\ndtype = 'f32'\nrange = 'a=-9..-1'\ncases = 1e3\nfail_on = 'driver'";
    project.write(
        "ulpfuzz.toml",
        format!("devices = ['lavapipe', {{ device = 'llvmpipe', hang_limit = 20 }}]\n{kernel}"),
    );
    let run = project.json("run", 0);
    assert_eq!(
        (run["runs"].as_array().unwrap().len(), &run["cases"]),
        (2, &2000.into())
    );
    assert_eq!(
        project.json("run --device lavapipe --fail-on kernel", 1)["cases"],
        1000
    );
}

#[test]
fn a_mistake_is_named_with_its_place() {
    let project = Project::new();
    for (text, complaint) in [
        ("[[kernal]]", "unknown key `kernal`"),
        (
            "[[kernel]]\nop = 'floor'\n[[kernel]]\nulps_ = 2",
            "kernel 2: unknown key `ulps_`",
        ),
        ("[[kernel]]\nulp = 'many'", "invalid value 'many'"),
        ("[[kernel]]\nfinite = 'yes'", "true or false"),
        ("[[kernel]]\nop = 'flor'", "closest is `floor`"),
        ("[[kernel]]\ndtype = []", "`dtype` is empty"),
        ("[[device]]\nop = 'floor'", "device 1: unknown key `op`"),
        ("kernel = 'own.glsl'", "kernel 1: say with `op`"),
        ("device = ", "line 1"),
    ] {
        project.write("ulpfuzz.toml", text);
        let error = project.text("run", 2);
        assert_has(&error, "ulpfuzz.toml");
        assert_has(&error, complaint);
    }
}

#[test]
fn fold_runs_beside_other_kernels() {
    let project = Project::new();
    project.write(
        "ulpfuzz.toml",
        "[[kernel]]\nop = 'fold'\ndtype = 'u32'\n[[kernel]]\nop = 'add'\ndtype = 'u32'",
    );
    let run = project.json("run --cases 16 -j1", 0);
    assert_eq!(
        [&run["tested"][0]["op"], &run["tested"][1]["op"]],
        ["fold", "add"]
    );
}
