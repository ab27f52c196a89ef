//! The inputs that tell an invocation where it is in its dispatch.

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, Word};

use super::Machine;
use crate::spirv::interpreter::value::Value;
use crate::spirv::query::literal;
use crate::spirv::stop::{OrStop, malformed, unmodelled};

/// Far more than any device allows in a workgroup.
const MAX_INVOCATIONS: u64 = 1 << 16;
/// The harness's workgroups are all along x.
const ONE_ROW: [u32; 3] = [u32::MAX, 1, 1];

impl Machine<'_, '_> {
    pub(super) fn built_in(&self, variable: Word) -> OrStop<Value> {
        let decoration = self.module.decoration(variable, Decoration::BuiltIn);
        let unknown = || unmodelled(format_args!("the input {decoration:?}"));
        let Some(&Operand::BuiltIn(built_in)) = decoration else {
            return unknown();
        };
        let grid = self.invocation.grid;
        let groups = grid.map_or(ONE_ROW, |grid| grid.groups).map(u64::from);
        let size = self.workgroup_size()?;
        let local_index = self.thread.local_index as u64;
        let workgroup = coordinates(self.workgroup, groups);
        let local = coordinates(local_index, size);
        Ok(match built_in {
            BuiltIn::GlobalInvocationId => {
                vector(&[0, 1, 2].map(|axis| workgroup[axis] * size[axis] + local[axis]))
            }
            BuiltIn::WorkgroupId => vector(&workgroup),
            BuiltIn::LocalInvocationId => vector(&local),
            BuiltIn::LocalInvocationIndex => Value::bits(local_index),
            BuiltIn::WorkgroupSize => vector(&size),
            BuiltIn::NumWorkgroups if grid.is_some() => vector(&groups),
            BuiltIn::DeviceIndex => Value::bits(0),
            _ => return self.subgroup_built_in(built_in)?.map_or_else(unknown, Ok),
        })
    }

    /// `None` for any other input.
    fn subgroup_built_in(&self, built_in: BuiltIn) -> OrStop<Option<Value>> {
        let size = self.subgroup_size()?;
        let lane = self.thread.local_index % size;
        let number = |number: usize| Value::bits(number as u64);
        Ok(Some(match built_in {
            BuiltIn::SubgroupSize => number(size),
            BuiltIn::NumSubgroups => number(self.invocations_per_group()?.div_ceil(size)),
            BuiltIn::SubgroupId => number(self.thread.local_index / size),
            BuiltIn::SubgroupLocalInvocationId => number(lane),
            BuiltIn::SubgroupEqMask => ballot(lane..lane + 1),
            BuiltIn::SubgroupGeMask => ballot(lane..size),
            BuiltIn::SubgroupGtMask => ballot(lane + 1..size),
            BuiltIn::SubgroupLeMask => ballot(0..lane + 1),
            BuiltIn::SubgroupLtMask => ballot(0..lane),
            _ => return Ok(None),
        }))
    }

    /// In x, y and z, as specialized.
    pub(super) fn workgroup_size(&self) -> OrStop<[u64; 3]> {
        let mut size = [0; 3];
        for (extent, operand) in size.iter_mut().zip(&self.module.workgroup_size) {
            *extent = match literal(operand) {
                Some(extent) => extent,
                None => self.constant(operand.id_ref_any().ok_or_else(malformed)?)?,
            };
        }
        match size.into_iter().fold(1, u64::saturating_mul) {
            1..=MAX_INVOCATIONS => Ok(size),
            _ => unmodelled("a workgroup of this size"),
        }
    }

    pub(super) fn invocations_per_group(&self) -> OrStop<usize> {
        Ok(self.workgroup_size()?.iter().product::<u64>() as usize)
    }
}

/// Those of the point with this index in a box, where x varies fastest.
fn coordinates(mut index: u64, extents: [u64; 3]) -> [u64; 3] {
    extents.map(|extent| {
        let coordinate = index % extent.max(1);
        index /= extent.max(1);
        coordinate
    })
}

fn vector(components: &[u64]) -> Value {
    let word = |&component: &u64| Value::bits(component & u64::from(u32::MAX));
    Value::Composite(components.iter().map(word).collect())
}

/// Four words, in which the bits of these lanes are set.
pub(super) fn ballot(lanes: impl IntoIterator<Item = usize>) -> Value {
    let mut words = [0; 4];
    for lane in lanes {
        words[lane / 32] |= 1 << (lane % 32);
    }
    vector(&words)
}
