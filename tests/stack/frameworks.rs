//! The Python worker, on real NumPy.

use serde_json::{Value, json};

use crate::project::{Project, classes};

const FLOOR: &str = "--backend numpy --op floor --dtype f32 --kernel own.py";

fn with_kernel(source: &str) -> Project {
    let project = Project::new();
    project.write(
        "own.py",
        format!("import os, time\nimport numpy as np\n{source}\n"),
    );
    project
}

/// Exports the finding, and gives what its script prints. The script must say that the result is
/// wrong.
fn reproduce(project: &Project, finding: &Value) -> String {
    project.tool(&format!("ulpfuzz repro {} --out bug", finding["id"]));
    assert!(
        std::fs::read_to_string(project.path("bug/repro.py"))
            .unwrap()
            .lines()
            .count()
            <= 10
    );
    let output = project.execute("python3 bug/repro.py");
    assert!(
        output.status.code() == Some(1) && output.stderr.is_empty(),
        "{output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn numpy_is_right_by_its_own_semantics_in_every_form() {
    let ops = "floor_divide,divmod,fmod,round,less,frexp,ldexp,minimum,left_shift,to_i16";
    let summary = Project::new().json(&format!(
        "run --backend numpy --op {ops} --dtype f16,f64,i8,u64 --cases 200000 -j1"
    ));
    assert_eq!(
        (&summary["findings"], &summary["cases"]),
        (&json!([]), &json!(200000))
    );
}

#[test]
fn numpy_leaves_the_exact_floor_and_a_script_shows_it() {
    let project = Project::new();
    let findings =
        project.findings("--backend numpy --op floor_divide --dtype f32 --semantics exact");
    assert!(
        classes(&findings).contains(&"unexplained double-rounding".into()),
        "{findings:?}"
    );
    assert!(reproduce(&project, &findings[0]).starts_with("expected ["));
    let replayed = project.execute("ulpfuzz replay --backend numpy");
    assert!(
        String::from_utf8_lossy(&replayed.stdout).contains("still failing"),
        "{replayed:?}"
    );
}

#[test]
fn a_fault_in_the_tail_of_an_array_is_found_with_its_lengths() {
    let project = with_kernel(
        "def kernel(a):\n    out, body = np.floor(a), len(a) // 16 * 16\n    if body: out[body:] = np.trunc(a[body:])\n    return out",
    );
    let findings = project.findings(FLOOR);
    assert_eq!(
        (classes(&findings), &findings[0]["forms"]),
        (
            vec!["unexplained truncation".into()],
            &json!(["buffer+len67", "buffer+len17"])
        )
    );
    let shown = reproduce(&project, &findings[0]);
    assert!(
        shown.contains("length 17: [-0.0]") && shown.contains("length 1: [-1.0]"),
        "{shown}"
    );
}

#[test]
fn scalars_and_strides_reach_only_a_kernel_that_asks_for_them() {
    let source = "def kernel(a, b):\n    plain = isinstance(b, np.ndarray) and b.flags.contiguous\n    return (np.remainder if plain else np.fmod)(a, b)";
    let options = "--backend numpy --op remainder --dtype i32 --kernel own.py";
    assert_eq!(with_kernel(source).findings(options), [] as [Value; 0]);
    let findings =
        with_kernel(&format!("FORMS = ['scalar', 'strided']\n{source}")).findings(options);
    assert_eq!(findings[0]["cause"], "dividend-sign");
    assert_eq!(
        findings[0]["forms"],
        json!([
            "buffer,scalar",
            "scalar,scalar",
            "buffer,buffer+strided",
            "buffer,buffer+mixed-strides",
            "buffer,buffer+strided+len2"
        ])
    );
}

#[test]
fn a_kernel_that_no_longer_takes_scalars_is_replayed() {
    let body = "def kernel(a, b):\n    return a + b if np.ndim(b) else a - b";
    let (project, options) = (
        with_kernel(&format!("FORMS = ['scalar']\n{body}")),
        "--backend numpy --op add --dtype i32 --kernel own.py",
    );
    assert!(!project.findings(options).is_empty());
    project.write("own.py", "def kernel(a, b):\n    return a + b");
    assert_eq!(
        project.json(&format!("replay {options}"))["findings"][0]["replay"],
        "fixed"
    );
}

#[test]
fn an_exception_a_death_and_a_hang_are_narrowed_to_their_case() {
    for (failure, cause, reason) in [
        (
            "raise ValueError('not three')",
            "crash",
            "ValueError: not three, at line 4",
        ),
        ("os._exit(7)", "crash", "exit status: 7"),
        ("time.sleep(60)", "hang", "time limit"),
    ] {
        let project = with_kernel(&format!(
            "def kernel(a):\n    if (a == 3).any(): {failure}\n    return np.floor(a)"
        ));
        let findings = project.findings(&format!("{FLOOR} --fix a=3 --hang-limit 0.5"));
        assert_eq!(classes(&findings), [format!("unexplained {cause}")]);
        assert_eq!(findings[0]["inputs"], json!(["0x40400000"]));
        assert!(
            findings[0]["reason"].as_str().unwrap().contains(reason),
            "{findings:?}"
        );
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
    assert_eq!(
        project
            .execute("ulpfuzz replay --backend numpy --kernel own.py")
            .status
            .code(),
        Some(1)
    );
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
        (
            "--backend numpy --kernel own.py",
            "returns float64 in place of",
        ),
        ("--backend numpy --kernel empty.py", "no function `kernel`"),
        ("--backend numpy --kernel broken.py", "SyntaxError"),
        (
            "--backend numpy --kernel sound",
            "a framework runs no shader",
        ),
        ("--kernel own.py", "--backend"),
    ] {
        project.refuses(&format!("run --op floor --dtype f32 -j1 {options}"), words);
    }
    project.refuses(
        "run --op floor --dtype bf16 -j1 --backend numpy",
        "bfloat16",
    );
}

/// NumPy, but for what `changes` defines.
fn with_array_module(changes: &str) -> Project {
    let project = Project::new();
    project.write(
        "mock.py",
        format!("import os\nimport numpy as np\nfrom numpy import *\n{changes}\n"),
    );
    project.script("python", "PYTHONPATH=. exec python3 \"$@\"");
    project
}

const MOCK: &str = "--backend mock --python ./python";

#[test]
fn a_framework_that_narrows_64_bit_operands_is_refused_and_not_accused() {
    let narrowing = "def asarray(a): return a.astype({'float64': 'float32', 'int64': 'int32'}.get(a.dtype.name, a.dtype))";
    for aliases in ["", "float64, int64 = float32, int32"] {
        let project = with_array_module(&format!("{narrowing}\n{aliases}"));
        project.refuses(
            &format!("run {MOCK} --op less --dtype f64 -j1"),
            "turns float64 into float32",
        );
        project.refuses(
            &format!("run {MOCK} --op to_i32 --dtype i64 -j1"),
            "turns int64 into int32",
        );
        assert_eq!(
            project.findings(&format!("{MOCK} --op less --dtype f32")),
            [] as [Value; 0]
        );
    }
}

#[test]
fn a_framework_that_reads_python_integers_as_int64_does_not_crash_on_u64() {
    let project = with_array_module(
        "def add(a, b):\n    if isinstance(b, int): np.int64(b)\n    return a + b",
    );
    assert_eq!(
        project.findings(&format!("{MOCK} --op add --dtype u64")),
        [] as [Value; 0]
    );
}

#[test]
fn an_accelerators_model_is_part_of_the_device() {
    let project = with_array_module(
        "import types
class Device:
    device_kind = 'Model 7'
    def __str__(self): return 'gpu:0'
def zeros(length): return types.SimpleNamespace(device=Device())",
    );
    assert_eq!(
        project.json(&format!("eval add i32 1 2 {MOCK}"))["device"],
        "mock (gpu:0, Model 7)"
    );
    assert_eq!(
        project.json("eval add i32 1 2 --backend numpy")["device"],
        "numpy (cpu)"
    );
}

#[test]
fn a_script_keeps_a_nans_payload() {
    let project = with_kernel(
        "def kernel(a): return np.where(a.view('u4') == 0xffc00123, np.float32(0), np.floor(a))",
    );
    let findings = project.findings(&format!("{FLOOR} --fix a=nan:0xffc00123"));
    assert!(reproduce(&project, &findings[0]).starts_with("expected [nan] length 1: [0.0]"));
}

#[test]
fn what_python_prints_or_raises_cannot_steer_the_terminal() {
    let project = with_kernel(
        "print('said \\x1b[2J')\ndef kernel(a): raise ValueError('raised \\u202e \\udc80')",
    );
    for words in ["said \\u001b[2J", "raised \\u202e \\udc80"] {
        project.refuses(&format!("run {FLOOR} -j1"), words);
    }
}
