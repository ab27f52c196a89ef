//! The back end for anything that runs SPIR-V.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use anyhow::Result;
use rspirv::spirv::Op;

use super::{Backend, Device, Fault, Program};
use crate::batch::Batch;
use crate::kernel::{Feed, Form, Kernel, Mode, Plan, Shader};
use crate::number::Dtype;
use crate::number::lanes::LANES;
use crate::op::{Operands, Results, Signature};
use crate::spirv::{self, Features, Ideal, Interpreter, Invocation, Pipeline, Place};

/// A driver's compile time grows with the instructions after inlining; this many keep it near a tenth of a second.
const INSTRUCTIONS_PER_PLAN: usize = 3000;

pub struct Dispatch<'a> {
    pub groups: u32,
    pub push: &'a [u8],
    /// In the order of the pipeline's bindings.
    pub inputs: Vec<&'a [u8]>,
    pub outputs: Vec<&'a mut [u8]>,
}

pub trait ShaderDevice {
    fn describe(&self) -> (Device, Features);

    fn dispatch(&mut self, pipeline: &Pipeline, dispatch: Dispatch) -> Result<()>;
}

pub struct ShaderBackend {
    runner: Rc<RefCell<dyn ShaderDevice>>,
    device: Device,
    features: Features,
}

impl ShaderBackend {
    pub fn new(runner: impl ShaderDevice + 'static) -> Self {
        let (device, features) = runner.describe();
        Self { runner: Rc::new(RefCell::new(runner)), device, features }
    }

    /// The plainest module of a kernel, if the device can run it.
    fn plain_module(&self, kernel: &Kernel) -> Result<rspirv::dr::Module> {
        let plan = Plan::alone(Form::buffers(kernel.signature.arity(), Mode::default()), [0; 3]);
        self.supported(&Shader::build(kernel, &plan, &self.features)?)
    }

    fn supported(&self, shader: &Shader) -> Result<rspirv::dr::Module> {
        let module = spirv::load(&shader.pipeline.words)?;
        match self.features.missing(&module) {
            Some(capability) => Err(Fault::Unsupported(format!("the device lacks {capability:?}")).into()),
            None if shader.pipeline.maintenance8 && !self.features.maintenance8 => {
                Err(Fault::Unsupported("the device lacks maintenance8".into()).into())
            }
            None => Ok(module),
        }
    }
}

impl Backend for ShaderBackend {
    fn device(&self) -> &Device {
        &self.device
    }

    fn modes(&self, kernel: &Kernel) -> Result<Vec<Mode>> {
        let module = self.plain_module(kernel)?;
        let uses =
            |opcodes: &[Op]| module.all_inst_iter().any(|instruction| opcodes.contains(&instruction.class.opcode));
        let options = |matters: bool| if matters { &[false, true][..] } else { &[false] };
        let mut modes = Vec::new();
        for &vector in options(kernel.has_vector_variant) {
            // The feature changes the meaning of these two instructions and of no other.
            for &maintenance8 in options(self.features.maintenance8 && uses(&[Op::SRem, Op::SMod])) {
                modes.extend(options(uses(&[Op::TypeFloat])).iter().map(|&strict| Mode {
                    vector,
                    maintenance8,
                    strict,
                    ..Mode::default()
                }));
            }
        }
        Ok(modes)
    }

    fn feeds(&self, _: &Kernel) -> &'static [Feed] {
        &[Feed::Buffer, Feed::Literal, Feed::Spec]
    }

    fn counts(&self, _: &Kernel) -> bool {
        true
    }

    fn slots(&self, kernel: &Kernel) -> Result<usize> {
        let module = self.plain_module(kernel)?;
        let instructions: usize = module.functions.iter().map(|function| function.all_inst_iter().count()).sum();
        Ok(1 << (INSTRUCTIONS_PER_PLAN / instructions).clamp(4, 32).ilog2())
    }

    fn prepare(&self, kernel: &Kernel, plan: &Plan) -> Result<Rc<dyn Program>> {
        let shader = Shader::build(kernel, plan, &self.features)?;
        self.supported(&shader)?;
        Ok(Rc::new(ShaderProgram {
            runner: self.runner.clone(),
            signature: kernel.signature,
            shader,
            model: OnceCell::new(),
        }))
    }
}

struct ShaderProgram {
    runner: Rc<RefCell<dyn ShaderDevice>>,
    signature: Signature,
    shader: Shader,
    model: OnceCell<Option<Model>>,
}

impl Program for ShaderProgram {
    fn evaluate(&self, batch: &mut Batch) -> Result<()> {
        let pipeline = &self.shader.pipeline;
        let dispatch = Dispatch {
            groups: (batch.blocks() * LANES / self.shader.lanes_per_group) as u32,
            push: &bytemuck::bytes_of(&batch.counter)[..pipeline.push_bytes as usize],
            inputs: batch.inputs.iter().take(pipeline.inputs.len()).map(|column| column.bytes()).collect(),
            outputs: batch.outputs.iter_mut().map(|column| column.bytes_mut()).collect(),
        };
        self.runner.borrow_mut().dispatch(pipeline, dispatch)
    }

    fn model(&self) -> Option<&Model> {
        let build = || {
            Some(Model {
                interpreter: Interpreter::new(&self.shader.pipeline).ok()?,
                signature: self.signature,
                shader: self.shader.clone(),
            })
        };
        self.model.get_or_init(build).as_ref()
    }
}

/// A shader under the interpreter, asked about the case in its first lane.
pub struct Model {
    pub shader: Shader,
    signature: Signature,
    interpreter: Interpreter,
}

impl Model {
    pub fn ideal(&self, operands: Operands) -> Ideal {
        self.with_case(operands, |invocation, places| self.interpreter.ideal(invocation, &places))
    }

    /// See [`Interpreter::forbids`].
    pub fn forbids(&self, operands: Operands, got: Results) -> bool {
        self.with_case(operands, |invocation, places| {
            self.interpreter.forbids(invocation, &places.into_iter().zip(got).collect::<Vec<_>>())
        })
    }

    fn with_case<T>(&self, operands: Operands, ask: impl FnOnce(&Invocation, Vec<Place>) -> T) -> T {
        let pipeline = &self.shader.pipeline;
        let lanes = |(dtype, bits): (Dtype, u64)| bits.to_le_bytes()[..dtype.storage_bytes()].repeat(4);
        let buffers: Vec<_> = self.signature.inputs().zip(operands).map(lanes).collect();
        let inputs = pipeline.inputs.iter().copied().zip(buffers.iter().map(Vec::as_slice)).collect();
        ask(
            &Invocation { index: 0, inputs, push: &[] },
            pipeline.outputs.iter().map(|&binding| Place { binding, offset: 0 }).collect(),
        )
    }
}
