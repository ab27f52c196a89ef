//! A device that runs SPIR-V under the interpreter. A function picks each arithmetic result.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::device::{DeviceId, DeviceResult, Dispatch, ShaderBackend, ShaderDevice};
use crate::spirv::{
    self, EmulatedStep, Features, FloatControls, Interpreter, Invocation, Pipeline, StoredValue,
};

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

/// Takes legal liberties, most often the greatest. The same instruction on the same operands gets
/// the same result.
pub fn liberal(seed: u64) -> impl Fn(&EmulatedStep) -> u64 + Copy {
    move |step| {
        let row = step.typed_op.op.row();
        let dtype = step.typed_op.output(0);
        let mut hasher = DefaultHasher::new();
        (seed, row.name, step.operands).hash(&mut hasher);
        let mut rng = Rng::with_seed(hasher.finish());
        let Some((low, high)) = step.permitted else {
            return rng.u64(..) & dtype.mask();
        };
        match rng.u8(..3) {
            0 => low,
            // With no error bound there are no results between the ends, which a flush may part.
            1 if !row.vulkan.is_exact_or_rounded() => {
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
        pipelines: HashMap::new(),
    })
}

struct Emulator<Pick> {
    id: DeviceId,
    features: Features,
    pick: Pick,
    pipelines: HashMap<Pipeline, LoadedPipeline>,
}

struct LoadedPipeline {
    interpreter: Interpreter,
    group_size: usize,
    /// What an invocation stores, by its own part of the inputs. Padding repeats cases, so this
    /// saves most runs.
    stores: HashMap<Vec<u8>, Vec<OwnStore>>,
}

/// A store into an invocation's own part of an output.
struct OwnStore {
    /// The output's index in the dispatch.
    output: usize,
    /// From the start of that part.
    offset: usize,
    bytes: Vec<u8>,
}

impl LoadedPipeline {
    fn new(pipeline: &Pipeline) -> Result<Self> {
        let module = spirv::load(&pipeline.words)?;
        let [group_size, ..] = spirv::group_size(&module).context("the module has no LocalSize")?;
        // Like hardware, it gives some remainder for negative operands, promised or not.
        let interpreter = Interpreter::new(&Pipeline {
            maintenance8: true,
            ..pipeline.clone()
        })?;
        Ok(Self {
            interpreter,
            group_size: group_size as usize,
            stores: HashMap::new(),
        })
    }

    /// Runs one of the dispatch's invocations, each of which has an equal part of every buffer.
    fn invoke(
        &mut self,
        pipeline: &Pipeline,
        dispatch: &mut Dispatch,
        index: usize,
        mut pick: impl FnMut(&EmulatedStep) -> u64,
    ) {
        let count = dispatch.groups[0] as usize * self.group_size;
        let start_in = |buffer: &[u8]| index * (buffer.len() / count);
        let mut own_inputs = Vec::new();
        for input in &dispatch.inputs {
            own_inputs.extend(&input[start_in(input)..][..input.len() / count]);
        }
        let own_store = |stored: StoredValue| {
            let mut bindings = pipeline.outputs.iter();
            let output = bindings.position(|&own| own == stored.place.binding);
            let output = output.expect("it stores only in outputs");
            OwnStore {
                output,
                offset: stored.place.offset - start_in(dispatch.outputs[output]),
                bytes: stored.bits.to_le_bytes()[..stored.place.bytes].into(),
            }
        };
        let stores = self.stores.entry(own_inputs).or_insert_with(|| {
            let bindings = pipeline.inputs.iter().copied();
            let inputs = bindings.zip(dispatch.inputs.iter().copied());
            let invocation = Invocation::of_case(index as u64, inputs.collect());
            let stored = self.interpreter.emulate(&invocation, &mut pick);
            stored.into_iter().map(own_store).collect()
        });
        for store in stores {
            let output = &mut dispatch.outputs[store.output];
            let start = start_in(output) + store.offset;
            output[start..][..store.bytes.len()].copy_from_slice(&store.bytes);
        }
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
        if !self.pipelines.contains_key(pipeline) {
            let loaded = LoadedPipeline::new(pipeline)?;
            self.pipelines.insert(pipeline.clone(), loaded);
        }
        let loaded = self.pipelines.get_mut(pipeline).expect("it is loaded");
        dispatch.poison_outputs();
        for index in 0..dispatch.groups[0] as usize * loaded.group_size {
            loaded.invoke(pipeline, &mut dispatch, index, &self.pick);
        }
        Ok(())
    }
}
