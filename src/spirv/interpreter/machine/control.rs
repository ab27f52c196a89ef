//! Constants, control flow and calls.

use rspirv::dr::{Block, Instruction, Operand};
use rspirv::spirv::{Decoration, Op, Word};

use super::Machine;
use crate::spirv::interpreter::value::{Scalar, Value};
use crate::spirv::opcode::Opcode;
use crate::spirv::query::{id, literal};
use crate::spirv::stop::{OrStop, Stop, Undefined, malformed, unmodelled};

const MAX_CALL_DEPTH: usize = 64;

const UNREACHABLE: Stop = Stop::Undefined(Undefined::new(
    Opcode::Core(Op::Unreachable),
    "if it is reached",
));

impl Machine<'_, '_> {
    pub fn run(&mut self) -> OrStop<()> {
        let module = self.module;
        for global in &module.source.types_global_values {
            // A global that cannot be modelled matters only if it is used.
            if let Some(result_type) = global.result_type
                && let Ok(value) = self.global(global, result_type)
            {
                self.define(global.result_id, value);
            }
        }
        self.call(module.entry, Vec::new(), 0)?;
        Ok(())
    }

    fn define(&mut self, result: Option<Word>, value: Value) {
        if let Some(result) = result {
            let value = self.relax_as(result, value);
            self.values[result as usize] = Some(value);
        }
    }

    fn global(&mut self, global: &Instruction, result_type: Word) -> OrStop<Value> {
        let specialized = self.specialization(global);
        match (global.class.opcode, &global.operands[..]) {
            (Op::Constant | Op::SpecConstant, [default]) => {
                let bits = specialized.or(literal(default)).ok_or_else(malformed)?;
                Ok(Value::bits(bits & self.module.dtype(result_type)?.mask()))
            }
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => {
                Ok(Value::bits(specialized.unwrap_or(1).min(1)))
            }
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => {
                Ok(Value::bits(specialized.unwrap_or(0).min(1)))
            }
            (Op::ConstantNull, _) => self.filled(result_type, Scalar::Bits(0)),
            (Op::SpecConstantOp, [Operand::LiteralSpecConstantOpInteger(opcode), rest @ ..]) => {
                let inner =
                    Instruction::new(*opcode, global.result_type, global.result_id, rest.into());
                self.evaluate(&inner)
            }
            _ => self.evaluate(global),
        }
    }

    /// The bits that the pipeline gives a specialization constant.
    fn specialization(&self, constant: &Instruction) -> Option<u64> {
        let module = self.module;
        let number = module.decoration_number(constant.result_id?, Decoration::SpecId)?;
        module.specialization.get(&number).copied()
    }

    /// Gives what the function returns, if anything.
    fn call(&mut self, id: Word, arguments: Vec<Value>, depth: usize) -> OrStop<Option<Value>> {
        if depth >= MAX_CALL_DEPTH {
            return Err(malformed());
        }
        let function = self.module.function(id)?;
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            self.define(parameter.result_id, argument);
        }
        let mut position = 0;
        let mut previous_label = None;
        loop {
            let block = function.blocks.get(position).ok_or_else(malformed)?;
            self.spend(block.instructions.len() + 1)?;
            self.take_phis(block, previous_label)?;
            let (last, body) = block.instructions.split_last().ok_or_else(malformed)?;
            for instruction in body {
                self.execute(instruction, depth)?;
            }
            let target = match last.class.opcode {
                Op::Return => return Ok(None),
                Op::ReturnValue => return Ok(Some(self.operand(last, 0)?.clone())),
                _ => self.branch_target(last)?,
            };
            position = self.module.position(target)?;
            previous_label = block.label_id();
        }
    }

    /// The label at which the run goes on after a block's last instruction.
    fn branch_target(&mut self, branch: &Instruction) -> OrStop<Word> {
        let index = match branch.class.opcode {
            Op::Branch => 0,
            Op::BranchConditional if self.condition_holds(branch)? => 1,
            Op::BranchConditional => 2,
            Op::Switch => self.switch_target_index(branch)?,
            Op::Unreachable => return Err(UNREACHABLE),
            other => return unmodelled(Opcode::Core(other)),
        };
        id(branch, index)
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
            self.define(result, value);
        }
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction, depth: usize) -> OrStop<()> {
        let opcode = instruction.class.opcode;
        let mut value = match opcode {
            Op::Phi | Op::SelectionMerge | Op::Line | Op::NoLine | Op::Nop => return Ok(()),
            Op::LoopMerge => {
                self.looped = true;
                return Ok(());
            }
            Op::Store => return self.execute_store(instruction),
            Op::FunctionCall => {
                let function = id(instruction, 0)?;
                let arguments = self.operands_from(instruction, 1)?;
                let Some(returned) = self.call(function, arguments, depth + 1)? else {
                    return Ok(());
                };
                self.relax_as(function, returned)
            }
            _ => self.evaluate(instruction)?,
        };
        if let Op::Load | Op::Bitcast | Op::Select | Op::FunctionCall = opcode
            && let (Some(result), Some(type_id)) = (instruction.result_id, instruction.result_type)
        {
            value = self.moved(result, type_id, value);
        }
        self.define(instruction.result_id, value);
        Ok(())
    }

    fn execute_store(&mut self, store: &Instruction) -> OrStop<()> {
        let value = self.operand(store, 1)?.clone();
        let type_id = self.module.type_of(id(store, 1)?)?;
        // A store has no id, and so no decoration of its own.
        let value = self.moved(0, type_id, value);
        self.store(id(store, 0)?, value)
    }

    /// The result of an instruction that does not change the flow of control.
    fn evaluate(&mut self, instruction: &Instruction) -> OrStop<Value> {
        let copied = match self.memory_instruction(instruction)? {
            Some(value) => Some(value),
            None => self.composite_instruction(instruction)?,
        };
        if let Some(value) = copied {
            self.spend(value.part_count())?;
            return Ok(value);
        }
        let value = self.compute(instruction)?;
        self.unless_unbounded_by_relaxation(instruction, value)
    }
}
