//! Verdicts as the binary gives them on lavapipe, behind compilers with planted faults.

use serde_json::{Value, json};

use crate::support::{Project, Ran};

/// Copies a module, after running the Python statements in its first argument.
const COMPILER: &str = r#"
import array, os, sys
words, starts = array.array("I", open(sys.argv[2], "rb").read()), [5]
while starts[-1] + (words[starts[-1]] >> 16) < len(words):
    starts.append(starts[-1] + (words[starts[-1]] >> 16))
def find(opcode):
    return [at for at in starts if words[at] & 0xFFFF == opcode]
strict = any(words[at + 2] == 42 for at in find(71))
adds, multiplies = find(129), find(133)
def subtract():
    for at in adds:
        words[at] += 2
exec(sys.argv[1])
open(sys.argv[3], "wb").write(words.tobytes())
"#;

fn via(fault: &str, line: &str) -> Ran {
    let compiler = format!("python3 compiler.py '{fault}' {{in}} {{out}}");
    Project::new()
        .write("compiler.py", COMPILER)
        .run(&format!("{line} --via {}", shell_words::quote(&compiler)))
}

fn verdicts(answer: &Value) -> Vec<&str> {
    answer["kernels"]
        .as_array()
        .unwrap()
        .iter()
        .map(|kernel| kernel["verdict"].as_str().unwrap_or("right"))
        .collect()
}

#[test]
fn a_conversion_does_not_excuse_a_compiler() {
    let ran = via(
        "subtract()",
        "eval add f32 5 3 --expr 'float(float16_t(a)) + b' --json",
    );
    assert_eq!(verdicts(&ran.json()), ["compiler"]);
}

#[test]
fn a_fault_that_spares_the_strict_form_is_no_rearrangement() {
    let ran = via(
        "strict or subtract()",
        "eval add f32 5 3 --expr '(a + b) * 2.0 * 0.5' --json",
    );
    assert_eq!(verdicts(&ran.json()), ["unexplained"]);
}

#[test]
fn forms_with_one_result_are_judged_each_by_itself() {
    // inf - inf is NaN, which only the strict forms forbid.
    let answer = via(
        "subtract()",
        "eval add f32 inf inf --expr 'a + b' --forms --json",
    )
    .json();
    for kernel in answer["kernels"].as_array().unwrap() {
        for form in kernel["forms"].as_array().unwrap() {
            let is_strict = form.as_str().unwrap().contains("+strict");
            assert_eq!(kernel["verdict"] == "permitted", !is_strict, "{kernel}");
        }
    }
    assert!(verdicts(&answer).contains(&"compiler"), "{answer}");
}

#[test]
fn a_finding_lists_only_the_forms_that_have_its_verdict() {
    let line =
        "run --op add --dtype f32 --expr 'a + b' --fix a=inf,b=inf --cases 20000 --seed 1 --json";
    let summary = via("subtract()", line).json();
    let accusation = &summary["findings"][0];
    assert_eq!(accusation["verdict"], "compiler");
    let forms = accusation["forms"].as_array().unwrap();
    assert!(
        forms
            .iter()
            .all(|form| form.as_str().unwrap().contains("+strict")),
        "{forms:?}"
    );
}

#[test]
fn a_rearrangement_is_followed_through_bit_operations() {
    let answer = Project::new().json("eval round f32 -5.9 --kernel add-magic-number");
    assert_eq!(verdicts(&answer), ["permitted"]);
}

#[test]
fn f64_is_held_to_its_own_format() {
    let project = Project::new();
    let mut command = project.command("eval trunc f64 1000000000.5 --kernel instruction --json");
    assert_eq!(
        verdicts(&Ran::of(command.env("GALLIUM_OVERRIDE_CPU_CAPS", "avx")).json()),
        ["driver"]
    );
}

#[test]
fn eval_fails_if_one_named_kernel_is_refused() {
    let ran = via(
        "multiplies and sys.exit(1)",
        "eval add f32 5 3 --expr 'a + b' --expr 'a * 1.0 + b'",
    );
    ran.assert_refused(&["a * 1.0 + b", "left out"]);
    assert!(ran.stdout.contains("right"), "{}", ran.stdout);
}

#[test]
fn eval_fails_if_a_form_that_was_asked_for_is_refused() {
    via(
        "strict and sys.exit(1)",
        "eval add f32 5 3 --expr 'a + b' --forms",
    )
    .assert_refused(&["+strict", "left out"]);
}

#[test]
fn eval_shows_a_crash_beside_the_other_kernels() {
    let ran = via(
        "multiplies and os.abort()",
        "eval add f32 5 3 --expr 'a * 1.0 + b' --expr 'a + b' --json",
    );
    ran.assert_refused(&["a * 1.0 + b", "crash"]);
    let answer: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(verdicts(&answer), ["compiler", "right"]);
    assert_eq!(answer["kernels"][0]["cause"], json!("crash"));
}

#[test]
fn a_folding_fault_met_on_undefined_operands_is_blamed_on_the_compiler() {
    let summary = Project::new().json(
        "run --op remainder --dtype i32 --kernel instruction --via 'spirv-opt -O {in} -o {out}' --cases 100000 --seed 1",
    );
    assert_eq!(summary["findings"][0]["verdict"], "compiler", "{summary}");
}
