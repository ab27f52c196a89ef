//! A summary for a CI job's page.

use super::digest::{Digest, News};
use super::text::{counted, markdown, markdown_table};

/// CI services cut long summaries off.
const LISTED: usize = 50;

pub fn render(digest: &Digest) -> String {
    let mut text = format!("# ulpfuzz: {}\n\n", digest.headline());
    text.extend(
        digest
            .errors
            .iter()
            .map(|error| format!("**Error:** {}\n\n", markdown(error))),
    );
    let row = |news: &News| {
        let finding = &digest.findings[news.finding];
        let (fault, kernel) = (
            format!("{}, {}", finding.class.verdict, finding.class.cause),
            format!("{} {}", finding.contract.label, finding.kernel),
        );
        [
            news.label(),
            finding.id.clone(),
            fault,
            kernel,
            finding.describe(&finding.examples[0]),
            news.detail.clone(),
        ]
    };
    if !digest.news.is_empty() {
        text += &markdown_table(
            &["change", "id", "fault", "kernel", "example", "where"],
            digest.news.iter().take(LISTED).map(row),
        );
        text += "\n";
    }
    if digest.news.len() > LISTED {
        text += &format!(
            "The HTML report has {}.\n\n",
            counted(digest.news.len() - LISTED, "more change")
        );
    }
    for coverage in &digest.devices {
        text += &format!(
            "## {}\n\n{}\n\n",
            markdown(&coverage.device.to_string()),
            markdown(&coverage.effort())
        );
        for (reason, names) in coverage.skipped().into_iter().take(LISTED) {
            text += &format!(
                "- Skipped {}, such as {}: {}\n",
                names.len(),
                markdown(&names[0]),
                markdown(reason)
            );
        }
        text += "\n";
    }
    text.extend(
        digest
            .notes
            .iter()
            .map(|note| format!("Note: {}\n\n", markdown(note))),
    );
    text
}
