//! The three questions that the interpreter answers about a run of a module: what an ideal
//! device gives, whether a conformant device may give some result, and what an emulated one gives.

mod assess;
mod bits;
mod dependencies;
mod environment;
mod experiments;
mod footprint;
mod ideal;
mod invocation;
mod machine;
mod operation;
mod ordering;
mod rearrangement;
mod search;
mod trace;
mod value;
mod value_set;
mod widening;

use anyhow::Result;
pub use assess::{Assessment, LibertyTaker, ObservedRun};
pub use footprint::{Footprint, Store};
pub use ideal::Ideal;
#[cfg(test)]
pub use invocation::StoredValue;
pub use invocation::{Grid, Invocation, Place};
use machine::{DeviceModel, Machine};
pub use search::SearchOptions;
pub use trace::{EmulatedStep, TraceStep};
pub use widening::{Loss, LossKind, WideRun, Widening};

use super::module::Module;
use super::pipeline::Pipeline;
use super::stop::OrStop;

pub struct Interpreter {
    module: Module,
}

impl Interpreter {
    pub fn new(pipeline: &Pipeline) -> Result<Self> {
        let module = Module::parse(pipeline)?;
        Ok(Self { module })
    }

    /// Whether a whole workgroup must run for any of its invocations to.
    pub fn cooperates(&self) -> bool {
        self.module.cooperates
    }

    pub fn invocations_per_group(&self) -> OrStop<usize> {
        let nothing = Invocation::of_case(0, Vec::new());
        Machine::new(&self.module, &nothing, DeviceModel::Ideal).measure_workgroup()
    }

    /// Where the run stores on an ideal device.
    pub fn footprint(&self, invocation: &Invocation) -> Footprint {
        Footprint::of(&self.module, invocation)
    }

    /// Runs on an ideal IEEE 754 device, and reads the results from these places.
    pub fn ideal(&self, invocation: &Invocation, places: &[Place]) -> Ideal {
        Ideal::run(&self.module, invocation, places)
    }

    /// The results that a device stored, to be held against what Vulkan permits.
    pub fn observe<'a>(
        &'a self,
        invocation: &'a Invocation,
        results: &'a [(Place, u64)],
    ) -> ObservedRun<'a> {
        ObservedRun {
            module: &self.module,
            invocation,
            results,
        }
    }

    /// See [`ObservedRun::is_forbidden`].
    pub fn forbids(&self, invocation: &Invocation, results: &[(Place, u64)]) -> bool {
        self.observe(invocation, results).is_forbidden()
    }

    /// Runs on a device whose arithmetic `pick` decides, and gives what was stored. Where the
    /// module is undefined, nothing is.
    #[cfg(test)]
    pub fn emulate(
        &self,
        invocation: &Invocation,
        pick: &mut dyn FnMut(&EmulatedStep) -> u64,
    ) -> Vec<StoredValue> {
        let mut machine = Machine::new(&self.module, invocation, DeviceModel::Emulated(pick));
        if machine.run().is_err() {
            return Vec::new();
        }
        let mut stores = Vec::new();
        for (place, value) in machine.stores() {
            if let Ok(value::Scalar::Bits(bits)) = value.scalar() {
                stores.push(StoredValue { place, bits });
            }
        }
        stores
    }
}
