//! What a terminal shows while a command works.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ulpfuzz::corpus::{Corpus, Status};
use ulpfuzz::report::text::{count, counted, plain};
use ulpfuzz::run::search::{Budget, Campaign, Recorder, Summary, Work, WorkerPool};

/// A line on standard error, drawn only on a terminal and cleared at the end.
pub fn progress(template: &str, len: u64) -> Result<ProgressBar> {
    let bar = ProgressBar::new(len)
        .with_style(ProgressStyle::with_template(template)?)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    Ok(bar)
}

/// A campaign, with its progress on the terminal.
pub fn search(
    work: &Work,
    corpus: &Corpus,
    pool: WorkerPool,
    budget: Budget,
    seed: Option<u64>,
) -> Result<Summary> {
    let campaign = Campaign {
        work,
        corpus,
        pool,
        budget,
        seed: seed.unwrap_or_else(|| fastrand::u32(..).into()),
    };
    let bar = progress("{spinner} {elapsed} {wide_msg}", 0)?;
    campaign.run(|recorder| {
        if !bar.is_hidden() {
            bar.set_message(plain(&status(recorder)));
        }
    })
}

fn status(recorder: &Recorder) -> String {
    let (summary, new) = (
        &recorder.summary,
        recorder
            .findings()
            .filter(|finding| finding.status == Status::New)
            .count(),
    );
    let reached = summary
        .tested
        .iter()
        .filter(|tested| tested.tally.cases > 0)
        .count();
    format!(
        "{}: {} cases, {reached} of {}, {}",
        summary.device.key,
        count(summary.cases()),
        counted(summary.tested.len(), "kernel"),
        counted(new, "new finding")
    )
}
