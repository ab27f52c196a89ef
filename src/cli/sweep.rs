//! `ulpfuzz sweep`

use anyhow::Result;

use super::options::{CorpusArgs, OptionArgs, arguments};
use super::output::{Exit, Output};
use super::progress::{Terminal, catch_interrupts};
use crate::report::sweep::{json, render};
use crate::run::commands::sweep::sweep;
use crate::run::options::Topic;

/// Try every input of a space; the same command resumes one that was interrupted
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ulpfuzz sweep --op floor --dtype f32
  ulpfuzz sweep --op floor_divide --dtype f32 --kernel sound --fix b=7
  ulpfuzz sweep --op exp --dtype f32 --range a=-10..10")]
#[command(args = arguments(Topic::SELECTION))]
#[command(args = arguments(&[Topic::Effort, Topic::Device, Topic::Exit]))]
pub struct SweepArgs {
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    output: Output,
}

impl SweepArgs {
    pub fn execute(self) -> Result<Exit> {
        catch_interrupts();
        let corpus = self.corpus.open();
        let outcome = sweep(&self.options.0, &corpus, &Terminal::default())?;
        self.output
            .print(|| json(&outcome), || render(&outcome, &corpus.folder))?;
        outcome.require_conclusion()?;
        Ok(Exit::failing_if(outcome.fails()))
    }
}
