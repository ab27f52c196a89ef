//! Kernels, the forms that they run in, and the shaders that result.

mod catalog;
mod compile;
mod form;
mod harness;
mod origin;

use anyhow::Result;

pub use catalog::{SOUND, built_in};
pub use compile::CompileError;
pub use form::{Feed, Form, Mode, Plan, Slot};
pub use harness::Shader;
pub use origin::Origin;

use crate::op::Signature;
use crate::spirv::Features;

/// One way to compute an op on a dtype.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub signature: Signature,
    /// What a built-in kernel does, in a sentence.
    pub summary: &'static str,
    /// Whether it also compiles for 4-vectors.
    pub has_vector_variant: bool,
    /// Where a user's kernel comes from; `None` for a built-in one.
    pub origin: Option<Origin>,
    pub glsl: Glsl,
}

/// GLSL that defines a function `kernel`.
#[derive(Clone, Debug, Default)]
pub struct Glsl {
    /// What errors call it, and where its includes are looked for first.
    pub path: String,
    pub text: String,
    pub include_folders: Vec<std::path::PathBuf>,
    pub defines: Vec<String>,
}

impl Kernel {
    /// The kernel's own GLSL with includes and macros expanded, so that it needs nothing else.
    /// Fails with a [`CompileError`] if the harness cannot call it.
    pub fn standalone(&self) -> Result<String> {
        let plan = Plan::alone(Form::buffers(self.signature.arity(), Mode::default()), [0; 3]);
        Shader::build(self, &plan, &Features::default())?;
        compile::expand(&self.glsl, &harness::prelude(self, false))
    }
}
