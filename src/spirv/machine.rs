//! One invocation of a module: constants, control flow and calls.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, Word};

use super::assess::Search;
use super::interpret::{Invocation, Place};
use super::module::{Module, id, literal};
use super::relaxed::{RELAXED, only_truncates};
use super::trace::{Choice, Step};
use super::uncertain::Range;
use super::value::{Name, Run, Scalar, Stop, Undefined, Value, malformed, unmodelled};
use crate::number::Dtype;

const MAX_STEPS: usize = 200_000;
const MAX_CALL_DEPTH: usize = 64;
/// One path decides at most so many conditions that could be anything.
const MAX_FREE_CONDITIONS: usize = 32;

/// The device that the machine stands for.
pub enum Device<'a> {
    /// IEEE 754, with every result correctly rounded.
    Ideal,
    /// Every conformant device at once: floats are spans, and a [`Forks`] takes one path where devices part.
    Conformant {
        forks: &'a mut Forks,
        search: Search,
        observed: &'a [(Place, u64)],
    },
    /// One device, whose every arithmetic result the caller picks.
    Emulated(&'a mut dyn FnMut(&Choice) -> u64),
}

/// Walks the tree of choices depth first, one path a run.
#[derive(Default)]
pub struct Forks {
    /// The branch taken, and how many there are.
    path: Vec<(usize, usize)>,
    depth: usize,
}

impl Forks {
    pub fn choose(&mut self, count: usize) -> usize {
        if self.depth == self.path.len() {
            self.path.push((0, count));
        }
        self.depth += 1;
        self.path[self.depth - 1].0
    }

    /// Moves to the next path, unless that was the last.
    pub fn advance(&mut self) -> bool {
        self.depth = 0;
        while let Some((taken, count)) = self.path.pop() {
            if taken + 1 < count {
                self.path.push((taken + 1, count));
                return true;
            }
        }
        false
    }
}

pub struct Machine<'a, 'device> {
    pub module: &'a Module,
    pub invocation: &'a Invocation<'a>,
    pub device: Device<'device>,
    /// By id. SPIR-V has no recursion, so one table serves all calls.
    values: Vec<Option<Value>>,
    pub variables: HashMap<Word, Value>,
    pub stored: HashMap<Place, (Scalar, Dtype)>,
    pub ranges: Vec<Range>,
    /// Whether one of them runs from a subnormal to zero only because that may be flushed.
    pub made_flush_span: bool,
    /// The bits that a relaxed integer has on this path.
    pub relaxed_width: Option<usize>,
    pub trace: Vec<Step>,
    /// Each integer arithmetic instruction that has run, once.
    pub integer_instructions: Vec<Name>,
    pub looped: bool,
    steps: usize,
    free_conditions: usize,
}

impl<'a, 'device> Machine<'a, 'device> {
    pub fn new(
        module: &'a Module,
        invocation: &'a Invocation<'a>,
        device: Device<'device>,
    ) -> Self {
        let (variables, stored) = Default::default();
        Self {
            module,
            invocation,
            device,
            values: vec![None; module.bound],
            variables,
            stored,
            ranges: Vec::new(),
            made_flush_span: false,
            relaxed_width: None,
            trace: Vec::new(),
            integer_instructions: Vec::new(),
            looped: false,
            steps: 0,
            free_conditions: 0,
        }
    }

    pub fn run(&mut self) -> Run<()> {
        for global in self
            .module
            .source
            .types_global_values
            .iter()
            .filter(|global| global.result_type.is_some())
        {
            // A global that cannot be modelled matters only if it is used.
            if let Ok(value) = self.global(global) {
                self.define(global.result_id, value);
            }
        }
        self.call(self.module.entry, Vec::new(), 0).map(drop)
    }

    pub fn value(&self, id: Word) -> Run<&Value> {
        self.values
            .get(id as usize)
            .and_then(Option::as_ref)
            .map_or_else(|| unmodelled("a value of a kind that it does not know"), Ok)
    }

    pub fn operand(&self, instruction: &Instruction, index: usize) -> Run<&Value> {
        self.value(id(instruction, index)?)
    }

    /// The bits of a value that steers the program: a condition, a selector or an index.
    pub fn steer(&mut self, instruction: &Instruction, index: usize) -> Run<u64> {
        let scalar = self.operand(instruction, index)?.scalar()?;
        self.settle(scalar).map_err(Scalar::steering)
    }

    /// Whether a condition holds on this path, or else what to pass on in place of what it selects.
    pub fn decide(&mut self, condition: Scalar) -> Result<bool, Scalar> {
        if condition != Scalar::Free {
            return self.settle(condition).map(|bits| bits != 0);
        }
        // It explains the result of either choice, and no other. Nothing is certain, though: it may be poison.
        if !self.samples() || self.free_conditions == MAX_FREE_CONDITIONS {
            return Err(Scalar::Unknown("a choice that a value with no bound makes"));
        }
        self.free_conditions += 1;
        Ok(self.choose(2) == 1)
    }

    fn branches(&mut self, instruction: &Instruction) -> Run<bool> {
        let condition = match self.operand(instruction, 0)?.scalar()? {
            Scalar::Poison(_) if self.samples() => Scalar::Free,
            condition => condition,
        };
        self.decide(condition).map_err(Scalar::steering)
    }

    /// Counts work, so that no module can take unbounded time or memory.
    pub fn spend(&mut self, steps: usize) -> Run<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            unmodelled(format_args!("a run of over {MAX_STEPS} steps"))
        } else {
            Ok(())
        }
    }

    fn define(&mut self, result: Option<Word>, value: Value) {
        if let Some(result) = result {
            let value = self.relax(
                value,
                self.module.type_of(result).unwrap_or(0),
                self.is_relaxed(result),
            );
            self.values[result as usize] = Some(value);
        }
    }

    fn global(&mut self, global: &Instruction) -> Run<Value> {
        let result_type = global.result_type.ok_or_else(malformed)?;
        let specialized = global
            .result_id
            .and_then(|result| self.module.number(result, None, Decoration::SpecId));
        let specialized = specialized.and_then(|id| self.module.specialization.get(&id).copied());
        match (global.class.opcode, global.operands.as_slice()) {
            (Op::Constant | Op::SpecConstant, [default]) => Ok(Value::bits(
                specialized.or(literal(default)).ok_or_else(malformed)?
                    & self.module.shape(result_type)?.0.mask(),
            )),
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => {
                Ok(Value::bits(specialized.unwrap_or(1).min(1)))
            }
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => {
                Ok(Value::bits(specialized.unwrap_or(0).min(1)))
            }
            (Op::ConstantNull, _) => self.filled(result_type, Scalar::Bits(0)),
            (
                Op::SpecConstantOp,
                [Operand::LiteralSpecConstantOpInteger(opcode), operands @ ..],
            ) => self.evaluate(&Instruction::new(
                *opcode,
                global.result_type,
                global.result_id,
                operands.to_vec(),
            )),
            _ => self.evaluate(global),
        }
    }

    fn call(&mut self, function: Word, arguments: Vec<Value>, depth: usize) -> Run<Option<Value>> {
        let module = self.module;
        let function = module
            .source
            .functions
            .get(module.position(function)?)
            .filter(|_| depth < MAX_CALL_DEPTH)
            .ok_or_else(malformed)?;
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            self.define(parameter.result_id, argument);
        }
        let (mut position, mut previous) = (0, None);
        loop {
            let block = function.blocks.get(position).ok_or_else(malformed)?;
            self.spend(block.instructions.len() + 1)?;
            self.enter(&block.instructions, previous)?;
            let (last, body) = block.instructions.split_last().ok_or_else(malformed)?;
            for instruction in body {
                self.execute(instruction, depth)?;
            }
            let target = match last.class.opcode {
                Op::Return => return Ok(None),
                Op::ReturnValue => return Ok(Some(self.operand(last, 0)?.clone())),
                Op::Branch => id(last, 0)?,
                Op::BranchConditional => id(last, if self.branches(last)? { 1 } else { 2 })?,
                Op::Switch => {
                    let (selector, mask) = (
                        self.steer(last, 0)?,
                        module.shape(module.type_of(id(last, 0)?)?)?.0.mask(),
                    );
                    let taken = (2..last.operands.len()).step_by(2).find(|&case| {
                        literal(&last.operands[case]).is_some_and(|value| value & mask == selector)
                    });
                    id(last, taken.map_or(1, |case| case + 1))?
                }
                Op::Unreachable => {
                    return Err(Stop::Undefined(Undefined {
                        instruction: Name::Core(Op::Unreachable),
                        when: "if it is reached",
                    }));
                }
                other => return unmodelled(Name::Core(other)),
            };
            (position, previous) = (module.position(target)?, block.label_id());
        }
    }

    /// Takes a block's phis all at once, since one may read what another replaces.
    fn enter(&mut self, instructions: &[Instruction], previous: Option<Word>) -> Run<()> {
        let mut taken = Vec::new();
        for phi in instructions
            .iter()
            .filter(|instruction| instruction.class.opcode == Op::Phi)
        {
            let edge = (0..phi.operands.len())
                .step_by(2)
                .find(|&edge| id(phi, edge + 1).ok() == previous);
            taken.push((
                phi.result_id,
                self.operand(phi, edge.ok_or_else(malformed)?)?.clone(),
            ));
        }
        taken
            .into_iter()
            .for_each(|(result, value)| self.define(result, value));
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction, depth: usize) -> Run<()> {
        let value = match instruction.class.opcode {
            Op::Phi | Op::SelectionMerge | Op::Line | Op::NoLine | Op::Nop => return Ok(()),
            Op::ExtInst if self.module.non_semantic_sets.contains(&id(instruction, 0)?) => {
                return Ok(());
            }
            Op::LoopMerge => {
                self.looped = true;
                return Ok(());
            }
            Op::Store => {
                let value = self.operand(instruction, 1)?.clone();
                // A store has no id, and so no decoration of its own.
                let value = self.moved(0, self.module.type_of(id(instruction, 1)?)?, value);
                return self.store(&self.operand(instruction, 0)?.clone(), value);
            }
            Op::FunctionCall => {
                let arguments = (1..instruction.operands.len())
                    .map(|index| self.operand(instruction, index).cloned());
                let function = id(instruction, 0)?;
                match self.call(function, arguments.collect::<Run<_>>()?, depth + 1)? {
                    Some(value) => self.relax(
                        value,
                        self.module.type_of(function)?,
                        self.is_relaxed(function),
                    ),
                    None => return Ok(()),
                }
            }
            _ => self.evaluate(instruction)?,
        };
        let moves = matches!(
            instruction.class.opcode,
            Op::Load | Op::Bitcast | Op::Select | Op::FunctionCall
        );
        let value = match (instruction.result_id, instruction.result_type) {
            (Some(result), Some(result_type)) if moves => self.moved(result, result_type, value),
            _ => value,
        };
        self.define(instruction.result_id, value);
        Ok(())
    }

    fn evaluate(&mut self, instruction: &Instruction) -> Run<Value> {
        if let Some(value) = self.access(instruction)? {
            return Ok(value);
        }
        let value = self.compute(instruction)?;
        // Vulkan's bounds are for instructions "unless decorated with RelaxedPrecision".
        let is_relaxed = instruction
            .result_id
            .is_some_and(|result| self.is_relaxed(result));
        if is_relaxed && !self.samples() && !only_truncates(instruction.class.opcode) {
            return self.filled(instruction.result_type.ok_or_else(malformed)?, RELAXED);
        }
        Ok(value)
    }
}
