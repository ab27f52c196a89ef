//! A user's own kernel: a file, an expression, or a framework's function.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::glsl::type_name;
use super::source::{is_within, read, read_source};
use super::{Foreign, Framework, Glsl, Kernel, Python};
use crate::reference::{OPERAND_NAMES, Reference, Signature};

/// How to load a user's kernel again. Paths are relative to the project's root, if they share a folder with it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Origin {
    pub file: Option<PathBuf>,
    pub expr: Option<String>,
    /// The text of a generated program.
    pub tree: Option<String>,
    /// What runs a Python file. With no file or expression, the kernel is this framework's own function.
    pub framework: Option<Framework>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub define: Vec<String>,
    /// A module's parameters, each as `NAME=VALUE`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set: Vec<String>,
    /// How many elements one workgroup of a module handles, if not one for each invocation.
    pub group_elements: Option<NonZeroU16>,
}

impl Origin {
    /// Rewrites paths as typed, so that a kernel has one name however it is reached and wherever the project lies.
    pub fn anchored(mut self, root: &Path) -> Result<Self> {
        for path in self.file.iter_mut().chain(&mut self.include) {
            let full = path
                .canonicalize()
                .with_context(|| format!("cannot find {}", path.display()))?;
            *path = path_from(root, &full);
        }
        self.define.sort();
        self.framework = self.framework.take().filter(|_| {
            self.file
                .as_ref()
                .is_some_and(|file| file.extension() == Some("py".as_ref()))
        });
        ensure!(
            self.has_extension("spv") || (self.set.is_empty() && self.group_elements.is_none()),
            "--set and --group-elements are for .spv modules, and {} is none",
            self.name()
        );
        ensure!(
            !self.has_extension("wgsl"),
            "compile WGSL first, with `naga kernel.wgsl kernel.spv`, and give the .spv"
        );
        Ok(self)
    }

    /// The framework whose own function it is. No stored text of such a kernel is ever run.
    pub fn library(&self) -> Option<&Framework> {
        self.framework
            .as_ref()
            .filter(|_| self.file.is_none() && self.expr.is_none())
    }

    fn has_extension(&self, wanted: &str) -> bool {
        self.file
            .as_ref()
            .and_then(|file| file.extension())
            .is_some_and(|extension| extension == wanted)
    }

    pub fn name(&self) -> String {
        if let Some(framework) = self.library() {
            return framework.to_string();
        }
        if let Some(text) = &self.tree {
            return program_name(text);
        }
        let file = self.file.iter().map(|file| file.display().to_string());
        let expr = self
            .expr
            .iter()
            .flat_map(|expr| expr.split_whitespace().map(String::from));
        file.chain(expr)
            .chain(self.define.iter().map(|define| format!("-D{define}")))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// What sets it apart from other kernels of its name. Order and blanks in `--set` do not.
    pub fn fingerprint(&self) -> String {
        let mut settings: Vec<_> = self
            .set
            .iter()
            .map(|setting| setting.replace(' ', ""))
            .collect();
        // Of two values for one name the last wins, so the sort must keep them in order.
        settings.sort_by_key(|setting| setting.split('=').next().map(String::from));
        let mut lines: Vec<_> = settings
            .iter()
            .map(|setting| format!("\nset {setting}"))
            .collect();
        lines.extend(
            self.include
                .iter()
                .map(|folder| format!("\ninclude {}", folder.display())),
        );
        lines.extend(
            self.group_elements
                .map(|elements| format!("\ngroup-elements {elements}")),
        );
        lines.concat()
    }

    /// Whether a corpus may have its file read: the file is there, in the current folder or below. A corpus can come
    /// from anyone, so it can have nothing else read.
    pub fn is_in_project(&self, root: &Path) -> bool {
        let is_inside =
            |file: &PathBuf| project().is_ok_and(|project| is_within(&project, &root.join(file)));
        self.file.as_ref().is_none_or(is_inside)
    }

    /// The kernel as it is now, for an origin that only a corpus names.
    pub fn load_confined(&self, root: &Path, reference: &Arc<dyn Reference>) -> Result<Kernel> {
        ensure!(
            self.is_in_project(root),
            "{} is not a file of this project",
            self.name()
        );
        let mut kernel = self.load(root, reference)?;
        kernel.glsl.confined_to = Some(project()?);
        Ok(kernel)
    }

    /// The kernel from a corpus's copy of its text, which may include nothing from outside the current folder.
    pub fn copy(&self, root: &Path, reference: &Arc<dyn Reference>, text: &str) -> Result<Kernel> {
        let mut kernel = self.kernel(root, reference, text.into());
        kernel.glsl.confined_to = Some(project()?);
        Ok(kernel)
    }

    pub fn load(&self, root: &Path, reference: &Arc<dyn Reference>) -> Result<Kernel> {
        if self.tree.is_some() {
            let program = reference
                .program()
                .context("only a generated program is its own kernel")?;
            return Ok(self.kernel(root, reference, program.glsl()));
        }
        match &self.file {
            Some(file) if self.has_extension("spv") => {
                Ok(self.kernel(root, reference, to_hex(&read(&root.join(file))?)))
            }
            Some(file) => Ok(self.kernel(root, reference, read_source(&root.join(file))?)),
            None if self.library().is_some() => Ok(self.kernel(root, reference, String::new())),
            None => Ok(self.kernel(
                root,
                reference,
                wrap(
                    self.expr.as_deref().unwrap_or_default(),
                    reference.signature(),
                )?,
            )),
        }
    }

    /// The kernel with this text in place of its file's.
    pub fn kernel(&self, root: &Path, reference: &Arc<dyn Reference>, text: String) -> Kernel {
        let path = self.file.as_ref().map_or("--expr".into(), |file| {
            root.join(file).display().to_string()
        });
        let (glsl, foreign) = if let Some(framework) = self.library() {
            (Glsl::default(), Some(Foreign::Library(framework.clone())))
        } else if self.has_extension("py") {
            (
                Glsl::default(),
                Some(Foreign::Python(Python {
                    path,
                    text,
                    given: false,
                })),
            )
        } else if self.has_extension("spv") {
            (
                Glsl::default(),
                Some(Foreign::Module(from_hex(&text).unwrap_or_default())),
            )
        } else {
            let include_folders = self
                .include
                .iter()
                .map(|folder| root.join(folder))
                .collect();
            (
                Glsl {
                    path,
                    text,
                    include_folders,
                    defines: self.define.clone(),
                    confined_to: None,
                },
                None,
            )
        };
        Kernel {
            name: self.name(),
            reference: reference.clone(),
            signature: reference.signature(),
            summary: "",
            has_vector_variant: false,
            origin: Some(self.clone()),
            glsl,
            foreign,
        }
    }
}

/// The ops in a generated program's text, which are all that its findings are keyed by.
fn program_name(text: &str) -> String {
    let ops: BTreeSet<_> = text
        .split_inclusive(['(', ' '])
        .filter_map(|word| word.strip_suffix('('))
        .collect();
    Vec::from_iter(ops).join("+")
}

fn project() -> Result<PathBuf> {
    Path::new(".")
        .canonicalize()
        .context("cannot find the current folder")
}

/// The way from the project's root to a file, both without links. A file that shares no folder with the root, such as
/// one under `/opt`, does not move with the project, and so keeps its absolute path.
pub fn path_from(root: &Path, file: &Path) -> PathBuf {
    let mut way = PathBuf::new();
    for ancestor in root
        .ancestors()
        .filter(|ancestor| ancestor.parent().is_some() || *ancestor == root)
    {
        if let Ok(rest) = file.strip_prefix(ancestor) {
            way.extend(rest);
            return way;
        }
        way.push("..");
    }
    file.into()
}

/// A binary file as text, which `xxd -r -p` turns back.
pub fn to_hex(bytes: &[u8]) -> String {
    bytes
        .chunks(48)
        .flat_map(|line| {
            line.iter()
                .map(|byte| format!("{byte:02x}"))
                .chain(["\n".into()])
        })
        .collect()
}

fn from_hex(text: &str) -> Option<Vec<u8>> {
    let pairs = text
        .split_whitespace()
        .flat_map(|line| line.as_bytes().chunks(2));
    pairs
        .map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok())
        .collect()
}

/// The function for an expression in a, b and c. An op with two results takes two, with a comma between.
fn wrap(expr: &str, signature: Signature) -> Result<String> {
    let mut depth = 0;
    let parts: Vec<_> = expr
        .trim()
        .trim_end_matches(';')
        .split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        })
        .collect();
    let results = signature.outputs().len();
    ensure!(
        parts.len() == results,
        "there are {results} result(s), so --expr takes as many expressions, with a comma between"
    );
    let types = |dtype| type_name(dtype, false);
    let operands: Vec<_> = signature
        .inputs()
        .zip(OPERAND_NAMES)
        .map(|(dtype, name)| format!("{} {name}", types(dtype)))
        .collect();
    let (operands, [first, second]) = (
        operands.join(", "),
        [0, 1].map(|index| types(signature.output(index))),
    );
    Ok(match parts[..] {
        [q, r] => {
            format!(
                "void kernel({operands}, out {first} q, out {second} r) {{ q = {first}({q}); r = {second}({r}); }}"
            )
        }
        _ => format!(
            "{first} kernel({operands}) {{ return {first}({}); }}",
            parts[0]
        ),
    })
}
