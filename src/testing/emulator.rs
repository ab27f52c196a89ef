//! A device that runs SPIR-V under the interpreter, with a function that picks each arithmetic result.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result};
use fastrand::Rng;
use rspirv::dr::Operand;
use rspirv::spirv::ExecutionMode;

use crate::device::{DeviceId, DeviceResult, Dispatch, ShaderBackend, ShaderDevice};
use crate::reference::table::Bound;
use crate::spirv::{
    self, EmulatedStep, Features, FloatControls, Interpreter, Invocation, Pipeline, Place,
};

const POISON: u8 = 0xdb;

/// Every float control, by execution modes, and maintenance8.
pub fn all_controls() -> Features {
    let controls = FloatControls {
        keeps_specials: true,
        keeps_subnormals: true,
        rounds_to_even: true,
        ..FloatControls::default()
    };
    Features {
        controls: [16, 32, 64].map(|width| (width, controls)).into(),
        maintenance8: true,
        ..Features::default()
    }
}

pub fn with_float_controls2() -> Features {
    Features {
        float_controls2: true,
        ..all_controls()
    }
}

pub fn ideal(step: &EmulatedStep) -> u64 {
    step.ideal
}

/// Takes legal liberties, most often the greatest. The same instruction on the same operands gets the same result.
pub fn liberal(seed: u64) -> impl Fn(&EmulatedStep) -> u64 + Copy {
    move |step| {
        let mut hasher = DefaultHasher::new();
        (seed, step.typed_op.op.row().name, step.operands).hash(&mut hasher);
        let (mut rng, dtype) = (Rng::with_seed(hasher.finish()), step.typed_op.output(0));
        let Some((low, high)) = step.permitted else {
            return rng.u64(..) & dtype.mask();
        };
        match rng.u8(..3) {
            0 => low,
            // An instruction with no error bound has no results between the ends, where a flush or tie parts them.
            1 if !matches!(step.typed_op.op.row().vulkan, Bound::Exact | Bound::Rounded) => {
                dtype.at_ordinal(rng.i128(dtype.ordinal(low)..=dtype.ordinal(high)))
            }
            _ => high,
        }
    }
}

pub fn emulate(features: Features, pick: impl Fn(&EmulatedStep) -> u64 + 'static) -> ShaderBackend {
    ShaderBackend::new(Emulator {
        id: DeviceId {
            key: "emulator".into(),
            version: "1".into(),
        },
        features,
        pick,
        programs: HashMap::new(),
    })
}

struct Emulator<Pick> {
    id: DeviceId,
    features: Features,
    pick: Pick,
    programs: HashMap<Pipeline, Program>,
}

struct Program {
    interpreter: Interpreter,
    group_size: usize,
    /// What an invocation stores in its own part of the outputs, by its part of the inputs. Padding repeats cases.
    stores: HashMap<Vec<u8>, Vec<(Place, u64, usize)>>,
}

impl Program {
    fn new(pipeline: &Pipeline) -> Result<Self> {
        let modes = spirv::load(&pipeline.words)?.execution_modes;
        let group_size = modes.iter().find_map(|mode| match mode.operands[..] {
            [
                _,
                Operand::ExecutionMode(ExecutionMode::LocalSize),
                Operand::LiteralBit32(x),
                ..,
            ] => Some(x as usize),
            _ => None,
        });
        Ok(Self {
            // Like hardware, it gives some remainder for negative operands whether or not it has promised to.
            interpreter: Interpreter::new(&Pipeline {
                maintenance8: true,
                ..pipeline.clone()
            })?,
            group_size: group_size.context("the module has no LocalSize")?,
            stores: HashMap::new(),
        })
    }
}

impl<Pick: Fn(&EmulatedStep) -> u64> ShaderDevice for Emulator<Pick> {
    fn id(&self) -> &DeviceId {
        &self.id
    }

    fn features(&self) -> &Features {
        &self.features
    }

    fn dispatch(&mut self, pipeline: &Pipeline, mut dispatch: Dispatch) -> DeviceResult<()> {
        assert!(
            dispatch.push.is_empty(),
            "remembered stores assume that operands come from buffers"
        );
        if !self.programs.contains_key(pipeline) {
            self.programs
                .insert(pipeline.clone(), Program::new(pipeline)?);
        }
        let program = self
            .programs
            .get_mut(pipeline)
            .expect("it was just inserted");
        let count = dispatch.groups as usize * program.group_size;
        dispatch
            .outputs
            .iter_mut()
            .for_each(|output| output.fill(POISON));
        let strides: HashMap<u32, (usize, usize)> = (pipeline.outputs.iter().enumerate())
            .map(|(position, &binding)| {
                (
                    binding,
                    (position, dispatch.outputs[position].len() / count),
                )
            })
            .collect();
        for index in 0..count {
            let own = dispatch
                .inputs
                .iter()
                .flat_map(|input| &input[index * (input.len() / count)..][..input.len() / count]);
            let stores = program
                .stores
                .entry(own.copied().collect())
                .or_insert_with(|| {
                    let inputs = pipeline
                        .inputs
                        .iter()
                        .copied()
                        .zip(dispatch.inputs.iter().copied())
                        .collect();
                    let invocation = Invocation {
                        index: index as u32,
                        inputs,
                        push: &[],
                    };
                    let mut stores = program
                        .interpreter
                        .emulate(&invocation, &mut |step| (self.pick)(step));
                    stores
                        .iter_mut()
                        .for_each(|(place, ..)| place.offset -= index * strides[&place.binding].1);
                    stores
                });
            for &(place, bits, bytes) in stores.iter() {
                let (position, stride) = strides[&place.binding];
                dispatch.outputs[position][index * stride + place.offset..][..bytes]
                    .copy_from_slice(&bits.to_le_bytes()[..bytes]);
            }
        }
        Ok(())
    }
}
