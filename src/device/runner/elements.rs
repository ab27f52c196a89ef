//! Running cases where a result can depend on its element and on the size of the call.

use super::KernelRunner;
use super::error::RunResult;
use crate::device::positions::{CallShape, Placement, PositionSearch};
use crate::device::{DeviceError, PrepareResult, Sizes, WriteFault};
use crate::kernel::{Feed, Form, Mode, Plan};
use crate::reference::{Batch, Cause, MAX_OPERANDS, Mismatch, Operands, Results};

/// In a form with no length, a list of so few cases has each tried at every element.
const FEW_CASES: usize = 16;
/// In a form with a length, the first cases of any list are, as long as they fill no more lanes.
const LANES_FOR_FIRST_CASES: usize = 1 << 18;
const LANES_FOR_EVERYWHERE: usize = 1 << 20;
/// The share of a back end's affordable calls that those take.
const CALLS_PER_FIRST_CASE: u32 = 8;

impl KernelRunner<'_> {
    /// See [`Backend::sizes`](crate::device::Backend::sizes).
    pub fn sizes(&self) -> PrepareResult<Option<&Sizes>> {
        if self.sizes.get().is_none() {
            let sizes = self.backend.sizes(self.kernel)?;
            self.sizes.get_or_init(|| sizes);
        }
        Ok(self.sizes.get().and_then(Option::as_ref))
    }

    /// `None` if the program's results do not depend on a case's place in the batch.
    pub fn call_shape(&self, plan: &Plan) -> PrepareResult<Option<CallShape>> {
        let by_length = (plan.mode.length > 0).then_some(CallShape {
            elements: plan.mode.length as usize,
            shared: [false; MAX_OPERANDS],
            replaced: [None; 2],
        });
        Ok(self.program(plan)?.call_shape().or(by_length))
    }

    /// The operands that have one value in a whole call.
    pub fn shared_operands(&self, mode: Mode) -> PrepareResult<[bool; MAX_OPERANDS]> {
        let shape = self.call_shape(&Plan::bulk(mode, Feed::Buffer))?;
        Ok(shape.map(|shape| shape.shared).unwrap_or_default())
    }

    /// Where the case gets its worst result. `None` if the plan has no [`CallShape`].
    pub fn worst(&self, plan: &Plan, operands: Operands) -> RunResult<Option<Placement>> {
        let Some(search) = self.position_search(plan)? else {
            return Ok(None);
        };
        let placement = search.worst(operands, |batch| self.run(plan, batch).map(drop))?;
        Ok(Some(placement))
    }

    /// Gives the first cases of an evaluated batch the worst results that they get at any element.
    pub(super) fn try_first_everywhere(&self, mode: Mode, batch: &mut Batch) -> RunResult<()> {
        let plan = Plan::bulk(mode, Feed::Buffer);
        let Some(search) = self.position_search(&plan)? else {
            return Ok(());
        };
        let count = match mode.length {
            0 if batch.len() <= FEW_CASES => batch.len(),
            0 | 1 => return Ok(()),
            length => {
                let calls = self.sizes()?.map_or(0, |sizes| sizes.affordable_calls);
                let affordable = (calls / CALLS_PER_FIRST_CASE) as usize;
                let most = affordable.min(LANES_FOR_FIRST_CASES / length as usize);
                batch.len().min(most.max(1))
            }
        };
        let cases: Vec<_> = (0..count).map(|lane| batch.operands(lane)).collect();
        let worst = search.worst_of_each(&cases, |calls| self.run(&plan, calls).map(drop))?;
        for (lane, results) in worst.into_iter().enumerate() {
            batch.set_results(lane, results);
        }
        Ok(())
    }

    /// As [`Self::evaluate`], but with each case at many elements, and a wrong result if it gets one
    /// at any. In a form with a length it is at every element, and the batch has only as many of the
    /// first cases as that leaves time for.
    pub fn evaluate_everywhere(&self, form: Form, cases: &[Operands]) -> RunResult<Batch> {
        if form.has_constants() || cases.is_empty() {
            return self.evaluate(form, cases);
        }
        let shape = self.call_shape(&Plan::bulk(form.mode, Feed::Buffer))?;
        let Some(shape) = shape.filter(|shape| !shape.shared.contains(&true)) else {
            return self.evaluate(form, cases);
        };
        let elements = shape.elements;
        let mut count = cases.len();
        let mut calls = count.div_ceil(elements);
        if form.mode.length > 0 {
            count = count.min((LANES_FOR_EVERYWHERE / elements).max(1));
            calls = count;
        }
        let case_at = |lane: usize| match form.mode.length {
            0 => lane % count,
            _ => (lane / elements + lane % elements) % count,
        };
        let lanes: Vec<_> = (0..calls * elements).map(case_at).collect();
        let mut batch = Batch::of(self.signature(), &cases[..count]);
        let mut spread = batch.select(self.signature(), &lanes);
        self.run_buffers(form.mode, &mut spread)?;
        let mut kept: Vec<Option<Results>> = vec![None; count];
        for (lane, &case) in lanes.iter().enumerate() {
            let results = spread.results(lane);
            let is_right = |got| Mismatch::confirm(self.contract, cases[case], got).is_none();
            if kept[case].is_none_or(|earlier| earlier != results && is_right(earlier)) {
                kept[case] = Some(results);
                batch.set_results(case, results);
            }
        }
        Ok(batch)
    }

    fn position_search(&self, plan: &Plan) -> PrepareResult<Option<PositionSearch<'_>>> {
        let reference = &*self.kernel.reference;
        let shape = self.call_shape(plan)?;
        Ok(shape.map(|shape| PositionSearch { reference, shape }))
    }

    /// The same form at the least size, if a shader gives the case these results there too, and else
    /// the form itself. The interpreter has far less to run there.
    pub fn least_alike(&self, form: Form, operands: Operands, got: Results) -> RunResult<Form> {
        if !self.backend.properties().runs_spirv {
            return Ok(form);
        }
        let Some(sizes) = self.sizes()? else {
            return Ok(form);
        };
        let least = form.with_length(sizes.step);
        if least == form || self.is_excluded(least, operands) {
            return Ok(form);
        }
        let results = self.evaluate(least, &[operands])?.results(0);
        let is_alike = self.signature().same(results, got);
        Ok(if is_alike { least } else { form })
    }

    /// How a call with this case at every element writes wrongly in one way, if it does.
    pub fn write_fault(
        &self,
        form: Form,
        operands: Operands,
        cause: Cause,
    ) -> RunResult<Option<WriteFault>> {
        let faults = self.write_faults(form, &[operands])?;
        Ok(faults.into_iter().find(|fault| fault.cause == cause))
    }

    /// See [`Program::write_faults`](crate::device::Program::write_faults).
    pub fn write_faults(&self, form: Form, cases: &[Operands]) -> RunResult<Vec<WriteFault>> {
        let plan = Plan::bulk(form.mode, Feed::Buffer);
        let excluded = self.excluded(form);
        let mut cases = cases.to_vec();
        cases.retain(|&operands| !excluded.holds(self.signature(), operands));
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        let mut batch = Batch::of(self.signature(), &cases);
        match self.program(&plan)?.write_faults(&batch) {
            Ok(faults) => Ok(faults),
            Err(DeviceError::Refusal(refusal)) => Err(refusal.into()),
            Err(DeviceError::Other(error)) => Err(error.into()),
            Err(DeviceError::Fault(_)) => {
                self.run_or_narrow(&plan, &mut batch)?;
                Ok(Vec::new())
            }
        }
    }
}
