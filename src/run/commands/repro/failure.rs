//! One example of a finding, as it fails now or as it is stored.

use crate::corpus::{Example, Finding};
use crate::kernel::Plan;
use crate::reference::Mismatch;
use crate::run::replay::{Trial, try_example};
use crate::run::search::KernelTest;
use crate::triage::{Explainer, judge_crash, judge_write};

pub struct Failure {
    pub example: Example,
    /// The program in which it fails.
    pub plan: Plan,
    pub reason: String,
}

impl Failure {
    pub fn as_stored(finding: &Finding, example: Example) -> Self {
        Self {
            example,
            plan: Plan::alone(example.form, example.operands),
            reason: finding.reason.clone(),
        }
    }

    /// `None` unless it fails with the finding's verdict. Another version of a driver may offer
    /// fewer float controls, and so have the right to the very result that was a bug.
    pub fn again(explainer: &Explainer, finding: &Finding, example: Example) -> Option<Self> {
        let runner = &explainer.runner;
        let mut failure = Self::as_stored(finding, example);
        let judgement = match try_example(runner, &example, finding.class.cause).ok()? {
            Trial::Right => return None,
            Trial::Wrong(mismatch, plan) => {
                failure.example.got = Some(mismatch.got);
                failure.plan = plan;
                let least = runner.least_alike(example.form, example.operands, mismatch.got);
                let least = least.ok()?;
                if least != example.form {
                    failure.example.form = least;
                    failure.example.index = None;
                    failure.plan = Plan::alone(least, example.operands);
                }
                explainer.judge(example.form, &mismatch).ok()?
            }
            Trial::WritesWrongly(fault) => {
                judge_write(runner, example.form, example.operands, &fault).ok()??
            }
            Trial::CrashOrHang(crash) => {
                failure.example.got = None;
                judge_crash(runner, &crash).ok()?.1
            }
        };
        failure.reason = judgement.reason;
        (judgement.verdict == finding.class.verdict).then_some(failure)
    }
}

/// The one instruction of a failing kernel that fails by itself, as a test and a case of its own.
pub fn instruction_alone(
    explainer: &Explainer,
    example: &Example,
) -> Option<(KernelTest, Example)> {
    let mismatch = Mismatch::confirm(explainer.runner.contract, example.operands, example.got?)?;
    let alone = explainer
        .instruction_alone(example.form, &mismatch)
        .ok()??;
    let mut example = Example::without_result(&alone.contract, alone.form, alone.operands);
    // One instruction cannot be rearranged, so it may well need no float controls.
    example.form.mode.strict = false;
    let test = KernelTest::new(alone.kernel, alone.contract).ok()?;
    Some((test, example))
}
