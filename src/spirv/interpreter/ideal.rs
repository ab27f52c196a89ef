//! A run on an ideal IEEE 754 device, which rounds every result correctly.

use rspirv::spirv::Op;

use super::invocation::{Invocation, Place};
use super::machine::{DeviceModel, Machine};
use super::trace::{TraceStep, is_rigid};
use super::value::Scalar;
use crate::reference::Results;
use crate::spirv::module::Module;
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::{OrStop, Stop, Undefined};

const NEVER_STORED: Stop = Stop::Undefined(Undefined::new(
    Opcode::Core(Op::Load),
    "for a result that was never stored",
));

pub struct Ideal {
    pub results: OrStop<Vec<u64>>,
    /// The float instructions on which the results depend, in order.
    pub trace: Vec<TraceStep>,
    pub looped: bool,
    /// Whether a result is only what its buffer held before.
    pub unwritten: bool,
    /// The first write past the end of a buffer, which changes no result.
    pub overrun: Option<Undefined>,
}

impl Ideal {
    pub(super) fn run(module: &Module, invocation: &Invocation, places: &[Place]) -> Self {
        let mut machine = Machine::new(module, invocation, DeviceModel::Ideal);
        let results = machine.run().and_then(|()| read(&mut machine, places));
        Self {
            results,
            unwritten: !machine.has_stored(places),
            overrun: machine.overrun,
            trace: machine.trace,
            looped: machine.looped,
        }
    }

    /// The results as those of an op, which has one or two.
    pub fn op_results(&self) -> Result<Results, &Stop> {
        let mut results = Results::default();
        for (result, &bits) in results.iter_mut().zip(self.results.as_ref()?) {
            *result = bits;
        }
        Ok(results)
    }

    /// Whether a device must run the float instructions as they stand.
    pub fn is_rigid(&self) -> bool {
        is_rigid(&self.trace)
    }
}

pub(super) fn read(machine: &mut Machine, places: &[Place]) -> OrStop<Vec<u64>> {
    let mut results = Vec::new();
    for result in machine.results(places)? {
        match result.ok_or(NEVER_STORED)?.scalar {
            Scalar::Bits(bits) => results.push(bits),
            Scalar::Wide(index) => results.push(machine.wide.values[index].bits()),
            other => return Err(other.into_stop()),
        }
    }
    Ok(results)
}
