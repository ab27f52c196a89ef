//! Reductions and scans. The interpreter combines lanes from the first to the last.

use rspirv::spirv::{GlslStd450Op as Glsl, GroupOperation, Op};

use super::{Lane, Machine, SubgroupOperation};
use crate::number::Dtype;
use crate::spirv::interpreter::operation::ScalarInstruction;
use crate::spirv::interpreter::value::Value;
use crate::spirv::opcode::Opcode;
use crate::spirv::query::ids;
use crate::spirv::stop::{OrStop, Stop, Undefined, malformed, unmodelled};

/// How two lanes' values become one.
struct Combination {
    opcode: Opcode,
    /// The bits that the first lane gets from an exclusive scan.
    identity: u64,
}

impl Combination {
    /// `None` unless the instruction reduces or scans.
    fn of(opcode: Op, dtype: Dtype) -> Option<Self> {
        use Op::*;
        let own = Opcode::Core(opcode);
        let (opcode, identity) = match opcode {
            GroupNonUniformFAdd => (own, 0),
            GroupNonUniformFMul => (own, dtype.nearest(1.0)),
            GroupNonUniformFMin => (own, dtype.nearest(f64::INFINITY)),
            GroupNonUniformFMax => (own, dtype.nearest(f64::NEG_INFINITY)),
            GroupNonUniformIAdd => (Opcode::Core(IAdd), 0),
            GroupNonUniformIMul => (Opcode::Core(IMul), 1),
            GroupNonUniformSMin => (Opcode::Glsl(Glsl::SMin), dtype.sign_bit() - 1),
            GroupNonUniformUMin => (Opcode::Glsl(Glsl::UMin), dtype.mask()),
            GroupNonUniformSMax => (Opcode::Glsl(Glsl::SMax), dtype.sign_bit()),
            GroupNonUniformUMax => (Opcode::Glsl(Glsl::UMax), 0),
            GroupNonUniformBitwiseAnd => (Opcode::Core(BitwiseAnd), dtype.mask()),
            GroupNonUniformLogicalAnd => (Opcode::Core(LogicalAnd), 1),
            GroupNonUniformBitwiseOr => (Opcode::Core(BitwiseOr), 0),
            GroupNonUniformLogicalOr => (Opcode::Core(LogicalOr), 0),
            GroupNonUniformBitwiseXor => (Opcode::Core(BitwiseXor), 0),
            GroupNonUniformLogicalXor => (Opcode::Core(LogicalNotEqual), 0),
            _ => return None,
        };
        Some(Self { opcode, identity })
    }
}

impl Machine<'_, '_> {
    /// `None` for any other kind of operation.
    pub(super) fn subgroup_arithmetic(
        &mut self,
        operation: &SubgroupOperation,
    ) -> OrStop<Option<Vec<Value>>> {
        let id = operation.instruction.result_id.ok_or_else(malformed)?;
        let result_dtype = self.module.dtype_of(id)?;
        let Some(combination) = Combination::of(operation.opcode(), result_dtype) else {
            return Ok(None);
        };
        let step = ScalarInstruction {
            opcode: combination.opcode,
            id,
            result_dtype,
        };
        let kind = operation.group_operation()?;
        let cluster_size = self.cluster_size(operation, kind)?;
        let share_cluster = |a: &Lane, b: &Lane| a.id / cluster_size == b.id / cluster_size;
        let mut results = Vec::new();
        for cluster in operation.lanes.chunk_by(share_cluster) {
            let mut totals = self.running_totals(step, cluster)?;
            let last = totals.len() - 1;
            match kind {
                GroupOperation::Reduce | GroupOperation::ClusteredReduce => {
                    totals = vec![totals[last].clone(); cluster.len()];
                }
                GroupOperation::InclusiveScan => {}
                GroupOperation::ExclusiveScan => {
                    totals.rotate_right(1);
                    totals[0].change_scalars(&mut |own| *own = Value::bits(combination.identity));
                }
                _ => return unmodelled("a partitioned subgroup operation"),
            }
            results.extend(totals);
        }
        Ok(Some(results))
    }

    fn cluster_size(&self, operation: &SubgroupOperation, kind: GroupOperation) -> OrStop<usize> {
        if kind != GroupOperation::ClusteredReduce {
            return Ok(operation.size);
        }
        let operand = ids(operation.instruction).nth(2).ok_or_else(malformed)?;
        let size = self.constant(operand)? as usize;
        if size.is_power_of_two() && size <= operation.size {
            return Ok(size);
        }
        Err(Stop::Undefined(Undefined {
            instruction: Opcode::Core(operation.opcode()),
            when: "for clusters that do not divide the subgroup",
            id: operation.instruction.result_id,
        }))
    }

    /// For each lane, its value combined with those of the lanes before it.
    pub(super) fn running_totals(
        &mut self,
        step: ScalarInstruction,
        lanes: &[Lane],
    ) -> OrStop<Vec<Value>> {
        let mut totals: Vec<Value> = Vec::new();
        for lane in lanes {
            let value = lane.operand(0)?;
            let Some(so_far) = totals.last() else {
                totals.push(value.clone());
                continue;
            };
            let mut total = self.combine(step, step.result_dtype, so_far, value)?;
            if step.result_dtype.is_float() {
                total = self.doubted(total, "the order in which a subgroup combines floats");
            }
            totals.push(total);
        }
        Ok(totals)
    }
}
