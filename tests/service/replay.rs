//! `ulpfuzz replay`

use crate::project::{FLOORS, Project, RUN_BUILT_IN, RUN_OWN, TRUNCATES, assert_has};

#[test]
fn a_drivers_fault_is_followed_across_its_versions() {
    let mut project = Project::new();
    project.install_driver("2.0", "truncates");
    let id = project.id(RUN_BUILT_IN);
    assert_eq!(project.finding("replay", 1)["verdict"], "driver");
    project.text("triage accept --all --note filed", 0);
    let mut replay = |version: &str, fault: &str, status: i32| {
        project.install_driver(version, fault);
        let before = project.read("corpus/floor.toml");
        project.text(
            &format!("replay {} --check", &id[..4]),
            i32::from(!fault.is_empty()),
        );
        assert_eq!(project.read("corpus/floor.toml"), before);
        let finding = project.finding("replay", status);
        ["replay", "detail"].map(|key| finding[key].as_str().unwrap().to_owned())
    };
    assert_eq!(replay("1.0", "", 0)[0], "not-yet");
    assert_eq!(replay("2.1", "truncates", 0)[0], "still-failing");
    assert_eq!(
        replay("10.0", "", 0),
        ["fixed", "fails on 2.1, passes on 10.0"]
    );
    assert_eq!(replay("2.1", "truncates", 0)[0], "still-failing");
    assert_eq!(
        replay("11.0", "truncates", 1),
        ["back-again", "passes on 10.0, fails on 11.0"]
    );
    assert_eq!(replay("11.0", "flaky", 1)[0], "flaky");
}

#[test]
fn it_runs_the_current_file_or_else_the_stored_copy() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    let id = project.id(RUN_OWN);
    project.write("own.glsl", "not GLSL");
    assert_has(&project.text("replay", 2), "could not be run");
    project.text(&format!("replay {id} --check"), 125);
    std::fs::remove_file(project.path("own.glsl")).unwrap();
    assert_has(&project.text("replay", 1), "stored copy");
    project.write("own.glsl", FLOORS);
    assert_has(
        &project.text(RUN_OWN, 0),
        "failures from before the kernel was edited",
    );
    let replayed = project.finding("replay", 0);
    assert_eq!(
        [&replayed["replay"], &replayed["detail"]],
        ["fixed", "the kernel has been edited"]
    );
    assert_eq!(project.finding("triage", 0)["status"], "fixed");
    for options in ["ffff --check", &format!("{id} --check --device absent")] {
        project.text(&format!("replay {options}"), 125);
    }
}

#[test]
fn a_fault_that_has_only_moved_is_not_fixed() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    let found = project.finding(RUN_OWN, 1);
    let operand = found["inputs"][0].as_str().unwrap();
    project.write(
        "own.glsl",
        format!(
            "T kernel(T a) {{ return floatBitsToUint(a) == {operand}u ? floor(a) : trunc(a); }}"
        ),
    );
    let replayed = project.finding("replay", 1);
    assert_eq!(replayed["replay"], "still-failing");
    assert_ne!(replayed["inputs"], found["inputs"]);
}

#[test]
fn a_kernels_fault_that_this_driver_hides_is_not_fixed() {
    let mut project = Project::new();
    project.write("own.glsl", "T kernel(T a) { return floor(a); }");
    project.install_driver("1.0", "");
    project.text(
        "run --op trunc --dtype f32 --range a=-100..-1 --kernel own.glsl --cases 2000 -j1",
        1,
    );
    project.install_driver("2.0", "truncates");
    assert_eq!(project.finding("replay", 0)["replay"], "still-wrong");
    assert_eq!(project.finding("triage", 0)["status"], "new");
}

#[test]
fn a_kernels_fault_that_another_driver_shows_differently_is_not_fixed() {
    let mut project = Project::new();
    project.install_driver("1.0", "");
    project.text(
        "run --op ceil --dtype f32 --fix a=-1.5 --expr 'floor(a) + floor(a)' --cases 100 -j1",
        1,
    );
    project.install_driver("2.0", "truncates");
    assert_eq!(project.finding("replay", 1)["replay"], "still-failing");
}

#[test]
fn limits_that_leave_out_its_example_do_not_make_a_finding_fixed() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    let id = project.id(RUN_OWN);
    let narrowed = "--op floor --kernel own.glsl --fix a=2";
    assert_has(
        &project.text(&format!("replay {narrowed}"), 2),
        "`--fix a=2` leaves out floor(",
    );
    project.text(&format!("replay {id} --check {narrowed}"), 125);
    assert_eq!(project.finding("triage", 0)["status"], "new");
    project.write(
        "ulpfuzz.toml",
        "[[kernel]]\nfile = 'own.glsl'\nop = 'floor'\ndtype = 'f32'\nrange = 'a=1..9'",
    );
    project.text("nightly --time 1s -j1", 0);
}

#[test]
fn a_fault_that_shows_in_another_form_is_not_fixed() {
    let mut project = Project::new();
    project.install_driver("1.0", "truncates");
    project.id(RUN_BUILT_IN);
    project.install_driver("2.0", "truncates-vectors");
    assert_eq!(project.finding("replay", 1)["replay"], "still-failing");
}

#[test]
fn a_reopened_finding_says_why_and_keeps_its_note() {
    let project = Project::new();
    let run = RUN_OWN
        .replace("floor", "ceil")
        .replace("-100..-1", "1..100");
    project.write(
        "own.glsl",
        "T kernel(T a) { return a == 3.0 ? 9.0 : ceil(a); }",
    );
    project.text(&run, 1);
    project.text("triage accept --all --note 'only three'", 0);
    project.write(
        "own.glsl",
        "T kernel(T a) { return a == 3.0 || a == 4.0 ? 9.0 : ceil(a); }",
    );
    let reopened = project.finding(&run, 1)["reopened"].take();
    assert_has(
        reopened.as_str().unwrap(),
        "; it was accepted as: only three",
    );
    assert_eq!(project.finding("triage", 0)["reopened"], reopened);
    assert!(project.finding("triage accept --all", 0)["reopened"].is_null());
}
