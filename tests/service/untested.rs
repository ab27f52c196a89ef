//! Exit status 0 means that all the work that was named has been tested.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::project::{FLOORS, Project, RUN_OWN, TRUNCATES, assert_has};

const ONLY_FOR_FLOAT: &str = "T kernel(T a) { float whole = floor(a); return T(whole); }";
const REFUSES_SUBTRACTION: &str =
    "spirv-dis \"$1\" | grep -q OpISub && { echo no thanks; exit 1; }; cp \"$1\" \"$2\"";
const SWIFTSHADER: &str = "--device /usr/lib/chromium/vk_swiftshader_icd.json";

#[test]
fn a_kernel_that_a_compiler_refuses_is_named() {
    let project = Project::new();
    project.write("compiler", REFUSES_SUBTRACTION);
    let via = "--via 'sh compiler {in} {out}' -j1";
    project.write(
        "ulpfuzz.toml",
        "kernels = [{ expr = 'a + b', op = 'add', dtype = 'i8' }, { expr = 'a - b', op = 'subtract', dtype = 'i8' }]",
    );
    for command in [
        "run --cases 200",
        "nightly --time 2s",
        "sweep --op add,subtract --dtype i8",
    ] {
        let said = project.text(&format!("{command} {via}"), 2);
        assert_has(&said, "subtract i8");
        assert_has(&said, "no thanks");
    }
}

#[test]
fn a_named_dtype_must_be_tested() {
    let project = Project::new();
    project.write("own.glsl", ONLY_FOR_FLOAT);
    project.write(
        "ulpfuzz.toml",
        "[[kernel]]\nfile = 'own.glsl'\nop = 'floor'\nrange = 'a=1..9'",
    );
    project.text("run --cases 400 -j1", 0);
    assert_has(
        &project.text("run --dtype f32,f64 --cases 400 -j1", 2),
        "floor f64",
    );
    assert_has(
        &project.text("run --dtype f32,i32 --cases 400 -j1", 2),
        "no kernel for i32",
    );
    for (options, missed) in [
        ("--op floor --dtype f32,i32".into(), "i32"),
        ("--op exp --dtype f32,f64 --range a=0..0".into(), "exp f64"),
        (format!("--op add --dtype i32,i64 {SWIFTSHADER}"), "add i64"),
    ] {
        assert_has(
            &project.text(&format!("run --no-config --cases 400 -j1 {options}"), 2),
            missed,
        );
    }
    project.text(
        &format!("run --no-config --op left_shift --cases 400 -j1 {SWIFTSHADER}"),
        0,
    );
}

#[test]
fn a_dtype_that_stops_compiling_is_missed_even_without_the_history() {
    let project = Project::new();
    let run = "run --op floor --kernel own.glsl --range a=1..9 --cases 400 -j1";
    project.write("own.glsl", FLOORS);
    project.text(run, 0);
    fs::remove_dir_all(project.path("corpus/.local")).unwrap();
    project.write("own.glsl", ONLY_FOR_FLOAT);
    assert_has(&project.text(run, 2), "floor f64 own.glsl");
    project.text(&format!("{run} --dtype f32"), 0);
}

#[test]
fn a_named_kernel_must_be_reached_and_an_audit_says_how_far_it_came() {
    let project = Project::new();
    let own = "run --op add --dtype i32 --expr 'a + b' --expr 'b + a' -j1";
    assert_has(
        &project.text(&format!("{own} --time 1ms"), 2),
        "add i32 b + a",
    );
    assert_has(
        &project.text(&format!("{own} --cases 1"), 2),
        "add i32 b + a",
    );
    assert_has(
        &project.text("run --op left_shift,right_shift --time 1ms -j1", 0),
        "on 1 of 16 kernels",
    );
}

#[test]
fn a_crash_that_the_gate_lets_through_does_not_pass_for_a_test() {
    let mut project = Project::new();
    project.install_driver("1.0", "crash");
    project.write("own.glsl", FLOORS);
    assert_has(
        &project.text(&format!("{RUN_OWN} --fail-on kernel"), 2),
        "stopped it",
    );
}

#[test]
fn a_replay_that_leaves_out_a_kernel_does_not_pass() {
    let project = Project::new();
    for file in ["own.glsl", "other.glsl"] {
        project.write(file, TRUNCATES);
        project.text(&RUN_OWN.replace("own.glsl", file), 1);
    }
    project.text("triage accept --all", 0);
    project.text("replay", 0);
    project.write("other.glsl", "not GLSL");
    assert_has(&project.text("replay", 2), "other.glsl");
}

/// Starts a long command, and sends it a signal once it has written this file.
fn signalled(project: &Project, line: &str, file: &str, signal: &str) -> Option<i32> {
    let mut child = project
        .command(line)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let start = Instant::now();
    while !project.path(file).exists() && start.elapsed() < Duration::from_secs(120) {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(
        project
            .program("kill")
            .args([signal, &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    child.wait().unwrap().code()
}

#[test]
fn work_that_a_signal_cuts_short_does_not_pass() {
    for command in ["run --time 1h", "nightly --time 1h", "sweep --fix b=1"] {
        let project = Project::new();
        project.write("compiler", "touch started; cp \"$1\" \"$2\"");
        let line = format!("{command} --op add --dtype i32 -j1 --via 'sh compiler {{in}} {{out}}'");
        assert_eq!(
            signalled(&project, &line, "started", "-TERM"),
            Some(2),
            "{command}"
        );
    }
}

#[test]
fn a_night_that_is_killed_leaves_reports_that_say_so() {
    let project = Project::new();
    let night = "nightly --op add --dtype i32 -j1 --out out";
    project.text(&format!("{night} --time 1s"), 0);
    assert_has(&project.read("out/summary.md"), "nothing changed");
    project.write("compiler", "touch started; cp \"$1\" \"$2\"");
    signalled(
        &project,
        &format!("{night} --via 'sh compiler {{in}} {{out}}'"),
        "started",
        "-KILL",
    );
    assert_has(
        &project.read("out/summary.md"),
        "the night has not finished",
    );
    project.text("report --out later", 0);
    assert_has(
        &project.read("later/summary.md"),
        "the night has not finished",
    );
}

#[test]
fn a_subfolder_does_not_pass_for_the_project() {
    let project = Project::new();
    project.write("shaders/own.glsl", TRUNCATES);
    project.write(
        "ulpfuzz.toml",
        "[[kernel]]\nfile = 'shaders/own.glsl'\nop = 'floor'",
    );
    for command in [
        "run --op add --dtype i32 --cases 100",
        "nightly --op add --dtype i32 --time 1s",
    ] {
        assert_has(&project.text_in("shaders", command, 2), "ulpfuzz.toml");
        project.text_in("shaders", &format!("{command} --no-config"), 0);
    }
}

#[test]
fn a_sweep_resumes_only_with_the_same_compiler_and_driver() {
    let mut project = Project::new();
    let sweep =
        "sweep --op floor --dtype f32 --range a=-1e3..-1 --kernel instruction -j1 --time 1ms";
    let swept = |project: &Project, options: &str| {
        let output = project
            .command(&format!("{sweep} {options} --json"))
            .output()
            .unwrap();
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["cases"]
            .as_u64()
            .unwrap()
            >> 24
    };
    project.install_driver("1.0", "");
    assert_eq!([swept(&project, ""), swept(&project, "")], [1, 2]);
    project.install_driver("1.0", "truncates");
    assert_eq!(swept(&project, ""), 1);
    project.install_driver("1.0", "");
    let via = "--via 'sh compiler {in} {out}'";
    for compiler in ["cp \"$1\" \"$2\"", "spirv-opt -O \"$1\" -o \"$2\""] {
        project.write("compiler", compiler);
        assert_eq!(swept(&project, via), 1);
    }
}

#[test]
fn an_absurd_number_of_threads_works() {
    assert_eq!(
        Project::new().json("run --op add --dtype i32 --cases 1000 -j 100000", 0)["cases"],
        1000
    );
}

#[test]
fn a_form_that_a_compiler_refuses_is_named() {
    let project = Project::new();
    project.write(
        "compiler",
        "spirv-dis \"$1\" | grep -q NoContraction && { echo no thanks; exit 1; }; cp \"$1\" \"$2\"",
    );
    let run = "run --op add --dtype f32 --expr a+b --range a=1..9,b=1..9 --cases 2000 -j1 \
               --via 'sh compiler {in} {out}'";
    assert_has(&project.text(run, 2), "no thanks");
}

#[test]
fn a_night_fails_if_an_accepted_kernel_no_longer_compiles() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    project.accept_baseline(RUN_OWN);
    project.write("own.glsl", "not GLSL");
    assert_has(
        &project.text("nightly --op floor --dtype f32 --time 3s -j1", 2),
        "own.glsl",
    );
}

#[test]
fn an_unfinished_sweep_is_not_excused_by_a_finding() {
    let sweep = "sweep --op negative --dtype i32 --expr a --expr 0-a --range a=0..40000000 -j1";
    Project::new().text(&format!("{sweep} --time 1ms"), 2);
}
