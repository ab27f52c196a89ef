//! The list of bugs, each of which unfolds to its diagnostic, source and plot.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use maud::{Markup, html};
use strum::VariantArray;

use super::{figures, source};
use crate::corpus::{Bug, Status};
use crate::reference::Severity;
use crate::report::detail;
use crate::report::diagnostic::{self, Diagnostic, Note};
use crate::report::digest::Digest;
use crate::report::text::{command, counted};
use crate::triage::Verdict;

// These keep the page quick however large the corpus is. New bugs have the first claim on each.
const UNFOLDED: usize = 12;
const IN_FULL: usize = 300;
const LISTED: usize = 3000;
const FINDINGS_PER_BUG: usize = 40;

const ANCHOR_PREFIX: &str = "bug-";

pub fn link(bug: &Bug) -> String {
    format!("#{ANCHOR_PREFIX}{}", bug.id)
}

struct BugList<'a> {
    digest: &'a Digest<'a>,
    corpus: &'a Path,
    unfolded: HashSet<&'a str>,
    in_full: HashSet<&'a str>,
}

pub fn render(digest: &Digest, corpus: &Path) -> Markup {
    if digest.bugs.is_empty() {
        return html! { p { "None has been found." } };
    }
    let mut by_claim = Vec::from_iter(&digest.bugs);
    by_claim.sort_by_key(|bug| bug.status);
    let to_fix = by_claim.iter().copied().filter(|bug| is_to_fix(bug));
    let list = BugList {
        digest,
        corpus,
        unfolded: ids(to_fix, UNFOLDED),
        in_full: ids(by_claim.iter().copied(), IN_FULL),
    };
    let listed = ids(by_claim.iter().copied(), LISTED);
    let bugs = digest.bugs.iter().filter(|bug| listed.contains(&*bug.id));
    let (fixed, open): (Vec<_>, Vec<_>) = bugs.partition(|bug| bug.status == Status::Fixed);
    let (legal, faults): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|bug| bug.is_legal_behaviour());
    html! {
        (filters())
        @if digest.bugs.len() > LISTED {
            p {
                "This page leaves out " (counted(digest.bugs.len() - LISTED, "bug")) ". "
                code { (command(&["triage"], corpus)) } " lists them all."
            }
        }
        @for bug in faults { (list.entry(bug)) }
        @if !legal.is_empty() { h3 { "What Vulkan allows, and the plainest thing that it breaks" } }
        @for bug in legal { (list.entry(bug)) }
        @if !fixed.is_empty() { h3 { "Fixed" } }
        @for bug in fixed { (list.entry(bug)) }
    }
}

fn is_to_fix(bug: &Bug) -> bool {
    bug.status != Status::Fixed && bug.severity > Severity::Edge && !bug.is_legal_behaviour()
}

fn ids<'a>(bugs: impl Iterator<Item = &'a Bug<'a>>, most: usize) -> HashSet<&'a str> {
    bugs.take(most).map(|bug| bug.id.as_str()).collect()
}

fn filters() -> Markup {
    let hint = "op, dtype, kernel, instruction, device, id or note";
    html! {
        div.filters {
            input #words type="search" aria-label="Words" placeholder=(hint);
            select #status aria-label="Status" {
                option value="" { "any status" }
                @for status in Status::VARIANTS { option { (status) } }
            }
            select #verdict aria-label="Verdict" {
                option value="" { "any verdict" }
                @for verdict in Verdict::VARIANTS { option { (verdict) } }
            }
            select #severity aria-label="Severity" {
                option value="" { "any severity" }
                @for severity in Severity::VARIANTS.iter().rev() { option { (severity) } }
            }
            output #shown {}
        }
    }
}

impl BugList<'_> {
    fn entry(&self, bug: &Bug) -> Markup {
        let id = bug.id.as_str();
        html! {
            details.bug id={ (ANCHOR_PREFIX) (id) } data-words=(search_words(bug))
                data-severity=(bug.severity) data-status=(bug.status) data-verdict=(bug.verdict)
                open[self.unfolded.contains(id)]
            {
                summary {
                    span.tag.(bug.status) { (bug.status) } " "
                    span.severity.(bug.severity) { (bug.severity) } " "
                    b { (diagnostic::title(bug)) } " "
                    code { (diagnostic::simplest_case(bug)) } " "
                    span.quiet {
                        (bug.verdict) " · " (diagnostic::place(bug)) " · "
                        @if let Some(device) = bug.device() { (device) " · " }
                        code { (id) }
                    }
                }
                @if self.in_full.contains(id) {
                    (self.body(bug))
                } @else {
                    p { code { (command(&["triage", "show", id], self.corpus)) } }
                }
            }
        }
    }

    fn body(&self, bug: &Bug) -> Markup {
        let diagnostic = Diagnostic::new(bug, Some(self.corpus));
        let accept = command(&["triage", "accept", &bug.id, "--note", "why"], self.corpus);
        html! {
            div.body {
                div {
                    (source::render(bug.plainest(), diagnostic.source.as_ref()))
                    dl {
                        @for note in &diagnostic.notes { dt { (note.label) } dd { (note_text(note)) } }
                        @if bug.status == Status::New {
                            dt { "to accept" } dd { code { (accept) } }
                        }
                    }
                    (findings(bug))
                }
                (figures::of_bug(bug, self.digest))
            }
        }
    }
}

fn note_text(note: &Note) -> Markup {
    if note.label != Note::HELP {
        return html! { (note.text) };
    }
    html! {
        @for (index, piece) in note.text.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

/// What the filter matches, beside the bug's first line.
fn search_words(bug: &Bug) -> String {
    let mut words = BTreeSet::new();
    for finding in &bug.findings {
        let label = finding.contract.label;
        words.extend([label.op.to_string(), label.dtype.to_string()]);
    }
    for finding in bug.findings.iter().take(FINDINGS_PER_BUG) {
        words.extend([finding.id.clone(), finding.kernel.clone()]);
    }
    words.extend(bug.note().map(String::from));
    Vec::from_iter(words).join(" ")
}

fn findings(bug: &Bug) -> Markup {
    let count = bug.findings.len();
    html! {
        details {
            summary.quiet {
                (counted(count, "finding"))
                @if count > FINDINGS_PER_BUG { ", of which the plainest " (FINDINGS_PER_BUG) }
            }
            div.wide { table {
                tr { @for title in detail::COLUMNS { th { (title) } } }
                @for finding in bug.findings.iter().take(FINDINGS_PER_BUG) {
                    tr { @for cell in detail::cells(finding) { td { (cell) } } }
                }
            } }
        }
    }
}
