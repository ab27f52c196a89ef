//! `ulpfuzz report`

use anyhow::{Result, ensure};
use serde_json::json;

use super::options::{CorpusArgs, DestinationArgs};
use super::output::{Exit, Output};
use crate::report::digest::Digest;
use crate::run::history;

/// Write the bugs, what changed and what was tested as report.html, junit.xml and summary.md
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ulpfuzz report --out public")]
pub struct ReportArgs {
    #[command(flatten)]
    destination: DestinationArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    output: Output,
}

impl ReportArgs {
    pub fn execute(self) -> Result<Exit> {
        let corpus = self.corpus.open();
        ensure!(
            corpus.folder.is_dir(),
            "there is no corpus at {}; `ulpfuzz run` makes one",
            corpus.folder.display()
        );
        let findings = corpus.load_all()?;
        let digest = Digest::new(&findings, &history::load(&corpus));
        let paths = self.destination.write(&corpus, &digest)?;
        let html = paths.html.to_string_lossy();
        let junit = paths.junit.to_string_lossy();
        let markdown = paths.markdown.to_string_lossy();
        self.output.print(
            || json!({"html": html, "junit": junit, "markdown": markdown}),
            || format!("{html}\n{junit}\n{markdown}\n"),
        )
    }
}
