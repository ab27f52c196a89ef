//! Generated programs, through optimisers and front ends.

use serde_json::Value;

use crate::project::{Project, editing_compiler, with_verdict};

/// Beside its legal rules, it has these wrong ones.
fn peepholes(project: &Project, rules: &str) -> String {
    project.write("peepholes.py", include_str!("peepholes.py"));
    format!("--via 'python3 -S peepholes.py {{in}} {{out}} {rules}'")
}

/// glslang, after an edit of the source.
fn editing_front_end(project: &Project, edit: &str) -> &'static str {
    let compile = "glslangValidator --quiet --target-env vulkan1.2 \"$1\" -o \"$2\"";
    project.script("front", &format!("sed -i '{edit}' \"$1\"; {compile}"));
    "--frontend './front {in} {out}' --language glsl"
}

fn program(finding: &Value) -> &str {
    finding["program"].as_str().unwrap()
}

#[test]
fn a_wrong_rule_is_reduced_to_its_op_and_replays() {
    let project = Project::new();
    let via = editing_compiler(&project, "s/OpShiftRightArithmetic/OpShiftRightLogical/");
    let findings = project.findings(&format!("--op fold --dtype i32 --cases 6144 {via}"));
    let accused = with_verdict(&findings, "compiler");
    assert!(!accused.is_empty(), "{findings:?}");
    for finding in &accused {
        assert_eq!(finding["stage"], "optimiser");
        assert!(program(finding).contains(">>"), "{finding}");
        assert!(program(finding).lines().count() <= 4, "{finding}");
    }
    let check = format!("ulpfuzz replay {} --check {via}", accused[0]["id"]);
    assert_eq!(project.execute(&check).status.code(), Some(1));
    editing_compiler(&project, "");
    assert_eq!(project.execute(&check).status.code(), Some(0));
}

#[test]
fn each_planted_peephole_is_caught() {
    let project = Project::new();
    let via = peepholes(&project, "cancel-product cancel-shift merge-shifts");
    let findings = project.findings(&format!("--op fold --dtype i32 --cases 400000 {via}"));
    let accused = with_verdict(&findings, "compiler");
    for ops in [
        "multiply+trunc_divide",
        "left_shift+right_shift",
        "left_shift",
    ] {
        let is_caught = accused.iter().any(|finding| finding["kernel"] == ops);
        assert!(is_caught, "{ops}: {findings:?}");
    }
}

#[test]
fn legal_rewrites_are_not_accused() {
    let project = Project::new();
    let via = peepholes(&project, "");
    let findings = project.findings(&format!("--op fold --dtype u32,f32 --cases 30000 {via}"));
    assert_eq!(with_verdict(&findings, "compiler"), [] as [&Value; 0]);
}

#[test]
fn a_refused_program_does_not_end_the_search_but_a_useless_compiler_does() {
    let project = Project::new();
    project.script(
        "picky",
        "if spirv-dis \"$1\" | grep -q 'OpISub\\|OpSDiv\\|OpShift'; then exit 1; fi; cp \"$1\" \"$2\"",
    );
    let run = "run --op fold --dtype i32 --seed 1 -j1 --cases 4608 --via";
    let cases = project.json(&format!("{run} './picky {{in}} {{out}}'"))["cases"]
        .as_u64()
        .unwrap();
    assert!((1024..4608).contains(&cases), "{cases}");
    project.refuses(
        &format!("{run} 'false {{in}} {{out}}'"),
        "nothing was tested",
    );
}

#[test]
fn an_invalid_module_is_the_compilers_bug() {
    let project = Project::new();
    let via = editing_compiler(&project, "s/OpBitwiseXor/OpFAdd/");
    let findings = project.findings(&format!("--op fold --dtype u32 --cases 6144 {via}"));
    let accused = with_verdict(&findings, "compiler");
    assert!(program(accused[0]).contains('^'), "{findings:?}");
    assert!(
        accused[0]["reason"]
            .as_str()
            .unwrap()
            .contains("not a valid")
    );
}

#[test]
fn the_first_wrong_stage_is_blamed_and_exported() {
    let project = Project::new();
    let stages = |front_edit: &str, edit: &str| {
        let front_end = editing_front_end(&project, front_edit);
        format!("{front_end} {}", editing_compiler(&project, edit))
    };
    let run =
        |tools: &str| project.findings(&format!("--op maximum --dtype i32 --cases 200 {tools}"));
    assert_eq!(run(&stages("", "s/SMax/SMin/"))[0]["stage"], "optimiser");

    let tools = stages("s/max(/min(/", "");
    let finding = &run(&tools)[0];
    assert_eq!(finding["stage"], "front-end");
    project.tool(&format!(
        "ulpfuzz repro {} --out report {tools}",
        finding["id"]
    ));
    let read = |name: &str| std::fs::read_to_string(project.path(name)).unwrap();
    assert!(read("report/source.comp").contains("max("));
    assert!(read("report/compile.sh").contains("source.comp between.spv"));
}

#[test]
fn a_front_end_gets_programs_and_constants_in_its_source() {
    let project = Project::new();
    // Only a literal is changed.
    let front_end = editing_front_end(&project, r"s/abs((-\([0-9]*\)))/(-\1)/; s/abs(-/(-/");
    let findings = project.findings(&format!(
        "--op abs --kernel instruction --dtype i32 --cases 4000 {front_end}"
    ));
    assert_eq!(findings[0]["stage"], "front-end");
    assert_eq!(findings[0]["forms"], serde_json::json!(["literal"]));

    let front_end = editing_front_end(&project, "s/ ^ / | /");
    let findings = project.findings(&format!("--op fold --dtype u32 --cases 6144 {front_end}"));
    let is_planted = |it: &Value| it["stage"] == "front-end" && program(it).contains('^');
    assert!(findings.iter().any(is_planted), "{findings:?}");

    project.refuses("run --op fold --language wgsl", "needs a --frontend");
}

#[test]
fn an_accepted_program_of_format_version_1_stays_accepted() {
    let project = Project::new();
    let via = editing_compiler(&project, "s/OpShiftRightArithmetic/OpShiftRightLogical/");
    let device = project.json(&format!("run --op abs --dtype i32 --cases 8 {via}"));
    let key = device["device"].as_str().unwrap();
    let version = device["version"].as_str().unwrap();
    let stored =
        include_str!("fold-version-1.toml").replace("DEVICE", &format!("{key} @ {version}"));
    std::fs::create_dir_all(project.path("old")).unwrap();
    project.write("old/fold.toml", stored);
    let replay = project.json(&format!("replay --corpus old {via}"));
    let findings = replay["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 1, "{replay}");
    assert_eq!(findings[0]["status"], "known", "{replay}");
}
