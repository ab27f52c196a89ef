//! The three questions that the interpreter answers about one invocation.

use anyhow::Result;

use super::Pipeline;
use super::machine::{Device, Forks, Machine};
use super::module::Module;
use super::trace::{Choice, Step, is_rigid};
use super::value::{Name, Run, Scalar, Stop, Undefined};
use crate::op::Results;

/// With more ways for conformant devices to part, no result is ruled out.
const MAX_PATHS: usize = 64;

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
    /// Whether the module uses RelaxedPrecision.
    pub relaxed: bool,
}

impl Ideal {
    /// The results as those of an op, which has one or two.
    pub fn pair(&self) -> Result<Results, &Stop> {
        self.results.as_ref().map(|results| [0, 1].map(|index| results.get(index).copied().unwrap_or(0)))
    }

    /// Whether a device must run the float instructions as they stand: there is one, or none may be rearranged.
    pub fn is_rigid(&self) -> bool {
        is_rigid(&self.trace)
    }
}

pub struct Interpreter {
    module: Module,
}

const UNWRITTEN: Stop = Stop::Undefined(Undefined {
    instruction: Name::Core(rspirv::spirv::Op::Load),
    when: "for a result that was never stored",
});

impl Interpreter {
    pub fn new(pipeline: &Pipeline) -> Result<Self> {
        Ok(Self { module: Module::parse(pipeline)? })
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
        let Machine { trace, integer_instructions, looped, .. } = machine;
        Ideal { results, trace, integer_instructions, looped, relaxed: self.module.relaxed }
    }

    /// Whether it is certain that no conformant device, running the instructions as they stand, stores these results.
    pub fn forbids(&self, invocation: &Invocation, results: &[(Place, u64)]) -> bool {
        // It loosens integers and variables too, and instructions that only use a decorated value.
        if self.module.relaxed {
            return false;
        }
        let (mut forks, mut rigid) = (Forks::default(), true);
        for _ in 0..MAX_PATHS {
            let mut machine = Machine::new(&self.module, invocation, Device::Conformant(&mut forks));
            if machine.run().is_err() || results.iter().all(|(place, bits)| may_hold(&machine, place, *bits)) {
                return false;
            }
            rigid &= is_rigid(&machine.trace);
            if !forks.advance() {
                // Callers learn of room to rearrange from the ideal run, so none may hide on a path that it missed.
                return rigid || !self.ideal(invocation, &[]).is_rigid();
            }
        }
        false
    }

    /// Runs on a device whose arithmetic `pick` decides, and gives what was stored: its place, bits and bytes.
    /// Where the module is undefined, nothing is.
    pub fn emulate(&self, invocation: &Invocation, pick: &mut dyn FnMut(&Choice) -> u64) -> Vec<(Place, u64, usize)> {
        let mut machine = Machine::new(&self.module, invocation, Device::Emulated(pick));
        let stored = machine.run().is_ok().then_some(machine.stored).into_iter().flatten();
        stored
            .filter_map(|(place, (scalar, dtype))| {
                if let Scalar::Bits(bits) = scalar { Some((place, bits, dtype.bits as usize / 8)) } else { None }
            })
            .collect()
    }
}

fn may_hold(machine: &Machine, place: &Place, bits: u64) -> bool {
    match machine.stored.get(place) {
        Some(&(Scalar::Bits(stored), dtype)) => dtype.same(stored, bits),
        Some(&(Scalar::Within(span), _)) => machine.spans[span].0.contains(machine.spans[span].1.to_f64(bits)),
        Some(&(Scalar::Nan, dtype)) => !dtype.is_float() || dtype.to_f64(bits).is_nan(),
        _ => true,
    }
}
