//! However a run ends, it leaves no process and no temporary file.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Project, Ran};

/// Makes a temporary file, a child, and an orphan in its own group, and lists the processes in
/// `pids`.
const LITTER: &str = "
mktemp
sleep 600 & echo $! >>pids
(sleep 600 & echo $! >>pids)
echo $$ >>pids";
/// Adds a child in another session, and stays.
const STAY: &str = "
setsid sleep 600 & echo $! >>pids
touch ready
wait";

fn command(project: &Project, line: &str) -> Command {
    fs::create_dir_all(project.path("tmp")).unwrap();
    let mut command = project.command(line);
    command.env("TMPDIR", project.path("tmp"));
    command
}

#[track_caller]
fn wait_for(what: &str, holds: impl Fn() -> bool) {
    let end = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < end, "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

fn assert_nothing_is_left(project: &Project) {
    let pids = fs::read_to_string(project.path("pids")).unwrap();
    assert!(pids.lines().count() >= 3);
    wait_for("the processes to end", || !pids.lines().any(is_running));
    wait_for("the files to go", || {
        fs::read_dir(project.path("tmp")).unwrap().next().is_none()
    });
}

fn kill_when_ready(project: &Project, line: &str) {
    let mut run = command(project, line)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_for("the child to start", || project.path("ready").exists());
    run.kill().unwrap();
    run.wait().unwrap();
}

#[test]
fn a_run_that_is_killed_while_it_compiles() {
    let project = Project::new();
    project.write("compiler", format!("{LITTER}{STAY}"));
    kill_when_ready(
        &project,
        "eval add i32 1 2 --hang-limit 600s --via 'sh compiler {in} {out}'",
    );
    assert_nothing_is_left(&project);
}

#[test]
fn a_run_that_is_killed_while_python_works() {
    let project = Project::new();
    project.write("litter", format!("{LITTER}{STAY}"));
    project.write("own.py", "import os\nos.system('sh litter')");
    kill_when_ready(
        &project,
        "run --op add --dtype i32 -j1 --backend numpy --device cpu --kernel own.py",
    );
    assert_nothing_is_left(&project);
}

#[test]
fn a_compiler_that_exits_before_its_children() {
    let project = Project::new();
    project.write("compiler", format!("{LITTER}\ncp \"$1\" \"$2\""));
    let ran = Ran::of(&mut command(
        &project,
        "eval add i32 1 2 --via 'sh compiler {in} {out}'",
    ));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert_nothing_is_left(&project);
}
