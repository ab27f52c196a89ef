//! A kernel as a shader on a device, perhaps by way of a compiler under test.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use anyhow::Context;

use super::backend::{Compilation, Program};
use super::error::{DeviceError, DeviceResult, Refusal};
use super::invocations::InvocationFinder;
use super::launch::Launcher;
use super::launch_check::LaunchCheck;
use super::model::Model;
use super::positions::CallShape;
use super::shader_device::{Dispatch, ShaderDevice};
use super::toolchain::Stage;
use super::via::CompilerUnderTest;
use super::writes::WriteFault;
use crate::kernel::{DispatchContents, Kernel, Launch, Mode, Shader};
use crate::number::lanes::LANES;
use crate::reference::{Batch, Cause};
use crate::spirv::Pipeline;

/// Up to so many elements, and at the least size, the interpreter watches stores too.
const FEW_ELEMENTS: usize = 33;

pub struct ShaderProgram {
    device: Rc<RefCell<dyn ShaderDevice>>,
    kernel: Kernel,
    original: ShaderWithModel,
    /// In order. Each one's output is made when the program is first run: the original is often
    /// wanted only as a model.
    compilers: Vec<(CompilerUnderTest, OnceCell<ShaderWithModel>)>,
    /// Kept because every failure's verdict may ask for this program again.
    compiler_refusal: OnceCell<Refusal>,
    failed_stage: Cell<Option<Stage>>,
    /// What fails only at some length is a finding, so only a form with none is checked.
    needs_launch_check: Cell<bool>,
}

struct ShaderWithModel {
    shader: Shader,
    /// Made when it is first needed. `None` if the module cannot be interpreted.
    model: OnceCell<Option<Model>>,
}

impl ShaderWithModel {
    fn new(shader: Shader) -> Self {
        Self {
            shader,
            model: OnceCell::new(),
        }
    }
}

impl ShaderProgram {
    pub fn new(
        device: Rc<RefCell<dyn ShaderDevice>>,
        kernel: Kernel,
        mode: Mode,
        shader: Shader,
        compilers: Vec<CompilerUnderTest>,
    ) -> Self {
        Self {
            device,
            kernel,
            original: ShaderWithModel::new(shader),
            compilers: compilers
                .into_iter()
                .map(|it| (it, OnceCell::new()))
                .collect(),
            compiler_refusal: OnceCell::new(),
            failed_stage: Cell::new(None),
            needs_launch_check: Cell::new(mode.length == 0),
        }
    }

    fn original_pipeline(&self) -> &Pipeline {
        &self.original.shader.pipeline
    }

    /// What the device is given.
    fn pipeline(&self) -> DeviceResult<&Pipeline> {
        if let Some(refusal) = self.compiler_refusal.get() {
            return Err(refusal.clone().into());
        }
        let mut shader = &self.original.shader;
        for (compiler, output) in &self.compilers {
            let compiled = match output.get() {
                Some(compiled) => compiled,
                None => {
                    let compiled = self.compile(compiler, shader)?;
                    output.get_or_init(|| ShaderWithModel::new(compiled))
                }
            };
            shader = &compiled.shader;
        }
        Ok(&shader.pipeline)
    }

    fn compile(&self, compiler: &CompilerUnderTest, shader: &Shader) -> DeviceResult<Shader> {
        let outcome = compiler.compile(&shader.pipeline);
        self.failed_stage
            .set(outcome.is_err().then(|| compiler.stage()));
        if let Err(DeviceError::Refusal(refusal)) = &outcome {
            self.compiler_refusal.get_or_init(|| refusal.clone());
        }
        Ok(Shader {
            pipeline: outcome?,
            ..shader.clone()
        })
    }

    fn model_of<'a>(&self, lazy: &'a ShaderWithModel) -> Option<&'a Model> {
        lazy.model
            .get_or_init(|| self.new_model(&lazy.shader))
            .as_ref()
    }

    fn new_model(&self, shader: &Shader) -> Option<Model> {
        let finder = shader
            .launch
            .as_ref()
            .map(|launch| self.invocation_finder(launch));
        let subgroup_size = self.device.borrow().features().subgroup_size;
        Model::new(shader, self.kernel.signature, subgroup_size, finder)
    }

    /// It runs the compiler's output if there is any, and else the original.
    fn invocation_finder(&self, launch: &Launch) -> InvocationFinder {
        let mut pipeline = self.original_pipeline();
        if self.failed_stage.get().is_none() {
            pipeline = self.pipeline().unwrap_or(pipeline);
        }
        InvocationFinder::new(
            self.device.clone(),
            pipeline.clone(),
            launch.clone(),
            self.kernel.reference.clone(),
        )
    }

    fn launcher<'a>(&'a self, pipeline: &'a Pipeline, launch: &'a Launch) -> Launcher<'a> {
        Launcher {
            device: &*self.device,
            pipeline,
            launch,
            reference: &*self.kernel.reference,
        }
    }

    /// A write past the end that leaves no mark on the device. WGSL lets a device drop it.
    fn interpreted_overrun(&self, launch: &Launch, cases: &Batch) -> Option<WriteFault> {
        let is_small = launch.elements <= FEW_ELEMENTS.max(launch.rule.step());
        if !is_small || cases.len() != 1 || self.kernel.is_wgsl() {
            return None;
        }
        let store = self.model()?.store_beyond_guards(cases.operands(0))?;
        launch.write_past_end(store.place)
    }

    /// Refuses a user's module that is not launched as it needs to be.
    fn check_launch(&self, launch: &Launch) -> DeviceResult<()> {
        if !self.needs_launch_check.get() {
            return Ok(());
        }
        let features = self.device.borrow().features().clone();
        let check = LaunchCheck {
            launcher: self.launcher(self.original_pipeline(), launch),
            kernel: &self.kernel,
            features: &features,
        };
        check.run(|| self.model())?;
        self.needs_launch_check.set(false);
        Ok(())
    }
}

impl Program for ShaderProgram {
    fn evaluate(&self, batch: &mut Batch) -> DeviceResult<()> {
        let shader = &self.original.shader;
        let pipeline = self.pipeline()?;
        if let Some(launch) = &shader.launch {
            self.check_launch(launch)?;
            return self.launcher(pipeline, launch).evaluate(batch);
        }
        let lanes = batch.blocks() * LANES;
        // A shader that makes its operands from the counter has no inputs, and any other has no
        // push constants.
        let inputs = &batch.inputs[..pipeline.inputs.len()];
        let push = &bytemuck::bytes_of(&batch.counter)[..pipeline.push_bytes as usize];
        let dispatch = Dispatch {
            groups: [(lanes / shader.lanes_per_group) as u32, 1, 1],
            keeps_outputs: false,
            push,
            inputs: inputs.iter().map(|column| column.bytes()).collect(),
            outputs: batch
                .outputs
                .iter_mut()
                .map(|column| column.bytes_mut())
                .collect(),
        };
        self.device.borrow_mut().dispatch(pipeline, dispatch)
    }

    fn call_shape(&self) -> Option<CallShape> {
        self.original.shader.launch.as_ref().map(Launch::call_shape)
    }

    fn write_faults(&self, cases: &Batch) -> DeviceResult<Vec<WriteFault>> {
        let Some(launch) = &self.original.shader.launch else {
            return Ok(Vec::new());
        };
        let pipeline = self.pipeline()?;
        self.check_launch(launch)?;
        let mut faults = self.launcher(pipeline, launch).write_faults(cases)?;
        if faults.iter().all(|it| it.cause != Cause::WritePastEnd) {
            faults.extend(self.interpreted_overrun(launch, cases));
        }
        Ok(faults)
    }

    fn dispatch(&self, contents: &mut DispatchContents) -> DeviceResult<()> {
        let launch = self.original.shader.launch.as_ref();
        let launch = launch.context("a function has no launch of its own")?;
        self.launcher(self.pipeline()?, launch).run(contents)
    }

    fn shader(&self) -> Option<&Shader> {
        Some(&self.original.shader)
    }

    fn model(&self) -> Option<&Model> {
        self.model_of(&self.original)
    }

    fn compilation(&self) -> Compilation<'_> {
        if self.compilers.is_empty() {
            return Compilation::Direct;
        }
        if let Some(stage) = self.failed_stage.get() {
            return Compilation::Failed(stage);
        }
        let mut outputs = Vec::new();
        for (compiler, output) in &self.compilers {
            outputs.extend(output.get().map(|it| (compiler.stage(), self.model_of(it))));
        }
        Compilation::Gave(outputs)
    }
}
