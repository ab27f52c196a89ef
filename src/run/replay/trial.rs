//! Running one stored example.

use anyhow::{Result, bail};

use crate::corpus::{Example, Finding};
use crate::device::runner::{CrashOrHang, KernelRunner, RunError, RunResult};
use crate::device::{PrepareResult, WriteFault};
use crate::kernel::Plan;
use crate::reference::{Cause, Contract, Mismatch};

/// As many as a search's programs have.
const SLOTS: usize = 4;

pub enum Trial {
    Right,
    /// With the program that gave it.
    Wrong(Mismatch, Plan),
    CrashOrHang(CrashOrHang),
    WritesWrongly(WriteFault),
}

impl Trial {
    pub fn is_right(&self) -> bool {
        matches!(self, Trial::Right)
    }
}

/// `cause` is that of the example's finding.
pub fn try_example(runner: &KernelRunner, example: &Example, cause: Cause) -> PrepareResult<Trial> {
    let trial = if cause.is_about_writes() {
        let fault = runner.write_fault(example.form, example.operands, cause);
        fault.map(|fault| fault.map_or(Trial::Right, Trial::WritesWrongly))
    } else {
        try_result(runner, example)
    };
    match trial {
        Ok(trial) => Ok(trial),
        Err(RunError::CrashOrHang(crash)) => Ok(Trial::CrashOrHang(*crash)),
        Err(RunError::Refusal(refusal)) => Err(refusal.into()),
        Err(RunError::Other(error)) => Err(error.into()),
    }
}

/// Runs an example alone and then in the program that a search uses, since a driver may compile the
/// two differently.
fn try_result(runner: &KernelRunner, example: &Example) -> RunResult<Trial> {
    let Example { form, operands, .. } = *example;
    let as_in_a_search = Plan {
        mode: form.mode,
        slots: vec![form.slot(operands); SLOTS],
    };
    for plan in [Plan::alone(form, operands), as_in_a_search] {
        let got = runner.repeated(&plan, operands)?;
        if let Some(mismatch) = Mismatch::confirm(runner.contract, operands, got) {
            return Ok(Trial::Wrong(mismatch, plan));
        }
    }
    Ok(Trial::Right)
}

/// The finding's examples that may be run under a contract, which need not be its own.
pub fn admitted_examples<'a>(
    contract: &'a Contract,
    finding: &'a Finding,
) -> impl Iterator<Item = &'a Example> {
    finding
        .examples
        .iter()
        .filter(|example| contract.admits(example.operands))
}

/// Fails if the contract leaves out an example, since the rest being right would not make the
/// finding fixed.
pub fn require_all_examples(contract: &Contract, finding: &Finding) -> Result<()> {
    for example in &finding.examples {
        if !contract.admits(example.operands) {
            let call = contract.show_call(example.operands);
            bail!("`{}` leaves out {call}", contract.limits);
        }
    }
    Ok(())
}
