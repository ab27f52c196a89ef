//! What lavapipe and SwiftShader really do, and whose fault it is.

use serde_json::json;

use crate::support::{Project, Ran, SWIFTSHADER, find, stories};

#[test]
fn lavapipe_without_avx512_breaks_round_even_in_f64() {
    let project = Project::new();
    let mut command =
        project.command("run --op round --dtype f64 --kernel instruction --cases 100000 --json");
    let ran = Ran::of(command.env("GALLIUM_OVERRIDE_CPU_CAPS", "avx"));
    let finding = find(
        ran.json()["findings"].as_array().unwrap(),
        "driver ties-toward-zero: round(1.5) = 1, expected 2",
    );
    assert_eq!(
        (ran.code, &finding["inputs"]),
        (1, &json!(["0x3ff8000000000000"]))
    );
}

#[test]
fn a_negative_modulo_is_undefined_whether_or_not_it_fails_here() {
    let summary =
        Project::new().json("run --op remainder --dtype i32 --kernel instruction --cases 100000");
    let findings = summary["findings"].as_array().unwrap();
    if findings.is_empty() {
        assert!(
            summary["warnings"][0]["reason"]
                .as_str()
                .unwrap()
                .contains("OpSMod")
        );
    } else {
        let finding = find(findings, "undefined dividend-sign: -1 % 2 = -1, expected 1");
        assert!(
            finding["forms"]
                .as_array()
                .unwrap()
                .contains(&json!("buffer,buffer"))
        );
        assert!(
            finding["passing_forms"]
                .as_array()
                .unwrap()
                .contains(&json!("literal,literal"))
        );
    }
}

#[test]
fn swiftshader_may_multiply_by_a_constant_divisors_reciprocal() {
    let findings = Project::new().findings(&format!(
        "run --op floor_divide --dtype f32 --expr 'floor(a / b)' --seed 1 --device {SWIFTSHADER}"
    ));
    let finding = find(
        &findings,
        "permitted reciprocal-multiply: 41 // 41 = 0, expected 1",
    );
    assert!(
        finding["forms"]
            .as_array()
            .unwrap()
            .contains(&json!("buffer,literal"))
    );
    find(
        &findings,
        "kernel rounded-quotient: 1 // 0.1 = 10, expected 9",
    );
}

#[test]
fn legal_rewrites_earn_no_accusation() {
    let project = Project::new();
    for work in [
        "--op round --expr '(a + 8388608.0) - 8388608.0'",
        "--op floor --expr 'float(float16_t(a))'",
        "--op minimum --expr '(a + b) - b'",
    ] {
        let stories =
            stories(&project.findings(&format!("run {work} --dtype f32 --cases 200000 --seed 1")));
        assert!(
            !stories.is_empty() && stories.iter().all(|story| !story.starts_with("driver")),
            "{stories:#?}"
        );
    }
}

#[test]
fn sound_kernels_have_no_finding() {
    for work in [
        "--op divmod,divide,round".into(),
        format!("--op division,rounding --dtype f32,bf16,i32 --device {SWIFTSHADER}"),
    ] {
        let summary = Project::new().json(&format!(
            "run --kernel sound {work} --cases 2000000 --seed 1"
        ));
        assert_eq!(
            (
                &summary["cases"],
                &summary["findings"],
                &summary["warnings"]
            ),
            (&json!(2_000_000), &json!([]), &json!([]))
        );
    }
}

#[test]
fn the_validation_layer_has_nothing_to_say() {
    let project = Project::new();
    for line in [
        "run --op divmod,to_bf16,less --dtype f16,f64,i8 --cases 200000",
        "sweep --op round --dtype f16",
    ] {
        let mut command = project.command(line);
        let ran = Ran::of(
            command
                .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
                .env("VK_LOADER_DEBUG", "layer"),
        );
        assert!(
            ran.code < 2 && ran.stderr.contains("Insert instance layer"),
            "the layer is not installed: {}",
            ran.stderr
        );
        assert!(
            !ran.stderr.contains("Validation Error") && !ran.stderr.contains("Validation Warning"),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn a_kernel_may_have_specialization_constants_of_its_own() {
    let project = Project::new();
    project
        .write("k.glsl", "layout(constant_id = 0) const int scale = 1;\nT kernel(T a, T b) { return a + b * scale; }");
    assert_eq!(
        project
            .run("run --op add --dtype i32 --kernel k.glsl --cases 80000")
            .code,
        0
    );
}

#[test]
fn eval_shows_the_answer_beside_every_kernel() {
    let answer = Project::new().json("eval floor_divide f32 -1 -0.1");
    assert_eq!(answer["expected"], "0x41100000");
    let by_name = |name: &str| {
        answer["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .find(|kernel| kernel["kernel"] == name)
            .unwrap()
            .clone()
    };
    assert_eq!(
        (
            &by_name("floor-of-quotient")["got"],
            &by_name("floor-of-quotient")["verdict"]
        ),
        (&json!("0x41200000"), &json!("kernel"))
    );
    assert_eq!(by_name("sound")["right"], true);
}

#[test]
fn the_printed_sound_kernel_needs_nothing_else() {
    let project = Project::new();
    for dtype in ["f32", "f64", "bf16", "i16"] {
        let source = project.run(&format!("kernel floor_divide {dtype}")).stdout;
        assert!(!source.contains("#include"));
        let ran = project.write("k.glsl", source).run(&format!(
            "run --op floor_divide --dtype {dtype} --kernel k.glsl --cases 5"
        ));
        assert_eq!(ran.code, 0, "{}", ran.stderr);
    }
}
