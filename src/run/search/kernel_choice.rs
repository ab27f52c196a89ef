//! Which kernels the user has chosen: built-in ones, files, expressions or a framework's.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::kernel::{
    self, BuildOptions, Framework, Kernel, Language, Origin, ShaderLoader, Source,
};
use crate::reference::Reference;

#[derive(Clone, Debug, Default)]
pub struct KernelChoice {
    /// A built-in kernel's name, a GLSL or .py file that defines the function `kernel`, or a whole
    /// shader
    pub kernel: Vec<String>,
    /// A GLSL expression in a, b and c, such as 'floor(a / b)'
    pub expr: Vec<String>,
    /// GLSL text that defines the function `kernel`
    pub glsl: Vec<String>,
    /// A folder in which to look for a kernel's includes
    pub include: Vec<PathBuf>,
    /// A macro for a kernel
    pub define: Vec<String>,
    /// The entry point of a WGSL file
    pub entry: Option<String>,
    pub shaders: ShaderLoader,
    /// Where a whole shader has its operands and results
    pub bind: Vec<String>,
    /// The values of a whole shader's parameters
    pub set: Vec<String>,
    /// The workgroups of a whole shader's dispatch, along each axis
    pub groups: Vec<String>,
    /// How many elements one workgroup of a whole shader handles
    pub group_elements: Option<NonZeroU16>,
    /// Its own functions take the place of the built-in kernels.
    pub framework: Option<Framework>,
}

/// Commas and blanks part the words of a list.
pub(super) fn words(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter()
        .flat_map(|words| words.split([',', ' ']))
        .filter(|word| !word.is_empty())
}

impl KernelChoice {
    pub fn is_file(name: &str) -> bool {
        name.contains(['.', '/'])
    }

    /// The built-in kernels that are named.
    pub(super) fn names(&self) -> Vec<String> {
        let names: Vec<_> = self
            .kernel
            .iter()
            .filter(|name| !Self::is_file(name))
            .map(|name| name.to_lowercase().replace('_', "-"))
            .collect();
        words(&names).map(String::from).collect()
    }

    pub(super) fn has_own(&self) -> bool {
        !self.sources().is_empty()
    }

    pub(super) fn build_options(&self) -> BuildOptions {
        BuildOptions {
            include: self.include.clone(),
            define: self.define.clone(),
            bind: self.bind.clone(),
            entry: self.entry.clone(),
            set: self.set.clone(),
            groups: self.groups.clone(),
            group_elements: self.group_elements,
        }
    }

    fn sources(&self) -> Vec<Source> {
        let mut sources = Vec::new();
        for file in self.kernel.iter().filter(|name| Self::is_file(name)) {
            sources.push(match &self.shaders.frontend {
                Some(command) => Source::Shader {
                    file: file.into(),
                    language: Language::Frontend(command.to_string()),
                },
                None => Source::named(file, self.framework.clone()),
            });
        }
        sources.extend(self.expr.iter().cloned().map(Source::Expression));
        sources.extend(self.glsl.iter().cloned().map(Source::Text));
        sources
    }

    pub fn origins(&self, root: &Path) -> Result<Vec<Origin>> {
        ensure!(
            self.shaders.frontend.is_none() || self.kernel.iter().any(|name| Self::is_file(name)),
            "--frontend compiles a file; name that with --kernel, or test the front end with --language"
        );
        let mut origins = Vec::new();
        for source in self.sources() {
            let options = self.build_options();
            origins.push(Origin { source, options }.anchored(root)?);
        }
        Ok(origins)
    }

    /// The chosen kernels of one reference.
    pub fn resolve(&self, root: &Path, reference: &Arc<dyn Reference>) -> Result<Vec<Kernel>> {
        let names = self.names();
        let mut origins = self.origins(root)?;
        if let Some(framework) = &self.framework
            && names.is_empty()
            && origins.is_empty()
        {
            origins.push(Source::Library(framework.clone()).into());
        }
        let mut kernels = kernel::built_in(reference);
        kernels.retain(|kernel| {
            names.contains(&kernel.name) || (names.is_empty() && origins.is_empty())
        });
        for origin in origins {
            kernels.push(origin.load_with(&self.shaders, root, reference)?.given());
        }
        Ok(kernels)
    }

    /// Fails for a name that is none of these kernels'.
    pub fn check_names(&self, found: &[&str], references: &[Arc<dyn Reference>]) -> Result<()> {
        let names = self.names();
        let Some(missing) = names.iter().find(|name| !found.contains(&name.as_str())) else {
            return Ok(());
        };
        let built_in = references.iter().flat_map(kernel::built_in);
        let known: BTreeSet<_> = built_in.map(|kernel| kernel.name).collect();
        bail!(
            "no built-in kernel `{missing}` here; choose from {}, \
             or give a file such as ./{missing}.glsl",
            Vec::from_iter(known).join(", ")
        )
    }
}
