//! The manual and the checked-in corpus keep up with the code.

use std::fs;

use ulpfuzz::corpus::{Corpus, Status};
use ulpfuzz::oracle;

use crate::support::{Project, repository};

#[test]
fn the_op_table_is_current() {
    let path = repository().join("docs/ops.md");
    let page = fs::read_to_string(&path).unwrap();
    let current = page[..page.find("| Op | Family |").unwrap()].to_owned() + &ulpfuzz::report::ops::markdown();
    if std::env::var_os("ULPFUZZ_UPDATE_DOCS").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert!(page == current, "docs/ops.md is stale; run this test with ULPFUZZ_UPDATE_DOCS=1 to rewrite it");
}

#[test]
fn every_help_has_an_example() {
    let project = Project::new();
    let mut pending = vec![String::new()];
    while let Some(command) = pending.pop() {
        let help = project.run(&format!("{command} --help")).stdout;
        assert!(help.contains("Example"), "`ulpfuzz {command} --help` has none");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
        pending.extend(names.filter(|name| *name != "help").map(|name| format!("{command} {name}")));
    }
}

#[test]
fn the_checked_in_corpus_opens_and_is_triaged() {
    let findings = Corpus::at(&repository().join("corpus")).load_all().unwrap();
    assert!(!findings.is_empty());
    for finding in findings {
        assert_ne!(finding.status, Status::New, "{}", finding.id);
        assert!(
            finding.class.verdict != ulpfuzz::explain::Verdict::Driver
                || finding.note.is_some_and(|note| note.contains("Vulkan")),
            "{} cites no clause",
            finding.id
        );
        for example in finding.examples {
            assert!(finding.signature.same(example.expected, oracle::expected(finding.signature, example.operands)));
        }
    }
}
