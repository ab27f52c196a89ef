//! `ulpfuzz report`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use ulpfuzz::corpus::{Corpus, replace};
use ulpfuzz::report::digest::Digest;
use ulpfuzz::report::{html, junit, markdown};
use ulpfuzz::run::history;

use super::shared::{Exit, Output, Store};

/// Write what changed, what was tested and every finding as report.html, junit.xml and summary.md
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ulpfuzz report --out public")]
pub struct Report {
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Destination {
    /// The folder for the reports [default: .local/report in the corpus]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Report {
    pub fn execute(self) -> Result<Exit> {
        let corpus = self.store.open();
        ensure!(
            corpus.folder.is_dir(),
            "there is no corpus at {}; `ulpfuzz run` makes one",
            corpus.folder.display()
        );
        let paths = self.destination.write(
            &corpus,
            &Digest::new(corpus.load_all()?, &history::load(&corpus)),
        )?;
        let [html, junit, markdown] = paths.each_ref().map(|path| path.to_string_lossy());
        self.output.print(
            || json!({"html": html, "junit": junit, "markdown": markdown}),
            || format!("{html}\n{junit}\n{markdown}\n"),
        )
    }
}

impl Destination {
    pub fn write(&self, corpus: &Corpus, digest: &Digest) -> Result<[PathBuf; 3]> {
        let folder = self
            .out
            .clone()
            .map_or_else(|| corpus.local("report"), Ok)?;
        ensure!(
            folder.is_dir()
                || folder
                    .extension()
                    .is_none_or(|extension| extension != "html"),
            "--out names a folder, in which report.html is written"
        );
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let write = |name: &str, text: String| {
            replace(&folder.join(name), text.as_bytes()).map(|()| folder.join(name))
        };
        Ok([
            write("report.html", html::render(digest, &corpus.folder))?,
            write("junit.xml", junit::render(digest)?)?,
            write("summary.md", markdown::render(digest))?,
        ])
    }
}
