//! Findings from crashes and hangs.

use super::fixed_cases::FixedCases;
use super::kernel_test::KernelTest;
use super::spread;
use crate::corpus::{Example, Finding};
use crate::device::PrepareResult;
use crate::device::runner::{CrashOrHang, KernelRunner, RunError};
use crate::kernel::Mode;
use crate::reference::Cause;
use crate::triage::{Class, Explainer, Verdict, judge_crash, least_crash};

const COMPILER_CRASH: Class = Class {
    verdict: Verdict::Compiler,
    cause: Cause::Crash,
};

/// The findings for this crash or hang and for every other among the fixed cases. The test leaves
/// them all out from now on, and each finding says how much of the fixed cases that is.
pub fn crash_findings(
    test: &KernelTest,
    explainer: &Explainer,
    first: &CrashOrHang,
) -> PrepareResult<Vec<Finding>> {
    let runner = &explainer.runner;
    let mut crashes = vec![first.clone()];
    let mut measurement = None;
    if let Some(fixed) = FixedCases::choose(explainer, runner.buffer_form(Mode::default()))? {
        test.exclusions.add(runner, first)?;
        while let Some(crash) = next_crash(runner, &fixed)? {
            test.exclusions.add(runner, &crash)?;
            crashes.push(crash);
        }
        measurement = Some(fixed.measure_exclusions(runner));
    }
    let mut findings = Vec::new();
    for crash in &crashes {
        let mut finding = crash_finding(test, runner, crash)?;
        finding.measurements.extend(measurement.clone());
        // A fault that is spreading would otherwise hide behind its acceptance.
        let is_first_of_class = findings
            .iter()
            .all(|other: &Finding| other.class != finding.class);
        if is_first_of_class && finding.class == COMPILER_CRASH {
            finding.forms = spread::crashing_forms(runner, crash.operands)?;
            if let Err(RunError::Other(error)) = test.check_spread(explainer, &mut finding) {
                return Err(error.into());
            }
        }
        findings.push(finding);
    }
    Ok(findings)
}

/// One among the fixed cases that is not left out yet.
fn next_crash(runner: &KernelRunner, fixed: &FixedCases) -> anyhow::Result<Option<CrashOrHang>> {
    match runner.evaluate(fixed.form, &fixed.cases) {
        Ok(_) | Err(RunError::Refusal(_)) => Ok(None),
        Err(RunError::CrashOrHang(crash)) => Ok(Some(*crash)),
        Err(RunError::Other(error)) => Err(error),
    }
}

fn crash_finding(
    test: &KernelTest,
    runner: &KernelRunner,
    crash: &CrashOrHang,
) -> PrepareResult<Finding> {
    let contract = &test.contract;
    let crash = &least_crash(runner, crash)?;
    let (cause, judgement) = judge_crash(runner, crash)?;
    let class = Class {
        verdict: judgement.verdict,
        cause,
    };
    let example = Example::without_result(contract, crash.form, crash.operands);
    Ok(test.finding(runner.device(), class, judgement, example))
}
