//! Formulas, in each command that takes an op.

use crate::project::{Project, classes};

const STEP: &str = "--ref 'where(a > 0, 1, 0)' --dtype f32";

fn with_kernel(text: &str) -> Project {
    let project = Project::new();
    project.write("own.glsl", text);
    project
}

fn stdout(project: &Project, line: &str) -> String {
    String::from_utf8(project.execute(line).stdout).unwrap()
}

#[test]
fn a_finding_is_shrunk_replayed_reproduced_and_fixed() {
    let project = with_kernel("float kernel(float a) { return a < 0.0 ? 0.0 : 1.0; }");
    let findings = project.findings(&format!("{STEP} --kernel own.glsl"));
    let example = &findings[0]["examples"][0];
    assert_eq!(findings[0]["verdict"], "kernel");
    assert_eq!(example["text"], "formula(0) = 1, expected 0");
    let id = findings[0]["id"].as_str().unwrap();
    let check = format!("ulpfuzz replay {id} --check");
    assert_eq!(project.execute(&check).status.code(), Some(1));
    project.tool(&format!("ulpfuzz repro {id} --out bug"));
    assert!(project.path("bug/runner.c").exists());
    project.write(
        "own.glsl",
        "float kernel(float a) { return a > 0.0 ? 1.0 : 0.0; }",
    );
    project.tool(&check);
}

#[test]
fn four_operands_of_mixed_dtypes_reach_the_kernel() {
    let options = "--ref 'where(a > b, c, d)' --signature 'i32,u8,f32,f32->f32' --kernel own.glsl";
    let kernel = "float kernel(int a, uint8_t b, float c, float d) { return a > int(b) ? c : d; }";
    assert_eq!(classes(&with_kernel(kernel).findings(options)), [""; 0]);
    let findings = with_kernel(&kernel.replace('>', ">=")).findings(options);
    assert!(
        findings
            .iter()
            .any(|finding| finding["verdict"] == "kernel")
    );
}

#[test]
fn an_edge_that_chance_would_miss_is_aimed_at() {
    let options = "--ref 'where(a * b > 12345.5, 1, 0)' --dtype f64 --range a=2..99999,b=2..99999";
    let findings = Project::new().findings(&format!("{options} --expr 'a * b >= 12345.5 ? 1 : 0'"));
    assert!(!findings.is_empty());
}

#[test]
fn a_sweep_counts_every_wrong_input() {
    let sweep = "sweep --ref 'where(a > 3, 1, 0)' --dtype i16 --expr 'a > 0s ? 1 : 0'";
    let summary = Project::new().json(sweep);
    assert_eq!(summary["cases"], 65536);
    assert_eq!(summary["wrong"], 3);
}

#[test]
fn eval_and_the_oracle_take_a_formula_or_its_name() {
    let project = Project::new();
    let answer = project.json("eval --ref 'a * b + 1' f32 3 4 --expr 'a * b'");
    assert_eq!(answer["kernels"][0]["right"], false);
    project.write("cases", "-3\n1.5\n");
    let oracle = env!("CARGO_BIN_EXE_ulpfuzz");
    for reference in [
        "hardswish f32",
        "--ref \"a * clip(a + 3, 0, 6) / 6\" --dtype f32",
    ] {
        let line = format!("sh -c '{oracle} oracle {reference} < cases'");
        assert_eq!(stdout(&project, &line), "0\n1.125\n", "{reference}");
    }
}

#[test]
fn the_configuration_file_names_formulas() {
    let project = with_kernel("float kernel(float a) { return max(a, 1.0); }");
    project.write(
        "ulpfuzz.toml",
        "[[kernel]]\nfile = 'own.glsl'\nop = 'my_relu'\nref = 'max(a, 0)'\n\
         signature = 'f32->f32'\nrtol = 1e-3\n",
    );
    assert_eq!(project.findings("")[0]["op"], "my_relu");
    assert!(project.path("corpus/formula-my_relu.toml").exists());
    assert!(stdout(&project, "ulpfuzz triage").contains("my_relu"));
}

#[test]
fn a_framework_is_judged_against_a_formula() {
    let project = Project::new();
    let options = "--backend numpy --op logaddexp --dtype f32";
    assert_eq!(classes(&project.findings(options)), [""; 0]);
    project.write(
        "own.py",
        "def kernel(a, b): return xp.log(xp.exp(a) + xp.exp(b))",
    );
    let findings = project.findings(&format!("{options} --kernel own.py"));
    assert!(
        findings
            .iter()
            .any(|finding| finding["cause"] == "overflow")
    );
}

#[test]
fn bad_input_is_pointed_at() {
    let project = with_kernel("// Scales.\nfloat kernel(float a, float b) { return a * b; }");
    let declaration = "2 | float kernel(float a, float b)";
    for (options, words) in [
        ("--ref 'a +* b'", "  a +* b\n     ^"),
        ("--ref 'expp(a) * b'", "the closest is `exp`"),
        ("--ref 'a * c' --signature 'f32,f32->f32'", "no operand `c`"),
        ("--ref 'a * b' --signature 'i32,f32->f32'", declaration),
        ("--ref 'a * b' --signature 'f32,f32->i32'", declaration),
        ("--ref 'a * b * c' --dtype f32", declaration),
        ("--ref 'sqrt(-1 - a * a) + b' --dtype f32", "can decide"),
    ] {
        project.refuses(
            &format!("run --kernel own.glsl --cases 5000 {options}"),
            words,
        );
    }
}

#[test]
fn skipped_cases_and_the_default_tolerance_are_shown() {
    let project = Project::new();
    let run = |options: &str| stdout(&project, &format!("ulpfuzz run --cases 5000 -j1 {options}"));
    assert!(run("--ref 'a / 2' --dtype i32 --expr 'a >> 1'").contains("must be whole"));
    assert!(run("--op relu --dtype f32 --expr 'max(a, 1e-9)'").contains("atol 1e-5"));
}

#[test]
fn spare_bits_in_an_eight_bit_result_are_no_fault_of_the_drivers() {
    for dtype in ["e4m3", "e5m2"] {
        let options = format!("--ref 'abs(a)' --dtype {dtype} --expr '~a' --cases 2000");
        let findings = Project::new().findings(&options);
        assert!(!findings.is_empty());
        assert!(
            findings
                .iter()
                .all(|finding| finding["verdict"] == "kernel")
        );
    }
}
