//! `ulpfuzz run`

use anyhow::{Context, Result};
use ulpfuzz::corpus::Status;
use ulpfuzz::number::Dtype;
use ulpfuzz::report::text::{count, counted};
use ulpfuzz::report::{json, summary};
use ulpfuzz::search::{Budget, Campaign, Ledger, Selection};

use super::shared::{Effort, Exit, Gate, Output, Store, progress, require_work};

/// Fuzz for a time or a number of cases; with neither, try every form of every kernel once
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ulpfuzz run --time 30s
  ulpfuzz run --op floor_divide --dtype f32 --kernel my_floor_divide.glsl
  ulpfuzz run --op gelu --dtype f32 --range a=-8..8 --atol 1e-6")]
pub struct Run {
    #[command(flatten)]
    selection: Selection,
    /// Stop after this many cases, as in 1000000 or 4e9
    #[arg(long, value_name = "N", value_parser = parse_cases, help_heading = "Effort")]
    cases: Option<u64>,
    /// With --cases, the same seed repeats a run exactly [default: a random one]
    #[arg(long, value_name = "N", help_heading = "Effort")]
    seed: Option<u64>,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

fn parse_cases(text: &str) -> Result<u64> {
    Dtype::U64.parse(text).ok().filter(|&cases| cases > 0).context("write a whole number above zero")
}

impl Run {
    pub fn execute(self) -> Result<Exit> {
        let (corpus, connect) = (self.store.open(), || self.effort.target.connect());
        let crew = self.effort.crew(&connect);
        let work = self.selection.work(&corpus.root()?, &self.selection.signatures()?)?;
        let budget = self.cases.map(Budget::Cases).or(self.effort.time.map(|_| Budget::Time)).unwrap_or(Budget::Pass);
        let campaign = Campaign {
            work: &work,
            corpus: &corpus,
            crew,
            budget,
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..).into()),
        };
        let bar = progress("{spinner} {elapsed} {wide_msg}", 0)?;
        let summary = campaign.run(|ledger| {
            if !bar.is_hidden() {
                bar.set_message(status(ledger));
            }
        })?;
        drop(bar);
        require_work(&summary)?;
        self.output.print(|| json::summary(&summary), || summary::render(&summary, &corpus.folder))?;
        Ok(self.gate.exit(&summary.findings))
    }
}

fn status(ledger: &Ledger) -> String {
    let (summary, new) = (&ledger.summary, ledger.findings().filter(|finding| finding.status == Status::New).count());
    let reached = summary.tested.iter().filter(|tested| tested.tally.cases > 0).count();
    format!(
        "{}: {} cases, {reached} of {}, {}",
        summary.device.key,
        count(summary.cases()),
        counted(summary.tested.len(), "kernel"),
        counted(new, "new finding")
    )
}
