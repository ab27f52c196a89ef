//! `ulpfuzz nightly`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::options::{ConfigArgs, CorpusArgs, DestinationArgs, OptionArgs, arguments};
use super::output::{Exit, Output};
use super::progress::{Terminal, catch_interrupts};
use crate::report::digest::Digest;
use crate::report::nightly::{json, render};
use crate::run::nightly::Night;
use crate::run::options::Topic;

/// On each device: replay the corpus, fuzz for --time (20m unless given) in all, write the reports, and exit by what is new
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ulpfuzz nightly --time 2h
  ulpfuzz nightly --device nvidia --fail-on driver,kernel --out report")]
#[command(args = arguments(Topic::SELECTION))]
#[command(args = arguments(&[Topic::Effort, Topic::Device, Topic::Exit]))]
#[command(mut_arg("--shard", |shard| shard.hide(true)))]
pub struct NightlyArgs {
    /// The folder of built libFuzzer targets [default: in a checkout of ulpfuzz, where `cargo fuzz build` puts them]
    #[arg(long, value_name = "DIR", help_heading = "Effort")]
    fuzz_targets: Option<PathBuf>,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    destination: DestinationArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    output: Output,
}

impl NightlyArgs {
    pub fn execute(self) -> Result<Exit> {
        let corpus = self.corpus.open();
        let request = self.config.request(self.options);
        let night = Night::begin(&request, &corpus)?;

        // A night that is killed must leave no stale good news. A damaged file is reported now too.
        let findings = corpus.load_all();
        let readable = findings.as_deref().unwrap_or_default();
        let unfinished = Digest::new(readable, &night.runs_so_far());
        self.destination.write(&corpus, &unfinished)?;
        findings?;

        catch_interrupts();
        let outcome = night.run(self.fuzz_targets.as_deref(), &Terminal::with_headlines())?;
        let findings = corpus.load_all()?;
        let digest = Digest::new(&findings, &outcome.runs);
        let html = self.destination.write(&corpus, &digest)?.html;
        self.output.print(
            || json(&outcome, &digest, &html),
            || render(&outcome, &digest, &html, &corpus.folder),
        )?;
        ensure!(
            digest.errors.is_empty(),
            "part of the night's work was not done: {}",
            digest.errors.join("\n")
        );
        Ok(Exit::failing_if(outcome.fails))
    }
}
