//! From a whole shader's file, in any language, to its module.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::compile::{self, Compiled};
use super::files::{digest, path_from, project, read, read_source};
use super::{Origin, Source, UserModule};
use crate::process::{CompilerCommand, CompilerInput};
use crate::spirv;

const FRONTEND_LIMIT: Duration = Duration::from_secs(60);
const FRONTEND_MESSAGE_LINES: usize = 20;

/// What a whole shader is written in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Glsl,
    Wgsl,
    /// Whatever this `--frontend` reads. The text only tells kernels apart, and is never run.
    Frontend(String),
}

/// Loads whole shaders, each of them once.
#[derive(Clone, Debug, Default)]
pub struct ShaderLoader {
    pub frontend: Option<CompilerCommand>,
    /// For kernels that only a corpus names: whether includes must be in the current folder.
    is_confined: bool,
    loaded: Arc<Mutex<HashMap<String, Arc<UserModule>>>>,
}

impl ShaderLoader {
    pub(super) fn confined() -> Self {
        Self {
            is_confined: true,
            ..Self::default()
        }
    }

    pub fn load(&self, origin: &Origin, root: &Path) -> Result<Arc<UserModule>> {
        let name = origin.name();
        let key = format!("{name}{}", origin.fingerprint());
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = loaded.get(&key) {
            return Ok(module.clone());
        }
        let module = match &origin.source {
            Source::Module(file) => UserModule::new(read(&root.join(file))?, root),
            Source::Shader { file, language } => self
                .compile(origin, root, file, language)
                .map_err(|error| anyhow!("{name} does not compile:\n{error:#}"))?,
            _ => bail!("{name} is no whole shader"),
        };
        Ok(loaded.entry(key).or_insert(Arc::new(module)).clone())
    }

    fn compile(
        &self,
        origin: &Origin,
        root: &Path,
        file: &Path,
        language: &Language,
    ) -> Result<UserModule> {
        let path = root.join(file);
        match language {
            Language::Glsl => {
                let mut glsl = origin.glsl(root, read_source(&path)?);
                glsl.confined_to = self.is_confined.then(project).transpose()?;
                let module = portable(&compile::compile_shader(&glsl)?, root);
                Ok(module.with_digest(compile::source_digest(&glsl)))
            }
            Language::Wgsl => {
                let text = read_source(&path)?;
                let name = file.display().to_string();
                let compiled = compile::compile_wgsl(&name, &text, &origin.options)?;
                Ok(portable(&compiled, root).with_digest(digest(&[text])))
            }
            Language::Frontend(_) => Ok(UserModule::new(self.run_frontend(&path)?, root)),
        }
    }

    fn run_frontend(&self, file: &Path) -> Result<Vec<u8>> {
        let frontend = self.frontend.as_ref();
        let frontend =
            frontend.context("a command is never taken from a corpus; give --frontend")?;
        // The path ends up in the module's debug information, and so in the corpus. After `./` it
        // cannot pass for an option.
        let file = Path::new(".").join(path_from(&project()?, &file.canonicalize()?));
        let run = frontend.run(CompilerInput::File(&file), FRONTEND_LIMIT)?;
        let said = run.messages(FRONTEND_MESSAGE_LINES);
        let Some(status) = run.status else {
            bail!("`{frontend}` did not end within {FRONTEND_LIMIT:?}");
        };
        ensure!(
            status.success(),
            "`{frontend}` ended with {status}:\n{said}"
        );
        let output = run.output;
        output.with_context(|| format!("`{frontend}` wrote nothing to {{out}} ({said})"))
    }
}

/// A module that keeps its locations when its source has gone.
fn portable(compiled: &Compiled, root: &Path) -> UserModule {
    let words = spirv::with_quoted_lines(&compiled.words, &compiled.locations);
    UserModule::new(bytemuck::cast_slice(&words).to_vec(), root)
}
