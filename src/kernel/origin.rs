//! Where a user's own kernel comes from, and how it is loaded.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::files::{from_hex, has_extension, is_within, path_from, project, read_source};
use super::origin_text::OriginText;
use super::{
    Code, Framework, Glsl, Kernel, Language, Python, ShaderLoader, UserModule, compile, glsl,
};
use crate::reference::Reference;

const FUNCTION_PREFIX: &str = "<function>";
/// Extensions of languages that only a `--frontend` compiles.
const OTHER_LANGUAGES: [&str; 5] = ["slang", "hlsl", "cl", "cu", "metal"];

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
    /// A whole shader, as source.
    Shader { file: PathBuf, language: Language },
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
    /// Which of a WGSL file's entry points is meant.
    pub entry: Option<String>,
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

    pub fn is_wgsl(&self) -> bool {
        matches!(
            self,
            Self::Shader {
                language: Language::Wgsl,
                ..
            }
        )
    }

    pub fn is_whole_shader(&self) -> bool {
        matches!(self, Self::Module(_) | Self::Shader { .. })
    }

    /// The kind that a file's extension says. GLSL counts as a function until its text is read.
    pub fn file(file: PathBuf, framework: Option<Framework>) -> Self {
        if has_extension(&file, "spv") {
            Self::Module(file)
        } else if has_extension(&file, "py") {
            Self::Python { file, framework }
        } else if has_extension(&file, "wgsl") {
            let language = Language::Wgsl;
            Self::Shader { file, language }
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
    /// the project lies, and settles whether a GLSL file is a whole shader.
    pub fn anchored(mut self, root: &Path) -> Result<Self> {
        for path in self.paths_mut() {
            let full = path
                .canonicalize()
                .with_context(|| format!("cannot find {}", path.display()))?;
            *path = path_from(root, &full);
        }
        self.options.define.sort();
        if let Source::Glsl(file) = &self.source {
            ensure!(
                !OTHER_LANGUAGES
                    .iter()
                    .any(|other| has_extension(file, other)),
                "give the compiler of {} as --frontend 'COMMAND {{in}} {{out}}', which writes SPIR-V",
                file.display()
            );
            let text = read_source(&root.join(file))?;
            if compile::is_whole_shader(&self.glsl(root, text)) {
                self.source = Source::Shader {
                    file: file.clone(),
                    language: Language::Glsl,
                };
            }
        }
        self.check_options()?;
        Ok(self)
    }

    fn check_options(&self) -> Result<()> {
        ensure!(
            !self.options.has_launch() || self.source.is_whole_shader(),
            "--bind, --set, --groups and --group-elements are for whole shaders, and {} is none",
            self.name()
        );
        ensure!(
            self.options.entry.is_none() || self.source.is_wgsl(),
            "--entry is for WGSL, and {} is none",
            self.name()
        );
        let has_compiler_options =
            !self.options.include.is_empty() || !self.options.define.is_empty();
        ensure!(
            !has_compiler_options || self.frontend().is_none(),
            "-I and -D do not reach a --frontend; put them in its command"
        );
        Ok(())
    }

    /// The text of the command that compiles it.
    pub fn frontend(&self) -> Option<&str> {
        match &self.source {
            Source::Shader {
                language: Language::Frontend(command),
                ..
            } => Some(command),
            _ => None,
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match &self.source {
            Source::Glsl(file)
            | Source::Module(file)
            | Source::Shader { file, .. }
            | Source::Python { file, .. } => Some(file),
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
            Source::Glsl(file)
            | Source::Module(file)
            | Source::Shader { file, .. }
            | Source::Python { file, .. } => Some(file),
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
            Source::Glsl(file)
            | Source::Module(file)
            | Source::Shader { file, .. }
            | Source::Python { file, .. } => file.display().to_string(),
        };
        for define in &self.options.define {
            name += &format!(" -D{define}");
        }
        if let Some(entry) = &self.options.entry {
            name += &format!(" --entry {entry}");
        }
        name
    }

    /// What sets it apart from other kernels of its name. The spelling of an option does not.
    pub fn fingerprint(&self) -> String {
        let options = &self.options;
        let mut text = options.canonical_settings();
        if let Some(command) = self.frontend() {
            text += &format!("\nfrontend {command}");
        }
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
        confine(self.load_with(&ShaderLoader::confined(), root, reference)?)
    }

    /// The kernel from a corpus's copy of its text.
    pub fn copy(&self, root: &Path, reference: &Arc<dyn Reference>, text: &str) -> Result<Kernel> {
        confine(self.kernel(root, reference, text.into()))
    }

    pub fn load(&self, root: &Path, reference: &Arc<dyn Reference>) -> Result<Kernel> {
        self.load_with(&ShaderLoader::default(), root, reference)
    }

    pub fn load_with(
        &self,
        shaders: &ShaderLoader,
        root: &Path,
        reference: &Arc<dyn Reference>,
    ) -> Result<Kernel> {
        let text = match &self.source {
            Source::Glsl(file) | Source::Python { file, .. } => read_source(&root.join(file))?,
            Source::Module(_) | Source::Shader { .. } => {
                let code = self.module_code(shaders.load(self, root)?);
                return Ok(self.kernel_of(reference, code));
            }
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

    /// The kernel with this text in place of its own. That of a whole shader is its module in hex.
    pub fn kernel(&self, root: &Path, reference: &Arc<dyn Reference>, text: String) -> Kernel {
        let code = match &self.source {
            Source::Glsl(_) | Source::Text(_) | Source::Expression(_) | Source::Program(_) => {
                Code::Glsl(self.glsl(root, text))
            }
            Source::Module(_) | Source::Shader { .. } => {
                let bytes = from_hex(&text).unwrap_or_default();
                self.module_code(Arc::new(UserModule::new(bytes, root)))
            }
            Source::Python { .. } | Source::Function { .. } => Code::Python(Python {
                path: self.path(root),
                text,
                given: false,
            }),
            Source::Library(framework) => Code::Library(framework.clone()),
        };
        self.kernel_of(reference, code)
    }

    pub(super) fn glsl(&self, root: &Path, text: String) -> Glsl {
        let folders = self.options.include.iter();
        Glsl {
            path: self.path(root),
            text,
            root: root.into(),
            include_folders: folders.map(|folder| root.join(folder)).collect(),
            defines: self.options.define.clone(),
            ..Glsl::default()
        }
    }

    /// What errors call its text.
    fn path(&self, root: &Path) -> String {
        match self.file() {
            Some(file) => root.join(file).display().to_string(),
            None if matches!(self.source, Source::Text(_)) || self.is_function() => self.name(),
            None if matches!(self.source, Source::Program(_)) => "program".into(),
            None => "--expr".into(),
        }
    }

    fn module_code(&self, module: Arc<UserModule>) -> Code {
        let options = self.options.clone();
        Code::Module { module, options }
    }

    fn kernel_of(&self, reference: &Arc<dyn Reference>, code: Code) -> Kernel {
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

/// The ops in a generated program's text, which are all that its findings are keyed by.
fn program_name(text: &str) -> String {
    let ops: BTreeSet<_> = text
        .split_inclusive(['(', ' '])
        .filter_map(|word| word.strip_suffix('('))
        .collect();
    Vec::from_iter(ops).join("+")
}
