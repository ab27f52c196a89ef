//! `ulpfuzz run`

use anyhow::Result;

use super::options::{ConfigArgs, CorpusArgs, OptionArgs, arguments};
use super::output::{Exit, Output};
use super::progress::{Terminal, catch_interrupts};
use crate::api::Check;
use crate::run::options::Topic;

/// Fuzz for a time or a number of cases; with neither, try every form of every kernel once
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ulpfuzz run --time 30s
  ulpfuzz run --op floor_divide --dtype f32 --kernel my_floor_divide.glsl
  ulpfuzz run --op gelu --dtype f32 --range a=-8..8 --atol 1e-6")]
#[command(args = arguments(Topic::SELECTION), args = arguments(Topic::SETTINGS))]
pub struct RunArgs {
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    output: Output,
}

impl RunArgs {
    pub fn execute(self) -> Result<Exit> {
        catch_interrupts();
        let request = self.config.request(self.options);
        let check = Check::from_binary(request, Some(self.corpus.folder));
        let report = check.run_with(&Terminal::default())?;
        self.output.print(|| report.json(), || report.text())?;
        report.require_whole()?;
        Ok(Exit::failing_if(!report.failures().is_empty()))
    }
}
