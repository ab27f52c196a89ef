//! Narrowing a batch that crashes or hangs to the case behind it.

use super::KernelRunner;
use super::error::{CrashOrHang, RunResult};
use crate::device::{DeviceError, Fault, PrepareError, PrepareResult};
use crate::kernel::{Feed, Form, Plan};
use crate::number::lanes::LANES;
use crate::reference::{Batch, Operands};

/// Each level of narrowing waits out one hang, so few and wide levels are best.
const PARTS: usize = 16;

impl KernelRunner<'_> {
    /// Evaluates a batch. If that crashes or hangs, it goes on in ever smaller parts, until either
    /// all have been run (the batch was only slow, or the crash a passing one) or one case is left:
    /// a [`CrashOrHang`].
    pub(super) fn run_or_narrow(&self, plan: &Plan, batch: &mut Batch) -> RunResult<()> {
        if !self.keep_to_defined_cases(batch) {
            return Ok(());
        }
        match self.run_once(plan, batch)? {
            None => Ok(()),
            Some(fault) => self.narrow(plan, batch, fault),
        }
    }

    /// No rule says for which cases a generated program is defined, so any caller may bring others.
    /// Each is replaced here by one that is. False if there is none.
    fn keep_to_defined_cases(&self, batch: &mut Batch) -> bool {
        let Some(program) = self.contract.reference.program() else {
            return true;
        };
        let lanes = 0..batch.blocks() * LANES;
        let is_defined = |&lane: &usize| program.evaluate(batch.operands(lane)).is_some();
        let (defined, undefined): (Vec<_>, Vec<_>) = lanes.partition(is_defined);
        let Some(&stand_in) = defined.first() else {
            return false;
        };
        for column in &mut batch.inputs {
            for &lane in &undefined {
                column.set(lane, column.get(stand_in));
            }
        }
        true
    }

    /// Whether one try of the case alone crashes or hangs.
    pub(super) fn crashes_or_hangs(&self, form: Form, operands: Operands) -> anyhow::Result<bool> {
        let plan = Plan::alone(form, operands);
        match self.run_once(&plan, &mut self.filled_with(&plan, operands)) {
            Ok(fault) => Ok(fault.is_some()),
            Err(PrepareError::Refusal(_)) => Ok(false),
            Err(PrepareError::Other(error)) => Err(error),
        }
    }

    fn narrow(&self, plan: &Plan, batch: &mut Batch, fault: Fault) -> RunResult<()> {
        let cases: Vec<_> = (0..batch.len()).map(|lane| batch.operands(lane)).collect();
        let form = self.form_of(plan, 0);
        let operands = cases[0];
        let is_one_case = cases.iter().all(|&case| case == operands);
        let alone = is_one_case && *plan == Plan::alone(form, operands);
        let suspected = CrashOrHang {
            fault,
            form,
            operands,
            alone,
        };
        if alone {
            return self.confirm(plan, batch, suspected);
        }
        if cases.len() <= plan.slots.len() {
            for lane in 0..cases.len() {
                self.run_lane_alone(plan, batch, lane)?;
            }
            // No case fails alone, so if they still fail together, it is their program that does.
            return self.confirm(&with_buffers_for_index(plan), batch, suspected);
        }
        // The first case goes alone first, since a program that fails for any case fails for that
        // one too.
        self.run_lane_alone(plan, batch, 0)?;
        self.run_in_parts(&with_buffers_for_index(plan), &cases, batch)
    }

    /// A crash or hang counts only if it comes again.
    fn confirm(&self, plan: &Plan, batch: &mut Batch, suspected: CrashOrHang) -> RunResult<()> {
        match self.run_once(plan, batch)? {
            None => Ok(()),
            Some(_) => Err(suspected.into()),
        }
    }

    fn run_lane_alone(&self, plan: &Plan, batch: &mut Batch, lane: usize) -> RunResult<()> {
        let operands = batch.operands(lane);
        let alone = Plan::alone(self.form_of(plan, lane), operands);
        let mut single = self.filled_with(&alone, operands);
        self.run_or_narrow(&alone, &mut single)?;
        batch.set_results(lane, single.results(0));
        Ok(())
    }

    fn run_in_parts(&self, plan: &Plan, cases: &[Operands], batch: &mut Batch) -> RunResult<()> {
        let size = cases
            .len()
            .div_ceil(PARTS)
            .next_multiple_of(plan.slots.len());
        for (index, cases) in cases.chunks(size).enumerate() {
            let mut part = Batch::of(self.signature(), cases);
            self.run_or_narrow(plan, &mut part)?;
            for lane in 0..part.len() {
                batch.set_results(index * size + lane, part.results(lane));
            }
        }
        Ok(())
    }

    /// Gives the fault, if there was one.
    fn run_once(&self, plan: &Plan, batch: &mut Batch) -> PrepareResult<Option<Fault>> {
        match self.program(plan)?.evaluate(batch) {
            Ok(()) => Ok(None),
            Err(DeviceError::Fault(fault)) => {
                tracing::info!(kernel = self.kernel.name, cases = batch.len(), "{fault}");
                Ok(Some(fault))
            }
            Err(DeviceError::Refusal(refusal)) => Err(refusal.into()),
            Err(DeviceError::Other(error)) => Err(error.into()),
        }
    }
}

/// Part of a batch has no counter, so its operands must come from buffers.
fn with_buffers_for_index(plan: &Plan) -> Plan {
    match plan.slots[0].feeds[0] {
        Feed::Index => Plan::bulk(plan.mode, Feed::Buffer),
        _ => plan.clone(),
    }
}
