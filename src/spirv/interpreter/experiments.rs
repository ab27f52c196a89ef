//! Running an observed case again with other arithmetic, to see what decides its result.

use super::assess::ObservedRun;
use super::ideal::read;
use super::machine::{DeviceModel, Machine};
use super::trace::EmulatedStep;
use super::widening::{WideRun, WideState, Widening};
use crate::spirv::constants::Constants;
use crate::spirv::stop::OrStop;

impl ObservedRun<'_> {
    /// What a device whose arithmetic `pick` decides stores in place of the observed results.
    pub fn replay(&self, pick: &mut dyn FnMut(&EmulatedStep) -> u64) -> OrStop<Vec<u64>> {
        let (results, _) = self.run_on(DeviceModel::Emulated(pick));
        results
    }

    /// What an ideal device stores there if some instructions are exact.
    pub fn widened(&self, widening: Widening) -> WideRun {
        let (results, state) = self.run_on(DeviceModel::Wide(widening));
        WideRun {
            results,
            losses: state.losses,
            undefined_operands: state.undefined_operands,
        }
    }

    pub fn constants(&self) -> Constants {
        Constants::of(&self.module.source)
    }

    fn run_on(&self, device: DeviceModel) -> (OrStop<Vec<u64>>, WideState) {
        let places = self.places();
        let mut machine = Machine::new(self.module, self.invocation, device);
        machine.focus_on(&places);
        let results = machine.run().and_then(|()| read(&mut machine, &places));
        (results, machine.wide)
    }
}
