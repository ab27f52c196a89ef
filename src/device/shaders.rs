//! The back end for anything that runs SPIR-V.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rspirv::spirv::Op;

use super::culprit::CulpritFinder;
use super::launch::Launcher;
use super::{
    Backend, Compilation, DeviceId, DeviceResult, Model, PrepareResult, Program, Refusal, Via,
};
use crate::kernel::{Feed, Form, Kernel, Launch, Mode, Plan, Shader};
use crate::number::lanes::LANES;
use crate::reference::{Batch, NO_OPERANDS, Reference};
use crate::spirv::{self, Features, Pipeline};

/// A driver's compile time grows with the instructions after inlining; this many keep it near a tenth of a second.
const INSTRUCTIONS_PER_PLAN: usize = 3000;

/// What outputs hold at first: in every width, a large negative number with no round form, which is next to never right.
pub const POISON: u8 = 0xdb;

/// A compiler under test, with its time limit.
type Compiler = (Via, Duration);

/// One run of a pipeline.
pub struct Dispatch<'a> {
    /// The number of workgroups, all along x.
    pub groups: u32,
    pub push: &'a [u8],
    /// One for each of [`Pipeline::inputs`].
    pub inputs: Vec<&'a [u8]>,
    /// One for each of [`Pipeline::outputs`].
    pub outputs: Vec<&'a mut [u8]>,
}

impl Dispatch<'_> {
    /// The inputs, and then the outputs.
    pub fn buffers(&self) -> impl Iterator<Item = &[u8]> {
        let outputs = self.outputs.iter().map(|output| &**output);
        self.inputs.iter().copied().chain(outputs)
    }
}

/// Anything that runs a SPIR-V compute shader. [`ShaderBackend::new`] makes a [`Backend`] of it.
pub trait ShaderDevice {
    /// What findings are filed under.
    fn id(&self) -> &DeviceId;

    /// What it can run. It is given no module that needs more.
    fn features(&self) -> &Features;

    /// Fills the outputs with [`POISON`], runs the pipeline's entry point `main`, and waits for it. The same pipeline
    /// comes many times, so keep what is built of it. After a fault it is called again, and must start afresh.
    fn dispatch(&mut self, pipeline: &Pipeline, dispatch: Dispatch) -> DeviceResult<()>;
}

pub struct ShaderBackend {
    runner: Rc<RefCell<dyn ShaderDevice>>,
    device: DeviceId,
    features: Features,
    compiler: Option<Compiler>,
}

impl ShaderBackend {
    pub fn new(runner: impl ShaderDevice + 'static) -> Self {
        let device = runner.id().clone();
        let features = runner.features().clone();
        Self {
            runner: Rc::new(RefCell::new(runner)),
            device,
            features,
            compiler: None,
        }
    }

    /// Puts a compiler between every kernel and the device. The two together count as a device of their own.
    pub fn via(mut self, via: Option<&Via>, limit: Duration) -> Self {
        if let Some(via) = via {
            self.device.key += &format!(" via {via}");
            // Every compiler knows NoContraction, and few as yet know its successor.
            self.features.float_controls2 = false;
            self.compiler = Some((via.clone(), limit));
        }
        self
    }

    fn plain_shader(&self, kernel: &Kernel) -> Result<Shader> {
        let plan = Plan::alone(
            Form::buffers(kernel.signature.arity(), Mode::default()),
            NO_OPERANDS,
        );
        Shader::build(kernel, &plan, &self.features)
    }

    /// The shader's module, if the device can run it.
    fn supported(&self, shader: &Shader) -> PrepareResult<rspirv::dr::Module> {
        let module = spirv::load(&shader.pipeline.words)?;
        self.features
            .refusal(&shader.pipeline, &module)
            .map_or(
                Ok(module),
                |reason| Err(Refusal::Unsupported(reason).into()),
            )
    }
}

impl Backend for ShaderBackend {
    fn device(&self) -> &DeviceId {
        &self.device
    }

    fn modes(&self, kernel: &Kernel) -> PrepareResult<Vec<Mode>> {
        let shader = self.plain_shader(kernel)?;
        let module = self.supported(&shader)?;
        let uses = |opcodes: &[Op]| {
            module
                .all_inst_iter()
                .any(|instruction| opcodes.contains(&instruction.class.opcode))
        };
        let options = |matters: bool| {
            if matters {
                &[false, true][..]
            } else {
                &[false]
            }
        };
        let mut modes = Vec::new();
        for &vector in options(kernel.has_vector_variant) {
            // The feature changes the meaning of these two instructions and of no other.
            for &maintenance8 in options(self.features.maintenance8 && uses(&[Op::SRem, Op::SMod]))
            {
                modes.extend(options(uses(&[Op::TypeFloat])).iter().map(|&strict| Mode {
                    vector,
                    maintenance8,
                    strict,
                    ..Mode::default()
                }));
            }
        }
        let lengths = shader
            .launch
            .map(|launch| launch.extent.lengths())
            .unwrap_or_default();
        modes.extend(lengths.into_iter().map(|length| Mode {
            length,
            ..Mode::default()
        }));
        Ok(modes)
    }

    fn feeds(&self, kernel: &Kernel) -> &'static [Feed] {
        match (kernel.glsl(), &self.compiler) {
            (None, _) => &[Feed::Buffer],
            // A compiler may be told to freeze specialization constants, which is no fault of its own.
            (Some(_), Some(_)) => &[Feed::Buffer, Feed::Literal],
            (Some(_), None) => &[Feed::Buffer, Feed::Literal, Feed::Spec],
        }
    }

    fn counts(&self, kernel: &Kernel) -> bool {
        kernel.glsl().is_some()
    }

    fn has_compiler(&self) -> bool {
        self.compiler.is_some()
    }

    fn has_slow_invocations(&self) -> bool {
        self.features.is_software
    }

    fn slots(&self, kernel: &Kernel) -> PrepareResult<usize> {
        let module = self.supported(&self.plain_shader(kernel)?)?;
        let instructions: usize = module
            .functions
            .iter()
            .map(|function| function.all_inst_iter().count())
            .sum();
        let slots =
            (INSTRUCTIONS_PER_PLAN / instructions.max(1)).min(spirv::copies_that_fit(&module)?);
        Ok(1 << slots.clamp(4, 32).ilog2())
    }

    fn fingerprint(&self, kernel: &Kernel) -> DeviceResult<Vec<u8>> {
        let Some((via, limit)) = &self.compiler else {
            return Ok(Vec::new());
        };
        let shader = Shader::build(
            kernel,
            &Plan::bulk(Mode::default(), Feed::Buffer),
            &self.features,
        )?;
        Ok(bytemuck::cast_slice(&via.compile(&shader.pipeline.words, *limit)?).to_vec())
    }

    fn prepare(&self, kernel: &Kernel, plan: &Plan) -> PrepareResult<Rc<dyn Program>> {
        let shader = Shader::build(kernel, plan, &self.features)?;
        self.supported(&shader)?;
        Ok(Rc::new(ShaderProgram {
            runner: self.runner.clone(),
            reference: kernel.reference.clone(),
            original: Modelled::new(shader),
            compiler: self.compiler.clone(),
            compiled: OnceCell::new(),
            compiler_failed: Cell::new(false),
            launch_checked: Cell::new(false),
        }))
    }
}

struct ShaderProgram {
    runner: Rc<RefCell<dyn ShaderDevice>>,
    reference: Arc<dyn Reference>,
    original: Modelled,
    compiler: Option<Compiler>,
    /// The compiler's output, made when it is first run: the original is often wanted only as a model.
    compiled: OnceCell<Modelled>,
    compiler_failed: Cell<bool>,
    launch_checked: Cell<bool>,
}

struct Modelled {
    shader: Shader,
    model: OnceCell<Option<Model>>,
}

impl Modelled {
    fn new(shader: Shader) -> Self {
        Self {
            shader,
            model: OnceCell::new(),
        }
    }
}

impl ShaderProgram {
    /// What the device is given.
    fn pipeline(&self) -> DeviceResult<&Pipeline> {
        if let (Some((via, limit)), None) = (&self.compiler, self.compiled.get()) {
            let mut shader = self.original.shader.clone();
            shader.pipeline.words = via
                .compile(&shader.pipeline.words, *limit)
                .inspect_err(|_| self.compiler_failed.set(true))?;
            shader.pipeline.unvalidated = true;
            self.compiled.get_or_init(|| Modelled::new(shader));
        }
        Ok(&self
            .compiled
            .get()
            .unwrap_or(&self.original)
            .shader
            .pipeline)
    }

    fn model_of<'a>(&self, modelled: &'a Modelled) -> Option<&'a Model> {
        let finder = |launch: &Launch| {
            let compiled = if self.compiler_failed.get() {
                None
            } else {
                self.pipeline().ok()
            };
            let pipeline = compiled.unwrap_or(&self.original.shader.pipeline);
            CulpritFinder::new(
                self.runner.clone(),
                pipeline.clone(),
                launch.clone(),
                self.reference.clone(),
            )
        };
        let shader = &modelled.shader;
        modelled
            .model
            .get_or_init(|| {
                Model::new(
                    shader,
                    self.reference.signature(),
                    shader.launch.as_ref().map(finder),
                )
            })
            .as_ref()
    }

    /// Refuses a user's module that is not launched as it needs to be. What fails only at some length is a finding.
    fn check_launch(&self, launch: &Launch) -> DeviceResult<()> {
        if launch.has_length || self.launch_checked.get() {
            return Ok(());
        }
        if launch.loads_results && self.model().is_some_and(Model::reads_old_results) {
            return Err(anyhow!(
            "the module reads a result's buffer before it writes it, so that buffer is an operand too; \
             give each operand and each result a buffer of its own").into());
        }
        let device = &mut *self.runner.borrow_mut();
        Launcher {
            device,
            pipeline: &self.original.shader.pipeline,
            launch,
            reference: &*self.reference,
        }
        .check()?;
        self.launch_checked.set(true);
        Ok(())
    }
}

impl Program for ShaderProgram {
    fn evaluate(&self, batch: &mut Batch) -> DeviceResult<()> {
        let shader = &self.original.shader;
        let pipeline = self.pipeline()?;
        if let Some(launch) = &shader.launch {
            self.check_launch(launch)?;
            let device = &mut *self.runner.borrow_mut();
            return Launcher {
                device,
                pipeline,
                launch,
                reference: &*self.reference,
            }
            .evaluate(batch);
        }
        let dispatch = Dispatch {
            groups: (batch.blocks() * LANES / shader.lanes_per_group) as u32,
            push: &bytemuck::bytes_of(&batch.counter)[..pipeline.push_bytes as usize],
            inputs: batch
                .inputs
                .iter()
                .take(pipeline.inputs.len())
                .map(|column| column.bytes())
                .collect(),
            outputs: batch
                .outputs
                .iter_mut()
                .map(|column| column.bytes_mut())
                .collect(),
        };
        self.runner.borrow_mut().dispatch(pipeline, dispatch)
    }

    fn model(&self) -> Option<&Model> {
        self.model_of(&self.original)
    }

    fn compilation(&self) -> Compilation<'_> {
        match self.compiled.get() {
            _ if self.compiler.is_none() => Compilation::Direct,
            None if self.compiler_failed.get() => Compilation::Broke,
            compiled => Compilation::Gave(compiled.and_then(|compiled| self.model_of(compiled))),
        }
    }
}
