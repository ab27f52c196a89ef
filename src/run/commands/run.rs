//! `run`: a random search of each suite.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::completeness::{require_work, untested};
use super::remember;
use crate::corpus::{Corpus, Finding};
use crate::run::config::{Request, Suite};
use crate::run::history::{PlotBudget, RunRecord};
use crate::run::interrupt::is_interrupted;
use crate::run::progress::Progress;
use crate::run::search::{Budget, Campaign, Summary, Work, WorkerPool};
use crate::run::settings::DriverProcess;

/// Plots are made after the time is up: a few, and then more for a second or for this share of the
/// run's time.
const ASSURED_PLOTS: usize = 4;
const PLOTTING_SHARE: f64 = 0.03;

pub struct Run<'a> {
    pub request: &'a Request,
    pub corpus: &'a Corpus,
    pub driver_process: DriverProcess,
    /// False for a corpus that is thrown away, where plots would only cost time.
    pub keeps_history: bool,
    pub progress: &'a dyn Progress,
}

#[derive(Default)]
pub struct RunOutcome {
    /// One for each suite that was started.
    pub summaries: Vec<Summary>,
    /// The findings that fail the run.
    pub failures: Vec<Finding>,
    /// What was named and not tested.
    pub untested: Vec<String>,
}

impl Run<'_> {
    pub fn execute(&self) -> Result<RunOutcome> {
        let mut suites = self.request.suites()?;
        let suite_count = suites.len() as u32;
        // The time and cases of the request itself are for all suites together.
        let total = self.request.options.settings()?;
        let start = Instant::now();
        let mut outcome = RunOutcome::default();
        for (number, suite) in (1..).zip(&mut suites) {
            if number > 1 && is_interrupted() {
                let line = format!("the work of{}", suite.title());
                outcome.untested.push(line);
                continue;
            }
            suite.settings.driver_process = self.driver_process;
            if let Some(cases) = total.cases {
                suite.settings.cases = Some(cases.div_ceil(suite_count.into()));
            }
            let deadline = total.time.map(|time| start + time / suite_count * number);
            self.run_suite(suite, deadline, &mut outcome)?;
        }
        Ok(outcome)
    }

    fn run_suite(
        &self,
        suite: &Suite,
        deadline: Option<Instant>,
        outcome: &mut RunOutcome,
    ) -> Result<()> {
        let settings = &suite.settings;
        let connect = || settings.connect();
        let mut pool = settings.pool(&connect);
        pool.deadline = deadline.or(pool.deadline);
        let mut work = Work::default();
        for kernels in &suite.kernel_sets {
            work.extend(kernels.work(self.corpus)?);
        }
        let record = RunRecord::new(format!("run{}", suite.title()));
        let campaign = Campaign {
            work: &work,
            corpus: self.corpus,
            pool,
            budget: match (settings.cases, settings.time) {
                (Some(cases), _) => Budget::Cases(cases),
                (None, Some(_)) => Budget::Time,
                (None, None) => Budget::Pass,
            },
            seed: settings.seed_or_random(),
        };
        let summary = campaign.run(|recorder| self.progress.searching(recorder))?;
        let untested = untested(&summary, self.corpus, &settings.fail_on)?;
        if self.keeps_history {
            add_to_history(record, &campaign, &summary, &untested);
        }
        self.progress.searched(&summary);
        require_work(&summary)?;
        let findings = summary.findings.iter();
        let failures = findings.filter(|finding| settings.fail_on.fails(finding));
        outcome.failures.extend(failures.cloned());
        outcome.untested.extend(untested);
        outcome.summaries.push(summary);
        Ok(())
    }
}

fn add_to_history(
    mut record: RunRecord,
    campaign: &Campaign,
    summary: &Summary,
    untested: &[String],
) {
    let is_finished = untested.is_empty() && !is_interrupted();
    record.add_summary(summary);
    record.add_shard(campaign.pool.shard, campaign.work, is_finished);
    let plotting = WorkerPool {
        deadline: None,
        threads: 1,
        ..campaign.pool
    };
    let budget = PlotBudget {
        assured: ASSURED_PLOTS,
        time: Duration::from_secs_f64((summary.seconds * PLOTTING_SHARE).max(1.0)),
    };
    record.add_plots(campaign.work, &summary.findings, plotting, budget);
    remember(&record, campaign.corpus);
}
