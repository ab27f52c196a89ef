//! A summary for a CI job's page.

use super::coverage::Coverage;
use super::diagnostic;
use super::digest::{Digest, News};
use super::text::{counted, markdown, markdown_table};

/// CI services cut long summaries off.
const LISTED: usize = 50;

pub fn render(digest: &Digest) -> String {
    let mut text = format!("# ulpfuzz: {}\n\n", digest.headline());
    for error in &digest.errors {
        text += &format!("**Error:** {}\n\n", markdown(error));
    }
    if !digest.news.is_empty() {
        let header = [
            "change", "id", "severity", "verdict", "where", "what", "device",
        ];
        let listed = digest.news.iter().take(LISTED);
        text += &markdown_table(&header, listed.map(|news| row(digest, news)));
        text += "\n";
    }
    if digest.news.len() > LISTED {
        let rest = counted(digest.news.len() - LISTED, "more change");
        text += &format!("The HTML report has {rest}.\n\n");
    }
    text.extend(digest.devices.iter().map(device));
    for note in &digest.notes {
        text += &format!("Note: {}\n\n", markdown(note));
    }
    text
}

fn row(digest: &Digest, news: &News) -> Vec<String> {
    let bug = &digest.bugs[news.bug];
    vec![
        news.label(),
        bug.id.clone(),
        bug.severity.to_string(),
        bug.verdict.to_string(),
        diagnostic::place(bug),
        diagnostic::gist(bug),
        news.detail.clone(),
    ]
}

fn device(coverage: &Coverage) -> String {
    let mut text = format!("## {}\n\n", markdown(&coverage.device.to_string()));
    text += &format!("{}\n\n", markdown(&coverage.effort()));
    for (reason, names) in coverage.skipped().into_iter().take(LISTED) {
        text += &format!(
            "- Skipped {}, such as {}: {}\n",
            names.len(),
            markdown(&names[0]),
            markdown(reason)
        );
    }
    text + "\n"
}
