//! Drivers that die, writers that are killed, and writes that fail.

use std::process::Stdio;
use std::time::Duration;

use crate::project::{Project, RUN_OWN, TRUNCATES, assert_has, expect};

#[test]
fn a_crash_or_hang_costs_one_finding() {
    for fault in ["crash", "hang"] {
        let mut project = Project::new();
        project.install_driver("1.0", fault);
        let run = project.json(
            "run --op floor,ceil --dtype f32 --range a=1..9 --kernel instruction --cases 2000 --hang-limit 1s -j1",
            1,
        );
        let findings = run["findings"].as_array().unwrap();
        assert_eq!(
            (
                findings.len(),
                &findings[0]["cause"],
                &findings[0]["verdict"]
            ),
            (1, &fault.into(), &"driver".into())
        );
        assert_eq!(
            (&run["tested"][0]["op"], &run["tested"][0]["cases"]),
            (&"ceil".into(), &1000.into())
        );
        assert_eq!(
            project.finding("replay --hang-limit 1s", 1)["replay"],
            "still-failing"
        );
        project.install_driver("2.0", "");
        assert_eq!(project.finding("replay", 0)["replay"], "fixed");
    }
}

#[test]
fn on_a_gpu_threads_share_a_process_and_only_the_kernel_that_ends_it_is_blamed() {
    for fault in ["", "crash", "hang"] {
        let mut project = Project::new();
        project.install_driver("1.0-gpu", fault);
        let mut command = project.command("run --op ceil,floor,trunc,abs --dtype f32 --range a=1..9 --kernel instruction --cases 400000 --hang-limit 1s -j4 --json");
        let (out, log) = expect(
            command.env("ULPFUZZ_LOG", "info"),
            i32::from(!fault.is_empty()),
        );
        assert_eq!(
            log.contains("leaving the common process"),
            !fault.is_empty(),
            "{log}"
        );
        let run: serde_json::Value = serde_json::from_str(&out).unwrap();
        let blamed: Vec<_> = run["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["op"].clone())
            .collect();
        assert_eq!(
            blamed,
            vec!["floor"; usize::from(!fault.is_empty())],
            "{run:#}"
        );
        let whole = run["tested"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|unit| unit["cases"] == 100_000)
            .count();
        assert_eq!(whole, 4 - blamed.len(), "{run:#}");
    }
}

#[test]
fn a_lost_device_is_a_finding() {
    let mut project = Project::new();
    project.install_driver("1.0", "lost");
    assert_has(
        project.finding(crate::project::RUN_BUILT_IN, 1)["reason"]
            .as_str()
            .unwrap(),
        "device was lost",
    );
}

#[test]
fn a_full_device_is_no_finding() {
    let mut project = Project::new();
    project.install_driver("1.0", "full");
    assert_has(
        &project.text(crate::project::RUN_BUILT_IN, 2),
        "ERROR_OUT_OF_DEVICE_MEMORY",
    );
    assert!(!project.path("corpus/floor.toml").exists());
}

#[test]
fn writers_that_race_or_are_killed_lose_nothing() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    let spawn = |line: String| {
        project
            .command(&line)
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let writers: Vec<_> = (0..8)
        .map(|index| spawn(format!("{RUN_OWN} -D WRITER={index}")))
        .collect();
    writers
        .into_iter()
        .for_each(|mut writer| assert_eq!(writer.wait().unwrap().code(), Some(1)));
    let ids = || {
        project.json("triage", 0)["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["id"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let before = ids();
    assert_eq!(before.len(), 8);
    for round in 0..40 {
        let mut writer = spawn(format!("triage accept {} --note {round}", before.join(" ")));
        std::thread::sleep(Duration::from_micros(250 * round));
        writer.kill().and_then(|()| writer.wait()).unwrap();
        assert_eq!(ids(), before);
    }
}

#[test]
fn a_write_that_fails_leaves_the_file_as_it_was() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    project.text(RUN_OWN, 1);
    let before = project.read("corpus/floor.toml");
    let script = "trap '' XFSZ; ulimit -f 0; exec \"$0\" triage accept --all";
    assert_has(
        &expect(
            project
                .program("sh")
                .args(["-c", script, env!("CARGO_BIN_EXE_ulpfuzz")]),
            2,
        )
        .1,
        "cannot write",
    );
    assert_eq!(project.read("corpus/floor.toml"), before);
}
