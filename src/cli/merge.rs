//! `ulpfuzz merge`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::options::{CorpusArgs, OptionArgs, arguments};
use super::output::{Exit, Output};
use crate::report::merge::{json, render};
use crate::run::commands::merge::merge;
use crate::run::options::Topic;
use crate::terminal::plain;

/// Join other corpora into this one, with their sweeps and history. Order and repetition make no difference
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  ulpfuzz merge shards/*\n\nIf a shard is missing, it merges the rest and exits with 2."
)]
#[command(args = arguments(&[Topic::Exit]))]
pub struct MergeArgs {
    /// The corpora to take from; they are left as they are
    #[arg(required = true, value_name = "CORPUS")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    output: Output,
}

impl MergeArgs {
    pub fn execute(self) -> Result<Exit> {
        let corpus = self.corpus.open();
        let outcome = merge(&self.sources, &corpus)?;
        self.output
            .print(|| json(&outcome), || render(&outcome, &corpus.folder))?;
        let missing: Vec<_> = outcome.missing.iter().map(|line| plain(line)).collect();
        ensure!(
            missing.is_empty(),
            "the rest is merged; run what is missing, and merge again:\n  {}",
            missing.join("\n  ")
        );
        self.options.exit_for(&outcome.findings)
    }
}
