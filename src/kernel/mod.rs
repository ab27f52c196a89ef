//! Kernels, and the forms that they run in.
//!
//! [`Source`] is the seam: it lists the kinds of kernel that a user can give, and [`Origin::load`]
//! turns each into the [`Code`] that a device prepares.

mod adapt;
mod catalog;
mod compile;
mod declaration;
mod files;
mod form;
mod form_names;
pub mod framework;
mod front_end;
mod glsl;
mod harness;
mod launch;
mod origin;
mod origin_text;
mod shader;
#[cfg(test)]
mod tests;
mod tidy;
mod user_module;
mod whole_shader;

use std::path::PathBuf;
use std::sync::Arc;

pub use adapt::adapt;
use anyhow::Result;
pub use catalog::{INSTRUCTION, SOUND, built_in};
pub use compile::{CompileError, LimitError, validate};
pub use files::{path_from, to_hex};
pub use form::{Feed, Form, Mode, Plan, Slot};
pub use framework::{Framework, Python};
pub use front_end::source_for_front_end;
pub use launch::{
    BoundBuffer, DispatchContents, ElementLayout, Launch, LaunchGuess, OperandPlace,
    fill_with_copies,
};
pub use origin::{BuildOptions, Origin, Source};
pub use shader::Shader;
pub use tidy::tidy;
pub use user_module::UserModule;
pub use whole_shader::{Language, ShaderLoader};

use crate::reference::{Reference, Signature};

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
    pub code: Code,
}

/// What a device is given to run.
#[derive(Clone, Debug)]
pub enum Code {
    Glsl(Glsl),
    /// A whole shader.
    Module {
        module: Arc<UserModule>,
        options: BuildOptions,
    },
    Python(Python),
    /// A framework's own function.
    Library(Framework),
}

/// GLSL, which in a [`Code`] defines a function `kernel`.
#[derive(Clone, Debug, Default)]
pub struct Glsl {
    /// What errors call it, and where its includes are looked for first.
    pub path: String,
    pub text: String,
    /// For `--expr`, what the user wrote, which `text` holds line for line.
    pub expression: Option<String>,
    /// The project's, from which locations name their files.
    pub root: PathBuf,
    pub include_folders: Vec<PathBuf>,
    pub defines: Vec<String>,
    /// For a kernel that only a corpus names: the folder outside which no include is read.
    pub confined_to: Option<PathBuf>,
    /// Text that ulpfuzz ships or generates is trusted not to crash the compiler.
    pub is_built_in: bool,
}

impl Kernel {
    pub fn is_wgsl(&self) -> bool {
        self.origin.as_ref().is_some_and(|it| it.source.is_wgsl())
    }

    pub fn glsl(&self) -> Option<&Glsl> {
        match &self.code {
            Code::Glsl(glsl) => Some(glsl),
            _ => None,
        }
    }

    /// The same kernel, named by the user in this command and so allowed to run code on the host.
    pub fn given(mut self) -> Self {
        if let Code::Python(python) = &mut self.code {
            python.given = true;
        }
        self
    }

    /// A hash of its source, with includes and before macros are expanded. It is the same for every
    /// dtype, and changes with any edit.
    pub fn source_digest(&self) -> String {
        match &self.code {
            Code::Glsl(glsl) => compile::source_digest(glsl),
            Code::Module { module, .. } => module.source_digest.clone(),
            Code::Python(python) => files::digest(&[&python.text]),
            Code::Library(framework) => files::digest(&[framework.to_string()]),
        }
    }

    /// The kernel as text that [`Origin::kernel`] takes back; GLSL has its includes and macros
    /// expanded. Fails with a [`CompileError`] if the harness cannot call it.
    pub fn standalone(&self) -> Result<String> {
        match &self.code {
            // A generated program has neither includes nor macros, and always compiles.
            Code::Glsl(glsl) if self.origin.is_some() && glsl.is_built_in => Ok(glsl.text.clone()),
            Code::Library(framework) => Ok(framework.definition(&*self.reference)),
            Code::Python(python) => Ok(python.text.clone()),
            Code::Module { module, .. } => {
                Shader::check(self)?;
                Ok(to_hex(&module.bytes))
            }
            Code::Glsl(glsl) => {
                Shader::check(self)?;
                compile::expand(glsl, &harness::prelude(self.signature, glsl, false))
            }
        }
    }
}
