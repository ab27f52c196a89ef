//! Choosing work: which kernels, on which ops and dtypes, under which contract.

use std::collections::HashSet;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::{KernelTest, Named};
use crate::kernel::{self, BuildOptions, Framework, Kernel, Origin, Source};
use crate::number::Dtype;
use crate::reference::{self, Contract, FORMULA, Label, Limits, OpName, Reference};

const NO_KERNEL: &str = "GLSL has no instruction for it, so there is no built-in kernel";
const NO_KERNEL_OF_THAT_NAME: &str = "it has no built-in kernel of that name";
const OTHER_BUFFERS: &str = "the module's buffers hold another type";
const DOES_NOT_COMPILE: &str = "the kernel does not compile for it";

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Ops or named formulas, or the families division, rounding, arithmetic, elementary and cast; fold tries expression trees
    pub op: Vec<String>,
    /// Operand types
    pub dtype: Vec<String>,
    pub kernels: KernelChoice,
    pub limits: Limits,
}

#[derive(Clone, Debug, Default)]
pub struct KernelChoice {
    /// A built-in kernel's name, a GLSL or .py file that defines the function `kernel`, or a .spv module
    pub kernel: Vec<String>,
    /// A GLSL expression in a, b and c, such as 'floor(a / b)'
    pub expr: Vec<String>,
    /// GLSL text that defines the function `kernel`
    pub glsl: Vec<String>,
    /// A folder in which to look for a kernel's includes
    pub include: Vec<PathBuf>,
    /// A macro for a kernel
    pub define: Vec<String>,
    /// A push constant, uniform member or specialization constant of a .spv module; the value n is the batch's length
    pub set: Vec<String>,
    /// How many elements one workgroup of a .spv module handles
    pub group_elements: Option<NonZeroU16>,
    /// Its own functions take the place of the built-in kernels.
    pub framework: Option<Framework>,
}

fn words(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter()
        .flat_map(|words| words.split([',', ' ']))
        .filter(|word| !word.is_empty())
}

impl KernelChoice {
    pub fn is_file(name: &str) -> bool {
        name.contains(['.', '/'])
    }

    fn names(&self) -> Vec<String> {
        let names: Vec<_> = self
            .kernel
            .iter()
            .filter(|name| !Self::is_file(name))
            .map(|name| name.to_lowercase().replace('_', "-"))
            .collect();
        words(&names).map(String::from).collect()
    }

    fn origins(&self, root: &Path) -> Result<Vec<Origin>> {
        let options = BuildOptions {
            include: self.include.clone(),
            define: self.define.clone(),
            set: self.set.clone(),
            group_elements: self.group_elements,
        };
        let files = self.kernel.iter().filter(|name| Self::is_file(name));
        let files = files.map(|file| Source::file(file.into(), self.framework.clone()));
        let expressions = self.expr.iter().cloned().map(Source::Expression);
        let texts = self.glsl.iter().cloned().map(Source::Text);
        let mut origins = Vec::new();
        for source in files.chain(expressions).chain(texts) {
            let options = options.clone();
            origins.push(Origin { source, options }.anchored(root)?);
        }
        Ok(origins)
    }

    /// The chosen kernels of one reference.
    pub fn resolve(&self, root: &Path, reference: &Arc<dyn Reference>) -> Result<Vec<Kernel>> {
        let (names, mut origins) = (self.names(), self.origins(root)?);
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
            kernels.push(origin.load(root, reference)?.given());
        }
        Ok(kernels)
    }

    /// Fails for a name that is none of these kernels'.
    pub fn check_names(&self, found: &[&str], references: &[Arc<dyn Reference>]) -> Result<()> {
        if let Some(missing) = self
            .names()
            .iter()
            .find(|name| !found.contains(&name.as_str()))
        {
            let mut known: Vec<_> = references
                .iter()
                .flat_map(kernel::built_in)
                .map(|kernel| kernel.name)
                .collect();
            known.sort();
            known.dedup();
            bail!(
                "no built-in kernel `{missing}` here; choose from {}, or give a file such as ./{missing}.glsl",
                known.join(", ")
            );
        }
        Ok(())
    }
}

/// An op and dtype that has no kernel, or that a kernel or the limits do not fit.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftOut {
    pub label: Label,
    pub kernel: Option<String>,
    pub named: Named,
    pub reason: String,
    /// The whole message, if the kernel does not compile.
    pub compile_error: Option<String>,
}

/// The chosen work, and what had to be left out.
#[derive(Default)]
pub struct Work {
    pub tests: Vec<KernelTest>,
    pub left_out: Vec<LeftOut>,
}

impl Work {
    /// Each reference once.
    pub fn references(&self) -> impl Iterator<Item = &dyn Reference> {
        let mut seen = HashSet::new();
        let references = self.tests.iter().map(|test| &*test.contract.reference);
        references.filter(move |reference| seen.insert((reference.label(), reference.definition())))
    }

    pub fn extend(&mut self, other: Work) {
        self.tests.extend(other.tests);
        self.left_out.extend(other.left_out);
    }
}

impl Selection {
    /// What to test.
    pub fn labels(&self) -> Result<Vec<Label>> {
        let dtypes = self.dtypes()?;
        let names = self.op_names()?;
        let mut labels = Vec::new();
        for &op in &names {
            let taken = reference::dtypes_of(op, &self.limits, &dtypes)?;
            labels.extend(taken.into_iter().map(|dtype| Label { op, dtype }));
        }
        if let ([], [op, ..], [dtype, ..]) = (&labels[..], &names[..], &dtypes[..]) {
            // This says why they do not go together.
            reference::build(
                Label {
                    op: *op,
                    dtype: *dtype,
                },
                &self.limits,
            )?;
        }
        if let Some(name) = self.name_without(&labels)? {
            bail!(
                "none of the chosen ops and dtypes goes with {name}; `ulpfuzz list` shows what each op takes"
            );
        }
        Ok(labels)
    }

    fn dtypes(&self) -> Result<Vec<Dtype>> {
        words(&self.dtype).map(str::parse).collect()
    }

    fn op_names(&self) -> Result<Vec<OpName>> {
        let chosen: Vec<_> = words(&self.op).collect();
        if self.limits.formula.is_some() {
            ensure!(
                chosen.len() <= 1,
                "with --ref, --op gives the formula one name"
            );
            return Ok(vec![chosen.first().unwrap_or(&FORMULA).parse()?]);
        }
        if chosen.is_empty() {
            ensure!(
                self.limits.signature.is_none(),
                "--signature is that of a formula; give one with --ref"
            );
            return Ok(reference::default_names());
        }
        let chosen = chosen
            .into_iter()
            .map(reference::names_for)
            .collect::<Result<Vec<_>>>()?
            .concat();
        let mut names = reference::selectable_names();
        names.retain(|name| chosen.contains(name));
        Ok(names)
    }

    /// Whether `--op` or `--ref` says what to compute.
    pub fn names_a_reference(&self) -> bool {
        words(&self.op).next().is_some() || self.limits.formula.is_some()
    }

    pub fn filter(&self) -> Result<LabelFilter> {
        let mut names: Vec<_> = words(&self.op).flat_map(names_meant_by).collect();
        if self.limits.formula.is_some() && names.is_empty() {
            names.push(OpName::known(FORMULA));
        }
        Ok(LabelFilter {
            names: self.names_a_reference().then_some(names),
            dtypes: self.dtypes()?,
        })
    }

    /// The first op, family or dtype that is named, and that none of these labels has.
    pub fn name_without(&self, labels: &[Label]) -> Result<Option<&str>> {
        if let Some(word) = words(&self.op).find(|word| !stands_for_any(word, labels)) {
            return Ok(Some(word));
        }
        let mut dtypes = words(&self.dtype).zip(self.dtypes()?);
        Ok(dtypes
            .find(|&(_, dtype)| !labels.iter().any(|label| label.dtype == dtype))
            .map(|(word, _)| word))
    }

    /// The words of `--op` that stand for any of these labels.
    pub fn op_names_among(&self, labels: &[Label]) -> Vec<String> {
        words(&self.op)
            .filter(|word| stands_for_any(word, labels))
            .map(String::from)
            .collect()
    }

    fn named(&self, label: Label, kernel: Option<&Kernel>) -> Named {
        let origin = kernel
            .and_then(|kernel| kernel.origin.as_ref())
            .filter(|origin| !origin.is_library());
        Named {
            own_kernel: origin.is_some(),
            own_file: origin.is_some_and(|origin| origin.file().is_some()),
            built_in: kernel.is_some_and(|kernel| self.kernels.names().contains(&kernel.name)),
            op: words(&self.op)
                .any(|word| reference::names_for(word).is_ok_and(|names| names == [label.op])),
            dtype: words(&self.dtype).next().is_some() || self.limits.signature.is_some(),
        }
    }

    /// The limits, with a framework's own semantics as the default.
    pub fn effective_limits(&self) -> Limits {
        let semantics =
            self.limits
                .semantics
                .or(self.kernels.framework.as_ref().map(Framework::semantics));
        Limits {
            semantics,
            ..self.limits.clone()
        }
    }

    fn check_options(&self, root: &Path) -> Result<()> {
        let has_own = !self.kernels.origins(root)?.is_empty();
        ensure!(
            self.names_a_reference() || !has_own,
            "say with --op or --ref what your kernel is meant to compute"
        );
        let KernelChoice {
            include,
            define,
            set,
            group_elements,
            framework,
            ..
        } = &self.kernels;
        let is_plain =
            include.is_empty() && define.is_empty() && set.is_empty() && group_elements.is_none();
        ensure!(
            is_plain || has_own,
            "-I, -D, --set and --group-elements are for your own kernel; give one with --kernel or --expr"
        );
        let names_a_function = framework.is_some() && words(&self.op).next().is_some();
        ensure!(
            self.limits.formula.is_none() || has_own || names_a_function,
            "a formula has no built-in kernel; give one with --kernel or --expr"
        );
        Ok(())
    }

    /// One test for each kernel, the first of every label before the second of any. `root` is the project's.
    pub fn work(&self, root: &Path, labels: &[Label]) -> Result<Work> {
        let limits = self.effective_limits();
        let references = labels
            .iter()
            .map(|&label| reference::build(label, &limits))
            .collect::<Result<Vec<_>>>()?;
        self.check_options(root)?;
        let mut ranked = Vec::new();
        let mut left_out = Vec::new();
        let mut errors = Vec::new();
        for reference in &references {
            let label = reference.label();
            let kernels = self.kernels.resolve(root, reference)?;
            let named = self.named(label, None);
            if kernels.is_empty() && (self.kernels.kernel.is_empty() || named.op) {
                let reason = if self.kernels.kernel.is_empty() {
                    NO_KERNEL
                } else {
                    NO_KERNEL_OF_THAT_NAME
                };
                left_out.push(LeftOut {
                    label,
                    kernel: None,
                    named,
                    reason: reason.into(),
                    compile_error: None,
                });
            }
            for (rank, kernel) in kernels.into_iter().enumerate() {
                let named = self.named(label, Some(&kernel));
                let name = kernel.name.clone();
                let is_own = kernel.origin.is_some();
                let misfit = if kernel.glsl().is_none() {
                    OTHER_BUFFERS
                } else {
                    DOES_NOT_COMPILE
                };
                match Contract::of(reference.clone(), &limits)
                    .and_then(|contract| KernelTest::new(kernel, contract))
                {
                    Ok(mut test) => {
                        test.named = named;
                        ranked.push((rank, test));
                    }
                    // A kernel written for `float` is not at fault for having no `double` form, unless that was asked for.
                    Err(error) if (named.dtype && is_own) || error.is::<kernel::LimitError>() => {
                        return Err(error);
                    }
                    Err(error) => {
                        let compile_error = error
                            .is::<kernel::CompileError>()
                            .then(|| format!("{error:#}"));
                        let reason = if compile_error.is_some() {
                            misfit.into()
                        } else {
                            format!("{error:#}")
                        };
                        left_out.push(LeftOut {
                            label,
                            kernel: Some(name.clone()),
                            named,
                            reason,
                            compile_error,
                        });
                        errors.push((is_own.then_some(name), error));
                    }
                }
            }
        }
        let runs: Vec<_> = ranked
            .iter()
            .map(|(_, test)| test.kernel.name.as_str())
            .collect();
        for (own_name, error) in errors {
            if runs.is_empty() || own_name.is_some_and(|name| !runs.contains(&name.as_str())) {
                return Err(error);
            }
        }
        self.kernels.check_names(&runs, &references)?;
        ensure!(
            !ranked.is_empty(),
            "{}: {NO_KERNEL}; give one with --kernel or --expr",
            labels[0]
        );
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(Work {
            tests: ranked.into_iter().map(|(_, test)| test).collect(),
            left_out,
        })
    }
}

/// The labels that `--op`, `--ref` and `--dtype` do not rule out.
pub struct LabelFilter {
    /// `None` allows every op.
    names: Option<Vec<OpName>>,
    dtypes: Vec<Dtype>,
}

impl LabelFilter {
    pub fn allows(&self, label: Label) -> bool {
        let names = self.names.as_ref();
        names.is_none_or(|names| names.contains(&label.op))
            && (self.dtypes.is_empty() || self.dtypes.contains(&label.dtype))
    }

    pub fn names_dtypes(&self) -> bool {
        !self.dtypes.is_empty()
    }
}

/// The names that a word of `--op` can mean: those that ulpfuzz knows, and a user's formula of that name.
pub fn names_meant_by(word: &str) -> Vec<OpName> {
    let mut names = reference::names_for(word).unwrap_or_default();
    names.extend(
        word.parse::<OpName>()
            .ok()
            .filter(|name| !names.contains(name)),
    );
    names
}

fn stands_for_any(word: &str, labels: &[Label]) -> bool {
    let names = names_meant_by(word);
    labels.iter().any(|label| names.contains(&label.op))
}
