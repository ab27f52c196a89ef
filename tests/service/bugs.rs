//! Bugs are what is listed, accepted and failed on.

use serde_json::Value;

use crate::project::{Project, assert_has};

const TANH: &str =
    "T kernel(T a) {\n    T e = exp(T(2) * a);\n    return (e - T(1)) / (e + T(1));\n}\n";
const RUN_TANH: &str =
    "run --op tanh --kernel tanh.glsl --range a=1..1000 --cases 20000 --seed 1 -j1";

fn bugs(output: &Value) -> &[Value] {
    output["bugs"].as_array().unwrap()
}

fn with_verdict<'a>(output: &'a Value, verdict: &str) -> Vec<&'a Value> {
    let mut bugs = Vec::from_iter(bugs(output));
    bugs.retain(|bug| bug["verdict"] == verdict);
    bugs
}

fn ids(list: &Value) -> Vec<&str> {
    let items = list.as_array().unwrap().iter();
    let ids = items.map(|item| item.as_str().or(item["id"].as_str()).unwrap());
    ids.collect()
}

#[test]
fn one_line_is_one_bug_across_dtypes_and_either_id_accepts_it() {
    let project = Project::new();
    project.write("tanh.glsl", TANH);
    let run = format!("{RUN_TANH} --dtype f32,bf16");
    let output = project.json(&run, 1);
    let bug = &bugs(&output)[0];
    assert_eq!(bug["severity"], "wrong");
    assert_eq!(bug["culprit"]["instruction"], "Exp");
    assert_eq!(bug["culprit"]["file"], "tanh.glsl");
    assert_eq!(bug["culprit"]["line"], 2);
    assert_eq!(ids(&bug["findings"]).len(), 2, "{bug:#}");

    let mut grouped: Vec<_> = bugs(&output)
        .iter()
        .flat_map(|bug| ids(&bug["findings"]))
        .collect();
    let mut all = ids(&output["findings"]);
    grouped.sort();
    all.sort();
    assert_eq!(grouped, all);

    let id = bug["id"].as_str().unwrap();
    let status = || bugs(&project.json(&format!("triage show {id}"), 0))[0]["status"].clone();
    project.text(&format!("triage accept {}", ids(&bug["findings"])[0]), 0);
    assert_eq!(status(), "new");
    project.text(&format!("triage accept {id}"), 0);
    assert_eq!(status(), "known");
    project.text(&format!("triage reopen {}", &id[..7]), 0);
    assert_eq!(status(), "new");
    project.text(&format!("replay {id} --check"), 1);
}

#[test]
fn another_dtype_of_an_accepted_bug_is_news_only_after_an_edit() {
    let project = Project::new();
    let kernel = "T kernel(T a, T b) {\n    return (a + b) / T(2);\n}\n";
    project.write("k.glsl", kernel);
    let run = "run --ref '(a + b) // 2' --kernel k.glsl --cases 20000 --seed 1 -j1 --dtype";
    project.accept_baseline(&format!("{run} u32"));
    let output = project.json(&format!("{run} u16"), 0);
    assert_eq!(bugs(&output)[0]["status"], "known");

    project.write(
        "k.glsl",
        kernel.replace("    return", "    if (a == T(3)) a++;\n    return"),
    );
    project.text(&format!("{run} u8"), 1);
}

#[test]
fn two_faults_that_look_alike_are_two_bugs_and_are_fixed_apart() {
    let project = Project::new();
    let kernel = "T kernel(T a) {
    if (a < T(0))
        return -sqrt(a * a);
    return sqrt(T(4) * a * a) / T(2);
}
";
    project.write("k.glsl", kernel);
    let run = "run --ref a --dtype f32 --kernel k.glsl --cases 20000 --seed 1 -j1";
    let lines = |output: &Value| {
        let bugs = with_verdict(output, "kernel").into_iter();
        let mut lines: Vec<_> = bugs.map(|bug| bug["culprit"]["line"].as_u64()).collect();
        lines.sort();
        lines
    };
    let first = project.json(run, 1);
    assert_eq!(lines(&first), [Some(3), Some(4)]);
    let second = project.json(&run.replace("seed 1", "seed 2"), 1);
    assert_eq!(ids(&first["bugs"]).len(), ids(&second["bugs"]).len());

    project.text(&format!("triage accept {}", ids(&first["bugs"])[0]), 0);
    project.text(run, 1);
    project.write("k.glsl", kernel.replace("-sqrt(a * a)", "a"));
    project.command("replay").output().unwrap();
    let stored = project.json("triage", 0);
    let mut open = with_verdict(&stored, "kernel");
    open.retain(|bug| bug["status"] != "fixed");
    assert_eq!(open.len(), 1, "{stored:#}");
    assert_eq!(open[0]["culprit"]["line"], 4);
}

#[test]
fn a_worse_severity_is_news() {
    let project = Project::new();
    let run =
        "run --op sqrt --dtype f32 --range a=400..900 --ulp 1 --kernel s.glsl --cases 2000 -j1";
    project.write("s.glsl", "T kernel(T a) { return sqrt(a) * T(1.0000014); }");
    assert_eq!(bugs(&project.json(run, 1))[0]["severity"], "imprecise");
    project.text("triage accept --all", 0);
    project.write("s.glsl", "T kernel(T a) { return sqrt(a) * T(1.000002); }");
    let output = project.json(run, 1);
    assert_eq!(bugs(&output)[0]["severity"], "wrong");
    assert_has(bugs(&output)[0]["reopened"].as_str().unwrap(), "now");
}

#[test]
fn another_dtype_that_shows_an_accepted_bug_of_the_device_is_neither_news_nor_stored() {
    let project = Project::new();
    let run = "run --range a=-9..-1,b=1..9 --cases 40000 --seed 1 -j1";
    project.accept_baseline(&format!("{run} --op remainder --dtype i32,i16"));
    assert_eq!(project.json("triage prune", 0)["removed"], 1);
    let stored = project.read_all("corpus");

    let output = project.json(&format!("{run} --op remainder --dtype i16,i8"), 0);
    assert_eq!(ids(&output["findings"]).len(), 2);
    assert_eq!(
        ids(&output["bugs"]),
        ids(&project.json("triage", 0)["bugs"])
    );
    assert_eq!(project.read_all("corpus"), stored);
}

#[test]
fn what_a_built_in_kernel_declares_is_listed_only_if_it_is_named() {
    let project = Project::new();
    let run =
        "run --op floor_divide --dtype f32 --range a=1..9,b=0.1..9 --cases 40000 --seed 1 -j1";
    let output = project.command(run).arg("--json").output().unwrap();
    let output: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output["wrong"].as_u64().unwrap() > 0);
    assert!(with_verdict(&output, "kernel").is_empty(), "{output:#}");
    assert!(with_verdict(&project.json("triage", 0), "kernel").is_empty());

    let named = project.json(&format!("{run} --kernel floor-of-quotient"), 1);
    assert_eq!(bugs(&named)[0]["culprit"]["instruction"], "OpFDiv");
}

/// Two lines that read the same and overflow, the first only within a narrow band.
const TWO_OVERFLOWS: &str = "T kernel(T a) {
    T scale = abs(a) < T(1000) ? T(30000) : T(4);
    if (a > T(3.3) && a < T(3.31)) {
        precise T large = a * scale;
        return large / scale;
    }
    if (abs(a) < T(1000)) return a;
    precise T large = a * scale;
    return large / scale;
}
";

#[test]
fn an_accepted_line_covers_no_other_and_stays_accepted_in_a_merge() {
    let project = Project::new();
    project.write("k.glsl", TWO_OVERFLOWS);
    let options = "--ref a --dtype f16 --kernel k.glsl -j1";
    let status_by_line = |corpus: &str| {
        let stored = project.json(&format!("triage --corpus {corpus}"), 0);
        let line = |bug: &Value| format!("{} {}", bug["culprit"]["line"], bug["status"]);
        let mut lines: Vec<_> = with_verdict(&stored, "kernel")
            .into_iter()
            .map(line)
            .collect();
        lines.sort();
        lines.join(", ").replace('"', "")
    };
    let swept = project.json(&format!("sweep {options} --corpus swept"), 1);
    assert_eq!(status_by_line("swept"), "4 new, 8 new");
    for bug in with_verdict(&swept, "kernel") {
        let shown = project.text(&format!("triage show {} --corpus swept", bug["id"]), 0);
        assert!(
            !shown.contains("= fails:"),
            "the figures are of both: {shown}"
        );
    }

    for corpus in ["corpus", "merged"] {
        project.text(
            &format!("run {options} --cases 100 --seed 1 --corpus {corpus}"),
            1,
        );
        project.text(&format!("triage accept --all --corpus {corpus}"), 0);
        assert_eq!(status_by_line(corpus), "8 known");
    }
    project.text(&format!("sweep {options}"), 1);
    assert_eq!(status_by_line("corpus"), "4 new, 8 known");
    project
        .command("merge swept --corpus merged")
        .output()
        .unwrap();
    assert_eq!(status_by_line("merged"), "4 new, 8 known");
}

#[test]
fn an_accepted_mistake_of_logic_covers_no_other_in_another_dtype() {
    let project = Project::new();
    let kernel =
        "T kernel(T a) { return a == T(-7) || (DTYPE_BITS == 16 && a < T(0)) ? a : abs(a); }";
    project.write("k.glsl", kernel);
    let run = "run --op abs --kernel k.glsl --range a=-9..9 --cases 2000 --seed 1 -j1 --dtype";
    project.accept_baseline(&format!("{run} i32"));
    project.text(&format!("{run} i8"), 0);
    project.text(&format!("{run} i16"), 1);
}

#[test]
fn an_overflow_is_not_called_wrong_logic_for_the_sign_of_a_zero() {
    let case = "eval remainder f32 256 -7.523164e-37 --expr 'a - b * floor(a / b)'";
    let output = Project::new().command(case).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stdout), "OpFDiv overflows");
}

#[test]
fn accepting_all_after_a_fix_does_not_accept_the_mended_bug() {
    let project = Project::new();
    let run = format!("{RUN_TANH} --dtype f32");
    project.write("tanh.glsl", TANH);
    project.text(&run, 1);
    project.write("tanh.glsl", TANH.replace("* a)", "* min(a, T(20)))"));
    project.command(&run).output().unwrap();
    project.text("triage accept --all", 0);
    project.text(&run, 0);
    project.write("tanh.glsl", TANH);
    project.text(&run, 1);
}
