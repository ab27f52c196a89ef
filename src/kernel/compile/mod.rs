//! GLSL to SPIR-V with the glslang library, and errors that point at the user's own lines.

mod child;
mod files;
mod folds;

use std::fmt;
use std::sync::{Once, PoisonError, RwLock};

use anyhow::{Context, Result};
use files::{Files, KERNEL};
use folds::Folds;
use glslang::error::GlslangError;
use glslang::{
    Compiler, CompilerOptions, Shader, ShaderInput, ShaderMessage, ShaderSource, ShaderStage,
    SpirvVersion, Target, VulkanVersion,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Glsl;

const START: &str = "const int ulpfuzz_start = 0;";
/// All but the preprocessor's.
const IGNORE_ERRORS: ShaderMessage = ShaderMessage::ONLY_PREPROCESSOR;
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

/// Compiles `prelude`, the kernel and `main` as one shader.
pub fn compile(glsl: &Glsl, prelude: &str, main: &str) -> Result<Vec<u32>> {
    let source = format!("{prelude}#include \"{KERNEL}\"\n{main}");
    run(glsl, |files| {
        if glsl.is_built_in {
            to_spirv(files, &source)
        } else {
            to_spirv_with_right_folds(files, &source)
        }
    })
}

/// The kernel as the compiler sees it.
pub fn expand(glsl: &Glsl, prelude: &str) -> Result<String> {
    let source = format!("{prelude}{START}\n#include \"{KERNEL}\"\n");
    let code = run(glsl, |files| preprocess(files, &source))?;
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
fn run<T>(glsl: &Glsl, work: impl FnOnce(&mut Files) -> Result<T> + Send) -> Result<T>
where
    T: Serialize + DeserializeOwned + Send,
{
    let mut files = Files::new(glsl);
    if glsl.is_built_in {
        let _shared = GLSLANG.read().unwrap_or_else(PoisonError::into_inner);
        return work(&mut files);
    }
    // The first shader of a process builds glslang's tables of built-in functions. Children inherit
    // them.
    static TABLES: Once = Once::new();
    TABLES.call_once(|| {
        let _shared = GLSLANG.read().unwrap_or_else(PoisonError::into_inner);
        drop(to_spirv(&mut files, "#version 460\nvoid main() {}\n"));
    });
    let outcome = child::run(&GLSLANG, || {
        work(&mut files).map_err(|error| format!("{error:#}"))
    })?;
    Ok(outcome.map_err(CompileError)?)
}

fn to_spirv(files: &mut Files, source: &str) -> Result<Vec<u32>> {
    parse(files, source, ShaderMessage::DEFAULT, |shader| {
        shader.compile()
    })
}

fn to_spirv_with_right_folds(files: &mut Files, source: &str) -> Result<Vec<u32>> {
    let code = preprocess(files, source)?;
    let Some(folds) = Folds::find(&code) else {
        return to_spirv(files, &code);
    };
    let probe = folds.probe();
    let syntax_tree = |files: &mut Files, messages| {
        parse(files, &probe, messages, |shader| Ok(shader.get_debug_log()))
    };
    let tree = match syntax_tree(files, ShaderMessage::AST) {
        Ok(tree) => tree,
        // The probe's constants are still wrong, so this may be no error of the kernel's. The last
        // compile will say.
        Err(error)
            if ERRORS_OF_VALUE
                .iter()
                .any(|words| error.to_string().contains(words)) =>
        {
            syntax_tree(files, ShaderMessage::AST | IGNORE_ERRORS)?
        }
        // The probe has lines of its own, so the error is asked of the text as it was written.
        Err(error) => return to_spirv(files, &code).and(Err(error)),
    };
    to_spirv(files, &folds.mend(&tree))
}

/// The library always parses after it preprocesses. A stray bracket after the version line stops
/// the parser at once, and that error is ignored.
fn preprocess(files: &mut Files, source: &str) -> Result<String> {
    let stopped = source.replacen('\n', "\n]\n", 1);
    let code = parse(files, &stopped, IGNORE_ERRORS, |shader| {
        Ok(shader.get_preprocessed_code())
    })?;
    Ok(code.replacen(']', "", 1))
}

fn parse<T>(
    files: &mut Files,
    source: &str,
    messages: ShaderMessage,
    finish: impl FnOnce(&Shader) -> Result<T, GlslangError>,
) -> Result<T> {
    let compiler = Compiler::acquire().context("the GLSL compiler did not start")?;
    let target = Target::Vulkan {
        version: VulkanVersion::Vulkan1_2,
        spirv_version: SpirvVersion::SPIRV1_5,
    };
    let options = CompilerOptions {
        target,
        messages,
        ..CompilerOptions::default()
    };
    let source = ShaderSource::from(source);
    let input = ShaderInput::new::<(&str, Option<&str>)>(
        &source,
        ShaderStage::Compute,
        &options,
        None,
        Some(files),
    )?;
    let outcome = compiler
        .create_shader(input)
        .and_then(|shader| finish(&shader));
    outcome.map_err(|error| {
        let mut text = files.describe(&error);
        if text.contains("'main' : function already has a body") {
            text += "\nDefine only `kernel`. A whole shader is given as SPIR-V: glslangValidator -V SHADER.comp -o SHADER.spv";
        }
        CompileError(text).into()
    })
}
