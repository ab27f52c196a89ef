//! What a device says of stored findings today. Nothing here writes.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, anyhow, bail};

use super::{ReplayGroup, runs_spirv};
use crate::corpus::{Comparison, Example, Finding, Outcome, Status};
use crate::device::runner::{CrashOrHang, KernelRunner, RunError, RunResult};
use crate::device::{Backend, PrepareResult, Refusal};
use crate::kernel::{Mode, Plan};
use crate::reference::{Contract, Mismatch};
use crate::run::search::{Collector, KernelTest, Sampler, Step, try_all_forms};
use crate::triage::{Explainer, judge_crash, verdict_on_paper};

/// How often an example is run, to see whether it is flaky.
const TRIALS: usize = 3;
/// For each form, in the search that comes before a finding is called fixed.
const SEARCH_CASES: u64 = 1 << 18;

pub enum Trial {
    Right,
    /// With the program that gave it.
    Wrong(Mismatch, Plan),
    Broke(CrashOrHang),
}

/// Runs an example alone and then in the program that a search uses, since a driver may compile the two differently.
pub fn try_example(
    runner: &KernelRunner,
    &Example { form, operands, .. }: &Example,
) -> PrepareResult<Trial> {
    let wrong = |plan: Plan| {
        let got = runner.repeated(&plan, operands)?;
        RunResult::Ok(
            Mismatch::confirm(runner.contract, operands, got)
                .map(|mismatch| Trial::Wrong(mismatch, plan)),
        )
    };
    let together = Plan {
        mode: form.mode,
        slots: vec![form.slot(operands); 4],
    };
    let trial = [Plan::alone(form, operands), together]
        .into_iter()
        .find_map(|plan| wrong(plan).transpose());
    match trial.unwrap_or(Ok(Trial::Right)) {
        Ok(trial) => Ok(trial),
        Err(RunError::CrashOrHang(crash)) => Ok(Trial::Broke(*crash)),
        Err(RunError::Refusal(refusal)) => Err(refusal.into()),
        Err(RunError::Other(error)) => Err(error.into()),
    }
}

/// Fails if the contract leaves out an example, since the rest being right would not make the finding fixed.
pub fn covers(contract: &Contract, finding: &Finding) -> Result<()> {
    match finding
        .examples
        .iter()
        .find(|example| !contract.admits(example.operands))
    {
        Some(example) => bail!(
            "`{}` leaves out {}",
            contract.limits,
            contract.show_call(example.operands)
        ),
        None => Ok(()),
    }
}

pub enum Evidence {
    /// The finding as it is seen now, and whether that took other examples or forms than the stored ones.
    Fails {
        seen: Box<Finding>,
        moved: bool,
        from_copy: bool,
    },
    Flaky,
    /// The device is right, though the kernel gives it no reason to be.
    Dormant,
    Passes {
        /// Whether the kernel has changed since it failed.
        edited: bool,
    },
    NotRun {
        reason: String,
        /// Whether it is only that the device lacks something.
        is_unsupported: bool,
    },
}

/// The evidence on each of the group's findings, and the other faults that their examples show.
pub fn gather(
    group: &ReplayGroup,
    root: &Path,
    backend: &dyn Backend,
) -> (Vec<Evidence>, Vec<Finding>) {
    let not_run = |error: RunError| Evidence::NotRun {
        is_unsupported: matches!(error, RunError::Refusal(Refusal::Unsupported(_))),
        reason: format!("{:#}", error.into_error()),
    };
    let runs_spirv = runs_spirv(backend);
    let test = match group.test(root, runs_spirv) {
        Ok(test) => test,
        Err(error) => {
            return (
                group
                    .findings
                    .iter()
                    .map(|_| not_run(anyhow!("{error:#}").into()))
                    .collect(),
                Vec::new(),
            );
        }
    };
    test.set_stored(&group.findings);
    let explainer = test.explainer(backend);
    let mut hearing = Hearing {
        test: &test,
        explainer: &explainer,
        runner: KernelRunner::new(backend, &test.kernel, &test.contract),
        others: Collector::new(&test, &explainer),
        from_copy: group.uses_copy(root),
        searched: HashSet::new(),
        found: Vec::new(),
    };
    let hear = |finding: &Finding| {
        if !runs_spirv && finding.scope().is_none() {
            return Err(Refusal::Unsupported("this back end runs no GLSL".into()).into());
        }
        hearing.hear(finding)
    };
    let evidence = group
        .findings
        .iter()
        .map(hear)
        .map(|heard| heard.unwrap_or_else(not_run))
        .collect();
    // What a search met on the way is a finding too.
    let mut others = hearing.others.findings;
    others.append(&mut hearing.found);
    (evidence, others)
}

struct Hearing<'a> {
    test: &'a KernelTest,
    explainer: &'a Explainer<'a>,
    /// Unlike the explainer's, it runs what is known to crash.
    runner: KernelRunner<'a>,
    others: Collector<'a>,
    from_copy: bool,
    searched: HashSet<Step>,
    /// What the searches have found.
    found: Vec<Finding>,
}

impl Hearing<'_> {
    fn hear(&mut self, finding: &Finding) -> RunResult<Evidence> {
        let (test, runner, from_copy) = (self.test, &self.runner, self.from_copy);
        let (device, edited) = (runner.backend.device(), finding.text() != test.text());
        let mut own_crash = None;
        // Wrong bits vary with the device and the program, so while the culprit is the same, any will do.
        let same_culprit =
            finding.scope().is_none() || finding.outcome_on(device) == Some(Outcome::Fails);
        let (mut failing, mut right, mut trouble) = (Vec::new(), Vec::new(), None);
        for example in finding
            .examples
            .iter()
            .filter(|example| test.contract.admits(example.operands))
        {
            let trial = match try_example(runner, example) {
                Ok(trial) => trial,
                Err(error) => {
                    trouble = Some(error);
                    continue;
                }
            };
            // A crash has been seen twice already, and each more may cost a time limit.
            for _ in 1..if matches!(trial, Trial::Broke(_)) {
                1
            } else {
                TRIALS
            } {
                if matches!(try_example(runner, example)?, Trial::Right)
                    != matches!(trial, Trial::Right)
                {
                    return Ok(Evidence::Flaky);
                }
            }
            match trial {
                Trial::Right => right.push(example),
                Trial::Wrong(mismatch, _) => {
                    let same_bits = example
                        .got
                        .is_some_and(|got| finding.contract.signature.same(got, mismatch.got));
                    let as_before = !edited && example.got.is_some() && (same_bits || same_culprit);
                    if as_before
                        || self.explainer.classify(example.form, &mismatch)? == finding.class
                    {
                        failing.push(Example {
                            got: Some(mismatch.got),
                            ..*example
                        });
                    } else {
                        self.others.note(example.form, mismatch)?;
                        self.others.conclude()?;
                    }
                }
                Trial::Broke(crash) if judge_crash(runner, &crash)?.0 == finding.class.cause => {
                    failing.push(*example);
                    own_crash = Some(crash);
                }
                Trial::Broke(crash) => {
                    let reason = crash.to_string();
                    self.others.settle(Err(crash.into()))?;
                    return Err(anyhow!(reason).into());
                }
            }
            if !failing.is_empty() && !edited && finding.status != Status::Fixed {
                break;
            }
        }
        if let Some(&first) = failing.first() {
            let forms = if first.region == finding.examples[0].region {
                finding.forms.clone()
            } else {
                Default::default()
            };
            let mut seen = Finding {
                examples: failing,
                forms,
                ..test.finding(device, finding.class, finding.reason.clone(), first)
            };
            // Figures under other limits say nothing of this finding.
            if test.is_named_in(finding) {
                self.measure(&mut seen, own_crash)?;
            }
            return Ok(Evidence::Fails {
                seen: seen.into(),
                moved: false,
                from_copy,
            });
        }
        trouble.map_or(Ok(()), Err)?;
        if finding.outcome_on(device) != Some(Outcome::Passes)
            || (edited && finding.status != Status::Fixed)
        {
            self.search(finding)?;
        }
        if let Some(seen) = self.found.iter().find(|found| found.class == finding.class) {
            return Ok(Evidence::Fails {
                seen: seen.clone().into(),
                moved: true,
                from_copy,
            });
        }
        for example in right {
            if finding.scope().is_none()
                && verdict_on_paper(&self.runner, example.form, example.operands)?
                    == Some(finding.class.verdict)
            {
                return Ok(Evidence::Dormant);
            }
        }
        covers(&test.contract, finding)?;
        Ok(Evidence::Passes { edited })
    }

    /// Finds how far a finding that still fails reaches now, since an acceptance covers only so much.
    fn measure(&mut self, seen: &mut Finding, crash: Option<CrashOrHang>) -> RunResult<()> {
        let mut collector = Collector::new(self.test, self.explainer);
        let outcome = match crash {
            Some(crash) => Err(crash.into()),
            None => collector.measure(seen),
        };
        let met_a_crash = outcome.is_err();
        collector.settle(outcome)?;
        if seen.is_crash_or_hang() {
            seen.measurements.extend(
                collector
                    .findings
                    .into_iter()
                    .take(1)
                    .flat_map(|found| found.measurements),
            );
        } else if met_a_crash {
            collector.measure(seen)?;
            self.others.findings.append(&mut collector.findings);
        }
        // An edit may be worse on cases that neither the examples nor the fixed ones have.
        if seen.comparison == Comparison::NoWorse {
            self.search(seen)?;
            let class = seen.class;
            self.found
                .iter()
                .filter(|found| found.class == class)
                .for_each(|found| seen.extend(found));
        }
        Ok(())
    }

    /// A fault that has only moved to another form, or to other operands, is not fixed.
    fn search(&mut self, finding: &Finding) -> RunResult<()> {
        let (contract, runner) = (&self.test.contract, &self.explainer.runner);
        let mut cases: Vec<_> = finding
            .examples
            .iter()
            .map(|example| example.operands)
            .collect();
        cases.retain(|&operands| contract.admits(operands));
        let mut collector = Collector::new(self.test, self.explainer);
        let mut in_every_form = || {
            for (&operands, outcomes) in cases.iter().zip(try_all_forms(runner, &cases)?) {
                let wrong = |(form, got)| Some((form, Mismatch::confirm(contract, operands, got)?));
                outcomes
                    .into_iter()
                    .filter_map(wrong)
                    .try_for_each(|(form, mismatch)| collector.note(form, mismatch))?;
            }
            collector.conclude()
        };
        let outcome = in_every_form();
        collector.settle(outcome)?;
        self.found.append(&mut collector.findings);
        let steps = [vec![Step::Buffers(Mode::default())], Step::all(runner)?].concat();
        for step in steps.into_iter().filter(|&step| self.searched.insert(step)) {
            let mut sampler =
                Sampler::new(Collector::new(self.test, self.explainer), 0, SEARCH_CASES);
            let outcome = match step {
                Step::Buffers(mode) => sampler.search(mode, true, SEARCH_CASES, &|| false),
                _ => sampler.take_step(step, &|| false),
            };
            let outcome = outcome.and_then(|()| sampler.collector.conclude());
            sampler.collector.settle(outcome)?;
            self.found.append(&mut sampler.collector.findings);
        }
        Ok(())
    }
}
