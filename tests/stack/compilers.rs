//! `--via`: a compiler is blamed for what it breaks, and for nothing else.

use crate::project::{Project, classes, editing_compiler, with_verdict};

const ADD: &str = "--op add --dtype i32 --expr 'a + b'";

#[test]
fn a_wrong_rewrite_is_the_compilers_fault_and_not_the_drivers() {
    let project = Project::new();
    let via = editing_compiler(&project, "s/OpUDiv/OpSDiv/");
    let findings = project.findings(&format!(
        "--op trunc_divide --dtype u32 --expr 'a / b' --cases 20000 {via}"
    ));
    assert!(
        classes(&findings).contains(&"compiler treated-as-signed".into()),
        "{findings:?}"
    );
    assert_eq!(with_verdict(&findings, "compiler").len(), findings.len());
}

#[test]
fn spirv_opt_may_multiply_by_a_reciprocal() {
    let answer = Project::new().json(
        "eval floor_divide f32 41 41 --expr 'floor(a / 41.0)' --via 'spirv-opt -O {in} -o {out}'",
    );
    assert_eq!(answer["kernels"][0]["got"], "0x00000000");
    assert_eq!(answer["kernels"][0]["verdict"], "permitted");
}

#[test]
fn a_kernels_own_fault_stays_its_own() {
    let findings = Project::new().findings(
        "--op floor_divide --dtype i32 --expr 'a / b' --cases 1000 --via 'cp {in} {out}'",
    );
    assert_eq!(classes(&findings), ["kernel truncation"]);
}

#[test]
fn a_crash_and_a_hang_of_the_compiler_are_findings() {
    for (body, class) in [
        ("kill -KILL $$", "compiler crash"),
        ("sleep 60", "compiler hang"),
    ] {
        let project = Project::new();
        project.script("compiler", body);
        let findings = project.findings(&format!(
            "{ADD} --hang-limit 0.5 --via './compiler {{in}} {{out}}'"
        ));
        assert_eq!(classes(&findings), [class]);
    }
}

#[test]
fn a_command_that_does_not_work_is_no_finding() {
    let project = Project::new();
    project.script("assemble", "echo OpNop >\"$2\"");
    for (command, words) in [
        ("spirv-opt -O", "must read {in} and write {out}"),
        ("./absent {in} {out}", "cannot start ./absent"),
        ("spirv-opt --no-such-pass {in} -o {out}", "no-such-pass"),
        ("true {in} {out}", "wrote nothing"),
        ("./assemble {in} {out}", "not binary SPIR-V"),
        // No shell reads it, so these are three more arguments of cp.
        ("cp {in} {out} ; touch marker", "ended with exit status"),
    ] {
        project.refuses(&format!("run {ADD} -j1 --via '{command}'"), words);
    }
    assert!(!project.path("marker").exists() && !project.path("corpus/add.toml").exists());
}

#[test]
fn a_stored_command_runs_only_when_it_is_given_again() {
    let project = Project::new();
    project.script("compiler", "touch ran; kill -KILL $$");
    let via = "--via './compiler {in} {out}'";
    let id = project.findings(&format!("{ADD} {via}"))[0]["id"].clone();
    std::fs::remove_file(project.path("ran")).unwrap();
    project.refuses(&format!("replay {id}"), "via compiler");
    assert!(!project.path("ran").exists());
    assert_eq!(
        project
            .execute(&format!("ulpfuzz replay {id} {via}"))
            .status
            .code(),
        Some(1)
    );
}

#[test]
fn a_compiler_that_refuses_some_forms_is_still_tested_in_the_rest() {
    let project = Project::new();
    let via = editing_compiler(&project, "s/OpFAdd/OpFSub/; s/NoContraction/Refused/");
    let output = project.execute(&format!(
        "ulpfuzz run --op fma --dtype f32 --expr 'a * b + c' --range a=1..9 --cases 400 --seed 1 \
         -j1 --json {via}"
    ));
    assert_eq!(output.status.code(), Some(2));
    let run: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        !with_verdict(run["findings"].as_array().unwrap(), "unexplained").is_empty(),
        "{run:#}"
    );
    assert!(
        run["skipped"][0]["reason"]
            .as_str()
            .unwrap()
            .starts_with("in some forms"),
        "{run:#}"
    );
}

#[test]
fn a_compiler_that_writes_without_end_is_refused() {
    for (body, words) in [
        ("truncate -s 50G \"$2\"", "more than 64 MiB to {out}"),
        ("exec yes", "more than 64 MiB of messages"),
        ("ln -s /dev/zero \"$2\"", "wrote nothing"),
        ("mkfifo \"$2\"", "wrote nothing"),
    ] {
        let project = Project::new();
        project.script("compiler", body);
        project.refuses(
            &format!("run {ADD} -j1 --hang-limit 60s --via './compiler {{in}} {{out}}'"),
            words,
        );
    }
}
