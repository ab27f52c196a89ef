//! What a finished run has stored, and which part of the run that depends on.

use std::mem;

use super::{DeviceModel, Machine};
use crate::number::{Dtype, Kind};
use crate::spirv::interpreter::dependencies::Slice;
use crate::spirv::interpreter::invocation::Place;
use crate::spirv::interpreter::value::{TypedScalar, Value};
use crate::spirv::stop::{OrStop, Stop, malformed};

impl Machine<'_, '_> {
    /// What these places hold; in the harness, `None` for one that was never stored.
    ///
    /// In a whole shader, this also narrows the trace to what they depend on, and fails if that is
    /// undefined. With no places, the trace stays whole.
    pub fn results(&mut self, places: &[Place]) -> OrStop<Vec<Option<TypedScalar>>> {
        let mut results = Vec::new();
        let mut values = Vec::new();
        for &place in places {
            let Some(value) = self.read(place)? else {
                results.push(None);
                continue;
            };
            results.push(Some(value.scalar()?.typed(self.dtype_at(place)?)));
            values.push(value);
        }
        if let Some(dependencies) = &self.dependencies
            && !places.is_empty()
        {
            let mut possible = Vec::new();
            // Any branch may be what kept a store from running.
            if !self.has_stored(places) {
                possible.extend(dependencies.all_conditions());
            }
            let slice = dependencies.slice(&Value::Composite(values).nodes(), &possible);
            self.narrow_to(slice)?;
        }
        Ok(results)
    }

    /// Whether the run has written to each of these places.
    pub fn has_stored(&self, places: &[Place]) -> bool {
        places.iter().all(|&own| !self.stores_over(own).is_empty())
    }

    /// Each number that the run has left in a buffer.
    pub fn stores(&self) -> impl Iterator<Item = (Place, &Value)> {
        self.stored.iter().map(|(&place, own)| (place, &own.value))
    }

    fn dtype_at(&self, place: Place) -> OrStop<Dtype> {
        match self.stored.get(&place) {
            Some(stored) => Ok(stored.dtype),
            None => Dtype::find(Kind::Unsigned, 8 * place.bytes as u32).ok_or_else(malformed),
        }
    }

    fn narrow_to(&mut self, slice: Slice) -> OrStop<()> {
        let mut is_kept = vec![false; self.trace.len()];
        for steps in slice.steps {
            is_kept[steps].fill(true);
        }
        let steps = mem::take(&mut self.trace).into_iter().zip(is_kept);
        self.trace = steps
            .filter_map(|(step, kept)| kept.then_some(step))
            .collect();
        if let DeviceModel::Conformant { forks, .. } = &mut self.device {
            forks.set_idle(slice.idle_forks);
        }
        self.doubt = slice.doubt;
        if self.overrun.is_some() {
            self.doubt = Some("a run that writes past the end of a buffer");
        } else if self.invocation.has_rivals {
            self.doubt = Some("an element that several invocations may store");
        }
        slice.undefined.map(Stop::Undefined).map_or(Ok(()), Err)
    }
}
