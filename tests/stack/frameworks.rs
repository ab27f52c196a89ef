//! The Python worker, on real NumPy.

use serde_json::{Value, json};

use crate::project::{Project, classes};

const FLOOR: &str = "--backend numpy --op floor --dtype f32 --kernel own.py";

fn with_kernel(source: &str) -> Project {
    let project = Project::new();
    project.write("own.py", format!("import os, time\nimport numpy as np\n{source}\n"));
    project
}

/// Exports the finding, and gives what its script prints. The script must say that the result is wrong.
fn reproduce(project: &Project, finding: &Value) -> String {
    project.tool(&format!("ulpfuzz repro {} --out bug", finding["id"]));
    assert!(std::fs::read_to_string(project.path("bug/repro.py")).unwrap().lines().count() <= 10);
    let output = project.execute("python3 bug/repro.py");
    assert!(output.status.code() == Some(1) && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn numpy_is_right_by_its_own_semantics_in_every_form() {
    let ops = "floor_divide,divmod,fmod,round,less,frexp,ldexp,minimum,left_shift,to_i16";
    let summary =
        Project::new().json(&format!("run --backend numpy --op {ops} --dtype f16,f64,i8,u64 --cases 200000 -j1"));
    assert_eq!((&summary["findings"], &summary["cases"]), (&json!([]), &json!(200000)));
}

#[test]
fn numpy_leaves_the_exact_floor_and_a_script_shows_it() {
    let project = Project::new();
    let findings = project.findings("--backend numpy --op floor_divide --dtype f32 --semantics exact");
    assert!(classes(&findings).contains(&"unexplained double-rounding".into()), "{findings:?}");
    assert!(reproduce(&project, &findings[0]).starts_with("expected ["));
    let replayed = project.execute("ulpfuzz replay --backend numpy");
    assert!(String::from_utf8_lossy(&replayed.stdout).contains("still failing"), "{replayed:?}");
}

#[test]
fn a_fault_in_the_tail_of_an_array_is_found_with_its_lengths() {
    let project = with_kernel(
        "def kernel(a):\n    out, body = np.floor(a), len(a) // 16 * 16\n    if body: out[body:] = np.trunc(a[body:])\n    return out",
    );
    let findings = project.findings(FLOOR);
    assert_eq!(
        (classes(&findings), &findings[0]["forms"]),
        (vec!["unexplained truncation".into()], &json!(["buffer+len67"]))
    );
    let shown = reproduce(&project, &findings[0]);
    assert!(shown.contains("length 67: [-0.0]") && shown.contains("length 1: [-1.0]"), "{shown}");
}

#[test]
fn scalars_and_strides_reach_only_a_kernel_that_asks_for_them() {
    let source = "def kernel(a, b):\n    plain = isinstance(b, np.ndarray) and b.flags.contiguous\n    return (np.remainder if plain else np.fmod)(a, b)";
    let options = "--backend numpy --op remainder --dtype i32 --kernel own.py";
    assert_eq!(with_kernel(source).findings(options), [] as [Value; 0]);
    let findings = with_kernel(&format!("FORMS = ['scalar', 'strided']\n{source}")).findings(options);
    assert_eq!(findings[0]["cause"], "dividend-sign");
    assert_eq!(findings[0]["forms"], json!(["buffer,scalar", "scalar,scalar", "buffer,buffer+strided"]));
}

#[test]
fn a_kernel_that_no_longer_takes_scalars_is_replayed() {
    let body = "def kernel(a, b):\n    return a + b if np.ndim(b) else a - b";
    let (project, options) =
        (with_kernel(&format!("FORMS = ['scalar']\n{body}")), "--backend numpy --op add --dtype i32 --kernel own.py");
    assert!(!project.findings(options).is_empty());
    project.write("own.py", "def kernel(a, b):\n    return a + b");
    assert_eq!(project.json(&format!("replay {options}"))["findings"][0]["replay"], "fixed");
}

#[test]
fn an_exception_a_death_and_a_hang_are_narrowed_to_their_case() {
    for (failure, cause, reason) in [
        ("raise ValueError('not three')", "crash", "ValueError: not three, at line 4"),
        ("os._exit(7)", "crash", "exit status: 7"),
        ("time.sleep(60)", "hang", "time limit"),
    ] {
        let project = with_kernel(&format!("def kernel(a):\n    if (a == 3).any(): {failure}\n    return np.floor(a)"));
        let findings = project.findings(&format!("{FLOOR} --fix a=3 --hang-limit 0.5"));
        assert_eq!(classes(&findings), [format!("unexplained {cause}")]);
        assert_eq!(findings[0]["inputs"], json!(["0x40400000"]));
        assert!(findings[0]["reason"].as_str().unwrap().contains(reason), "{findings:?}");
    }
}

#[test]
fn stored_python_runs_only_when_it_is_given_again() {
    let project = with_kernel("open('ran', 'w').close()\ndef kernel(a): return np.trunc(a)");
    let id = project.findings(FLOOR)[0]["id"].clone();
    std::fs::remove_file(project.path("ran")).unwrap();
    project.refuses("replay --backend numpy", "--kernel");
    project.tool(&format!("ulpfuzz repro {id} --backend numpy"));
    assert!(!project.path("ran").exists());
    assert_eq!(project.execute("ulpfuzz replay --backend numpy --kernel own.py").status.code(), Some(1));
    assert!(project.path("ran").exists());
}

#[test]
fn what_cannot_be_run_is_refused_with_the_reason() {
    let project = with_kernel("def kernel(a): return np.floor(a, dtype=np.float64)");
    project.write("empty.py", "");
    project.write("broken.py", "def kernel(a:");
    for (options, words) in [
        ("--backend no_such_package", "lacks no_such_package"),
        ("--backend 'numpy; pass'", "the name of an array module"),
        ("--backend numpy --python ./absent", "--python"),
        ("--backend numpy --device cuda", "on the device `cuda`"),
        ("--backend numpy --kernel own.py", "returns float64 in place of"),
        ("--backend numpy --kernel empty.py", "no function `kernel`"),
        ("--backend numpy --kernel broken.py", "SyntaxError"),
        ("--backend numpy --kernel sound", "a framework runs no shader"),
        ("--kernel own.py", "--backend"),
    ] {
        project.refuses(&format!("run --op floor --dtype f32 -j1 {options}"), words);
    }
    project.refuses("run --op floor --dtype bf16 -j1 --backend numpy", "bfloat16");
}
