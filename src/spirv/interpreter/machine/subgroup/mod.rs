//! Subgroup operations. The lanes that reach one together are its active lanes.

mod arithmetic;
mod ballots;
mod shuffles;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GroupOperation, Op};

use super::Machine;
use super::thread::Thread;
use crate::spirv::interpreter::value::Value;
use crate::spirv::query::ids;
use crate::spirv::stop::{OrStop, malformed};

/// One run of an instruction by one subgroup.
struct SubgroupOperation<'a> {
    instruction: &'a Instruction,
    size: usize,
    /// In order.
    lanes: Vec<Lane>,
}

/// An active lane.
struct Lane {
    /// Its `gl_SubgroupInvocationID`.
    id: usize,
    /// The values that follow the scope.
    operands: Vec<Value>,
}

impl Lane {
    fn operand(&self, index: usize) -> OrStop<&Value> {
        self.operands.get(index).ok_or_else(malformed)
    }
}

impl SubgroupOperation<'_> {
    fn opcode(&self) -> Op {
        self.instruction.class.opcode
    }

    /// Whether it reduces or scans.
    fn group_operation(&self) -> OrStop<GroupOperation> {
        match self.instruction.operands.get(1) {
            Some(&Operand::GroupOperation(operation)) => Ok(operation),
            _ => Err(malformed()),
        }
    }
}

impl<'a> Machine<'a, '_> {
    pub(super) fn subgroup_operation(
        &mut self,
        instruction: &Instruction,
        subgroup: &mut [Thread<'a>],
        active: &[usize],
    ) -> OrStop<()> {
        let mut operation = SubgroupOperation {
            instruction,
            size: self.subgroup_size()?,
            lanes: Vec::new(),
        };
        for &id in active {
            let operands = self.as_thread(&mut subgroup[id], |own| own.offer(instruction))?;
            operation.lanes.push(Lane { id, operands });
        }
        // What is computed on the way needs an owner, and the first lane's operand is in all of it.
        let first = &mut subgroup[active[0]];
        let results = self.as_thread(first, |machine| machine.lane_results(&operation))?;
        let doubt = self.doubt_about_lanes(active.len() < subgroup.len())?;
        for (&id, mut result) in active.iter().zip(results) {
            if let Some(doubt) = doubt {
                result = self.as_thread(&mut subgroup[id], |own| own.doubted(result, doubt));
            }
            self.as_thread(&mut subgroup[id], |own| {
                own.define_moved(instruction, result)
            });
        }
        Ok(())
    }

    /// The current thread's operands, for other lanes to see.
    fn offer(&mut self, instruction: &Instruction) -> OrStop<Vec<Value>> {
        let mut operands = Vec::new();
        for id in ids(instruction).skip(1) {
            let value = self.value(id)?.clone();
            operands.push(self.published(value));
        }
        Ok(operands)
    }

    /// One for each active lane.
    fn lane_results(&mut self, operation: &SubgroupOperation) -> OrStop<Vec<Value>> {
        if let Some(results) = self.subgroup_arithmetic(operation)? {
            return Ok(results);
        }
        match self.vote_or_ballot(operation)? {
            Some(results) => Ok(results),
            None => self.shuffle_lanes(operation),
        }
    }

    /// Why a conformant device may have other lanes take part.
    fn doubt_about_lanes(&self, has_diverged: bool) -> OrStop<Option<&'static str>> {
        let [width, ..] = self.workgroup_size()?.map(|extent| extent as usize);
        let is_one_row = width == self.invocations_per_group()?;
        Ok(if has_diverged {
            Some("which invocations take part in a subgroup operation under a branch")
        } else if !is_one_row && !width.is_multiple_of(self.subgroup_size()?) {
            Some("how a device divides this workgroup into subgroups")
        } else {
            None
        })
    }
}
