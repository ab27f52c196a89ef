//! What runs do to the corpus.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::{Project, SWIFTSHADER};

const RUN: &str = "run --op floor_divide,fmod --dtype f32 --cases 600000";

#[test]
fn a_seed_and_a_count_repeat_a_run_on_any_number_of_threads() {
    let run = |threads: u32| {
        let project = Project::new();
        let mut summary = project.json(&format!("{RUN} --seed 5 -j {threads}"));
        summary["seconds"].take();
        (summary, project.corpus())
    };
    let once = run(1);
    assert_eq!(once.0["cases"], 600_000);
    assert_eq!(once, run(3));
}

#[test]
fn accepted_findings_fail_no_run_and_a_run_that_learns_nothing_changes_nothing() {
    let project = Project::new();
    let first = project.run(&format!("{RUN} --seed 1"));
    assert_eq!(
        (
            first.code,
            project
                .run(&format!("{RUN} --seed 1 --fail-on compiler"))
                .code
        ),
        (1, 0)
    );
    let baseline = first
        .stdout
        .lines()
        .last()
        .unwrap()
        .split_once("with: ulpfuzz ")
        .unwrap()
        .1;
    assert_eq!(project.run(baseline).code, 0);
    let accepted = project.corpus();
    let second = project.run(&format!("{RUN} --seed 2"));
    assert_eq!(second.code, 0, "{}", second.stdout);
    assert!(!second.stdout.contains("baseline"));
    assert_eq!(project.corpus(), accepted);
}

#[test]
fn only_the_kernels_own_findings_are_accepted_on_every_device() {
    let project = Project::new();
    let run = format!("{RUN} --seed 1 --kernel instruction,floor-of-quotient");
    project.run(&run);
    project.run("triage accept --all");
    let findings = project.findings(&format!("{run} --device {SWIFTSHADER}"));
    let status = |cause: &str| {
        findings
            .iter()
            .find(|finding| finding["cause"] == cause)
            .unwrap()["status"]
            .clone()
    };
    assert_eq!(
        [status("rounded-quotient"), status("lost-zero-sign")],
        ["known", "new"]
    );
}

#[test]
fn an_accepted_finding_is_new_again_in_a_more_ordinary_region() {
    let project = Project::new();
    let run = |limit: &str| {
        project
            .write(
                "k.glsl",
                format!("T kernel(T a) {{ return a > {limit} ? a - 9u : a; }}"),
            )
            .findings("run --op abs --dtype u32 --kernel k.glsl --cases 9000")
    };
    let extreme = run("3000000000u");
    project.run("triage accept --all");
    assert_eq!(run("4000000000u")[0]["status"], "known");
    let ordinary = run("99u");
    assert_eq!(
        (&ordinary[0]["id"], ordinary[0]["status"].as_str()),
        (&extreme[0]["id"], Some("new"))
    );
    assert_eq!(
        ordinary[0]["examples"][0]["text"],
        "abs(100) = 91, expected 100"
    );
}

#[test]
fn a_damaged_or_newer_file_is_reported_and_left_alone() {
    let project = Project::new();
    project.run("run --op floor --dtype f32 --expr a --cases 100");
    let sound = project.corpus().into_values().next().unwrap();
    for (text, part) in [
        (&sound[..sound.len() / 2], "restore"),
        (&sound.replace("version = 2", "version = 3"), "upgrade"),
        (&sound.replace("identity", "overflow"), "id"),
    ] {
        project.write("corpus/floor.toml", text);
        for line in [
            "run --op floor --dtype f32 --expr -a --cases 100",
            "triage",
            "triage accept --all",
        ] {
            project.run(line).assert_refused(&["floor.toml", part]);
        }
        assert_eq!(project.corpus().into_values().next().unwrap(), text);
    }
    assert_eq!(
        project
            .write(
                "corpus/floor.toml",
                format!("\u{feff}{}", sound.replace('\n', "\r\n"))
            )
            .run("triage")
            .code,
        0
    );
}

#[test]
fn writers_at_once_lose_nothing() {
    let project = Project::new();
    let start = |offset| {
        project
            .command(&format!(
                "run --op abs --dtype u32 --expr 'a + {offset}u' --cases 50 -j 1"
            ))
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut writer in (1..=6).map(start).collect::<Vec<_>>() {
        assert_eq!(writer.wait().unwrap().code(), Some(1));
    }
    assert_eq!(project.findings("triage").len(), 6);
}

#[test]
fn ctrl_c_keeps_what_was_found() {
    let project = Project::new();
    let run = project
        .command("run --op floor --dtype f32 --expr a --time 1h")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let start = Instant::now();
    while !project.path("corpus/floor.toml").exists() && start.elapsed() < Duration::from_secs(120)
    {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -INT {}", run.id())])
            .status()
            .unwrap()
            .success()
    );
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        String::from_utf8(output.stdout)
            .unwrap()
            .contains("floor(0.1) = 0.1")
    );
    assert_eq!(project.findings("triage")[0]["cause"], "identity");
}
