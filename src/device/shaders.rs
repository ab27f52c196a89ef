//! The back end for anything that runs SPIR-V.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use rspirv::dr::Module;
use rspirv::spirv::Op;

use super::backend::{Backend, BackendProperties, DeviceId, Program};
use super::error::{DeviceResult, PrepareResult, Refusal};
use super::shader_device::ShaderDevice;
use super::shader_program::ShaderProgram;
use super::sizes::Sizes;
use super::toolchain::Toolchain;
use crate::kernel::{Code, Feed, Form, Kernel, Launch, Mode, Plan, Shader};
use crate::reference::NO_OPERANDS;
use crate::spirv::{self, Features};

/// A driver's compile time grows with the instructions after inlining; this many keep it near a
/// tenth of a second.
const INSTRUCTIONS_PER_PLAN: usize = 3000;
const MIN_SLOTS: usize = 4;
const MAX_SLOTS: usize = 32;
/// One element, a short tail, and a tail after many whole vectors.
const LISTED_LENGTHS: [u32; 3] = [1, 7, 67];
/// Each takes about a tenth of a millisecond.
const AFFORDABLE_DISPATCHES: u32 = 512;

pub struct ShaderBackend {
    device: Rc<RefCell<dyn ShaderDevice>>,
    /// These two are the device's, as a compiler under test changes them.
    id: DeviceId,
    features: Features,
    toolchain: Toolchain,
}

impl ShaderBackend {
    pub fn new(device: impl ShaderDevice + 'static) -> Self {
        Self {
            id: device.id().clone(),
            features: device.features().clone(),
            device: Rc::new(RefCell::new(device)),
            toolchain: Toolchain::default(),
        }
    }

    /// Puts compilers between every kernel and the device.
    pub fn behind(mut self, toolchain: Toolchain) -> Self {
        self.id.key += &toolchain.name();
        // Every compiler knows NoContraction, and few as yet know its successor.
        self.features.float_controls2 &= toolchain.is_empty();
        self.toolchain = toolchain;
        self
    }

    fn has_front_end(&self) -> bool {
        self.toolchain.front_end.is_some()
    }

    fn plain_shader(&self, kernel: &Kernel) -> Result<Shader> {
        let form = Form::buffers(kernel.signature.arity(), Mode::default());
        Shader::build(kernel, &Plan::alone(form, NO_OPERANDS), &self.features)
    }

    fn sizes_of(&self, launch: &Launch) -> Sizes {
        let rule = &launch.rule;
        let most = rule.greatest_size(self.features.limits.groups);
        let boundaries = rule.boundaries(most).into_iter();
        Sizes {
            step: rule.step() as u32,
            most: most as u32,
            boundaries: boundaries.map(|boundary| boundary as u32).collect(),
            strides: Vec::new(),
            is_compiled_per_length: rule.is_compiled_per_size(),
            affordable_calls: AFFORDABLE_DISPATCHES,
        }
    }

    /// The shader's module. It is refused if the device cannot run it.
    fn supported_module(&self, shader: &Shader) -> PrepareResult<Module> {
        let module = spirv::load(&shader.pipeline.words)?;
        let limits = self.features.limits;
        let dispatch_refusal = |launch: &Launch| limits.dispatch_refusal(launch.groups);
        let refusal = self.features.refusal(&shader.pipeline, &module);
        match refusal.or_else(|| shader.launch.as_ref().and_then(dispatch_refusal)) {
            Some(reason) => Err(Refusal::Unsupported(reason).into()),
            None => Ok(module),
        }
    }
}

impl Backend for ShaderBackend {
    fn device(&self) -> &DeviceId {
        &self.id
    }

    fn prepare(&self, kernel: &Kernel, plan: &Plan) -> PrepareResult<Rc<dyn Program>> {
        let shader = Shader::build(kernel, plan, &self.features)?;
        self.supported_module(&shader)?;
        Ok(Rc::new(ShaderProgram::new(
            self.device.clone(),
            kernel.clone(),
            plan.mode,
            shader,
            self.toolchain.compilers(kernel, plan)?,
        )))
    }

    fn modes(&self, kernel: &Kernel) -> PrepareResult<Vec<Mode>> {
        let shader = self.plain_shader(kernel)?;
        let module = self.supported_module(&shader)?;
        if self.has_front_end() {
            // A kernel that it cannot be given is refused.
            self.toolchain
                .compilers(kernel, &Plan::bulk(Mode::default(), Feed::Buffer))?;
            return Ok(vec![Mode::default()]);
        }
        // maintenance8 changes the meaning of these two instructions and of no other.
        let has_remainders = uses(&module, Op::SRem) || uses(&module, Op::SMod);
        let has_floats = uses(&module, Op::TypeFloat);
        let mut modes = Vec::new();
        for &vector in settings(kernel.has_vector_variant) {
            for &maintenance8 in settings(has_remainders && self.features.maintenance8) {
                for &strict in settings(has_floats) {
                    modes.push(Mode {
                        vector,
                        maintenance8,
                        strict,
                        ..Mode::default()
                    });
                }
            }
        }
        if let Some(launch) = &shader.launch {
            let sizes = self.sizes_of(launch);
            for length in LISTED_LENGTHS {
                if sizes.holds(length) && !sizes.is_compiled_per_length {
                    modes.push(Mode {
                        length,
                        ..Mode::default()
                    });
                }
            }
        }
        Ok(modes)
    }

    fn sizes(&self, kernel: &Kernel) -> PrepareResult<Option<Sizes>> {
        if !matches!(kernel.code, Code::Module { .. }) {
            return Ok(None);
        }
        let launch = self.plain_shader(kernel)?.launch;
        Ok(launch.map(|launch| self.sizes_of(&launch)))
    }

    fn feeds(&self, kernel: &Kernel) -> &'static [Feed] {
        if kernel.glsl().is_none() {
            &[Feed::Buffer]
        } else if !self.toolchain.is_empty() {
            // A compiler may be told to freeze specialization constants, which is no fault of its
            // own.
            &[Feed::Buffer, Feed::Literal]
        } else {
            &[Feed::Buffer, Feed::Literal, Feed::Spec]
        }
    }

    fn can_feed_index(&self, kernel: &Kernel) -> bool {
        kernel.glsl().is_some() && !self.has_front_end()
    }

    fn max_slots(&self, kernel: &Kernel) -> PrepareResult<usize> {
        let module = self.supported_module(&self.plain_shader(kernel)?)?;
        let functions = module.functions.iter();
        let instructions = functions
            .flat_map(|function| function.all_inst_iter())
            .count();
        let affordable = INSTRUCTIONS_PER_PLAN / instructions.max(1);
        let slots = affordable.min(spirv::copies_that_fit(&module)?);
        Ok(1 << slots.clamp(MIN_SLOTS, MAX_SLOTS).ilog2())
    }

    fn compiler_output(&self, kernel: &Kernel) -> DeviceResult<Vec<u8>> {
        if self.toolchain.is_empty() {
            return Ok(Vec::new());
        }
        let plan = Plan::bulk(Mode::default(), Feed::Buffer);
        let mut pipeline = Shader::build(kernel, &plan, &self.features)?.pipeline;
        for compiler in self.toolchain.compilers(kernel, &plan)? {
            pipeline = compiler.compile(&pipeline)?;
        }
        Ok(bytemuck::cast_slice(&pipeline.words).to_vec())
    }

    fn properties(&self) -> BackendProperties {
        BackendProperties {
            runs_spirv: true,
            has_compiler: !self.toolchain.is_empty(),
            front_end: self.toolchain.front_end.as_ref().map(|it| it.language),
            has_slow_invocations: self.features.is_software,
        }
    }
}

fn uses(module: &Module, opcode: Op) -> bool {
    module
        .all_inst_iter()
        .any(|instruction| instruction.class.opcode == opcode)
}

/// The values to try for one switch of a mode.
fn settings(matters: bool) -> &'static [bool] {
    if matters { &[false, true] } else { &[false] }
}
