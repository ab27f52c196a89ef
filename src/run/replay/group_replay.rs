//! Running the findings of one kernel again. Nothing here writes.

use std::path::Path;

use super::group::{ReplayGroup, runs_spirv};
use super::nearby::NearbySearch;
use super::reproduction::{Reproduction, Sighting};
use super::trial::{Trial, admitted_examples, require_all_examples, try_example};
use crate::corpus::{Comparison, Example, Finding, Outcome, Status};
use crate::device::runner::{CrashOrHang, KernelRunner, RunResult};
use crate::device::{Backend, PrepareError, PrepareResult, Refusal};
use crate::reference::{Cause, Mismatch};
use crate::run::search::{Collector, Ending, KernelTest, OtherForms};
use crate::triage::{Explainer, judge_crash, verdict_on_paper};

/// How often an example is run, to see whether it is flaky.
const TRIALS: usize = 3;

pub struct GroupResult {
    /// One for each of the group's findings.
    pub reproductions: Vec<Reproduction>,
    /// All else that was seen on the way.
    pub others: Vec<Finding>,
}

pub fn replay_group(group: &ReplayGroup, root: &Path, backend: &dyn Backend) -> GroupResult {
    let test = match group.test(root, runs_spirv(backend)) {
        Ok(test) => test,
        Err(error) => {
            let reproductions = vec![Reproduction::not_run(error.into()); group.findings.len()];
            return GroupResult {
                reproductions,
                others: Vec::new(),
            };
        }
    };
    test.set_stored(&group.findings);
    let explainer = test.explainer(backend);
    let mut replayer = Replayer {
        test: &test,
        explainer: &explainer,
        runner: KernelRunner::new(backend, &test.kernel, &test.contract),
        others: Collector::new(&test, &explainer),
        nearby: NearbySearch::new(&test, &explainer),
        is_from_copy: group.uses_copy(root),
    };
    let mut reproductions = Vec::new();
    for finding in &group.findings {
        reproductions.push(
            replayer
                .replay(finding)
                .unwrap_or_else(Reproduction::not_run),
        );
    }
    let mut others = replayer.others.findings;
    others.append(&mut replayer.nearby.found);
    GroupResult {
        reproductions,
        others,
    }
}

struct Replayer<'a> {
    test: &'a KernelTest,
    explainer: &'a Explainer<'a>,
    /// Unlike the explainer's, it runs what is known to crash.
    runner: KernelRunner<'a>,
    /// For an example that fails in another way than its finding.
    others: Collector<'a>,
    nearby: NearbySearch<'a>,
    is_from_copy: bool,
}

/// What came of one finding's examples.
#[derive(Default)]
struct ExampleResults {
    /// Those that fail as the finding says, with their results now.
    failing: Vec<Example>,
    /// The last crash or hang among those.
    crash: Option<CrashOrHang>,
    right: Vec<Example>,
    is_flaky: bool,
    /// Why one could not be run.
    error: Option<PrepareError>,
}

impl Replayer<'_> {
    fn replay(&mut self, finding: &Finding) -> RunResult<Reproduction> {
        if finding.scope().is_none() && !runs_spirv(self.runner.backend) {
            return Err(Refusal::Unsupported("this back end runs no GLSL".into()).into());
        }
        let results = self.run_examples(finding)?;
        if results.is_flaky {
            return Ok(Reproduction::Flaky);
        }
        if !results.failing.is_empty() {
            return self.still_fails(finding, results);
        }
        if let Some(error) = results.error {
            return Err(error.into());
        }
        self.no_example_fails(finding, &results.right)
    }

    fn is_edited(&self, finding: &Finding) -> bool {
        finding.text() != self.test.text()
    }

    fn run_examples(&mut self, finding: &Finding) -> RunResult<ExampleResults> {
        let test = self.test;
        // If nothing has changed, there is nothing to learn past the first failure.
        let one_is_enough = !self.is_edited(finding) && finding.status != Status::Fixed;
        let mut results = ExampleResults::default();
        for example in admitted_examples(&test.contract, finding) {
            let trial = match try_example(&self.runner, example, finding.class.cause) {
                Ok(trial) => trial,
                Err(error) => {
                    results.error = Some(error);
                    continue;
                }
            };
            if self.is_flaky(example, finding.class.cause, &trial)? {
                results.is_flaky = true;
                break;
            }
            self.sort_trial(finding, *example, trial, &mut results)?;
            if one_is_enough && !results.failing.is_empty() {
                break;
            }
        }
        Ok(results)
    }

    fn is_flaky(&self, example: &Example, cause: Cause, first: &Trial) -> PrepareResult<bool> {
        // A crash or hang has been seen twice already, and each more may cost a time limit.
        if matches!(first, Trial::CrashOrHang(_)) {
            return Ok(false);
        }
        for _ in 1..TRIALS {
            if try_example(&self.runner, example, cause)?.is_right() != first.is_right() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn sort_trial(
        &mut self,
        finding: &Finding,
        example: Example,
        trial: Trial,
        results: &mut ExampleResults,
    ) -> RunResult<()> {
        match trial {
            Trial::Right => results.right.push(example),
            Trial::WritesWrongly(fault) => results.failing.push(Example {
                index: Some(fault.element as u32),
                ..example
            }),
            Trial::Wrong(mismatch, _) if self.is_same_fault(finding, &example, &mismatch)? => {
                results.failing.push(Example {
                    got: Some(mismatch.got),
                    ..example
                });
            }
            Trial::Wrong(mismatch, _) => {
                self.collect_other(|others| others.add_failure(example.form, mismatch))?
            }
            Trial::CrashOrHang(crash) => {
                let (cause, _) = judge_crash(&self.runner, &crash)?;
                if cause != finding.class.cause {
                    return self.collect_other(|_| Err(crash.into()));
                }
                results.failing.push(example);
                results.crash = Some(crash);
            }
        }
        Ok(())
    }

    fn is_same_fault(
        &self,
        finding: &Finding,
        example: &Example,
        mismatch: &Mismatch,
    ) -> RunResult<bool> {
        if let Some(stored) = example.got
            && !self.is_edited(finding)
        {
            let same_bits = finding.contract.signature.same(stored, mismatch.got);
            // Wrong bits vary with the device and the program, so while the culprit is the same,
            // any will do.
            let failed_here = finding.outcome_on(self.runner.device()) == Some(Outcome::Fails);
            let same_culprit = finding.scope().is_none() || failed_here;
            if same_bits || same_culprit {
                return Ok(true);
            }
        }
        Ok(self.explainer.classify(example.form, mismatch)? == finding.class)
    }

    /// Makes a finding of another fault. A crash, hang or refusal also keeps the stored one from
    /// being judged.
    fn collect_other(
        &mut self,
        work: impl FnOnce(&mut Collector) -> RunResult<()>,
    ) -> RunResult<()> {
        let ending = self.others.collect(|others| {
            work(others)?;
            Ok(OtherForms::Skip)
        })?;
        match ending {
            Ending::Finished => Ok(()),
            Ending::Refused(refusal) => Err(refusal.into()),
            Ending::CrashedOrHung(crash) => Err((*crash).into()),
        }
    }

    fn still_fails(
        &mut self,
        finding: &Finding,
        results: ExampleResults,
    ) -> RunResult<Reproduction> {
        let mut seen = self
            .test
            .finding_again(self.runner.device(), finding, results.failing[0]);
        seen.examples = results.failing;
        if finding.worst.is_none() || finding.user_kernel != self.test.user_kernel {
            self.judge_again(&mut seen)?;
        }
        // Figures under other limits say nothing of this finding.
        if self.test.is_named_in(finding) {
            match results.crash {
                Some(crash) => self.measure_crash(&mut seen, crash)?,
                None => self.measure(&mut seen)?,
            }
        }
        let sighting = Sighting {
            finding: seen,
            has_moved: false,
            is_from_copy: self.is_from_copy,
        };
        Ok(Reproduction::Fails(Box::new(sighting)))
    }

    /// The stored culprit and worst case may be of another text.
    fn judge_again(&self, seen: &mut Finding) -> RunResult<()> {
        let first = seen.examples[0];
        let confirm = |got| Mismatch::confirm(&self.test.contract, first.operands, got);
        if let Some(mismatch) = first.got.and_then(confirm) {
            let judgement = self.explainer.judge(first.form, &mismatch)?;
            if judgement.verdict == seen.class.verdict {
                seen.reason = judgement.reason;
                seen.culprit = judgement.culprit;
            }
        }
        // Only a search can tell the severity of a finding that has no worst case.
        let Some(worst) = seen.worst else {
            return Ok(());
        };
        seen.worst = Some(first);
        if self.test.contract.admits(worst.operands)
            && let Trial::Wrong(mismatch, _) = try_example(&self.runner, &worst, seen.class.cause)?
            && self.explainer.classify(worst.form, &mismatch)? == seen.class
        {
            seen.worst = Some(Example::of(worst.form, &mismatch));
        }
        Ok(())
    }

    /// What the search nearby has found of this finding, and not of another part of its class.
    fn found_again<'b>(&'b self, finding: &'b Finding) -> impl Iterator<Item = &'b Finding> {
        let found = self.nearby.found_of(finding.class);
        found.filter(move |found| !finding.is_split || !found.needs_another_fix(finding))
    }

    /// Finds how many of the fixed cases crash or hang now, since an acceptance covers only so
    /// much.
    fn measure_crash(&self, seen: &mut Finding, crash: CrashOrHang) -> RunResult<()> {
        let mut collector = Collector::new(self.test, self.explainer);
        collector.collect(|_| Err(crash.into()))?;
        if let Some(found) = collector.findings.first_mut() {
            seen.measurements.append(&mut found.measurements);
        }
        self.test.check_spread(self.explainer, seen)
    }

    /// The same for wrong results.
    fn measure(&mut self, seen: &mut Finding) -> RunResult<()> {
        let mut collector = Collector::new(self.test, self.explainer);
        let ending = collector.collect(|collector| {
            collector.measurer.measure(seen)?;
            Ok(OtherForms::Skip)
        })?;
        if let Ending::CrashedOrHung(_) = ending {
            // Those cases are left out now.
            collector.measurer.measure(seen)?;
            self.others.findings.append(&mut collector.findings);
        }
        // An edit may be worse on cases that neither the examples nor the fixed ones have.
        if seen.comparison == Comparison::NoWorse {
            self.nearby.search(seen)?;
            let found_again: Vec<_> = self.found_again(seen).cloned().collect();
            for found in &found_again {
                seen.extend(found);
            }
        }
        Ok(())
    }

    fn no_example_fails(
        &mut self,
        finding: &Finding,
        right: &[Example],
    ) -> RunResult<Reproduction> {
        let edited = self.is_edited(finding);
        let has_passed_here = finding.outcome_on(self.runner.device()) == Some(Outcome::Passes);
        if !has_passed_here || (edited && finding.status != Status::Fixed) {
            self.nearby.search(finding)?;
        }
        if let Some(seen) = self.found_again(finding).next() {
            let sighting = Sighting {
                finding: seen.clone(),
                has_moved: true,
                is_from_copy: self.is_from_copy,
            };
            return Ok(Reproduction::Fails(Box::new(sighting)));
        }
        if finding.scope().is_none() && !finding.class.cause.is_about_writes() {
            for example in right {
                let verdict = verdict_on_paper(&self.runner, example.form, example.operands)?;
                if verdict == Some(finding.class.verdict) {
                    return Ok(Reproduction::RightByLuck);
                }
            }
        }
        require_all_examples(&self.test.contract, finding)?;
        Ok(Reproduction::Passes { edited })
    }
}
