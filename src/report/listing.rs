//! Many bugs on a screen or two: the worst few in full, and a line for each of the rest.

use std::path::Path;

use super::diagnostic::{Diagnostic, lines};
use super::text::{command, counted};
use crate::corpus::Bug;
use crate::reference::Severity;
use crate::terminal::StyledText;

const IN_FULL: usize = 4;
const LINES_PER_TABLE: usize = 60;

/// The bugs come worst first. Without a corpus no command can show more, so none is cut short.
pub fn render(bugs: &[Bug], corpus: Option<&Path>) -> StyledText {
    let (legal, faults): (Vec<_>, Vec<_>) = bugs.iter().partition(|bug| bug.is_legal_behaviour());
    let mut paragraphs = Vec::new();
    let mut rest = Vec::new();
    for bug in faults {
        let matters = bug.severity > Severity::Edge || bug.verdict.is_accusation();
        if corpus.is_none() || (matters && paragraphs.len() < IN_FULL) {
            paragraphs.push(Diagnostic::new(bug, corpus).styled());
        } else {
            rest.push(bug);
        }
    }
    if !rest.is_empty() {
        let heading = if paragraphs.is_empty() { "" } else { "Also:\n" };
        paragraphs.push(table(heading, &rest, corpus).into());
    }
    if !legal.is_empty() {
        let heading = "What Vulkan allows this device, and the plainest thing that it breaks:\n";
        paragraphs.push(table(heading, &legal, corpus).into());
    }
    StyledText::paragraphs(paragraphs)
}

fn table(heading: &str, bugs: &[&Bug], corpus: Option<&Path>) -> String {
    let Some(corpus) = corpus.filter(|_| bugs.len() > LINES_PER_TABLE) else {
        return format!("{heading}{}", lines(bugs.iter().copied()));
    };
    format!(
        "{heading}{}and {}, which `{}` lists\n",
        lines(bugs[..LINES_PER_TABLE].iter().copied()),
        counted(bugs.len() - LINES_PER_TABLE, "more bug"),
        command(&["triage", "--status", "new"], corpus)
    )
}
