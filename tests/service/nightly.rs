//! `ulpfuzz nightly`

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::project::{FLOORS, Project, TRUNCATES, assert_has};

const KERNEL: &str = "[[kernel]]\nfile = 'own.glsl'\nop = 'floor'\ndtype = 'f32'\n";

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).unwrap();
    listing.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn it_exits_by_what_is_new_with_or_without_its_history() {
    let project = Project::new();
    project.write("ulpfuzz.toml", format!("{KERNEL}range = 'a=-100..-1'"));
    project.write("own.glsl", TRUNCATES);
    let first = project.text("nightly --time 1s -j1", 1);
    assert_has(&first, "no fuzz targets");
    assert_has(&first, "Tonight: 1 new");
    project.text("triage accept --all", 0);
    fs::remove_dir_all(project.path("corpus/.local")).unwrap();
    assert_has(&project.text("nightly --time 1s -j1", 0), "nothing changed");
    project.write("own.glsl", FLOORS);
    project.text("nightly --time 1s -j1 --out out", 0);
    assert_has(&project.read("out/summary.md"), "# ulpfuzz: 1 fixed");
}

#[test]
fn an_absent_device_or_a_broken_kernel_costs_only_itself() {
    let mut project = Project::new();
    project.unname_device();
    project.write(
        "ulpfuzz.toml",
        format!("devices = ['absent', 'lavapipe']\n[[kernel]]\nop = 'add'\nexpr = 'a +'\n{KERNEL}"),
    );
    project.write("own.glsl", TRUNCATES);
    let night = project.json("nightly --time 1s -j1 --out out", 2);
    assert_eq!(night["errors"].as_array().unwrap().len(), 2);
    assert_eq!(night["findings"][0]["kernel"], "own.glsl");
    assert_has(&project.read("out/junit.xml"), "no device matches");
}

/// Times out once, then adds two inputs, of which its merge keeps one.
const FUZZ_TARGET: &str = r#"#!/bin/sh
for word; do case $word in -artifact_prefix=*) prefix=${word#*=} ;; -*) ;; *) first=${first:-$word} ;; esac; done
case $* in *-merge=1*) echo kept >"$first/kept"; exit ;; esac
echo "$ULPFUZZ_KERNEL $ULPFUZZ_OP" >>starts
if [ "$(wc -l <starts)" = 1 ]; then printf x >"${prefix}timeout-1"; exit 70; fi
touch "$first/kept" "$first/redundant"
"#;

#[test]
fn a_fuzz_target_that_times_out_is_imported_restarted_and_trimmed() {
    let mut project = Project::new();
    project.install_driver("1.0", "crash");
    project.write("ulpfuzz.toml", KERNEL);
    project.write("own.glsl", FLOORS);
    project.write("targets/rounding", FUZZ_TARGET);
    fs::set_permissions(
        project.path("targets/rounding"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    // The crash retires the only kernel, so the night ends early.
    project.text("nightly --time 5m -j1 --fuzz-targets targets", 1);
    assert_eq!(project.read("starts"), "own.glsl floor\n".repeat(2));
    assert_has(&project.read("corpus/floor.toml"), "[[finding.artifact]]");
    let folder = &entries(&project.path("corpus/.local/libfuzzer"))[0];
    assert_eq!(
        entries(&folder.join("inputs")),
        [folder.join("inputs/kept")]
    );
    assert!(entries(&folder.join("artifacts")).is_empty());
}

#[test]
fn a_wrong_result_does_not_explain_why_a_fuzz_target_died() {
    let project = Project::new();
    project.write("ulpfuzz.toml", KERNEL);
    project.write("own.glsl", "T kernel(T a) { return a + 1.0; }");
    project.write(
        "targets/rounding",
        FUZZ_TARGET.replace("timeout-1", "crash-1"),
    );
    fs::set_permissions(
        project.path("targets/rounding"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    assert_has(
        &project.text("nightly --time 6s -j1 --fuzz-targets targets", 1),
        "neither crashes nor hangs",
    );
    let folder = &entries(&project.path("corpus/.local/libfuzzer"))[0];
    assert!(folder.join("unexplained/rounding/crash-1").exists());
}
