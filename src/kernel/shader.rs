//! A kernel compiled for a plan.

use anyhow::{Result, bail, ensure};
use rspirv::binary::Assemble;

use super::adapt::adapt;
use super::files::abridged;
use super::{
    Code, CompileError, Form, Glsl, Kernel, Launch, LimitError, Mode, Plan, compile, declaration,
    glsl, harness,
};
use crate::reference::{NO_OPERANDS, Signature};
use crate::spirv::{self, Features, Locations, Pipeline, make_strict};

#[derive(Clone, Debug)]
pub struct Shader {
    pub pipeline: Pipeline,
    pub lanes_per_group: usize,
    /// The GLSL before and after the kernel's own.
    pub prelude: String,
    pub main: String,
    /// For a user's module, which has no GLSL.
    pub launch: Option<Launch>,
    /// The harness's own instructions have none.
    pub locations: Locations,
}

impl Shader {
    pub fn build(kernel: &Kernel, plan: &Plan, features: &Features) -> Result<Self> {
        let name = abridged(&kernel.name);
        let signature = kernel.signature;
        let label = kernel.reference.label();
        match &kernel.code {
            Code::Glsl(glsl) => Self::from_glsl(glsl, signature, plan, features).map_err(|error| {
                if error.is::<LimitError>() {
                    return LimitError(format!("{name} is refused for {label}: {error}")).into();
                }
                let prototype = glsl::prototype(signature);
                CompileError(format!(
                    "{name} does not compile for {label}, as `{prototype}`:\n{error:#}"
                ))
                .into()
            }),
            Code::Module { module, options } => module
                .words()
                .and_then(|words| adapt(words, options, signature, plan.mode, features))
                .map(|(pipeline, launch)| {
                    Self::launched(pipeline, launch, module.locations.clone())
                })
                .map_err(|error| {
                    CompileError(format!("{name} cannot run {label}: {error:#}")).into()
                }),
            Code::Python(_) | Code::Library(_) => bail!(
                "{name} runs in Python: name its framework with --backend, as in --backend torch"
            ),
        }
    }

    /// Fails if the kernel cannot run on its signature in the plainest form.
    pub fn check(kernel: &Kernel) -> Result<()> {
        Self::plainest(kernel).map(drop)
    }

    /// Whether the kernel is a module that holds its dtypes only as the bits of unsigned integers.
    pub fn reinterprets(kernel: &Kernel) -> bool {
        if !matches!(kernel.code, Code::Module { .. }) {
            return false;
        }
        let launch = Self::plainest(kernel).ok().and_then(|shader| shader.launch);
        launch.is_some_and(|launch| launch.rule.reinterprets())
    }

    fn plainest(kernel: &Kernel) -> Result<Self> {
        let form = Form::buffers(kernel.signature.arity(), Mode::default());
        Self::build(
            kernel,
            &Plan::alone(form, NO_OPERANDS),
            &Features::default(),
        )
    }

    fn launched(pipeline: Pipeline, launch: Launch, locations: Locations) -> Self {
        let lanes_per_group = launch.rule.grid.group_elements;
        Self {
            pipeline,
            lanes_per_group,
            prelude: String::new(),
            main: String::new(),
            launch: Some(launch),
            locations,
        }
    }

    fn from_glsl(
        glsl: &Glsl,
        signature: Signature,
        plan: &Plan,
        features: &Features,
    ) -> Result<Self> {
        let (main, mut pipeline) = harness::main(signature, plan);
        let prelude = harness::prelude(signature, glsl, plan.mode.vector);
        let compiled = compile::compile(glsl, &prelude, &main)?;
        let mut module = spirv::load(&compiled.words)?;
        spirv::check_enabled(&module)?;
        if !glsl.is_built_in {
            if !plan.mode.vector {
                declaration::check(&module, signature, glsl)?;
            }
            spirv::check_size(&module, plan.slots.len())
                .map_err(|error| LimitError(error.to_string()))?;
        }
        ensure!(
            spirv::resources(&module).count()
                <= pipeline.inputs.len()
                    + pipeline.outputs.len()
                    + usize::from(pipeline.push_bytes > 0),
            "it uses a buffer, uniform or shared variable, and a function gets only its operands; \
             a whole shader has a #version line and a `main`"
        );
        if plan.mode.strict {
            make_strict(&mut module, features);
        }
        pipeline.words = module.assemble();
        Ok(Self {
            pipeline,
            lanes_per_group: harness::lanes_per_group(plan),
            prelude,
            main,
            launch: None,
            locations: compiled.locations,
        })
    }
}
