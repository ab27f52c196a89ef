//! What the binary reads and writes: numbers, other people's text, and pipes that have closed.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;

use crate::support::{Project, Ran};

/// Clears the screen in two ways, overwrites the line, reverses the text, and breaks XML.
const HOSTILE: &str = "x\u{1b}[2J\u{9b}2J\u{7f}\r\u{202e}\u{2066}\u{fffe}\u{ffff}x";

fn oracle(arguments: &str, input: &str) -> Ran {
    let project = Project::new();
    let input = File::open(project.write("input", input).path("input")).unwrap();
    Ran::of(project.command(&format!("oracle {arguments}")).stdin(input))
}

#[track_caller]
fn assert_harmless(text: &str) {
    let raw = text
        .chars()
        .find(|&c| HOSTILE.contains(c) && !c.is_ascii_graphic());
    assert_eq!(raw, None, "in {text:?}");
}

#[test]
fn the_oracle_tells_comments_from_numbers() {
    let ran = oracle(
        "floor f32",
        "# cases\r1.5 # one\r\n2.5#two\n3. # three\n1.#INF\n-1.#IND00 # MSVC\n4.5f\n",
    );
    assert_eq!(ran.stdout, "1\n2\n3\ninf\nnan\n4\n");
}

#[test]
fn the_oracle_refuses_what_a_spreadsheet_has_mangled() {
    oracle("floor f32", "1.5\n#NUM!\n2.5\n").assert_refused(&["line 2", "spreadsheet"]);
    oracle("add f32", "1\u{a0}000\n").assert_refused(&["line 1", "thousands"]);
}

#[test]
fn an_error_is_never_more_ulp_than_the_dtype_has_values() {
    let project = Project::new();
    for (case, error) in [
        ("f32 0 --expr 'a + 1.0'", 0x3f80_0000),
        ("f32 0 --expr 'a + 2.0'", 0x4000_0000),
        ("f16 0 --expr 'a + T(1.0)'", 0x3c00),
    ] {
        assert_eq!(
            project.json(&format!("eval sin {case}"))["kernels"][0]["error"],
            f64::from(error),
            "{case}"
        );
    }
}

#[test]
fn a_nan_operand_is_shown_so_that_it_can_be_pasted() {
    let ran = Project::new().run("eval to_bf16 f32 nan:0x7f800001 --kernel drop-low-bits");
    assert!(
        ran.stdout.contains("to_bf16(nan:0x7f800001) = nan") && ran.stdout.contains("WRONG"),
        "{}",
        ran.stdout
    );
}

#[test]
fn an_error_keeps_its_lines_and_loses_its_control_characters() {
    let project = Project::new();
    project.write(
        "k.glsl",
        "T kernel(T a) { return a + ; } // \u{1b}[31m\u{202e}",
    );
    project.write("compiler", format!("echo '{HOSTILE}'; exit 3"));
    for line in [
        "run --op abs --dtype i32 --kernel k.glsl".to_owned(),
        "run --op abs --dtype i32 -j1 --via 'sh compiler {in} {out}'".to_owned(),
        format!("run --op abs --kernel '{HOSTILE}.glsl'"),
        format!("run --op abs --device '{HOSTILE}'"),
        format!("eval '{HOSTILE}' f32 1"),
    ] {
        let ran = Ran::of(project.command(&line).env("ULPFUZZ_LOG", "debug"));
        ran.assert_refused(&["\\u202e"]);
        assert_harmless(&(ran.stdout + &ran.stderr));
    }
    let said = project
        .run("run --op abs --dtype i32 --kernel k.glsl")
        .stderr;
    assert!(
        said.lines()
            .any(|line| line.trim_start().starts_with("1 | T kernel")),
        "{said}"
    );
}

#[test]
fn a_note_is_harmless_in_every_report_and_whole_in_json() {
    let project = Project::new();
    let findings = project.findings("run --op add --dtype i32 --expr 'a - b' --cases 1000");
    let id = findings[0]["id"].as_str().unwrap();
    assert_eq!(
        project
            .run(&format!("triage accept {id} --note '{HOSTILE}'"))
            .code,
        0
    );
    assert_eq!(project.findings("triage list")[0]["note"], HOSTILE);
    for line in [
        format!("triage show {id}"),
        format!("triage reopen {id}"),
        "triage list --json".into(),
    ] {
        assert_harmless(&project.run(&line).stdout);
    }
    project.run("report --out public");
    for name in ["junit.xml", "report.html", "summary.md"] {
        assert_harmless(&fs::read_to_string(project.path("public").join(name)).unwrap());
    }
}

#[test]
fn only_a_terminal_gets_colour_and_a_source_line_stays_text() {
    let project = Project::new();
    let kernel = format!("T kernel(T a, T b) {{ return floor(a / b); }} // {HOSTILE}");
    project.write("k.glsl", kernel.replace('\r', ""));
    let run = "run --op floor_divide --dtype f32 --range a=1..9 --range b=0.1..9 --kernel k.glsl --cases 2000 -j1";
    let ran = project.run(run);
    assert!(
        ran.stdout.contains("floor(a / b); } // x\\u001b[2J"),
        "{}",
        ran.stdout
    );
    assert_harmless(&ran.stdout);

    let id = project.json("triage")["bugs"][0]["id"].clone();
    let on_terminal = |no_color: &str| {
        let binary = env!("CARGO_BIN_EXE_ulpfuzz");
        let mut script = std::process::Command::new("script");
        script.args(["-qec", &format!("{binary} triage show {id}"), "/dev/null"]);
        script.env("TERM", "xterm").env("NO_COLOR", no_color);
        let output = script.current_dir(project.path("")).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let coloured = on_terminal("");
    assert!(coloured.contains("\u{1b}[0m") && !coloured.contains("\u{1b}[2J"));
    assert!(!on_terminal("1").contains('\u{1b}'));
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let project = Project::new();
    let unread = |line: &str| {
        let (_, writer) = std::io::pipe().unwrap();
        let mut command = project.command(line);
        let input =
            File::open(project.write("input", "1\n".repeat(100_000)).path("input")).unwrap();
        command
            .env("ULPFUZZ_LOG", "info")
            .stdin(input)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer);
        command.status().unwrap()
    };
    for (line, code) in [
        ("--help", 0),
        ("list", 0),
        ("run --op add --dtype i32 --cases 100", 0),
        ("run --op add --dtype i32 --cases 100 --expr 'a - b'", 1),
        ("run --op no_such_op", 2),
        ("no_such_command", 2),
    ] {
        assert_eq!(unread(line).code(), Some(code), "{line}");
    }
    assert_eq!(unread("oracle floor f32").signal(), Some(libc::SIGPIPE));
}
