//! Operations in which each lane takes another lane's value.

use rspirv::spirv::Op;

use super::{Lane, Machine, SubgroupOperation};
use crate::spirv::interpreter::machine::memory::Accessor;
use crate::spirv::interpreter::value::{Scalar, Value};
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::{OrStop, unmodelled};

const QUAD: u64 = 4;

impl Machine<'_, '_> {
    pub(super) fn shuffle_lanes(&mut self, operation: &SubgroupOperation) -> OrStop<Vec<Value>> {
        let lanes = operation.lanes.iter();
        lanes.map(|lane| self.shuffled(operation, lane)).collect()
    }

    fn shuffled(&mut self, operation: &SubgroupOperation, lane: &Lane) -> OrStop<Value> {
        // The operands that follow the value say where it comes from.
        let selectors = Value::Composite(lane.operands.iter().skip(1).cloned().collect());
        let numbers = self.pick_all_bits(&selectors)?.map_err(Scalar::into_stop)?;
        let id = source_lane(operation, lane.id as u64, &numbers)?;
        let mut active = operation.lanes.iter();
        let Some(source) = active.find(|other| Some(other.id as u64) == id) else {
            let reader = Accessor::of(operation.instruction)?;
            let why = reader.undefined("for a lane that is not active or does not exist");
            return self.undefined_value(self.module.type_of(reader.id)?, why);
        };
        let value = source.operand(0)?.clone();
        Ok(self.depending_on(value, selectors.nodes().first().copied()))
    }
}

/// The lane whose value this one takes. `None` if the selectors name none.
fn source_lane(operation: &SubgroupOperation, own: u64, selectors: &[u64]) -> OrStop<Option<u64>> {
    let rotate = |distance: u64, cluster: u64| {
        let position = own.wrapping_add(distance).checked_rem(cluster)?;
        Some(own - own % cluster + position)
    };
    Ok(match (operation.opcode(), selectors) {
        (Op::GroupNonUniformBroadcastFirst, []) => Some(operation.lanes[0].id as u64),
        (Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle, &[id]) => Some(id),
        (Op::GroupNonUniformShuffleXor, &[mask]) => Some(own ^ mask),
        (Op::GroupNonUniformShuffleUp, &[distance]) => own.checked_sub(distance),
        (Op::GroupNonUniformShuffleDown, &[distance]) => own.checked_add(distance),
        (Op::GroupNonUniformQuadBroadcast, &[index]) => {
            (index < QUAD).then(|| own - own % QUAD + index)
        }
        // The directions are horizontal, vertical and diagonal.
        (Op::GroupNonUniformQuadSwap, &[direction @ 0..=2]) => Some(own ^ (direction + 1)),
        (Op::GroupNonUniformRotateKHR, &[distance]) => rotate(distance, operation.size as u64),
        (Op::GroupNonUniformRotateKHR, &[distance, cluster]) => rotate(distance, cluster),
        (opcode, _) => return unmodelled(Opcode::Core(opcode)),
    })
}
