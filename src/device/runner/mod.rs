//! One kernel on one back end: runs any cases in any form, and narrows a crash or hang to the case behind it.

mod error;
mod exclusion;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
pub use error::{CrashOrHang, RunError, RunResult, catch_refusal};
pub use exclusion::{Excluded, Exclusions};

use crate::device::{Backend, DeviceError, Fault, PrepareError, PrepareResult, Program, Refusal};
use crate::kernel::{Feed, Form, Kernel, Mode, Plan, Slot};
use crate::reference::{Batch, Contract, Operands, Results};

/// Each level of narrowing waits out one hang, so few and wide levels are best.
const PARTS: usize = 16;
/// From so many cases on, a pipeline with more values in each invocation pays for itself.
const WORTH_A_PIPELINE: u64 = 1 << 24;

pub struct KernelRunner<'a> {
    pub backend: &'a dyn Backend,
    pub kernel: &'a Kernel,
    pub contract: &'a Contract,
    exclusions: Option<&'a Exclusions>,
    programs: RefCell<HashMap<Plan, Rc<dyn Program>>>,
    slots: OnceCell<usize>,
}

impl<'a> KernelRunner<'a> {
    pub fn new(backend: &'a dyn Backend, kernel: &'a Kernel, contract: &'a Contract) -> Self {
        Self {
            backend,
            kernel,
            contract,
            exclusions: None,
            programs: RefCell::default(),
            slots: OnceCell::new(),
        }
    }

    /// From now on it does not run what is known to crash or hang. Such a case in a batch gets the right result.
    pub fn excluding(self, exclusions: &'a Exclusions) -> Self {
        Self {
            exclusions: Some(exclusions),
            ..self
        }
    }

    pub fn excluded(&self, form: Form) -> Excluded {
        self.exclusions
            .map(|exclusions| exclusions.in_form(form))
            .unwrap_or_default()
    }

    /// Every operand from a buffer, in the mode that users ship unless all of that crashes.
    pub fn plain_form(&self) -> Form {
        let mode = self
            .exclusions
            .map(Exclusions::main_mode)
            .unwrap_or_default();
        Form::buffers(self.contract.signature.arity(), mode)
    }

    /// The forms of one mode, all buffers first.
    pub fn forms(&self, mode: Mode) -> Vec<Form> {
        let feeds = self.backend.feeds(self.kernel);
        Form::all(
            self.contract.signature.arity(),
            mode,
            if mode.takes_constants() {
                feeds
            } else {
                &feeds[..1]
            },
        )
    }

    pub fn slots(&self) -> PrepareResult<usize> {
        match self.slots.get() {
            Some(&slots) => Ok(slots),
            None => self
                .backend
                .slots(self.kernel)
                .map(|slots| *self.slots.get_or_init(|| slots)),
        }
    }

    /// The quickest plan for so many cases whose operands are not constants.
    pub fn plan_for(&self, cases: u64, mode: Mode, feed: Feed) -> PrepareResult<Plan> {
        let mut plan = Plan::bulk(mode, feed);
        if cases >= WORTH_A_PIPELINE && self.backend.has_slow_invocations() {
            plan.slots
                .resize((self.slots()? / 2).max(plan.slots.len()), plan.slots[0]);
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

    /// The case in every lane of a plan. If the lanes disagree, the result is that of the first to differ.
    pub fn repeated(&self, plan: &Plan, operands: Operands) -> RunResult<Results> {
        let mut batch = Batch::of(self.contract.signature, &vec![operands; plan.slots.len()]);
        if self
            .excluded(self.form_of(plan, 0))
            .holds(self.contract.signature, operands)
        {
            return Err(Refusal::Rejected("the case crashes or hangs".into()).into());
        }
        self.run_all(plan, &mut batch)?;
        let mut lanes = (0..batch.len()).map(|lane| batch.results(lane));
        Ok(lanes
            .find(|&results| results != batch.results(0))
            .unwrap_or(batch.results(0)))
    }

    /// The cases in one form, with their results.
    pub fn evaluate(&self, form: Form, cases: &[Operands]) -> RunResult<Batch> {
        let mut batch = Batch::of(self.contract.signature, cases);
        if form.has_constants() {
            let cases: Vec<_> = cases.iter().map(|&operands| (form, operands)).collect();
            self.evaluate_mixed(&cases)?
                .into_iter()
                .enumerate()
                .for_each(|(lane, results)| batch.set_results(lane, results));
        } else if !cases.is_empty() {
            self.run_buffers(form.mode, &mut batch)?;
        }
        Ok(batch)
    }

    /// The results of cases in several forms of one mode, from as few programs as their constants allow.
    pub fn evaluate_mixed(&self, cases: &[(Form, Operands)]) -> RunResult<Vec<Results>> {
        let (mut groups, mut positions) = (Vec::<(Slot, Vec<usize>)>::new(), HashMap::new());
        let mut results = vec![[0; 2]; cases.len()];
        for (index, &(form, operands)) in cases.iter().enumerate() {
            if self.excluded(form).holds(self.contract.signature, operands) {
                results[index] = self.contract.expected(operands);
                continue;
            }
            let position = *positions.entry(form.slot(operands)).or_insert(groups.len());
            if position == groups.len() {
                groups.push((form.slot(operands), Vec::new()));
            }
            groups[position].1.push(index);
        }
        for groups in groups.chunks(self.slots()?) {
            let columns: Vec<_> = groups
                .iter()
                .cycle()
                .take(groups.len().next_power_of_two())
                .collect();
            let rows = groups
                .iter()
                .map(|(_, members)| members.len())
                .max()
                .unwrap_or(0);
            let order: Vec<_> = (0..rows)
                .flat_map(|row| {
                    columns
                        .iter()
                        .map(move |(_, members)| members[row % members.len()])
                })
                .collect();
            let mut batch = Batch::of(
                self.contract.signature,
                &order
                    .iter()
                    .map(|&index| cases[index].1)
                    .collect::<Vec<_>>(),
            );
            self.run_all(
                &Plan {
                    mode: cases[0].0.mode,
                    slots: columns.iter().map(|(slot, _)| *slot).collect(),
                },
                &mut batch,
            )?;
            order
                .into_iter()
                .enumerate()
                .for_each(|(lane, index)| results[index] = batch.results(lane));
        }
        Ok(results)
    }

    pub fn run_buffers(&self, mode: Mode, batch: &mut Batch) -> RunResult<()> {
        self.run(&Plan::bulk(mode, Feed::Buffer), batch).map(drop)
    }

    /// Evaluates a batch under a plan without constants, and says how many of its cases were excluded.
    pub fn run(&self, plan: &Plan, batch: &mut Batch) -> RunResult<u64> {
        let signature = self.contract.signature;
        let excluded = self.excluded(self.form_of(plan, 0));
        if excluded.is_empty() {
            return self.run_all(plan, batch).map(|()| 0);
        }
        if excluded.is_whole_form() {
            let reason =
                "it crashes or hangs on too many cases to go round; --range can leave them out";
            return Err(Refusal::Rejected(reason.into()).into());
        }
        let (left_out, kept): (Vec<_>, Vec<_>) =
            (0..batch.len()).partition(|&lane| excluded.holds(signature, batch.operands(lane)));
        let mut rest = batch.select(signature, &kept);
        if !rest.is_empty() {
            self.run_all(&Plan::bulk(plan.mode, Feed::Buffer), &mut rest)?;
        }
        for (index, &lane) in kept.iter().enumerate() {
            batch.set_results(lane, rest.results(index));
        }
        for &lane in &left_out {
            batch.set_results(lane, self.contract.expected(batch.operands(lane)));
        }
        Ok(left_out.len() as u64)
    }

    /// Whether one try of the case alone crashes or hangs.
    fn crashes_or_hangs(&self, form: Form, operands: Operands) -> Result<bool> {
        let plan = Plan::alone(form, operands);
        let mut batch = Batch::of(self.contract.signature, &vec![operands; plan.slots.len()]);
        match self.attempt(&plan, &mut batch) {
            Ok(fault) => Ok(fault.is_some()),
            Err(PrepareError::Refusal(_)) => Ok(false),
            Err(PrepareError::Other(error)) => Err(error),
        }
    }

    /// The form of one lane of a plan. Operands made from the lane's index count as buffers.
    fn form_of(&self, plan: &Plan, lane: usize) -> Form {
        let slot = plan.slots[lane % plan.slots.len()];
        let mut form = Form::buffers(self.contract.signature.arity(), plan.mode);
        for index in (0..form.arity).filter(|&index| slot.feeds[index] != Feed::Index) {
            form.feeds[index] = slot.feeds[index];
        }
        form
    }

    /// Evaluates a batch. If that crashes or hangs, it goes on in ever smaller parts, until either all have been run
    /// (the batch was only slow, or the crash a passing one) or one case is left: a [`CrashOrHang`].
    fn run_all(&self, plan: &Plan, batch: &mut Batch) -> RunResult<()> {
        let Some(fault) = self.attempt(plan, batch)? else {
            return Ok(());
        };
        let (signature, slots) = (self.contract.signature, &plan.slots);
        let cases: Vec<_> = (0..batch.len()).map(|lane| batch.operands(lane)).collect();
        let form = |lane: usize| self.form_of(plan, lane);
        let uniform = cases.iter().all(|&operands| operands == cases[0]);
        let crash = |fault, alone| {
            CrashOrHang {
                fault,
                form: form(0),
                operands: cases[0],
                alone,
            }
            .into()
        };
        if uniform && *plan == Plan::alone(form(0), cases[0]) {
            return self
                .attempt(plan, batch)?
                .map_or(Ok(()), |_| Err(crash(fault, true)));
        }
        // The first case goes alone first, since a program that fails for any case fails for that one too.
        let few = cases.len() <= slots.len();
        for (lane, &operands) in cases
            .iter()
            .enumerate()
            .take(if few { cases.len() } else { 1 })
        {
            let alone = Plan::alone(form(lane), operands);
            let mut single = Batch::of(signature, &vec![operands; alone.slots.len()]);
            self.run_all(&alone, &mut single)?;
            batch.set_results(lane, single.results(0));
        }
        let plan = &if slots[0].feeds[0] == Feed::Index {
            Plan::bulk(plan.mode, Feed::Buffer)
        } else {
            plan.clone()
        };
        if few {
            // No case fails alone, so if they still fail together, it is their program that does.
            return self
                .attempt(plan, batch)?
                .map_or(Ok(()), |_| Err(crash(fault, false)));
        }
        let size = cases.len().div_ceil(PARTS).next_multiple_of(slots.len());
        for (index, part) in cases.chunks(size).enumerate() {
            let mut part = Batch::of(signature, part);
            self.run_all(plan, &mut part)?;
            (0..part.len())
                .for_each(|lane| batch.set_results(index * size + lane, part.results(lane)));
        }
        Ok(())
    }

    fn attempt(&self, plan: &Plan, batch: &mut Batch) -> PrepareResult<Option<Fault>> {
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
