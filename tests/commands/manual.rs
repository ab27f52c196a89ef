//! Help, completions and printed kernels.

use crate::support::{Project, repository};

#[test]
fn every_help_has_an_example() {
    let project = Project::new();
    let mut pending = vec![String::new()];
    while let Some(command) = pending.pop() {
        let help = project.run(&format!("{command} --help")).stdout;
        assert!(
            help.contains("Example"),
            "`ulpfuzz {command} --help` has none"
        );
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        let names = listed
            .filter(|line| !line.starts_with("   "))
            .filter_map(|line| line.split_whitespace().next());
        pending.extend(
            names
                .filter(|name| *name != "help")
                .map(|name| format!("{command} {name}")),
        );
    }
}

#[test]
fn a_printed_kernel_runs_and_holds_only_what_it_needs() {
    let project = Project::new();
    let printed = project.run("kernel floor f32").stdout;
    assert!(
        printed.contains("sound_floor(") && !printed.contains("divide"),
        "{printed}"
    );
    project.write("k.glsl", printed);
    assert!(
        project
            .findings("run --op floor --dtype f32 --kernel k.glsl --cases 20000")
            .is_empty()
    );
}

#[test]
fn completions_offer_ops_and_dtypes() {
    let script = Project::new().run("completions bash").stdout;
    assert!(script.contains("floor_divide remainder") && script.contains("f32 f64"));
}

#[test]
fn a_narrow_terminal_breaks_no_word() {
    let (project, corpus) = (Project::new(), repository().join("corpus"));
    let line = format!(
        "triage --verdict driver --op frexp --corpus {}",
        shell_words::quote(&corpus.to_string_lossy())
    );
    let piped = project.run(&line).stdout;
    for columns in [40, 80, 110] {
        let typed = format!(
            "stty cols {columns} rows 50; {} {line}",
            env!("CARGO_BIN_EXE_ulpfuzz")
        );
        let shown = std::process::Command::new("script")
            .args(["-qec", &typed, "/dev/null"])
            .output()
            .unwrap()
            .stdout;
        let shown = String::from_utf8(shown).unwrap();
        let whole = |word: &str| shown.split_whitespace().any(|other| other == word);
        assert!(
            piped.lines().count() > 1
                && piped
                    .lines()
                    .skip(1)
                    .flat_map(str::split_whitespace)
                    .all(whole),
            "{shown}"
        );
    }
}
