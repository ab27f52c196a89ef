//! Where a run stores, whatever it stores there.

use rspirv::spirv::{Op, Word};

use super::invocation::{Invocation, Place};
use super::machine::{DeviceModel, Machine};
use crate::spirv::collective::Collective;
use crate::spirv::module::Module;
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::{Stop, Undefined};

pub const PAST_BUFFER: &str = "past the end of a buffer";

/// The writing of one number to a buffer, or past its end.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub place: Place,
    pub opcode: Op,
    /// That of its access chain, or of an atomic operation's result.
    pub id: Word,
}

impl Store {
    pub fn is_atomic(self) -> bool {
        Collective::of(self.opcode) == Some(Collective::Atomic)
    }

    /// What is wrong with it, if it is past the end.
    pub fn as_overrun(self) -> Undefined {
        Undefined::new(Opcode::Core(self.opcode), PAST_BUFFER).at(self.id)
    }
}

pub struct Footprint {
    /// In order.
    pub stores: Vec<Store>,
    /// Why the run did not finish. It may then store elsewhere too.
    pub stop: Option<Stop>,
    /// How much work it was.
    pub steps: u64,
}

impl Footprint {
    pub(super) fn of(module: &Module, invocation: &Invocation) -> Self {
        let mut machine = Machine::new(module, invocation, DeviceModel::Ideal).untracked();
        let stop = machine.run().err();
        Self {
            stores: machine.store_log,
            stop,
            steps: machine.steps as u64 + 1,
        }
    }
}
