//! The machine that runs invocations of a module, along one path.
//!
//! This file has its state. Each file beside it runs one kind of instruction, and `workgroup` is
//! where a run starts.

mod atomics;
mod buffers;
mod built_ins;
mod composites;
mod compute;
mod conformant;
mod control;
mod floats;
mod focus;
mod formulas;
mod globals;
mod integers;
mod layout;
mod memory;
mod moves;
mod relaxed;
mod results;
mod shared;
mod subgroup;
mod thread;
mod tracked_compute;
mod tracking;
mod uncertain;
mod wide;
mod wide_integers;
mod workgroup;

use std::collections::BTreeMap;

use rspirv::dr::Instruction;
use rspirv::spirv::Word;

use self::buffers::Stored;
use self::focus::Focus;
use self::shared::SharedMemory;
use self::thread::Thread;
use self::tracked_compute::Mark;
use super::dependencies::Dependencies;
use super::footprint::Store;
use super::invocation::{Invocation, Place};
use super::search::{Forks, SearchOptions};
use super::trace::{EmulatedStep, TraceStep};
use super::value::Value;
use super::value_set::ValueSet;
use super::widening::{WideState, Widening};
use crate::spirv::module::Module;
use crate::spirv::query::id;
use crate::spirv::stop::{OrStop, Undefined, unmodelled};

/// A run may take so many steps, and more for each byte of its buffers and each invocation.
const BASE_STEPS: usize = 200_000;
const STEPS_PER_BYTE: usize = 256;
const STEPS_PER_INVOCATION: usize = 20_000;
const MAX_STEPS: usize = 20_000_000;

/// The device that the machine stands for.
pub enum DeviceModel<'a> {
    /// IEEE 754, with every result correctly rounded.
    Ideal,
    /// Every conformant device at once. Floats are intervals, and where devices part in other ways,
    /// `forks` picks one path.
    Conformant {
        forks: &'a mut Forks,
        options: SearchOptions,
        observed: &'a [(Place, u64)],
    },
    /// One device, whose every arithmetic result the caller picks.
    Emulated(&'a mut dyn FnMut(&EmulatedStep) -> u64),
    /// The ideal device, but some instructions have unbounded precision and range.
    Wide(Widening<'a>),
}

pub struct Machine<'a, 'device> {
    module: &'a Module,
    invocation: &'a Invocation<'a>,
    device: DeviceModel<'device>,
    /// The workgroup that is running, counted through the dispatch.
    workgroup: u64,
    /// The invocation that is running.
    thread: Thread<'a>,
    threads_started: u32,
    /// The declarations of the global variables that each invocation has to itself.
    own_globals: Vec<&'a Instruction>,
    shared: SharedMemory,
    stored: BTreeMap<Place, Stored>,
    /// Kept only for a whole shader.
    dependencies: Option<Dependencies>,
    /// Where each component of the instruction being computed ended.
    component_ends: Vec<Mark>,
    /// Only in an experiment on a whole shader.
    focus: Option<Focus<'device>>,
    /// The bits that a relaxed integer has on this path.
    relaxed_width: Option<usize>,
    pub steps: usize,
    /// The steps that its buffers allow it.
    step_allowance: usize,
    /// How many conditions that could be anything this path has decided.
    free_conditions: usize,

    pub store_log: Vec<Store>,
    /// The first write past the end of a buffer. The run goes on without it.
    pub overrun: Option<Undefined>,
    /// Why a conformant device may give results that no path does. It completes "the interpreter
    /// cannot bound".
    pub doubt: Option<&'static str>,
    pub value_sets: Vec<ValueSet>,
    /// Whether one of them runs from a subnormal to zero only because that may be flushed.
    pub spans_a_flush: bool,
    pub trace: Vec<TraceStep>,
    pub looped: bool,
    pub wide: WideState,
}

impl<'a, 'device> Machine<'a, 'device> {
    pub fn new(
        module: &'a Module,
        invocation: &'a Invocation<'a>,
        device: DeviceModel<'device>,
    ) -> Self {
        let is_emulated = matches!(device, DeviceModel::Emulated(_));
        let bytes: usize = invocation.inputs.iter().map(|(_, own)| own.len()).sum();
        Self {
            module,
            invocation,
            device,
            workgroup: 0,
            thread: Thread {
                values: vec![None; module.id_bound],
                ..Thread::default()
            },
            threads_started: 0,
            own_globals: Vec::new(),
            shared: SharedMemory::default(),
            stored: BTreeMap::new(),
            dependencies: (invocation.grid.is_some() && !is_emulated).then(Dependencies::default),
            component_ends: Vec::new(),
            focus: None,
            relaxed_width: None,
            steps: 0,
            step_allowance: BASE_STEPS + STEPS_PER_BYTE * bytes,
            free_conditions: 0,
            store_log: Vec::new(),
            overrun: None,
            doubt: None,
            value_sets: Vec::new(),
            spans_a_flush: false,
            trace: Vec::new(),
            looped: false,
            wide: WideState::default(),
        }
    }

    /// For a run of which only the stores are wanted.
    pub fn untracked(mut self) -> Self {
        self.dependencies = None;
        self
    }

    fn value(&self, id: Word) -> OrStop<&Value> {
        self.thread.value(id)
    }

    fn operand(&self, instruction: &Instruction, index: usize) -> OrStop<&Value> {
        self.value(id(instruction, index)?)
    }

    /// The values of an instruction's operands from this index on.
    fn operands_from(&self, instruction: &Instruction, first: usize) -> OrStop<Vec<Value>> {
        (first..instruction.operands.len())
            .map(|index| self.operand(instruction, index).cloned())
            .collect()
    }

    /// Counts work, so that no module can take unbounded time or memory.
    fn spend(&mut self, steps: usize) -> OrStop<()> {
        self.steps += steps;
        let allowance = self.step_allowance + STEPS_PER_INVOCATION * self.threads_started as usize;
        if self.steps > allowance.min(MAX_STEPS) {
            return unmodelled("a run of so many steps");
        }
        Ok(())
    }

    /// `None` unless the machine stands for every conformant device.
    fn search(&self) -> Option<SearchOptions> {
        match self.device {
            DeviceModel::Conformant { options, .. } => Some(options),
            _ => None,
        }
    }

    /// Whether it tries examples of what it cannot bound.
    fn samples(&self) -> bool {
        self.search().is_some_and(|options| options.samples)
    }

    /// Which of so many ways this path takes. A single device takes the first.
    fn choose(&mut self, ways: usize) -> usize {
        match &mut self.device {
            DeviceModel::Conformant { forks, .. } => forks.choose(ways),
            _ => 0,
        }
    }

    /// Forks: false on the first path, and true on the second.
    fn on_second_path(&mut self) -> bool {
        self.choose(2) == 1
    }

    /// Forks: true on the first path, and false on the second.
    fn on_first_path(&mut self) -> bool {
        !self.on_second_path()
    }
}
