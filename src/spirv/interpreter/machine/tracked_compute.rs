//! How computed values get their place in the graph of dependencies.

use std::mem;

use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};
use smallvec::{SmallVec, smallvec};

use super::memory::Accessor;
use super::{DeviceModel, Machine};
use crate::number::Dtype;
use crate::spirv::interpreter::dependencies::NodeId;
use crate::spirv::interpreter::operation::{ScalarInstruction, WhichResult};
use crate::spirv::interpreter::value::{Scalar, Value};
use crate::spirv::opcode::Opcode;
use crate::spirv::query::ids;
use crate::spirv::stop::{OrStop, Stop, malformed};
use crate::spirv::types::Type;

/// Scalars, each with its node if it has one.
type Sources = SmallVec<[Value; 3]>;

/// How far the run's records have come.
#[derive(Clone, Copy)]
pub struct Mark {
    steps: usize,
    forks: usize,
}

/// One scalar of an instruction's result.
struct ResultScalar {
    index: usize,
    /// How many there are.
    count: usize,
    /// Whether the result is a pair, as that of OpUMulExtended is.
    is_pair: bool,
}

impl ResultScalar {
    /// Those of an operand's scalars from which it is computed.
    fn share_of<'a, T>(&self, operand: &'a [T]) -> &'a [T] {
        let len = operand.len();
        if self.is_pair && len > 0 {
            return &operand[self.index % len..][..1];
        }
        &operand[self.index * len / self.count..((self.index + 1) * len).div_ceil(self.count)]
    }
}

impl Machine<'_, '_> {
    /// Called when one component of a result has been computed.
    pub(super) fn end_component(&mut self) {
        if self.dependencies.is_some() {
            self.component_ends.push(self.mark());
            self.begin_component(self.component_ends.len());
        }
    }

    fn mark(&self) -> Mark {
        Mark {
            steps: self.trace.len(),
            forks: match &self.device {
                DeviceModel::Conformant { forks, .. } => forks.depth(),
                _ => 0,
            },
        }
    }

    pub(super) fn compute_and_track(&mut self, instruction: &Instruction) -> OrStop<Value> {
        let result_type = instruction.result_type.unwrap_or(0);
        let start = self.mark();
        self.component_ends.clear();
        self.begin_computation(instruction.result_id.unwrap_or(0));
        let computed = self.compute(instruction);
        self.end_computation();
        let mut result = match computed {
            // The read that gave the operand is at fault, and only if this reaches a result.
            Err(Stop::Undefined(_)) if self.has_tainted_operand(instruction) => {
                self.ones(result_type)?
            }
            computed => self.unless_unbounded_by_relaxation(instruction, computed?)?,
        };
        let end = self.mark();
        let component_ends = mem::take(&mut self.component_ends);
        let mut position = ResultScalar {
            index: 0,
            count: result.scalars().len(),
            is_pair: matches!(self.module.get_type(result_type), Ok(Type::Struct(_))),
        };
        let is_componentwise = component_ends.len() == position.count;
        let mut from = start;
        result.change_scalars(&mut |scalar| {
            let sources = self.sources(instruction, &position);
            let mut to = end;
            if is_componentwise {
                to = component_ends[position.index];
            }
            scalar.set_node(self.record(from, to, &sources));
            if is_componentwise {
                from = to;
            }
            if is_componentwise || position.count == 1 {
                self.note_computed(position.index, scalar.node());
            }
            position.index += 1;
        });
        self.component_ends = component_ends;
        self.track_second_result(instruction, &result)?;
        Ok(result)
    }

    /// Runs one step of a subgroup or atomic operation on two scalars or vectors of a dtype.
    pub(super) fn combine(
        &mut self,
        instruction: ScalarInstruction,
        dtype: Dtype,
        left: &Value,
        right: &Value,
    ) -> OrStop<Value> {
        if let (Value::Composite(left), Value::Composite(right)) = (left, right) {
            let pairs = left.iter().zip(right);
            let parts = pairs.map(|(left, right)| self.combine(instruction, dtype, left, right));
            return parts.collect::<OrStop<_>>().map(Value::Composite);
        }
        self.spend(1)?;
        let start = self.mark();
        let arguments = smallvec![left.scalar()?.typed(dtype), right.scalar()?.typed(dtype)];
        self.begin_computation(instruction.id);
        let scalar = self.component(instruction, WhichResult::First, arguments)?;
        self.end_computation();
        if self.dependencies.is_none() {
            return Ok(Value::Scalar(scalar));
        }
        let sources = self.deciding(instruction.opcode, smallvec![left.clone(), right.clone()]);
        let node = self.record(start, self.mark(), &sources);
        self.note_computed(0, node);
        Ok(Value::new(scalar, node))
    }

    /// `None` for a value, such as an index, that owes nothing to a buffer or to float arithmetic.
    fn record(&mut self, start: Mark, end: Mark, sources: &[Value]) -> Option<NodeId> {
        let nodes: SmallVec<[NodeId; 3]> = sources.iter().filter_map(Value::node).collect();
        let steps = start.steps..end.steps;
        if nodes.is_empty() && steps.is_empty() {
            return None;
        }
        let node = self.add_node(&nodes, steps)?;
        // The graph cannot tell who else uses an uncertain value that has no node.
        let is_hidden = |source: &Value| matches!(source, Value::Scalar(Scalar::OneOf(_)));
        if !sources.iter().any(is_hidden) {
            let dependencies = self.dependencies.as_mut()?;
            dependencies.add_forks(node, start.forks..end.forks);
        }
        Some(node)
    }

    fn sources(&self, instruction: &Instruction, position: &ResultScalar) -> Sources {
        let mut sources = Sources::new();
        for id in Self::operand_ids(instruction) {
            if let Ok(operand) = self.value(id) {
                let scalars = operand.scalars();
                sources.extend(position.share_of(&scalars).iter().copied().cloned());
            }
        }
        self.deciding(Opcode::Core(instruction.class.opcode), sources)
    }

    /// Leaves out the operands that an instruction throws away.
    fn deciding(&self, opcode: Opcode, mut operands: Sources) -> Sources {
        let absorbing = match opcode {
            Opcode::Core(Op::LogicalAnd | Op::BitwiseAnd | Op::IMul) => 0,
            Opcode::Core(Op::LogicalOr) => 1,
            Opcode::Core(Op::Select) if operands.len() == 3 => {
                if let Some(condition) = self.known_bits(&operands[0]) {
                    operands.remove(if condition == 0 { 1 } else { 2 });
                }
                return operands;
            }
            _ => return operands,
        };
        // Arithmetic that gives a zero by chance is still part of how the result came about.
        if !operands
            .iter()
            .any(|operand| self.is_tainted(operand) || operand.node().is_none())
        {
            return operands;
        }
        let decides = |operand: &&Value| {
            self.known_bits(operand) == Some(absorbing) && !self.is_tainted(operand)
        };
        match operands.iter().find(decides) {
            Some(operand) => smallvec![operand.clone()],
            None => operands,
        }
    }

    fn known_bits(&self, value: &Value) -> Option<u64> {
        match value.scalar() {
            Ok(Scalar::Bits(bits)) => Some(bits),
            Ok(Scalar::OneOf(set)) => self.value_sets[set].picked,
            _ => None,
        }
    }

    fn operand_ids(instruction: &Instruction) -> impl Iterator<Item = Word> {
        let names_its_set = instruction.class.opcode == Op::ExtInst;
        ids(instruction).skip(names_its_set.into())
    }

    fn is_tainted(&self, value: &Value) -> bool {
        let Some(dependencies) = &self.dependencies else {
            return false;
        };
        let mut nodes = value.nodes().into_iter();
        nodes.any(|node| dependencies.is_tainted(node))
    }

    fn has_tainted_operand(&self, instruction: &Instruction) -> bool {
        let ids = Self::operand_ids(instruction);
        let mut operands = ids.filter_map(|id| self.value(id).ok());
        operands.any(|operand| self.is_tainted(operand))
    }

    /// Modf and Frexp store a second result through a pointer. It has the first one's sources.
    fn track_second_result(&mut self, instruction: &Instruction, first: &Value) -> OrStop<()> {
        if instruction.class.opcode != Op::ExtInst {
            return Ok(());
        }
        let pointer = ids(instruction).last().ok_or_else(malformed)?;
        if let Ok(Value::Pointer(_)) = self.value(pointer) {
            let mut second = self.load(pointer, Accessor::of(instruction)?)?;
            let mut firsts = first.scalars().into_iter();
            second.change_scalars(&mut |own| own.set_node(firsts.next().and_then(Value::node)));
            self.store(pointer, second)?;
        }
        Ok(())
    }
}
