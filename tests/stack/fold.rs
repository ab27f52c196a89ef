//! Expression trees.

use crate::project::{Project, editing_compiler};

#[test]
fn a_wrong_rule_is_shrunk_to_its_op_and_replays() {
    let project = Project::new();
    let via = editing_compiler(&project, "s/OpShiftRightArithmetic/OpShiftRightLogical/");
    let findings = project.findings(&format!("--op fold --dtype i32 --cases 6144 {via}"));
    assert!(
        findings
            .iter()
            .any(|finding| finding["kernel"] == "right_shift"),
        "{findings:?}"
    );
    for finding in &findings {
        assert!(
            finding["verdict"] == "compiler"
                && finding["kernel"].as_str().unwrap().contains("right_shift")
        );
    }
    let check = format!("ulpfuzz replay {} --check {via}", findings[0]["id"]);
    assert_eq!(project.execute(&check).status.code(), Some(1));
    editing_compiler(&project, "");
    assert_eq!(project.execute(&check).status.code(), Some(0));
}

#[test]
fn a_refused_tree_does_not_end_the_search_but_a_useless_compiler_does() {
    let project = Project::new();
    project.script(
        "picky",
        "if spirv-dis \"$1\" | grep -q 'OpISub\\|OpSDiv\\|OpShift'; then exit 1; fi; cp \"$1\" \"$2\"",
    );
    let run = "run --op fold --dtype i32 --seed 1 -j1 --cases 4608 --via";
    let cases = project.json(&format!("{run} './picky {{in}} {{out}}'"))["cases"]
        .as_u64()
        .unwrap();
    assert!((1536..4608).contains(&cases), "{cases}");
    project.refuses(
        &format!("{run} 'false {{in}} {{out}}'"),
        "nothing was tested",
    );
}
