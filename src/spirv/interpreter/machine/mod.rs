//! The machine that runs one invocation of a module, along one path.
//!
//! This file has its state. Each file beside it runs one kind of instruction, and `control` is
//! where a run starts.

mod buffers;
mod composites;
mod compute;
mod conformant;
mod control;
mod floats;
mod formulas;
mod integers;
mod memory;
mod moves;
mod relaxed;
mod uncertain;

use std::collections::HashMap;

use rspirv::dr::Instruction;
use rspirv::spirv::Word;

use super::invocation::{Invocation, Place};
use super::search::{Forks, SearchOptions};
use super::trace::{EmulatedStep, TraceStep};
use super::value::{TypedScalar, Value};
use super::value_set::ValueSet;
use crate::spirv::module::Module;
use crate::spirv::opcode::Opcode;
use crate::spirv::query::id;
use crate::spirv::stop::{OrStop, unmodelled};

const MAX_STEPS: usize = 200_000;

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
}

pub struct Machine<'a, 'device> {
    module: &'a Module,
    invocation: &'a Invocation<'a>,
    device: DeviceModel<'device>,
    /// By id. SPIR-V has no recursion, so one table serves all calls.
    values: Vec<Option<Value>>,
    /// The contents of the variables that lie in no buffer.
    variables: HashMap<Word, Value>,
    /// The bits that a relaxed integer has on this path.
    relaxed_width: Option<usize>,
    steps: usize,
    /// How many conditions that could be anything this path has decided.
    free_conditions: usize,

    pub stored: HashMap<Place, TypedScalar>,
    pub value_sets: Vec<ValueSet>,
    /// Whether one of them runs from a subnormal to zero only because that may be flushed.
    pub spans_a_flush: bool,
    pub trace: Vec<TraceStep>,
    /// Each integer arithmetic instruction that has run, once.
    pub integer_instructions: Vec<Opcode>,
    pub looped: bool,
}

impl<'a, 'device> Machine<'a, 'device> {
    pub fn new(
        module: &'a Module,
        invocation: &'a Invocation<'a>,
        device: DeviceModel<'device>,
    ) -> Self {
        Self {
            module,
            invocation,
            device,
            values: vec![None; module.id_bound],
            variables: HashMap::new(),
            relaxed_width: None,
            steps: 0,
            free_conditions: 0,
            stored: HashMap::new(),
            value_sets: Vec::new(),
            spans_a_flush: false,
            trace: Vec::new(),
            integer_instructions: Vec::new(),
            looped: false,
        }
    }

    fn value(&self, id: Word) -> OrStop<&Value> {
        match self.values.get(id as usize) {
            Some(Some(value)) => Ok(value),
            _ => unmodelled("a value of a kind that it does not know"),
        }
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
        if self.steps > MAX_STEPS {
            return unmodelled(format_args!("a run of over {MAX_STEPS} steps"));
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
