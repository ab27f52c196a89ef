//! Elections, votes and ballots.

use rspirv::spirv::{GroupOperation, Op};

use super::{Lane, Machine, SubgroupOperation};
use crate::number::Dtype;
use crate::spirv::interpreter::machine::built_ins::ballot;
use crate::spirv::interpreter::machine::memory::Accessor;
use crate::spirv::interpreter::operation::ScalarInstruction;
use crate::spirv::interpreter::value::{Scalar, Value};
use crate::spirv::opcode::Opcode;
use crate::spirv::query::id;
use crate::spirv::stop::{OrStop, malformed};

impl Machine<'_, '_> {
    /// `None` for any other kind of operation.
    pub(super) fn vote_or_ballot(
        &mut self,
        operation: &SubgroupOperation,
    ) -> OrStop<Option<Vec<Value>>> {
        let lanes = &operation.lanes;
        let common = match operation.opcode() {
            Op::GroupNonUniformElect => {
                let is_first = |index: usize| Value::bits((index == 0).into());
                return Ok(Some((0..lanes.len()).map(is_first).collect()));
            }
            Op::GroupNonUniformInverseBallot
            | Op::GroupNonUniformBallotBitExtract
            | Op::GroupNonUniformBallotBitCount
            | Op::GroupNonUniformBallotFindLSB
            | Op::GroupNonUniformBallotFindMSB => {
                let results = lanes.iter().map(|lane| self.read_ballot(operation, lane));
                return results.collect::<OrStop<_>>().map(Some);
            }
            Op::GroupNonUniformAll => self.vote(operation, Op::LogicalAnd)?,
            Op::GroupNonUniformAny => self.vote(operation, Op::LogicalOr)?,
            Op::GroupNonUniformAllEqual => self.all_equal(operation)?,
            Op::GroupNonUniformBallot => self.take_ballot(operation)?,
            _ => return Ok(None),
        };
        Ok(Some(vec![common; lanes.len()]))
    }

    fn vote(&mut self, operation: &SubgroupOperation, connective: Op) -> OrStop<Value> {
        let mut totals = self.running_totals(test(operation, connective)?, &operation.lanes)?;
        totals.pop().ok_or_else(malformed)
    }

    fn all_equal(&mut self, operation: &SubgroupOperation) -> OrStop<Value> {
        let dtype = self.module.dtype_of(id(operation.instruction, 1)?)?;
        let equals = if dtype.is_float() {
            test(operation, Op::FOrdEqual)?
        } else {
            test(operation, Op::IEqual)?
        };
        let and = test(operation, Op::LogicalAnd)?;
        let first = operation.lanes[0].operand(0)?;
        let mut all = Value::bits(1);
        for lane in &operation.lanes {
            let comparison = self.combine(equals, dtype, first, lane.operand(0)?)?;
            for is_equal in comparison.components() {
                all = self.combine(and, Dtype::BOOL, &all, is_equal)?;
            }
        }
        Ok(all)
    }

    fn take_ballot(&mut self, operation: &SubgroupOperation) -> OrStop<Value> {
        let mut ayes = Vec::new();
        let mut nodes = Vec::new();
        let mut unknown = None;
        for lane in &operation.lanes {
            let vote = lane.operand(0)?;
            nodes.extend(vote.node());
            match self.decide(vote.scalar()?) {
                Ok(true) => ayes.push(lane.id),
                Ok(false) => {}
                Err(scalar) => unknown = Some(scalar),
            }
        }
        let mut words = ballot(ayes);
        if let Some(unknown) = unknown {
            words.change_scalars(&mut |word| word.set_scalar(unknown));
        }
        // The shader may mask away the bit of any lane.
        Ok(self.maybe_depending_on(words, nodes))
    }

    /// The operations that look only at the lane's own copy of a ballot.
    fn read_ballot(&mut self, operation: &SubgroupOperation, lane: &Lane) -> OrStop<Value> {
        let operands = Value::Composite(lane.operands.clone());
        let numbers = match self.pick_all_bits(&operands)? {
            Ok(numbers) => numbers,
            Err(unknown) => return Ok(self.made_from(unknown, &operands.nodes())),
        };
        let (words, rest) = numbers.split_at_checked(4).ok_or_else(malformed)?;
        let is_set = |&bit: &usize| words[bit / 32] >> (bit % 32) & 1 == 1;
        let set: Vec<_> = (0..operation.size).filter(is_set).collect();
        let count_below = |end: usize| set.partition_point(|&bit| bit < end);
        let result = match (operation.opcode(), rest) {
            (Op::GroupNonUniformInverseBallot, _) => Some(is_set(&lane.id).into()),
            (Op::GroupNonUniformBallotBitExtract, &[bit]) => {
                (bit < operation.size as u64).then(|| is_set(&(bit as usize)).into())
            }
            (Op::GroupNonUniformBallotFindLSB, _) => set.first().copied(),
            (Op::GroupNonUniformBallotFindMSB, _) => set.last().copied(),
            _ => Some(match operation.group_operation()? {
                GroupOperation::InclusiveScan => count_below(lane.id + 1),
                GroupOperation::ExclusiveScan => count_below(lane.id),
                _ => set.len(),
            }),
        };
        let Some(result) = result else {
            let reader = Accessor::of(operation.instruction)?;
            let why = reader.undefined("for a ballot that has no such bit");
            return self.undefined_value(self.module.type_of(reader.id)?, why);
        };
        Ok(self.made_from(Scalar::Bits(result as u64), &operands.nodes()))
    }
}

/// A step of the operation that gives a boolean.
fn test(operation: &SubgroupOperation, opcode: Op) -> OrStop<ScalarInstruction> {
    Ok(ScalarInstruction {
        opcode: Opcode::Core(opcode),
        id: operation.instruction.result_id.ok_or_else(malformed)?,
        result_dtype: Dtype::BOOL,
    })
}
