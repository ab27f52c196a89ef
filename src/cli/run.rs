//! `ulpfuzz run`

use std::time::Instant;

use anyhow::Result;
use ulpfuzz::corpus::Corpus;
use ulpfuzz::report::{json, summary};
use ulpfuzz::run::history::RunRecord;
use ulpfuzz::run::search::{Budget, Selection, Summary, Work, WorkerPool};

use super::config::{Config, Job, Settings};
use super::options::Given;
use super::progress::search;
use super::shared::{Exit, Output, Store, remember, require_whole, require_work};

/// Each plot costs a pipeline, after the time is up.
const PLOTS: usize = 4;

/// Fuzz for a time or a number of cases; with neither, try every form of every kernel once
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ulpfuzz run --time 30s
  ulpfuzz run --op floor_divide --dtype f32 --kernel my_floor_divide.glsl
  ulpfuzz run --op gelu --dtype f32 --range a=-8..8 --atol 1e-6")]
pub struct Run {
    #[command(flatten)]
    selection: Given<Selection>,
    #[command(flatten)]
    config: Config,
    #[command(flatten)]
    settings: Given<Settings>,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    output: Output,
}

impl Run {
    pub fn execute(self) -> Result<Exit> {
        let (corpus, jobs) = (
            self.store.open(),
            self.config
                .jobs(&self.selection.options, &self.settings.options)?,
        );
        let (mut summaries, mut exit, start) = (Vec::new(), Exit::Clean, Instant::now());
        let mut untested = Vec::new();
        for (index, job) in jobs.iter().enumerate() {
            let Settings {
                cases,
                effort,
                gate,
                ..
            } = &job.settings;
            let connect = || effort.target.connect();
            let mut pool = effort.pool(&connect);
            if index > 0 && pool.is_interrupted() {
                untested.push(format!("the work of{}", job.title()));
                continue;
            }
            // What the command line gives is for all jobs together.
            let given = &self.settings.value;
            pool.deadline = given
                .effort
                .time
                .map(|time| start + time / jobs.len() as u32 * (index as u32 + 1))
                .or(pool.deadline);
            let cases = given
                .cases
                .map(|cases| cases.div_ceil(jobs.len() as u64))
                .or(*cases);
            let budget = cases
                .map(Budget::Cases)
                .or(effort.time.map(|_| Budget::Time))
                .unwrap_or(Budget::Pass);
            let (summary, missed) = run_job(job, &corpus, pool, budget)?;
            exit = exit.max(gate.exit(&summary.findings));
            untested.extend(missed);
            summaries.push(summary);
        }
        let texts = || {
            summaries
                .iter()
                .map(|summary| summary::render(summary, &corpus.folder))
                .collect::<Vec<_>>()
        };
        self.output.print(
            || json::together(summaries.iter().map(json::summary).collect()),
            || texts().join("\n"),
        )?;
        require_whole(&untested)?;
        Ok(exit)
    }
}

/// Also gives what was named and not tested.
fn run_job(
    job: &Job,
    corpus: &Corpus,
    pool: WorkerPool,
    budget: Budget,
) -> Result<(Summary, Vec<String>)> {
    let mut work = Work::default();
    for choice in &job.choices {
        work.extend(choice.work(corpus)?);
    }
    let mut record = RunRecord::new(format!("run{}", job.title()));
    let summary = search(&work, corpus, pool, budget, job.settings.seed)?;
    record.add_summary(&summary);
    let untested = job.settings.gate.untested(&summary, corpus)?;
    let is_whole = untested.is_empty();
    record.add_shard(pool.shard, !pool.is_interrupted() && is_whole);
    record.add_plots(
        &work,
        WorkerPool {
            deadline: None,
            threads: 1,
            ..pool
        },
        PLOTS,
    );
    remember(&record, corpus);
    require_work(&summary).map(|()| (summary, untested))
}
