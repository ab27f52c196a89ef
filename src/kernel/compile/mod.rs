//! GLSL and WGSL to SPIR-V, within limits, and with errors that point at the user's own lines.

mod child;
mod files;
mod folds;
mod glslang;
mod outline;
mod wgsl;

use std::fmt;
use std::sync::{Once, PoisonError, RwLock};

use anyhow::{Error, Result};
use files::{Files, HARNESS, KERNEL};
use folds::Folds;
use glslang::{Log, Messages};
pub use outline::is_whole_shader;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use wgsl::compile_wgsl;

use super::Glsl;
use super::files::digest;
use super::glsl::define_lines;
use crate::spirv::{self, Locations, Vulkan};

const DEFAULT_VERSION: &str = "#version 460";
const START: &str = "const int ulpfuzz_start = 0;";
/// All but the preprocessor's.
const IGNORE_ERRORS: Messages = Messages::ONLY_PREPROCESSOR;
/// Words of the errors that a constant's value can cause.
const ERRORS_OF_VALUE: [&str; 3] = ["array size", "out of range", "duplicated value"];

/// Shared while glslang runs in this process, and exclusive during a fork, so that no child
/// inherits a lock of glslang's that another thread holds.
static GLSLANG: RwLock<()> = RwLock::new(());

/// A kernel that the harness cannot call for some dtype.
#[derive(Debug)]
pub struct CompileError(pub String);

impl fmt::Display for CompileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for CompileError {}

/// A kernel that takes the compiler past a limit, or crashes it. Unlike a [`CompileError`], it does
/// not say that the kernel was meant for other dtypes.
#[derive(Debug)]
pub struct LimitError(pub String);

impl fmt::Display for LimitError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for LimitError {}

pub struct Compiled {
    /// With line numbers.
    pub words: Vec<u32>,
    pub locations: Locations,
}

/// Compiles `prelude`, the kernel and `main` as one shader.
pub fn compile(glsl: &Glsl, prelude: &str, main: &str) -> Result<Compiled> {
    let source = around_kernel(prelude, main);
    if glsl.is_built_in {
        return compile_source(glsl, &source, glslang::to_spirv);
    }
    let compiled = compile_source(glsl, &source, to_spirv_with_right_folds)?;
    // With these, a function can hold any instruction at all.
    let texts = Files::new(glsl).reachable_texts();
    if texts
        .iter()
        .chain(&glsl.defines)
        .any(|text| text.contains("spirv_"))
    {
        validate(&compiled.words, Vulkan::OfDevices)?;
    }
    Ok(compiled)
}

/// Compiles a whole shader as the user's own glslang would, wrong folds and all.
pub fn compile_shader(glsl: &Glsl) -> Result<Compiled> {
    let version = outline::version_line(&glsl.text).unwrap_or(DEFAULT_VERSION.into());
    let before = format!("{version}\n{}", define_lines(&glsl.defines));
    compile_source(glsl, &around_kernel(&before, ""), glslang::to_spirv)
}

/// Fails, with the validator's reason, unless the module is valid.
pub fn validate(words: &[u32], vulkan: Vulkan) -> Result<()> {
    let work = || spirv::validate(words, vulkan).map_err(|error| error.to_string());
    child::run("the validator", &GLSLANG, work)?.map_err(Error::msg)
}

fn compile_source(
    glsl: &Glsl,
    source: &str,
    to_spirv: fn(&str) -> Result<Vec<u32>, Log>,
) -> Result<Compiled> {
    let (words, opened) = run(glsl, |files| {
        let code = glslang::preprocess(source, files)?;
        Ok((to_spirv(&code)?, files.opened()))
    })?;
    let locations = Locations::new(words.clone(), opened, files::location_name(glsl));
    Ok(Compiled { words, locations })
}

/// A hash of the kernel's text and of every file that it may include, whatever macros are defined.
pub fn source_digest(glsl: &Glsl) -> String {
    digest(&Files::new(glsl).reachable_texts())
}

/// A shader that includes the kernel. `before` starts with the version line. Its own lines get a
/// file's name, since glslang would count lines without one to the last file that it saw.
fn around_kernel(before: &str, after: &str) -> String {
    let (version, rest) = before.split_once('\n').unwrap_or((before, ""));
    format!(
        "{version}\n#extension GL_GOOGLE_include_directive : enable\n#line 1 \"{HARNESS}\"\n\
         {rest}#include \"{KERNEL}\"\n{after}"
    )
}

/// The kernel as the compiler sees it.
pub fn expand(glsl: &Glsl, prelude: &str) -> Result<String> {
    let source = around_kernel(&format!("{prelude}{START}\n"), "");
    let code = run(glsl, |files| glslang::preprocess(&source, files))?;
    let lines = code
        .lines()
        .skip_while(|line| !line.contains("ulpfuzz_start"))
        .skip(1);
    Ok(lines
        .filter(|line| !line.trim().is_empty() && !line.starts_with("#line"))
        .flat_map(|line| [line, "\n"])
        .collect())
}

/// Does the work in this process for a built-in kernel, and in a child for a user's.
fn run<T>(glsl: &Glsl, work: impl FnOnce(&mut Files) -> Result<T, Log> + Send) -> Result<T>
where
    T: Serialize + DeserializeOwned + Send,
{
    let described_work = || {
        let mut files = Files::new(glsl);
        work(&mut files).map_err(|log| files.describe(&log))
    };
    let outcome = if glsl.is_built_in {
        let _shared = GLSLANG.read().unwrap_or_else(PoisonError::into_inner);
        described_work()
    } else {
        build_tables();
        child::run("the GLSL compiler", &GLSLANG, described_work)?
    };
    Ok(outcome.map_err(CompileError)?)
}

/// The first shader of a process builds glslang's tables of built-in functions. Children inherit
/// them.
fn build_tables() {
    static TABLES: Once = Once::new();
    TABLES.call_once(|| {
        let _shared = GLSLANG.read().unwrap_or_else(PoisonError::into_inner);
        drop(glslang::to_spirv("#version 460\nvoid main() {}\n"));
    });
}

fn to_spirv_with_right_folds(code: &str) -> Result<Vec<u32>, Log> {
    let Some(folds) = Folds::find(code) else {
        return glslang::to_spirv(code);
    };
    let probe = folds.probe();
    let tree = match glslang::syntax_tree(&probe, Messages::DEFAULT) {
        Ok(tree) => tree,
        // The probe's constants are still wrong, so this may be no error of the kernel's. The last
        // compile will say.
        Err(log) if ERRORS_OF_VALUE.iter().any(|words| log.0.contains(words)) => {
            glslang::syntax_tree(&probe, IGNORE_ERRORS)?
        }
        // The probe has lines of its own, so the error is asked of the text as it was written.
        Err(log) => return glslang::to_spirv(code).and(Err(log)),
    };
    glslang::to_spirv(&folds.mend(&tree))
}
