//! An acceptance covers what was seen, and no more.

use serde_json::Value;

use crate::project::{Project, RUN_BUILT_IN, assert_has};

pub const GELU: &str =
    "T kernel(T a) { return 0.5 * a * (1.0 + tanh(0.7978845608 * (a + 0.044715 * a * a * a))); }";
pub const RUN_GELU: &str = "run --op gelu_tanh --dtype f32 --kernel shaders/gelu.glsl --range a=-8..8 --cases 100000 --seed 1 -j1";
pub const WRONG_FOR_SEVEN: &str = "T kernel(T a, T b) { return a == 7u ? b + 100u : a + b; }";
pub const RUN_ADD: &str =
    "run --op add --dtype u32 --kernel shaders/add.glsl --cases 20000 --seed 1 -j1";

fn accepted(file: &str, kernel: &str, run: &str) -> Project {
    let project = Project::new();
    project.write(file, kernel);
    project.accept_baseline(run);
    project
}

fn reopened(run: &Value) -> String {
    run["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|finding| finding["reopened"].as_str())
        .collect()
}

#[test]
fn a_refactoring_costs_nothing_and_a_typo_is_new_until_it_is_undone() {
    let project = accepted("shaders/gelu.glsl", GELU, RUN_GELU);
    let stored = project.read("corpus/gelu_tanh.toml");
    let refactored = GELU
        .replace("0.5 * a * (", "a * 0.5 * (")
        .replace("0.044715 * a * a * a", "a * a * a * 0.044715");
    project.write("shaders/gelu.glsl", format!("// GELU\n{refactored}"));
    project.text(RUN_GELU, 0);
    project.text("replay", 0);
    assert_eq!(project.read("corpus/gelu_tanh.toml"), stored);
    for typo in ["0.44715", "0.044815"] {
        project.write("shaders/gelu.glsl", GELU.replace("0.044715", typo));
        assert_has(&reopened(&project.json(RUN_GELU, 1)), "now");
        project.write("shaders/gelu.glsl", GELU);
        project.text(RUN_GELU, 0);
    }
    project.write("shaders/gelu.glsl", GELU.replace("0.044715", "0.44715"));
    assert_has(&reopened(&project.json("replay", 1)), "now");
}

#[test]
fn one_more_wrong_case_is_new_in_every_command_and_one_fewer_is_not() {
    let project = accepted("shaders/add.glsl", WRONG_FOR_SEVEN, RUN_ADD);
    let stored = project.read("corpus/add.toml");
    project.write(
        "ulpfuzz.toml",
        "[[kernel]]\nfile = 'shaders/add.glsl'\nop = 'add'\ndtype = 'u32'",
    );
    for command in [RUN_ADD, "replay", "nightly --time 2s -j1"] {
        project.write("corpus/add.toml", &stored);
        project.write(
            "shaders/add.glsl",
            WRONG_FOR_SEVEN.replace("a == 7u", "a == 7u && b < 1000u"),
        );
        project.text(command, 0);
        project.write(
            "shaders/add.glsl",
            WRONG_FOR_SEVEN.replace("a == 7u", "a == 7u || (a == 97u && b == 2u)"),
        );
        assert_has(
            &reopened(&project.json(command, 1)),
            "add(97, 2) is now 102, where the accepted kernel gives 99",
        );
    }
}

#[test]
fn a_sweep_tells_one_new_wrong_input_from_many_accepted_ones() {
    let sweep = "sweep --op negative --dtype i32 --range a=0..300000 --kernel own.glsl -j1";
    let project = accepted(
        "own.glsl",
        "T kernel(T a) { return a % 2 == 1 ? 5 - a : -a; }",
        sweep,
    );
    project.write(
        "own.glsl",
        "T kernel(T a) { return a % 2 == 1 || a == 271828 ? 5 - a : -a; }",
    );
    assert_has(&project.text(sweep, 1), "negative(271828) is now");
}

#[test]
fn a_longer_run_of_the_same_kernel_reopens_nothing() {
    let project = Project::new();
    let run = "run --op tan,cos --dtype f32 -j1 --fail-on compiler";
    project.text(&format!("{run} --cases 2000 --seed 1"), 0);
    project.text("triage accept --all", 0);
    let later = project.json(&format!("{run} --cases 4e6 --seed 2"), 0);
    assert!(
        later["findings"]
            .as_array()
            .unwrap()
            .iter()
            .any(|finding| finding["status"] == "known")
    );
    assert_eq!(reopened(&later), "");
}

#[test]
fn each_configuration_is_a_kernel_of_its_own_however_it_is_spelt() {
    let run = |options: &str| format!("{RUN_ADD} {options}");
    let project = accepted(
        "shaders/add.glsl",
        WRONG_FOR_SEVEN,
        &run("--range a=1..9,b=1..9"),
    );
    project.text(&run("--range B=1..=9 --range a=1.0..9"), 0);
    project.text(&run("--range a=1..9,b=1..8"), 1);
    project.text(&run("--range a=1..9,b=1..9 -I shaders"), 1);
    assert_eq!(
        project.json("triage --status new", 0)["findings"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_driver_that_grows_worse_reopens_its_finding_until_it_is_mended() {
    let mut project = Project::new();
    project.install_driver("1.0", "truncates-vectors");
    project.accept_baseline(RUN_BUILT_IN);
    project.install_driver("1.0", "truncates");
    assert_has(
        &reopened(&project.json(RUN_BUILT_IN, 1)),
        "it now fails on ordinary cases too",
    );
    project.install_driver("1.0", "truncates-vectors");
    project.text(RUN_BUILT_IN, 0);
}

#[test]
fn an_edited_python_kernel_is_held_to_the_stored_figures() {
    let run = "run --backend numpy --device cpu --op add --dtype i32 --kernel own.py --cases 4000 --seed 1 -j1";
    let kernel = "def kernel(a, b): return xp.where(a == 7, b + 100, a + b)";
    let project = accepted("own.py", kernel, run);
    project.write("own.py", format!("# A comment.\n{kernel}"));
    project.text(run, 0);
    project.write("own.py", kernel.replace("a == 7", "a > 6"));
    assert_has(&reopened(&project.json(run, 1)), "it now fails on");
}

#[test]
fn an_accepted_crash_takes_only_its_own_cases_out() {
    let dies_for = |condition: &str, sum: &str| {
        format!(
            "import os\ndef kernel(a, b):\n    if ({condition}).any(): os._exit(3)\n    return {sum}"
        )
    };
    let run = "run --backend numpy --device cpu --op add --dtype u8 --kernel own.py --cases 4000 --seed 1 -j1";
    let project = accepted("own.py", &dies_for("a > 200", "a + b"), run);
    let stored = project.read("corpus/add.toml");
    let swept = project.text(
        "sweep --backend numpy --device cpu --op add --dtype u8 --kernel own.py -j1",
        0,
    );
    assert_has(
        &swept,
        "wrong on 0 of 51,456 inputs; 14,080 more crash or hang",
    );
    project.write(
        "own.py",
        dies_for("a > 200", "xp.where(a == 200, b, a + b)"),
    );
    assert_has(&project.text(run, 1), "add(200, ");
    project.write("corpus/add.toml", stored);
    project.write("own.py", dies_for("a > 20", "a + b"));
    assert_has(&reopened(&project.json(run, 1)), "it now fails on");
}

#[test]
fn an_accepted_crash_of_one_form_leaves_the_others_tested() {
    let project = Project::new();
    project.write(
        "compiler",
        "spirv-dis \"$1\" | grep -q NoContraction || kill -KILL $$; cp \"$1\" \"$2\"",
    );
    let run = "run --op add --dtype f32 --kernel own.glsl --range a=1..9,b=1..9 --cases 800 --seed 1 -j1 \
               --via 'sh compiler {in} {out}'";
    project.write("own.glsl", "T kernel(T a, T b) { return a + b; }");
    project.accept_baseline(run);
    project.write("own.glsl", "T kernel(T a, T b) { return a - b; }");
    assert_has(&project.text(run, 1), "verdict: kernel");
    project.write("compiler", "kill -KILL $$");
    assert_has(&project.text(run, 1), "it now also fails");
    project.text("triage accept --all", 0);
    assert_has(&project.text(run, 2), "add f32 own.glsl");
}

#[test]
fn a_merge_keeps_an_acceptance_only_against_what_is_no_worse() {
    let project = accepted("shaders/add.glsl", WRONG_FOR_SEVEN, RUN_ADD);
    project.text(&format!("{RUN_ADD} --corpus same"), 1);
    project.text("merge same", 0);
    project.write(
        "shaders/add.glsl",
        WRONG_FOR_SEVEN.replace("a == 7u", "a >= 7u"),
    );
    project.text(&format!("{RUN_ADD} --corpus worse"), 1);
    project.text("merge worse", 1);
}

#[test]
fn a_reopened_finding_is_still_compared_with_the_accepted_text() {
    let project = accepted("shaders/add.glsl", WRONG_FOR_SEVEN, RUN_ADD);
    let one_more = WRONG_FOR_SEVEN.replace("a == 7u", "a == 7u || (a == 97u && b == 2u)");
    let refactored = WRONG_FOR_SEVEN.replace("a + b", "b + a");
    for (kernel, status) in [
        ("T kernel(T a, T b) { return a * b + 1000u; }", 1),
        (&one_more, 1),
        (&one_more, 1),
        (&refactored, 0),
    ] {
        project.write("shaders/add.glsl", kernel);
        project.text(RUN_ADD, status);
    }
}

#[test]
fn a_merge_reopens_a_text_that_was_never_compared() {
    let project = accepted("shaders/add.glsl", WRONG_FOR_SEVEN, RUN_ADD);
    let one_more = WRONG_FOR_SEVEN.replace("a == 7u", "a == 7u || (a == 97u && b == 2u)");
    project.write("shaders/add.glsl", one_more);
    project.text(&format!("{RUN_ADD} --corpus shard"), 1);
    project.text("merge shard", 1);
    project.write(
        "shaders/add.glsl",
        WRONG_FOR_SEVEN.replace("a + b", "b + a"),
    );
    project.text(RUN_ADD, 0);
}

#[test]
fn a_refactoring_hides_no_new_fault_where_the_accepted_kernel_was_accurate() {
    let project = accepted("shaders/gelu.glsl", GELU, RUN_GELU);
    let edited = GELU
        .replace("0.044715 * a * a * a", "a * a * a * 0.044715")
        .replace(
            "return",
            "if (a > 1e-8 && a < 1.05e-8) return 7.0 * a; return",
        );
    project.write("shaders/gelu.glsl", edited);
    assert_has(&reopened(&project.json(RUN_GELU, 1)), "now");
}

#[test]
fn a_compiler_fault_that_spreads_to_other_forms_is_new() {
    let run = "run --op add --dtype f32 --expr a+b --range a=1..9,b=1..9 --cases 1600 --seed 1 -j1 \
               --via 'sh compiler {in} {out}'";
    let miscompile =
        "spirv-dis \"$1\" | sed s/OpFAdd/OpFSub/ | spirv-as --target-env spv1.5 -o \"$2\" -; exit";
    for fault in [miscompile, "kill -KILL $$"] {
        let project = Project::new();
        let failing_on = |pattern: &str| {
            format!("spirv-dis \"$1\" | grep -qE '{pattern}' && {{ {fault}; }}; cp \"$1\" \"$2\"")
        };
        project.write("compiler", failing_on("NoContraction"));
        project.accept_baseline(run);
        project.text(run, 0);
        project.write("compiler", failing_on("NoContraction|OpConstant %float"));
        // It is the accepted finding reopened, or another one if the culprit is described anew.
        let output = project.json(run, 1);
        let mut findings = output["findings"].as_array().unwrap().iter();
        let new = findings.find(|finding| finding["status"] == "new").unwrap();
        assert_has(&new["forms"].to_string(), "literal");
    }
}
