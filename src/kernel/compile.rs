//! GLSL to SPIR-V, in process, with errors that point at the user's own lines.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use glslang::error::GlslangError;
use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{
    Compiler, CompilerOptions, Shader, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target, VulkanVersion,
};

use super::Glsl;
use super::source::{BUILT_IN, SHADERS, is_within, read_source};

/// Stands for `"` in a file's name.
const QUOTE: &str = "\u{201d}";
const MAX_INCLUDE_DEPTH: usize = 64;
/// The name by which the harness includes the kernel.
const KERNEL: &str = "ulpfuzz-kernel";
const START: &str = "const int ulpfuzz_start = 0;";

#[derive(Debug)]
pub struct CompileError(pub String);

impl fmt::Display for CompileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for CompileError {}

/// Compiles `prelude`, the kernel and `main` as one shader.
pub fn compile(glsl: &Glsl, prelude: &str, main: &str) -> Result<Vec<u32>> {
    parse(glsl, &format!("{prelude}#include \"{KERNEL}\"\n{main}"), |shader| shader.compile())
}

/// The kernel as the compiler sees it.
pub fn expand(glsl: &Glsl, prelude: &str) -> Result<String> {
    let code =
        parse(
            glsl,
            &format!("{prelude}{START}\n#include \"{KERNEL}\"\n"),
            |shader| Ok(shader.get_preprocessed_code()),
        )?;
    let lines = code.lines().skip_while(|line| !line.contains("ulpfuzz_start")).skip(1);
    Ok(lines
        .filter(|line| !line.trim().is_empty() && !line.starts_with("#line"))
        .flat_map(|line| [line, "\n"])
        .collect())
}

fn parse<T>(glsl: &Glsl, source: &str, finish: impl FnOnce(&Shader) -> Result<T, GlslangError>) -> Result<T> {
    let compiler = Compiler::acquire().context("the GLSL compiler did not start")?;
    let target = Target::Vulkan { version: VulkanVersion::Vulkan1_2, spirv_version: SpirvVersion::SPIRV1_5 };
    let (source, options) = (ShaderSource::from(source), CompilerOptions { target, ..CompilerOptions::default() });
    let mut files = Files { glsl, opened: HashMap::new() };
    let input =
        ShaderInput::new::<(&str, Option<&str>)>(&source, ShaderStage::Compute, &options, None, Some(&mut files))?;
    let outcome = compiler.create_shader(input).and_then(|shader| finish(&shader));
    outcome.map_err(|error| {
        let mut text = files.describe(&error);
        if text.contains("'main' : function already has a body") {
            text += "\nDefine only `kernel`. A whole shader is given as SPIR-V: glslangValidator -V SHADER.comp -o SHADER.spv";
        }
        CompileError(text).into()
    })
}

struct Files<'a> {
    glsl: &'a Glsl,
    opened: HashMap<String, String>,
}

impl IncludeHandler for Files<'_> {
    fn include(&mut self, _: IncludeType, header: &str, includer: &str, depth: usize) -> Option<IncludeResult> {
        let built_in = |path: PathBuf| {
            Some((format!("{BUILT_IN}{}", path.display()), SHADERS.get_file(&path)?.contents_utf8()?.to_owned()))
        };
        let on_disk = |path: PathBuf| {
            if self.glsl.confined_to.as_ref().is_some_and(|project| !is_within(project, &path)) {
                return None;
            }
            Some((path.display().to_string(), read_source(&path).ok()?))
        };
        let beside = |file: &str| PathBuf::from(file.replace(QUOTE, "\"")).with_file_name(header);
        let (name, text) = match includer.strip_prefix(BUILT_IN) {
            _ if depth > MAX_INCLUDE_DEPTH => None,
            _ if header == KERNEL => Some((self.glsl.path.clone(), self.glsl.text.clone())),
            Some(includer) => built_in(beside(includer)).or_else(|| built_in(header.into())),
            None if includer.is_empty() => built_in(header.into()),
            None => on_disk(beside(includer))
                .or_else(|| self.glsl.include_folders.iter().find_map(|folder| on_disk(folder.join(header))))
                .or_else(|| built_in(header.into())),
        }?;
        // The harness supplies the version line, which may only come first.
        let data = text
            .lines()
            .flat_map(|line| [if line.trim_start().starts_with("#version") { "" } else { line }, "\n"])
            .collect();
        // The name goes into a #line directive, which has no escapes.
        let name = name.replace('"', QUOTE);
        self.opened.insert(name.clone(), text);
        Some(IncludeResult { name, data })
    }
}

impl Files<'_> {
    /// The first error, with the line that it is about.
    fn describe(&self, error: &GlslangError) -> String {
        let (GlslangError::ParseError(log) | GlslangError::PreprocessError(log) | GlslangError::LinkError(log)) = error
        else {
            return error.to_string();
        };
        let first = log.log.lines().find_map(|line| line.strip_prefix("ERROR: ")).unwrap_or(&log.log).trim();
        let quoted = self.opened.iter().find_map(|(name, text)| {
            let number: usize = first.strip_prefix(name)?.strip_prefix(':')?.split(':').next()?.parse().ok()?;
            Some(format!("{first}\n{number:>5} | {}", text.lines().nth(number.checked_sub(1)?)?.trim_end()))
        });
        quoted.unwrap_or_else(|| {
            format!(
                "{}: {}",
                self.glsl.path,
                first.trim_start_matches(|c: char| c.is_ascii_digit() || ": ".contains(c))
            )
        })
    }
}
