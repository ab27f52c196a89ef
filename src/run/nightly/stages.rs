//! What the night does for each suite: replay, libFuzzer, generated programs, `run` and the plots.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::binaries::FuzzBinaries;
use super::libfuzzer;
use super::schedule::{TimeSlot, share};
use crate::corpus::{Finding, Status};
use crate::run::commands::claims::Claims;
use crate::run::commands::completeness::{require_work, untested};
use crate::run::config::Suite;
use crate::run::history::{PlotBudget, RunRecord};
use crate::run::progress::Progress;
use crate::run::replay::Replay;
use crate::run::search::{Budget, Campaign, LabelFilter, Work};

/// Each stage may take this share of the time that is left when it starts. The plots have the rest.
const REPLAY_SHARE: f64 = 0.5;
const LIBFUZZER_SHARE: f64 = 0.4;
const PROGRAMS_SHARE: f64 = 0.3;
const RUN_SHARE: f64 = 0.97;
/// The slot's own deadline ends them.
const PLOTS: PlotBudget = PlotBudget {
    assured: 64,
    time: Duration::MAX,
};

/// What is the same for all suites.
pub struct Stages<'a> {
    pub claims: Claims<'a>,
    /// The ops and dtypes that the command line allows.
    pub filter: LabelFilter,
    pub binaries: &'a FuzzBinaries,
    pub progress: &'a dyn Progress,
}

impl Stages<'_> {
    /// Gives the findings that stand against the suite's kernels.
    pub fn run(&self, slot: &TimeSlot, record: &mut RunRecord) -> Result<Vec<Finding>> {
        let device = &slot.device;
        let mut work = Work::default();
        for kernels in &slot.suite.kernel_sets {
            // One kernel that does not compile costs only itself.
            match kernels.work(slot.corpus) {
                Ok(more) => work.extend(more),
                Err(error) => record.errors.push(format!("{error:#}")),
            }
        }

        let replay = self.replay(slot)?;
        record.add_replay(&replay);
        record.errors.extend(missed_replays(&replay, &work));
        self.progress.replayed(&replay);
        ensure!(!work.tests.is_empty(), "nothing was tested on {device}");

        let fuzzing_end = share(slot.end, LIBFUZZER_SHARE);
        if let Err(error) = libfuzzer::fuzz(self.binaries, slot, fuzzing_end, record) {
            let error = format!("libFuzzer on {device}: {error:#}");
            record.errors.push(error);
        }

        put_least_tested_first(&mut work, slot);
        // Generated programs need time rather than cases, so they get a share of their own.
        let mut programs = Work::default();
        let generated = work
            .tests
            .extract_if(.., |test| test.stands_for_many_programs());
        programs.tests.extend(generated);
        if !programs.tests.is_empty() {
            let part = if work.tests.is_empty() {
                RUN_SHARE
            } else {
                PROGRAMS_SHARE
            };
            self.search(slot, &programs, part, record)?;
        }
        if !work.tests.is_empty() {
            self.search(slot, &work, RUN_SHARE, record)?;
        }
        work.extend(programs);
        let findings = open_findings(slot, &work, &replay)?;
        plot(slot, &work, &findings, record);
        Ok(findings)
    }

    fn replay(&self, slot: &TimeSlot) -> Result<Replay> {
        let suite = slot.suite;
        let mut findings = slot.corpus.for_device(&slot.device).load_all()?;
        findings.retain(|finding| self.filter.allows(finding.contract.label));
        let is_wanted = |finding: &Finding| wants_unclaimed(suite, finding);
        let mut groups = self
            .claims
            .groups(suite, &slot.device, &findings, is_wanted);
        // If time runs short, it must not be the same ones that miss out each night.
        fastrand::shuffle(&mut groups);
        let connect = || suite.settings.connect();
        let pool = slot.pool(&connect, REPLAY_SHARE);
        Replay::run(slot.corpus, &slot.device, &groups, pool)
    }

    /// For this part of the time that is left.
    fn search(
        &self,
        slot: &TimeSlot,
        work: &Work,
        part: f64,
        record: &mut RunRecord,
    ) -> Result<()> {
        let settings = &slot.suite.settings;
        let connect = || settings.connect();
        let campaign = Campaign {
            work,
            corpus: slot.corpus,
            pool: slot.pool(&connect, part),
            budget: Budget::Time,
            seed: settings.seed_or_random(),
        };
        let summary = campaign.run(|recorder| self.progress.searching(recorder))?;
        self.progress.searched(&summary);
        record.add_summary(&summary);
        require_work(&summary)?;
        for line in untested(&summary, slot.corpus, &settings.fail_on)? {
            record.errors.push(format!("not tested: {line}"));
        }
        Ok(())
    }
}

/// A line for each finding that could not be run. A kernel that is searched tonight answers for
/// itself, under the limits that it has now.
fn missed_replays(replay: &Replay, work: &Work) -> Vec<String> {
    let device = &replay.device;
    let mut lines = Vec::new();
    for each in &replay.replayed {
        if !each.is_missed(device) || each.is_unreached() {
            continue;
        }
        let mut tests = work.tests.iter();
        if !tests.any(|test| {
            each.finding
                .is_about(test.contract.label, &test.kernel.name)
        }) {
            lines.push(format!("not replayed: {}", each.describe_miss(device)));
        }
    }
    lines
}

/// A kernel that ulpfuzz.toml no longer names is no longer the night's business. A generated
/// program is never named, and counts while its op is.
fn wants_unclaimed(suite: &Suite, finding: &Finding) -> bool {
    let sets = &suite.kernel_sets;
    let label = finding.contract.label;
    let names_kernels = sets.iter().any(|set| set.options.names_kernels());
    let has_its_op = sets.iter().any(|set| set.labels.contains(&label));
    let is_generated = finding.contract.reference.program().is_some();
    finding.user_kernel.is_some() && (!names_kernels || (is_generated && has_its_op))
}

/// A campaign goes round its tests in order, so the first get whatever time the last round has.
fn put_least_tested_first(work: &mut Work, slot: &TimeSlot) {
    let mut cases = HashMap::<_, u64>::new();
    for test in slot.tests_before() {
        *cases.entry((test.label(), &test.kernel)).or_default() += test.tally.cases;
    }
    work.tests.sort_by_cached_key(|test| {
        let key = (test.contract.label, &test.kernel.name);
        cases.get(&key).copied()
    });
}

/// After those of the bugs, the kernels whose last plot is the oldest come first.
fn plot(slot: &TimeSlot, work: &Work, findings: &[Finding], record: &mut RunRecord) {
    let mut last_plotted = HashMap::new();
    for (when, test) in slot.tests_before().enumerate() {
        if !test.plot.is_empty() {
            last_plotted.insert((test.label(), &test.kernel), when);
        }
    }
    record.tests.sort_by_cached_key(|test| {
        let key = (test.label(), &test.kernel);
        last_plotted.get(&key).copied()
    });
    let connect = || slot.suite.settings.connect();
    record.add_plots(work, findings, slot.pool(&connect, 1.0), PLOTS);
}

/// The findings that are not fixed, and are of a tested kernel or have failed in the replay.
fn open_findings(slot: &TimeSlot, work: &Work, replay: &Replay) -> Result<Vec<Finding>> {
    let mut tested = BTreeSet::new();
    for test in &work.tests {
        tested.insert((test.contract.label, &test.kernel.name, &test.configuration));
    }
    let failing: BTreeSet<_> = replay.failing().map(Finding::order).collect();
    let mut findings = slot.corpus.for_device(&slot.device).load_all()?;
    findings.retain(|each| {
        let key = (each.contract.label, &each.kernel, &each.configuration);
        let is_generated = work.tests.iter().any(|test| {
            test.stands_for_many_programs() && test.contract.label == each.contract.label
        });
        let is_open = each.status != Status::Fixed && each.applies_to(&slot.device);
        is_open && (tested.contains(&key) || is_generated || failing.contains(&each.order()))
    });
    Ok(findings)
}
