//! Control flow and calls, in one invocation.

use rspirv::dr::{Block, Instruction};
use rspirv::spirv::{Op, Word};

use super::Machine;
use super::thread::Frame;
use crate::spirv::collective::Collective;
use crate::spirv::flow::BlockFlow;
use crate::spirv::interpreter::value::{Scalar, Value};
use crate::spirv::opcode::Opcode;
use crate::spirv::query::{id, literal};
use crate::spirv::stop::{OrStop, Stop, Undefined, malformed, unmodelled};

const MAX_CALL_DEPTH: usize = 64;

const UNREACHABLE: Undefined = Undefined::new(Opcode::Core(Op::Unreachable), "if it is reached");

impl<'a> Machine<'a, '_> {
    /// Runs the current thread until it finishes, or must wait for others.
    pub(super) fn resume(&mut self) -> OrStop<()> {
        while let Some(frame) = self.thread.frames.last_mut() {
            let instructions = &frame.block.instructions;
            let instruction = instructions.get(frame.next).ok_or_else(malformed)?;
            frame.next += 1;
            let opcode = instruction.class.opcode;
            match Collective::of(opcode) {
                None => self.execute(instruction)?,
                Some(_) if self.invocation.grid.is_none() => {
                    return unmodelled(Opcode::Core(opcode));
                }
                Some(Collective::Atomic) => self.atomic(instruction)?,
                Some(Collective::Barrier | Collective::Subgroup) => {
                    self.thread.waits_at = Some(instruction);
                    break;
                }
            }
        }
        Ok(())
    }

    pub(super) fn define(&mut self, result: Option<Word>, value: Value) {
        if let Some(result) = result {
            let value = self.relax_as(result, value);
            self.thread.values[result as usize] = Some(value);
        }
    }

    fn execute(&mut self, instruction: &Instruction) -> OrStop<()> {
        match instruction.class.opcode {
            Op::Phi | Op::SelectionMerge | Op::Line | Op::NoLine | Op::Nop => {}
            Op::LoopMerge => self.looped = true,
            Op::MemoryBarrier => self.shared.order.fence(self.thread.local_index),
            Op::Branch => self.jump(id(instruction, 0)?)?,
            Op::BranchConditional | Op::Switch => self.branch(instruction)?,
            Op::Unreachable => return Err(Stop::Undefined(UNREACHABLE)),
            Op::FunctionCall => {
                let arguments = self.operands_from(instruction, 1)?;
                self.call(id(instruction, 0)?, arguments)?;
            }
            Op::Return => drop(self.thread.frames.pop()),
            Op::ReturnValue => self.return_value(instruction)?,
            Op::Store => self.execute_store(instruction)?,
            Op::CopyMemory => self.copy_memory(instruction)?,
            Op::Load | Op::Bitcast | Op::Select => {
                let value = self.evaluate(instruction)?;
                self.define_moved(instruction, value);
            }
            _ => {
                let value = self.evaluate(instruction)?;
                self.define(instruction.result_id, value);
            }
        }
        Ok(())
    }

    /// Defines the result of an instruction that only moves a value.
    pub(super) fn define_moved(&mut self, instruction: &Instruction, value: Value) {
        if let (Some(result), Some(type_id)) = (instruction.result_id, instruction.result_type) {
            let value = self.moved(result, type_id, value);
            self.define(Some(result), value);
        }
    }

    pub(super) fn call(&mut self, id: Word, arguments: Vec<Value>) -> OrStop<()> {
        if self.thread.frames.len() >= MAX_CALL_DEPTH {
            return Err(malformed());
        }
        let function = self.module.function(id)?;
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            self.define(parameter.result_id, argument);
        }
        let block = function.blocks.first().ok_or_else(malformed)?;
        self.thread.frames.push(Frame {
            function,
            block,
            next: 0,
            flow: BlockFlow::default(),
            loops: Vec::new(),
            guards: Vec::new(),
        });
        self.enter(block)
    }

    fn return_value(&mut self, instruction: &Instruction) -> OrStop<()> {
        let value = self.operand(instruction, 0)?.clone();
        let value = self.guarded(value);
        self.thread.frames.pop();
        let caller = self.frame()?;
        let call = &caller.block.instructions[caller.next - 1];
        let value = self.relax_as(id(call, 0)?, value);
        self.define_moved(call, value);
        Ok(())
    }

    pub(super) fn frame(&mut self) -> OrStop<&mut Frame<'a>> {
        self.thread.frames.last_mut().ok_or_else(malformed)
    }

    fn branch(&mut self, branch: &Instruction) -> OrStop<()> {
        let index = match branch.class.opcode {
            Op::Switch => self.switch_target_index(branch)?,
            _ if self.condition_holds(branch)? => 1,
            _ => 2,
        };
        if let Some(condition) = self.operand(branch, 0)?.node() {
            self.note_condition(condition)?;
        }
        self.jump(id(branch, index)?)
    }

    fn jump(&mut self, label: Word) -> OrStop<()> {
        let position = self.module.position(label)?;
        let frame = self.frame()?;
        let previous_label = frame.block.label_id();
        let block = frame.function.blocks.get(position).ok_or_else(malformed)?;
        self.take_phis(block, previous_label)?;
        self.enter(block)
    }

    fn enter(&mut self, block: &'a Block) -> OrStop<()> {
        self.spend(block.instructions.len() + 1)?;
        let flow = self.invocation.grid.map(|_| self.module.flow(block));
        let frame = self.frame()?;
        frame.block = block;
        frame.next = 0;
        if let Some(flow) = flow {
            frame.reach(flow?);
        }
        Ok(())
    }

    fn condition_holds(&mut self, branch: &Instruction) -> OrStop<bool> {
        let condition = match self.operand(branch, 0)?.scalar()? {
            Scalar::Poison(_) if self.samples() => Scalar::Free,
            condition => condition,
        };
        self.decide(condition).map_err(Scalar::into_stop)
    }

    /// Its operands are the selector, the default label, and pairs of a value and a label.
    fn switch_target_index(&mut self, switch: &Instruction) -> OrStop<usize> {
        let selector = self.steering_bits(switch, 0)?;
        let mask = self.module.dtype_of(id(switch, 0)?)?.mask();
        for case in (2..switch.operands.len()).step_by(2) {
            if literal(&switch.operands[case]).is_some_and(|value| value & mask == selector) {
                return Ok(case + 1);
            }
        }
        Ok(1)
    }

    /// Takes a block's phis all at once, since one may read what another replaces.
    fn take_phis(&mut self, block: &Block, previous_label: Option<Word>) -> OrStop<()> {
        let mut taken = Vec::new();
        for phi in &block.instructions {
            if phi.class.opcode != Op::Phi {
                continue;
            }
            // Its operands are pairs of a value and the label of the block that it comes from.
            let mut pairs = (0..phi.operands.len()).step_by(2);
            let pair = pairs.find(|&pair| id(phi, pair + 1).ok() == previous_label);
            let value = self.operand(phi, pair.ok_or_else(malformed)?)?;
            taken.push((phi.result_id, value.clone()));
        }
        for (result, value) in taken {
            let value = self.guarded(value);
            self.define(result, value);
        }
        Ok(())
    }

    /// The result of an instruction that does not change the flow of control.
    pub(super) fn evaluate(&mut self, instruction: &Instruction) -> OrStop<Value> {
        let copied = match self.memory_instruction(instruction)? {
            Some(value) => Some(value),
            None => self.composite_instruction(instruction)?,
        };
        if let Some(value) = copied {
            self.spend(value.part_count())?;
            return Ok(value);
        }
        if self.dependencies.is_some() {
            return self.compute_and_track(instruction);
        }
        let value = self.compute(instruction)?;
        self.unless_unbounded_by_relaxation(instruction, value)
    }
}
