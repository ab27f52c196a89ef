//! Values on which conformant devices may differ, and how a path picks one of them.

use rspirv::dr::Instruction;

use super::{DeviceModel, Machine};
use crate::spirv::interpreter::value::{OrPassOn, Scalar, TypedScalar, Value};
use crate::spirv::interpreter::value_set::ValueSet;
use crate::spirv::precision::Interval;
use crate::spirv::stop::{OrStop, Stop};

/// One path decides at most so many conditions that could be anything.
const MAX_FREE_CONDITIONS: usize = 32;

impl Machine<'_, '_> {
    /// Any member of the set: plain bits, if it has only one.
    pub(super) fn one_of(&mut self, set: ValueSet) -> Scalar {
        match set.only_member() {
            Some(bits) => Scalar::Bits(bits),
            None => self.add_value_set(set),
        }
    }

    pub(super) fn add_value_set(&mut self, set: ValueSet) -> Scalar {
        self.value_sets.push(set);
        Scalar::OneOf(self.value_sets.len() - 1)
    }

    /// The values that an operand may have on this path.
    pub(super) fn interval_of(&mut self, value: TypedScalar) -> OrPassOn<Interval> {
        if let Scalar::OneOf(index) = value.scalar {
            let set = &self.value_sets[index];
            if set.dtype == value.dtype && set.picked.is_none() {
                return Ok(set.interval);
            }
        }
        Ok(Interval::of(value.dtype, self.pick_bits(value.scalar)?))
    }

    /// The bits of a value on this path. For a set, the first call forks once for each member.
    pub(super) fn pick_bits(&mut self, scalar: Scalar) -> OrPassOn<u64> {
        let index = match scalar {
            Scalar::Bits(bits) => return Ok(bits),
            Scalar::Wide(index) => return Ok(self.wide.values[index].bits()),
            Scalar::OneOf(index) => index,
            _ => return Err(scalar),
        };
        let set = self.value_sets[index];
        if let Some(bits) = set.picked {
            return Ok(bits);
        }
        let too_many = Scalar::Unknown("the bits of a value that may be any of many");
        let candidates = set.members().or_else(|| self.samples_of(&set));
        let candidates = candidates.ok_or(too_many)?;
        let bits = candidates[self.choose(candidates.len())];
        self.value_sets[index].picked = Some(bits);
        Ok(bits)
    }

    /// The bits of each scalar in a value on this path.
    pub(super) fn pick_all_bits(&mut self, value: &Value) -> OrStop<OrPassOn<Vec<u64>>> {
        let scalars = value.scalars().into_iter().map(Value::scalar);
        let scalars = scalars.collect::<OrStop<Vec<_>>>()?;
        Ok(scalars.into_iter().map(|own| self.pick_bits(own)).collect())
    }

    /// `None` unless the search tries examples.
    fn samples_of(&self, set: &ValueSet) -> Option<Vec<u64>> {
        match self.device {
            DeviceModel::Conformant { observed, .. } if self.samples() => {
                Some(set.samples(observed.iter().map(|&(_, bits)| bits)))
            }
            _ => None,
        }
    }

    /// The bits of an operand that steers the program: a selector or an index.
    pub(super) fn steering_bits(&mut self, instruction: &Instruction, index: usize) -> OrStop<u64> {
        let scalar = self.operand(instruction, index)?.scalar()?;
        self.pick_bits(scalar).map_err(Scalar::into_stop)
    }

    /// Whether a condition holds on this path.
    pub(super) fn decide(&mut self, condition: Scalar) -> OrPassOn<bool> {
        if condition != Scalar::Free {
            return Ok(self.pick_bits(condition)? != 0);
        }
        // It explains the result of either choice, and no other. But it may be poison, so nothing
        // is certain.
        if !self.samples() || self.free_conditions == MAX_FREE_CONDITIONS {
            return Err(Scalar::Unknown("a choice that a value with no bound makes"));
        }
        self.free_conditions += 1;
        Ok(self.on_second_path())
    }

    /// The result of an instruction that may make the whole run undefined. That rules out an
    /// accusation, but explains only the results that depend on the instruction.
    pub(super) fn undefined_behaviour(&self, stop: Stop) -> OrStop<Scalar> {
        if self.samples() {
            Ok(Scalar::Free)
        } else {
            Err(stop)
        }
    }
}
