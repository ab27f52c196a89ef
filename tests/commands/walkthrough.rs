//! Follows `docs/walkthrough.md` as a reader would, block by block.
//!
//! A block with a `title` is that file, or if it is a `diff`, a change to one of its lines. In a
//! `console` block, each command must print the lines shown, in order, where `...` is any text. It
//! must exit with 0, unless an `echo $?` after it shows another status.

use std::fs;

use crate::support::{Project, repository};

const ECHO_STATUS: &str = "$ echo $?\n";

/// A line with one of these words differs between drivers: it has a version or a rounding error.
const DRIVER_DEPENDENT: [&str; 2] = ["Mesa", "imprecise"];

#[test]
fn the_walkthrough_does_what_it_says() {
    let page = fs::read_to_string(repository().join("docs/walkthrough.md")).unwrap();
    let project = Project::new();
    let mut statuses = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (heading, body) = block.split_once('\n').unwrap();
        match heading.split_once(" title=") {
            Some(("diff", title)) => edit(&project, title.trim_matches('"'), body),
            Some((_, title)) => {
                project.write(title.trim_matches('"'), body);
            }
            None if heading == "console" => {
                for transcript in body.split("$ ulpfuzz ").skip(1) {
                    statuses.push(run(&project, transcript));
                }
            }
            None => {}
        }
    }
    assert!(statuses.contains(&0) && statuses.contains(&1));
}

fn edit(project: &Project, name: &str, diff: &str) {
    let (removed, added) = diff.trim_end().split_once('\n').unwrap();
    let removed = removed.strip_prefix('-').unwrap();
    let added = added.strip_prefix('+').unwrap();
    let text = fs::read_to_string(project.path(name)).unwrap();
    assert!(text.contains(removed), "`{removed}` is not in:\n{text}");
    project.write(name, text.replace(removed, added));
}

/// The transcript is a command's arguments, then its output. Returns the exit status.
fn run(project: &Project, transcript: &str) -> i32 {
    let (arguments, rest) = transcript.split_once('\n').unwrap();
    let (shown, status) = rest.split_once(ECHO_STATUS).unwrap_or((rest, "0"));
    let status: i32 = status.trim().parse().unwrap();
    let ran = project.run(arguments);
    let context = format!("ulpfuzz {arguments}\n{}{}", ran.stdout, ran.stderr);
    assert_eq!(ran.code, status, "{context}");

    let mut printed = ran.stdout.lines();
    for line in shown.lines() {
        let depends_on_driver = DRIVER_DEPENDENT.iter().any(|word| line.contains(*word));
        if line == "..." || depends_on_driver {
            continue;
        }
        let is_printed = printed.any(|actual| fits(line, actual));
        assert!(is_printed, "`{line}` is missing from: {context}");
    }
    status
}

/// Whether the line is the pattern, with any text for each `...`.
fn fits(pattern: &str, line: &str) -> bool {
    let Some((start, pattern_rest)) = pattern.split_once("...") else {
        return pattern == line;
    };
    let Some(rest) = line.strip_prefix(start) else {
        return false;
    };
    (0..=rest.len())
        .filter_map(|skipped| rest.get(skipped..))
        .any(|tail| fits(pattern_rest, tail))
}
