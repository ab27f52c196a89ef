//! Where a user's own kernel comes from, and how it is loaded.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::files::{from_hex, is_within, path_from, project, read, read_source, to_hex};
use super::origin_text::OriginText;
use super::{Code, Framework, Glsl, Kernel, Python, glsl};
use crate::reference::Reference;

const FUNCTION_PREFIX: &str = "<function>";

/// How to load a user's kernel again. Paths are relative to the project's root, if they share a
/// folder with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "OriginText", into = "OriginText")]
pub struct Origin {
    pub source: Source,
    pub options: BuildOptions,
}

/// The kinds of kernel that a user can give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A file that defines the function `kernel`.
    Glsl(PathBuf),
    /// A GLSL expression in the operands.
    Expression(String),
    /// GLSL that defines the function `kernel`, and is in no file.
    Text(String),
    /// A whole shader, as a SPIR-V file.
    Module(PathBuf),
    /// A file that defines the function `kernel`, and the framework that was to run it.
    Python {
        file: PathBuf,
        framework: Option<Framework>,
    },
    /// A function that the Python process which calls `ulpfuzz.check` runs. Only its name is known.
    Function {
        name: String,
        framework: Option<Framework>,
    },
    /// A framework's own function. No stored text of such a kernel is ever run.
    Library(Framework),
    /// The text of a generated program, which is its own reference.
    Program(String),
}

/// The options that apply to every kernel of a command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildOptions {
    pub include: Vec<PathBuf>,
    pub define: Vec<String>,
    /// Where a module has its operands and results, each as `ROLE=PLACE`.
    pub bind: Vec<String>,
    /// The workgroups of a module's dispatch, as an expression for each axis.
    pub groups: Vec<String>,
    /// A module's parameters, each as `NAME=VALUE`.
    pub set: Vec<String>,
    /// How many elements one workgroup of a module handles, if not one for each invocation.
    pub group_elements: Option<NonZeroU16>,
}

impl Source {
    /// The kind that a value of `--kernel` says, if that is no built-in kernel's name.
    pub fn named(argument: &str, framework: Option<Framework>) -> Self {
        match argument.strip_prefix(FUNCTION_PREFIX) {
            Some(name) => Self::Function {
                name: name.into(),
                framework,
            },
            None => Self::file(argument.into(), framework),
        }
    }

    /// The value of `--kernel` that stands for the calling Python process's function.
    pub fn function_argument(name: &str) -> String {
        format!("{FUNCTION_PREFIX}{name}")
    }

    pub fn is_python(&self) -> bool {
        matches!(self, Self::Python { .. } | Self::Function { .. })
    }

    /// The kind that a file's extension says.
    pub fn file(file: PathBuf, framework: Option<Framework>) -> Self {
        if has_extension(&file, "spv") {
            Self::Module(file)
        } else if has_extension(&file, "py") {
            Self::Python { file, framework }
        } else {
            Self::Glsl(file)
        }
    }
}

impl From<Source> for Origin {
    fn from(source: Source) -> Self {
        Self {
            source,
            options: BuildOptions::default(),
        }
    }
}

impl Origin {
    /// Rewrites paths as typed, so that a kernel has one name however it is reached and wherever
    /// the project lies.
    pub fn anchored(mut self, root: &Path) -> Result<Self> {
        for path in self.paths_mut() {
            let full = path
                .canonicalize()
                .with_context(|| format!("cannot find {}", path.display()))?;
            *path = path_from(root, &full);
        }
        self.options.define.sort();
        ensure!(
            !self.options.has_launch() || matches!(self.source, Source::Module(_)),
            "--bind, --set, --groups and --group-elements are for whole shaders, and {} is none",
            self.name()
        );
        ensure!(
            !self.file().is_some_and(|file| has_extension(file, "wgsl")),
            "compile WGSL first, with `naga kernel.wgsl kernel.spv`, and give the .spv"
        );
        Ok(self)
    }

    pub fn file(&self) -> Option<&Path> {
        match &self.source {
            Source::Glsl(file) | Source::Module(file) | Source::Python { file, .. } => Some(file),
            Source::Expression(_)
            | Source::Text(_)
            | Source::Function { .. }
            | Source::Library(_)
            | Source::Program(_) => None,
        }
    }

    /// Its file, if it has one, and its include folders.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let file = match &mut self.source {
            Source::Glsl(file) | Source::Module(file) | Source::Python { file, .. } => Some(file),
            Source::Expression(_)
            | Source::Text(_)
            | Source::Function { .. }
            | Source::Library(_)
            | Source::Program(_) => None,
        };
        file.into_iter().chain(&mut self.options.include)
    }

    /// The framework that runs it.
    pub fn framework(&self) -> Option<&Framework> {
        match &self.source {
            Source::Python { framework, .. } | Source::Function { framework, .. } => {
                framework.as_ref()
            }
            Source::Library(framework) => Some(framework),
            _ => None,
        }
    }

    /// Whether it is a framework's own function.
    pub fn is_library(&self) -> bool {
        matches!(self.source, Source::Library(_))
    }

    /// Whether only the Python process that has called `ulpfuzz.check` can run it.
    pub fn is_function(&self) -> bool {
        matches!(self.source, Source::Function { .. })
    }

    pub fn name(&self) -> String {
        let mut name = match &self.source {
            Source::Library(framework) => return framework.to_string(),
            Source::Text(text) => format!(
                "glsl-{:.8}",
                sha1_smol::Sha1::from(text).digest().to_string()
            ),
            Source::Function { name, .. } => return name.clone(),
            Source::Program(text) => return program_name(text),
            Source::Expression(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
            Source::Glsl(file) | Source::Module(file) | Source::Python { file, .. } => {
                file.display().to_string()
            }
        };
        for define in &self.options.define {
            name += &format!(" -D{define}");
        }
        name
    }

    /// What sets it apart from other kernels of its name. The spelling of an option does not.
    pub fn fingerprint(&self) -> String {
        let options = &self.options;
        let mut text = options.canonical_settings();
        for folder in &options.include {
            text += &format!("\ninclude {}", folder.display());
        }
        if let Some(elements) = options.group_elements {
            text += &format!("\ngroup-elements {elements}");
        }
        text += &options.canonical_launch();
        text
    }

    /// Whether a corpus may have its file read: the file is there, in the current folder or below.
    /// A corpus can come from anyone, so it can have nothing else read.
    pub fn is_in_project(&self, root: &Path) -> bool {
        let Some(file) = self.file() else {
            return true;
        };
        project().is_ok_and(|project| is_within(&project, &root.join(file)))
    }

    /// The kernel as it is now, for an origin that only a corpus names.
    pub fn load_confined(&self, root: &Path, reference: &Arc<dyn Reference>) -> Result<Kernel> {
        ensure!(
            self.is_in_project(root),
            "{} is hidden or outside this folder, so it is read only if you name it with --kernel",
            self.name()
        );
        confine(self.load(root, reference)?)
    }

    /// The kernel from a corpus's copy of its text.
    pub fn copy(&self, root: &Path, reference: &Arc<dyn Reference>, text: &str) -> Result<Kernel> {
        confine(self.kernel(root, reference, text.into()))
    }

    pub fn load(&self, root: &Path, reference: &Arc<dyn Reference>) -> Result<Kernel> {
        let text = match &self.source {
            Source::Glsl(file) | Source::Python { file, .. } => read_source(&root.join(file))?,
            Source::Module(file) => to_hex(&read(&root.join(file))?),
            Source::Expression(text) => glsl::function(text, reference.signature())?,
            Source::Text(text) => text.clone(),
            Source::Function { .. } | Source::Library(_) => String::new(),
            Source::Program(_) => reference
                .program()
                .context("only a generated program is its own kernel")?
                .glsl(),
        };
        let mut kernel = self.kernel(root, reference, text);
        if let (Source::Expression(text), Code::Glsl(glsl)) = (&self.source, &mut kernel.code) {
            glsl.expression = Some(text.trim().into());
        }
        if let (Source::Program(_), Code::Glsl(glsl)) = (&self.source, &mut kernel.code) {
            glsl.is_built_in = true;
        }
        Ok(kernel)
    }

    /// The kernel with this text in place of its own.
    pub fn kernel(&self, root: &Path, reference: &Arc<dyn Reference>, text: String) -> Kernel {
        let path = match self.file() {
            Some(file) => root.join(file).display().to_string(),
            None if matches!(self.source, Source::Text(_)) || self.is_function() => self.name(),
            None => "--expr".into(),
        };
        let options = &self.options;
        let code = match &self.source {
            Source::Glsl(_) | Source::Text(_) | Source::Expression(_) | Source::Program(_) => {
                Code::Glsl(Glsl {
                    path,
                    text,
                    expression: None,
                    root: root.into(),
                    include_folders: options.include.iter().map(|path| root.join(path)).collect(),
                    defines: options.define.clone(),
                    confined_to: None,
                    is_built_in: false,
                })
            }
            Source::Module(_) => Code::Module {
                bytes: from_hex(&text).unwrap_or_default(),
                options: options.clone(),
                root: root.into(),
            },
            Source::Python { .. } | Source::Function { .. } => Code::Python(Python {
                path,
                text,
                given: false,
            }),
            Source::Library(framework) => Code::Library(framework.clone()),
        };
        Kernel {
            name: self.name(),
            reference: reference.clone(),
            signature: reference.signature(),
            summary: "",
            has_vector_variant: false,
            origin: Some(self.clone()),
            code,
        }
    }
}

/// The same kernel, which may include nothing from outside the current folder.
fn confine(mut kernel: Kernel) -> Result<Kernel> {
    if let Code::Glsl(glsl) = &mut kernel.code {
        glsl.confined_to = Some(project()?);
    }
    Ok(kernel)
}

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// The ops in a generated program's text, which are all that its findings are keyed by.
fn program_name(text: &str) -> String {
    let ops: BTreeSet<_> = text
        .split_inclusive(['(', ' '])
        .filter_map(|word| word.strip_suffix('('))
        .collect();
    Vec::from_iter(ops).join("+")
}
