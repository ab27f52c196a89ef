//! Kernels, the forms that they run in, and the shaders that result.

mod adapt;
mod buffers;
mod catalog;
mod compile;
mod extent;
mod form;
pub mod framework;
mod glsl;
mod harness;
mod origin;
mod shader;
mod source;
#[cfg(test)]
mod tests;
mod tidy;

use std::sync::Arc;

pub use adapt::Launch;
use anyhow::Result;
pub use catalog::{SOUND, built_in};
pub use compile::{CompileError, LimitError};
pub use form::{Feed, Form, Mode, Plan, Slot};
pub use framework::{Framework, Python};
pub use origin::{Origin, path_from, to_hex};
pub use shader::Shader;
pub use tidy::tidy;

use crate::reference::{NO_OPERANDS, Reference, Signature};
use crate::spirv::Features;

/// One way to compute an op on a dtype.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub reference: Arc<dyn Reference>,
    pub signature: Signature,
    /// What a built-in kernel does, in a sentence.
    pub summary: &'static str,
    /// Whether it also compiles for 4-vectors.
    pub has_vector_variant: bool,
    /// Where a user's kernel comes from; `None` for a built-in one.
    pub origin: Option<Origin>,
    /// Empty for a foreign kernel.
    pub glsl: Glsl,
    pub foreign: Option<Foreign>,
}

/// A kernel that is not GLSL.
#[derive(Clone, Debug)]
pub enum Foreign {
    /// A framework's own function.
    Library(Framework),
    Python(Python),
    /// The bytes of a SPIR-V file, which are checked when a shader is built of them.
    Module(Vec<u8>),
}

/// GLSL that defines a function `kernel`.
#[derive(Clone, Debug, Default)]
pub struct Glsl {
    /// What errors call it, and where its includes are looked for first.
    pub path: String,
    pub text: String,
    pub include_folders: Vec<std::path::PathBuf>,
    pub defines: Vec<String>,
    /// For a kernel that only a corpus names: the folder outside which no include is read.
    pub confined_to: Option<std::path::PathBuf>,
}

impl Kernel {
    /// The same kernel, named by the user in this command and so allowed to run code on the host.
    pub fn given(mut self) -> Self {
        if let Some(Foreign::Python(python)) = &mut self.foreign {
            python.given = true;
        }
        self
    }

    /// The kernel as text that [`Origin::kernel`] takes back; GLSL has its includes and macros expanded.
    /// Fails with a [`CompileError`] if the harness cannot call it.
    pub fn standalone(&self) -> Result<String> {
        match &self.foreign {
            Some(Foreign::Library(framework)) => return Ok(framework.definition(&*self.reference)),
            Some(Foreign::Python(python)) => return Ok(python.text.clone()),
            _ => {}
        }
        let plan = Plan::alone(
            Form::buffers(self.signature.arity(), Mode::default()),
            NO_OPERANDS,
        );
        Shader::build(self, &plan, &Features::default())?;
        match &self.foreign {
            Some(Foreign::Module(bytes)) => Ok(origin::to_hex(bytes)),
            _ => compile::expand(self, &harness::prelude(self, false)),
        }
    }
}
