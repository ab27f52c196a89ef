//! `ulpfuzz repro`

use crate::project::{Project, RUN_BUILT_IN, assert_has, expect};

fn run(project: &Project, status: i32) -> String {
    expect(
        project.program("make").args([
            "-C",
            "bug",
            "runner",
            "CC=cc -std=c11 -Wall -Wextra -Werror",
        ]),
        0,
    );
    expect(
        project
            .program(project.path("bug/runner").to_str().unwrap())
            .current_dir(project.path("bug")),
        status,
    )
    .0
}

#[test]
fn the_runner_fails_on_the_faulty_driver_and_passes_on_the_mended_one() {
    let mut project = Project::new();
    project.install_driver("2.0", "truncates");
    let id = project.id(RUN_BUILT_IN);
    let stored = project.read("corpus/floor.toml");
    for (form, words) in [
        ("buffer", "with operands from buffers"),
        (
            "spec+strict",
            "a is a specialization constant, with strict float controls",
        ),
        ("buffer+vec4", "4-vectors"),
    ] {
        project.install_driver("2.0", "truncates");
        project.write(
            "corpus/floor.toml",
            stored.replace("example]]\n", &format!("example]]\nform = \"{form}\"\n")),
        );
        assert_eq!(
            project.json(&format!("repro {id} --out bug"), 0)["confirmed"],
            true
        );
        assert_has(
            &run(&project, 1),
            "WRONG: expected 0xc0000000, got 0xbf800000",
        );
        for part in [
            "| driver | 2.0 |",
            "0xc0000000",
            "Floor must be",
            "| host |",
            words,
        ] {
            assert_has(&project.read("bug/README.md"), part);
        }
        assert_has(&project.read("bug/shader.spvasm"), "Floor");
        assert_has(
            &project.read("bug/shader.comp"),
            if form.contains("vec4") {
                "vec4 kernel(vec4 a)"
            } else {
                "float kernel(float a)"
            },
        );
        project.install_driver("3.0", "");
        assert_has(&run(&project, 0), "right");
        assert_has(
            &project.text(&format!("repro {id} --out bug"), 2),
            "not empty",
        );
        std::fs::remove_dir_all(project.path("bug")).unwrap();
    }
}

#[test]
fn the_runner_keeps_the_tolerance() {
    let mut project = Project::new();
    project.install_driver("2.0", "truncates");
    let id =
        project.id("run --op exp --dtype f32 --fix a=-1.5 --expr 'exp(a) * floor(a) / -2.0' --ulp 64 --cases 100 -j1");
    project.install_driver("3.0", "");
    assert_eq!(
        project.json(&format!("repro {id} --out bug"), 0)["confirmed"],
        false
    );
    run(&project, 0);
    project.install_driver("2.0", "truncates");
    run(&project, 1);
}

#[test]
fn the_runner_fails_when_the_driver_refuses_a_valid_shader() {
    let mut project = Project::new();
    project.install_driver("2.0", "refuses");
    let id = project.id(RUN_BUILT_IN);
    project.text(&format!("repro {id} --out bug"), 0);
    run(&project, 1);
    project.install_driver("2.0", "full");
    run(&project, 125);
}

#[test]
fn the_runner_takes_no_device_that_lacks_what_the_shader_needs() {
    let project = Project::new();
    let id =
        project.id("run --op floor --dtype f64 --fix a=-1.5 --expr 'trunc(a)' --cases 100 -j1");
    project.text(&format!("repro {id} --out bug"), 0);
    run(&project, 1);
    let mut runner = project.program(project.path("bug/runner").to_str().unwrap());
    runner.current_dir(project.path("bug")).env(
        "VK_ICD_FILENAMES",
        "/usr/lib/chromium/vk_swiftshader_icd.json",
    );
    assert_has(&expect(&mut runner, 125).1, "NEEDS");
}

#[test]
fn the_runner_fails_on_a_crash_and_passes_once_it_is_mended() {
    let mut project = Project::new();
    project.install_driver("2.0", "crash");
    let id = project.id(RUN_BUILT_IN);
    project.text(&format!("repro {id} --out bug"), 0);
    assert_has(&run(&project, 1), "the driver crashed");
    project.install_driver("3.0", "");
    run(&project, 0);
}

#[test]
fn a_bug_with_float_controls_is_exported_without_its_device() {
    let mut project = Project::new();
    project.install_driver("2.0", "truncates");
    project.id(RUN_BUILT_IN);
    let stored = project.read("corpus/floor.toml");
    let strict = stored.replace("example]]\n", "example]]\nform = \"buffer+strict\"\n");
    project.write("corpus/floor.toml", strict);
    let bug = project.json("triage", 0)["bugs"][0]["id"].take();
    project.install_driver("3.0", "");
    let answer = project.json(&format!("repro {bug} --out bug"), 0);
    assert_eq!(answer["id"], bug);
    assert_eq!(answer["confirmed"], false);
    run(&project, 0);
    project.install_driver("2.0", "truncates");
    run(&project, 1);
}

#[test]
fn a_drivers_report_is_cut_down_to_the_instruction_at_fault() {
    let mut project = Project::new();
    project.install_driver("2.0", "truncates");
    let id = project.id(
        "run --ref 'floor(a * 3) + 1' --dtype f32 --fix a=-0.5 --expr 'floor(a * 3.0) + 1.0' \
         --cases 100 -j1",
    );
    project.text(&format!("repro {id} --out bug"), 0);
    assert_has(
        &project.read("bug/README.md"),
        "floor(-1.5) = -1, expected -2",
    );
    assert!(!project.read("bug/shader.spvasm").contains("OpFMul"));
    run(&project, 1);
    project.install_driver("3.0", "");
    run(&project, 0);
}

#[test]
fn a_dropped_store_is_not_called_a_value() {
    let mut project = Project::new();
    project.install_driver("2.0", "idles");
    let id = project.id(RUN_BUILT_IN);
    project.text(&format!("repro {id} --out bug"), 0);
    let report = project.read("bug/README.md");
    assert_has(&report, "is never stored");
    assert!(!report.contains("0xdbdbdbdb"), "{report}");
    assert_has(&run(&project, 1), "never stored");
}
