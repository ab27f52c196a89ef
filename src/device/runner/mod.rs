//! One kernel on one back end: runs any cases in any form, and narrows a crash or hang to the case
//! behind it.

mod elements;
mod error;
mod exclusion;
mod narrow;
mod reach;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

pub use error::{CrashOrHang, RunError, RunResult, catch_refusal};
use exclusion::Excluded;
pub use exclusion::Exclusions;

use crate::device::{Backend, DeviceId, PrepareResult, Program, Refusal, Sizes};
use crate::kernel::{Feed, Form, Kernel, Mode, Plan, Slot};
use crate::reference::{Batch, Contract, Operands, Results, Signature};

/// From so many cases on, a pipeline with more values in each invocation pays for itself.
const WORTH_A_PIPELINE: u64 = 1 << 24;

pub struct KernelRunner<'a> {
    pub backend: &'a dyn Backend,
    pub kernel: &'a Kernel,
    pub contract: &'a Contract,
    exclusions: Option<&'a Exclusions>,
    programs: RefCell<HashMap<Plan, Rc<dyn Program>>>,
    /// `None` until the back end has been asked.
    slots: Cell<Option<usize>>,
    sizes: OnceCell<Option<Sizes>>,
}

/// The cases that have the same constants, and so can share a slot of a plan.
struct SlotCases {
    slot: Slot,
    /// Their indices in a list of cases.
    indices: Vec<usize>,
}

impl<'a> KernelRunner<'a> {
    pub fn new(backend: &'a dyn Backend, kernel: &'a Kernel, contract: &'a Contract) -> Self {
        Self {
            backend,
            kernel,
            contract,
            exclusions: None,
            programs: RefCell::default(),
            slots: Cell::new(None),
            sizes: OnceCell::new(),
        }
    }

    /// From now on it does not run what is known to crash or hang. Such a case in a batch gets the
    /// right result.
    pub fn excluding(self, exclusions: &'a Exclusions) -> Self {
        Self {
            exclusions: Some(exclusions),
            ..self
        }
    }

    pub fn device(&self) -> &'a DeviceId {
        self.backend.device()
    }

    pub fn signature(&self) -> Signature {
        self.contract.signature
    }

    pub fn excluded(&self, form: Form) -> Excluded {
        match self.exclusions {
            Some(exclusions) => exclusions.in_form(form),
            None => Excluded::default(),
        }
    }

    pub fn is_excluded(&self, form: Form, operands: Operands) -> bool {
        self.excluded(form).holds(self.signature(), operands)
    }

    /// See [`Backend::modes`].
    pub fn modes(&self) -> PrepareResult<Vec<Mode>> {
        self.backend.modes(self.kernel)
    }

    /// Every operand from a buffer.
    pub fn buffer_form(&self, mode: Mode) -> Form {
        Form::buffers(self.signature().arity(), mode)
    }

    /// Every operand from a buffer, in the mode that users ship unless all of that crashes or
    /// hangs.
    pub fn plain_form(&self) -> Form {
        let mode = self.exclusions.map(Exclusions::main_mode);
        self.buffer_form(mode.unwrap_or_default())
    }

    /// The forms of one mode in which some operand is a constant.
    pub fn constant_forms(&self, mode: Mode) -> Vec<Form> {
        if !mode.takes_constants() {
            return Vec::new();
        }
        let feeds = self.backend.feeds(self.kernel);
        let mut forms = Form::all(self.signature().arity(), mode, feeds);
        forms.retain(|&form| form != self.buffer_form(mode));
        forms
    }

    pub fn takes_constants(&self, mode: Mode) -> bool {
        !self.constant_forms(mode).is_empty()
    }

    /// See [`Backend::max_slots`].
    pub fn slots(&self) -> PrepareResult<usize> {
        if let Some(slots) = self.slots.get() {
            return Ok(slots);
        }
        let slots = self.backend.max_slots(self.kernel)?;
        self.slots.set(Some(slots));
        Ok(slots)
    }

    /// The quickest plan for so many cases whose operands are not constants.
    pub fn plan_for(&self, cases: u64, mode: Mode, feed: Feed) -> PrepareResult<Plan> {
        let mut plan = Plan::bulk(mode, feed);
        if cases >= WORTH_A_PIPELINE && self.backend.properties().has_slow_invocations {
            let slots = plan.slots.len().max(self.slots()? / 2);
            plan.slots.resize(slots, plan.slots[0]);
        }
        Ok(plan)
    }

    pub fn program(&self, plan: &Plan) -> PrepareResult<Rc<dyn Program>> {
        if let Some(program) = self.programs.borrow().get(plan) {
            return Ok(program.clone());
        }
        let program = self.backend.prepare(self.kernel, plan)?;
        self.programs
            .borrow_mut()
            .insert(plan.clone(), program.clone());
        Ok(program)
    }

    /// The case in a program and dispatch of its own, with every lane the same.
    pub fn alone(&self, form: Form, operands: Operands) -> RunResult<Results> {
        self.repeated(&Plan::alone(form, operands), operands)
    }

    /// The case in every lane of a plan. If the lanes disagree, the result is that of the first to
    /// differ, or with a [`Self::call_shape`] the worst.
    pub fn repeated(&self, plan: &Plan, operands: Operands) -> RunResult<Results> {
        if self.is_excluded(self.form_of(plan, 0), operands) {
            return Err(Refusal::Excluded("the case crashes or hangs".into()).into());
        }
        if let Some(worst) = self.worst(plan, operands)? {
            return Ok(worst.results);
        }
        let mut batch = self.filled_with(plan, operands);
        self.run_or_narrow(plan, &mut batch)?;
        let first = batch.results(0);
        let mut others = (1..batch.len()).map(|lane| batch.results(lane));
        Ok(others.find(|&results| results != first).unwrap_or(first))
    }

    /// The cases in one form, with their results.
    pub fn evaluate(&self, form: Form, cases: &[Operands]) -> RunResult<Batch> {
        let mut batch = Batch::of(self.signature(), cases);
        if form.has_constants() {
            let cases: Vec<_> = cases.iter().map(|&operands| (form, operands)).collect();
            for (lane, results) in self.evaluate_mixed(&cases)?.into_iter().enumerate() {
                batch.set_results(lane, results);
            }
        } else if !cases.is_empty() {
            self.run_buffers(form.mode, &mut batch)?;
            self.try_first_everywhere(form.mode, &mut batch)?;
        }
        Ok(batch)
    }

    /// The results of cases in several forms of one mode, from as few programs as their constants
    /// allow.
    pub fn evaluate_mixed(&self, cases: &[(Form, Operands)]) -> RunResult<Vec<Results>> {
        let mut results = vec![Results::default(); cases.len()];
        let mut groups: Vec<SlotCases> = Vec::new();
        let mut positions = HashMap::new();
        for (index, &(form, operands)) in cases.iter().enumerate() {
            if self.is_excluded(form, operands) {
                results[index] = self.contract.expected(operands);
                continue;
            }
            let slot = form.slot(operands);
            let position = *positions.entry(slot).or_insert(groups.len());
            if position == groups.len() {
                groups.push(SlotCases {
                    slot,
                    indices: Vec::new(),
                });
            }
            groups[position].indices.push(index);
        }
        for groups in groups.chunks(self.slots()?) {
            let (plan, order) = lay_out(cases[0].0.mode, groups);
            let operands: Vec<_> = order.iter().map(|&index| cases[index].1).collect();
            let mut batch = Batch::of(self.signature(), &operands);
            self.run_or_narrow(&plan, &mut batch)?;
            for (lane, index) in order.into_iter().enumerate() {
                results[index] = batch.results(lane);
            }
        }
        Ok(results)
    }

    pub fn run_buffers(&self, mode: Mode, batch: &mut Batch) -> RunResult<()> {
        self.run(&Plan::bulk(mode, Feed::Buffer), batch)?;
        Ok(())
    }

    /// Evaluates a batch under a plan without constants, and says how many of its cases were
    /// excluded.
    pub fn run(&self, plan: &Plan, batch: &mut Batch) -> RunResult<u64> {
        let signature = self.signature();
        let excluded = self.excluded(self.form_of(plan, 0));
        if excluded.is_empty() {
            self.run_or_narrow(plan, batch)?;
            return Ok(0);
        }
        if excluded.is_whole_form() {
            let reason =
                "it crashes or hangs on too many cases to go round; --range can leave them out";
            return Err(Refusal::Excluded(reason.into()).into());
        }
        let (left_out, kept): (Vec<_>, Vec<_>) =
            (0..batch.len()).partition(|&lane| excluded.holds(signature, batch.operands(lane)));
        let mut rest = batch.select(signature, &kept);
        if !rest.is_empty() {
            self.run_or_narrow(&Plan::bulk(plan.mode, Feed::Buffer), &mut rest)?;
        }
        for (index, &lane) in kept.iter().enumerate() {
            batch.set_results(lane, rest.results(index));
        }
        for &lane in &left_out {
            batch.set_results(lane, self.contract.expected(batch.operands(lane)));
        }
        Ok(left_out.len() as u64)
    }

    /// A batch with one case in each of the plan's slots.
    fn filled_with(&self, plan: &Plan, operands: Operands) -> Batch {
        Batch::of(self.signature(), &vec![operands; plan.slots.len()])
    }

    /// The form of one lane of a plan. Operands made from the lane's index count as buffers.
    fn form_of(&self, plan: &Plan, lane: usize) -> Form {
        let slot = plan.slots[lane % plan.slots.len()];
        let mut form = self.buffer_form(plan.mode);
        for index in 0..form.arity {
            if slot.feeds[index] != Feed::Index {
                form.feeds[index] = slot.feeds[index];
            }
        }
        form
    }
}

/// A plan with a slot for each group, and the index of the case in each lane of its batch. Groups
/// are repeated up to a power of two, and a small group's cases until the largest has run.
fn lay_out(mode: Mode, groups: &[SlotCases]) -> (Plan, Vec<usize>) {
    let width = groups.len().next_power_of_two();
    let columns: Vec<_> = groups.iter().cycle().take(width).collect();
    let rows = groups.iter().map(|group| group.indices.len()).max();
    let mut order = Vec::new();
    for row in 0..rows.unwrap_or(0) {
        for group in &columns {
            order.push(group.indices[row % group.indices.len()]);
        }
    }
    let slots = columns.iter().map(|group| group.slot).collect();
    (Plan { mode, slots }, order)
}
