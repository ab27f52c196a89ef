//! A kernel compiled for a plan.

use anyhow::{Result, bail, ensure};
use rspirv::binary::Assemble;

use super::adapt::{Launch, adapt};
use super::{CompileError, Foreign, Kernel, Plan, compile, glsl, harness};
use crate::spirv::{self, Features, Pipeline, make_strict};

#[derive(Clone, Debug)]
pub struct Shader {
    pub pipeline: Pipeline,
    pub lanes_per_group: usize,
    /// The GLSL before and after the kernel's own.
    pub prelude: String,
    pub main: String,
    /// For a user's module, which has no GLSL.
    pub launch: Option<Launch>,
}

impl Shader {
    pub fn build(kernel: &Kernel, plan: &Plan, features: &Features) -> Result<Self> {
        let (name, signature) = (&kernel.name, kernel.signature);
        let built = match (&kernel.foreign, &kernel.origin) {
            (None, _) => Self::from_glsl(kernel, plan, features).map_err(|error| {
                format!("{name} does not compile for {signature}, as `{}`:\n{error}", glsl::prototype(signature))
            }),
            (Some(Foreign::Module(bytes)), Some(origin)) => spirv::words(bytes)
                .and_then(|words| adapt(&words, origin, signature, plan.mode, features))
                .map(|(pipeline, launch)| Self::launched(pipeline, launch))
                .map_err(|error| format!("{name} cannot run {signature}: {error:#}")),
            _ => bail!("{name} runs in Python: name its framework with --backend, as in --backend torch"),
        };
        Ok(built.map_err(CompileError)?)
    }

    fn launched(pipeline: Pipeline, launch: Launch) -> Self {
        let lanes_per_group = launch.elements / pipeline.groups.unwrap_or(1) as usize;
        Self { pipeline, lanes_per_group, prelude: String::new(), main: String::new(), launch: Some(launch) }
    }

    fn from_glsl(kernel: &Kernel, plan: &Plan, features: &Features) -> Result<Self> {
        let (main, mut pipeline) = harness::main(kernel.signature, plan);
        let prelude = harness::prelude(kernel, plan.mode.vector);
        let mut module = spirv::load(&compile::compile(&kernel.glsl, &prelude, &main)?)?;
        spirv::check_enabled(&module)?;
        ensure!(
            spirv::resources(&module).count()
                <= pipeline.inputs.len() + pipeline.outputs.len() + usize::from(pipeline.push_bytes > 0),
            "it uses a buffer, uniform or shared variable, and a function gets only its operands; \
             give a whole shader as a .spv module"
        );
        if plan.mode.strict {
            make_strict(&mut module, features);
        }
        pipeline.words = module.assemble();
        Ok(Self { pipeline, lanes_per_group: harness::lanes_per_group(plan), prelude, main, launch: None })
    }
}
