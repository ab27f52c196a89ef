//! The three questions that the interpreter answers about one invocation.

use anyhow::Result;

use super::Pipeline;
use super::assess::Observation;
use super::machine::{Device, Machine};
use super::module::Module;
use super::trace::{Choice, Step, is_rigid};
use super::value::{Name, Run, Scalar, Stop, Undefined};
use crate::reference::Results;

pub struct Invocation<'a> {
    /// Its `gl_GlobalInvocationID.x`.
    pub index: u32,
    /// Each buffer's binding and contents.
    pub inputs: Vec<(u32, &'a [u8])>,
    pub push: &'a [u8],
}

/// Where in which buffer a result is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub binding: u32,
    pub offset: usize,
}

/// A run on an ideal IEEE 754 device.
pub struct Ideal {
    pub results: Run<Vec<u64>>,
    pub trace: Vec<Step>,
    /// Each integer arithmetic instruction that ran, once.
    pub integer_instructions: Vec<Name>,
    pub looped: bool,
}

impl Ideal {
    /// The results as those of an op, which has one or two.
    pub fn pair(&self) -> Result<Results, &Stop> {
        self.results
            .as_ref()
            .map(|results| [0, 1].map(|index| results.get(index).copied().unwrap_or(0)))
    }

    /// Whether a device must run the float instructions as they stand: there is one, or none may be rearranged.
    pub fn is_rigid(&self) -> bool {
        is_rigid(&self.trace)
    }
}

pub struct Interpreter {
    pub(super) module: Module,
}

const UNWRITTEN: Stop = Stop::Undefined(Undefined {
    instruction: Name::Core(rspirv::spirv::Op::Load),
    when: "for a result that was never stored",
});

impl Interpreter {
    pub fn new(pipeline: &Pipeline) -> Result<Self> {
        Ok(Self {
            module: Module::parse(pipeline)?,
        })
    }

    pub fn ideal(&self, invocation: &Invocation, places: &[Place]) -> Ideal {
        let mut machine = Machine::new(&self.module, invocation, Device::Ideal);
        let results = machine.run().and_then(|()| {
            let result = |place| match machine.stored.get(place).ok_or(UNWRITTEN)?.0 {
                Scalar::Bits(bits) => Ok(bits),
                other => Err(other.steering()),
            };
            places.iter().map(result).collect()
        });
        let Machine {
            trace,
            integer_instructions,
            looped,
            ..
        } = machine;
        Ideal {
            results,
            trace,
            integer_instructions,
            looped,
        }
    }

    /// The results that a device stored, to be held against what Vulkan permits.
    pub fn observe<'a>(
        &'a self,
        invocation: &'a Invocation,
        results: &'a [(Place, u64)],
    ) -> Observation<'a> {
        Observation {
            interpreter: self,
            invocation,
            results,
        }
    }

    /// See [`Observation::is_forbidden`].
    pub fn forbids(&self, invocation: &Invocation, results: &[(Place, u64)]) -> bool {
        self.observe(invocation, results).is_forbidden()
    }

    /// Runs on a device whose arithmetic `pick` decides, and gives what was stored: its place, bits and bytes.
    /// Where the module is undefined, nothing is.
    pub fn emulate(
        &self,
        invocation: &Invocation,
        pick: &mut dyn FnMut(&Choice) -> u64,
    ) -> Vec<(Place, u64, usize)> {
        let mut machine = Machine::new(&self.module, invocation, Device::Emulated(pick));
        let stored = machine
            .run()
            .is_ok()
            .then_some(machine.stored)
            .into_iter()
            .flatten();
        stored
            .filter_map(|(place, (scalar, dtype))| {
                if let Scalar::Bits(bits) = scalar {
                    Some((place, bits, dtype.bits as usize / 8))
                } else {
                    None
                }
            })
            .collect()
    }
}
