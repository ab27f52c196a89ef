//! An [`Origin`] as the corpus stores it.

use std::num::NonZeroU16;
use std::path::PathBuf;

use anyhow::{Error, Result, bail};
use serde::{Deserialize, Serialize};

use super::{BuildOptions, Framework, Language, Origin, Source};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct OriginText {
    file: Option<PathBuf>,
    /// For a whole shader's source.
    language: Option<Language>,
    expr: Option<String>,
    glsl: Option<String>,
    tree: Option<String>,
    function: Option<String>,
    framework: Option<Framework>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    include: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    define: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bind: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    set: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    groups: Vec<String>,
    entry: Option<String>,
    group_elements: Option<NonZeroU16>,
}

impl From<Origin> for OriginText {
    fn from(Origin { source, options }: Origin) -> Self {
        let mut text = Self {
            include: options.include,
            define: options.define,
            bind: options.bind,
            entry: options.entry,
            set: options.set,
            groups: options.groups,
            group_elements: options.group_elements,
            ..Self::default()
        };
        match source {
            Source::Glsl(file) | Source::Module(file) => text.file = Some(file),
            Source::Shader { file, language } => {
                text.file = Some(file);
                text.language = Some(language);
            }
            Source::Expression(expression) => text.expr = Some(expression),
            Source::Text(glsl) => text.glsl = Some(glsl),
            Source::Python { file, framework } => {
                text.file = Some(file);
                text.framework = framework;
            }
            Source::Function { name, framework } => {
                text.function = Some(name);
                text.framework = framework;
            }
            Source::Library(framework) => text.framework = Some(framework),
            Source::Program(program) => text.tree = Some(program),
        }
        text
    }
}

impl TryFrom<OriginText> for Origin {
    type Error = Error;

    fn try_from(text: OriginText) -> Result<Self> {
        let source = match (text.file, text.expr, text.tree, text.framework) {
            (Some(file), None, None, None) if let Some(language) = text.language => {
                Source::Shader { file, language }
            }
            (Some(file), None, None, framework) => Source::file(file, framework),
            (None, Some(expression), None, _) => Source::Expression(expression),
            (None, None, Some(program), _) => Source::Program(program),
            (None, None, None, framework) if let Some(name) = text.function => {
                Source::Function { name, framework }
            }
            (None, None, None, None) if let Some(glsl) = text.glsl => Source::Text(glsl),
            (None, None, None, Some(framework)) => Source::Library(framework),
            _ => {
                bail!(
                    "a kernel's origin has one of the keys file, expr, glsl, tree, function and framework"
                )
            }
        };
        let options = BuildOptions {
            include: text.include,
            define: text.define,
            bind: text.bind,
            entry: text.entry,
            set: text.set,
            groups: text.groups,
            group_elements: text.group_elements,
        };
        Ok(Self { source, options })
    }
}
