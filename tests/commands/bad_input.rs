//! Each mistake gets exit status 2, and a message that names the cause and the remedy.

use crate::support::{Project, Ran, SWIFTSHADER, stories};

#[test]
fn mistakes_in_options() {
    let project = Project::new();
    for (line, parts) in [
        (
            "run --op flor_divide",
            &["flor_divide", "closest is `floor_divide`"][..],
        ),
        ("run --dtype f33", &["f33", "f32, f64"]),
        (
            "run --op floor --dtype i32",
            &["not defined for i32", "f32"],
        ),
        (
            "run --op floor --kernel naive",
            &["naive", "instruction, sound"],
        ),
        (
            "run --op floor --kernel gone.glsl",
            &["gone.glsl", "No such file"],
        ),
        ("run --expr a", &["--op"]),
        ("run --op floor --dtype f32 --fix b=1", &["no operand `b`"]),
        (
            "run --op fmod --dtype i32 --fix b=0",
            &["b=0", "division by zero"],
        ),
        (
            "run --op exp --dtype f32 --range a=2..1",
            &["a=2..1", "no value"],
        ),
        ("run --op abs --dtype u8 --range a=300..400", &["no value"]),
        ("run --op abs --dtype f16 --range a=1e5..1e6", &["no value"]),
        ("run --op abs --expr a --expr typo", &["typo", "undeclared"]),
        ("run --op abs --hang-limit 1ms", &["half a second"]),
        (
            "run --op exp --dtype f64",
            &["no built-in kernel", "--expr"],
        ),
        ("run --op floor --time 0s", &["above zero"]),
        ("run --op floor --device voodoo", &["voodoo", "choose from"]),
        ("eval floor f32 1.2.3", &["`1.2.3` is not a number"]),
        ("eval fmod i8 300 2", &["300", "-128 to 127"]),
        ("eval fmod i8 -128 -1", &["outside the domain"]),
        ("sweep --op divide --dtype f32", &["2^64", "--fix"]),
        ("run --op floor -D X", &["for your own kernel"]),
        ("run --op fold --dtype bf16", &["not defined for bf16"]),
        ("sweep --op fold --dtype i8", &["use `run`"]),
        ("eval fold i8 1 2", &["only `run`"]),
        ("nightly --shard 1/2", &["for `run` and `sweep`"]),
        ("triage import . --backend numpy", &["only on Vulkan"]),
        ("triage show ffff", &["ffff", "triage list"]),
    ] {
        project.run(line).assert_refused(parts);
    }
    assert!(!project.path("corpus").exists());
}

#[test]
fn no_driver() {
    let project = Project::new();
    for line in ["devices", "run --op floor"] {
        let mut command = project.command(line);
        Ran::of(command.env("VK_ICD_FILENAMES", "/nonexistent.json"))
            .assert_refused(&["no Vulkan", "mesa-vulkan-drivers"]);
    }
}

#[test]
fn a_dtype_that_the_device_lacks() {
    let project = Project::new();
    project
        .run(&format!(
            "run --op floor --dtype f64 --device {SWIFTSHADER}"
        ))
        .assert_refused(&["nothing was tested", "Float64"]);
    let run = format!(
        "run --op floor --kernel instruction --range a=1..9 --cases 100 --device {SWIFTSHADER}"
    );
    project
        .run(&format!("{run} --dtype f32,f64"))
        .assert_refused(&["f64", "Float64"]);
    let summary = project.json(&run);
    assert_eq!(
        (
            summary["tested"][0]["dtype"].as_str(),
            summary["skipped"][0]["dtype"].as_str()
        ),
        (Some("f32"), Some("f64"))
    );
}

#[test]
fn a_kernel_that_does_not_compile_shows_the_users_own_line() {
    let project = Project::new();
    project.write(
        "k.glsl",
        "// Mine.\n#include \"lib.glsl\"\nT kernel(T a) { return half(a) + b; }\n",
    );
    let run = || project.run("run --op floor --dtype f32 --kernel k.glsl -I lib");
    project.write("lib/lib.glsl", "\nT halve(T x) { return x / ; }\n");
    run().assert_refused(&["lib.glsl:2", "2 | T halve(T x) { return x / ; }"]);
    project.write("lib/lib.glsl", "T halve(T x) { return x / 2.0; }\n");
    project.write(
        "k.glsl",
        "// Mine.\n#include \"lib.glsl\"\nT kernel(T a) { return halve(a) + b; }\n",
    );
    run().assert_refused(&[
        "k.glsl:3",
        "undeclared",
        "3 | T kernel(T a) { return halve(a) + b; }",
    ]);
    project.write("k.glsl", "void main() {}");
    run().assert_refused(&["a whole shader needs a #version line"]);
    project.write("k.glsl", "T mine(T a) { return a; }");
    run().assert_refused(&["float kernel(float a)"]);
}

#[test]
fn a_kernel_that_no_device_could_validly_run_accuses_no_driver() {
    let project = Project::new();
    for (declaration, value, words) in [
        (
            "layout(binding = 7) uniform Q { float s; };",
            "s",
            "only its operands",
        ),
        ("shared float s;", "s", "only its operands"),
        (
            "#extension GL_EXT_shader_realtime_clock : enable",
            "float(clockRealtime2x32EXT().x)",
            "ShaderClockKHR",
        ),
    ] {
        project.write(
            "k.glsl",
            format!(
                "{declaration}\nfloat kernel(float a) {{ return a > 1e30 ? {value} : floor(a); }}"
            ),
        );
        project
            .run("run --op floor --dtype f32 --kernel k.glsl")
            .assert_refused(&[words]);
    }
}

#[test]
fn a_kernel_as_windows_saves_it_is_the_same_kernel() {
    let clean = "#define WHOLE(x) \\\n  trunc(x)\nT kernel(T a) {\n  return WHOLE(a);\n}\n";
    let saved = [
        b"\xef\xbb\xbf#version 450\r\n// caf\xe9\r\n",
        clean.replace('\n', "\r\n").trim_end().as_bytes(),
    ]
    .concat();
    let run = |text: &[u8]| {
        stories(
            &Project::new()
                .write("K.GLSL", text)
                .findings("run --op FLOOR --dtype Float32 --kernel K.GLSL --cases 9000 --seed 1"),
        )
    };
    assert_eq!(run(&saved), run(clean.as_bytes()));
    assert_eq!(
        run(&saved)[0],
        "kernel truncation: floor(-0.1) = -0, expected -1"
    );
}
