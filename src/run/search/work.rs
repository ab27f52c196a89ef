//! From a selection to tests: one for each kernel on each op and dtype that it fits.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow, ensure};

use super::{KernelTest, Named, Selection};
use crate::kernel::{CompileError, Kernel, LimitError, Shader};
use crate::reference::{self, Contract, Label, Limits, Reference};

const NO_KERNEL: &str = "GLSL has no instruction for it, so there is no built-in kernel";
const NO_KERNEL_OF_THAT_NAME: &str = "it has no built-in kernel of that name";
const OTHER_BUFFERS: &str = "the module's buffers hold another type";
const DOES_NOT_COMPILE: &str = "the kernel does not compile for it";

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
    /// The first kernel of every label comes before the second of any. `root` is the project's.
    pub fn work(&self, root: &Path, labels: &[Label]) -> Result<Work> {
        let limits = self.effective_limits();
        let mut references = Vec::new();
        for &label in labels {
            references.push(reference::build(label, &limits)?);
        }
        self.check()?;
        let mut builder = WorkBuilder {
            selection: self,
            limits,
            ranked: Vec::new(),
            left_out: Vec::new(),
            misfits: Vec::new(),
        };
        for reference in &references {
            let kernels = self.kernels.resolve(root, reference)?;
            if kernels.is_empty() {
                builder.note_no_kernel(reference.label());
            }
            for (rank, kernel) in kernels.into_iter().enumerate() {
                builder.add(kernel, rank)?;
            }
        }
        builder.finish(&references)
    }
}

struct WorkBuilder<'a> {
    selection: &'a Selection,
    limits: Limits,
    /// Each test, after its place among the kernels of its label.
    ranked: Vec<(usize, KernelTest)>,
    left_out: Vec<LeftOut>,
    misfits: Vec<Misfit>,
}

/// Why a kernel does not fit one label. It is an error only if the kernel fits none.
struct Misfit {
    /// `None` for a built-in kernel.
    own_kernel: Option<String>,
    error: Error,
}

impl WorkBuilder<'_> {
    fn note_no_kernel(&mut self, label: Label) {
        let named = self.selection.named(label, None);
        let reason = if self.selection.kernels.kernel.is_empty() {
            NO_KERNEL
        } else if named.op {
            NO_KERNEL_OF_THAT_NAME
        } else {
            return;
        };
        self.left_out.push(LeftOut {
            label,
            kernel: None,
            named,
            reason: reason.into(),
            compile_error: None,
        });
    }

    fn add(&mut self, kernel: Kernel, rank: usize) -> Result<()> {
        let label = kernel.reference.label();
        let named = self.selection.named(label, Some(&kernel));
        let contract = Contract::of(kernel.reference.clone(), &self.limits);
        match contract.and_then(|contract| KernelTest::new(kernel.clone(), contract)) {
            Ok(_) if !named.dtype && Shader::reinterprets(&kernel) => {
                let error = anyhow!(
                    "{} holds {label} only as bits; name it with --dtype",
                    kernel.name
                );
                self.leave_out(kernel, named, error);
            }
            Ok(mut test) => {
                test.named = named;
                self.ranked.push((rank, test));
            }
            Err(error) if error.is::<LimitError>() => return Err(error),
            // A kernel for `float` is at fault for having no `double` form only if that is named.
            Err(error) if named.dtype && kernel.origin.is_some() => return Err(error),
            Err(error) => self.leave_out(kernel, named, error),
        }
        Ok(())
    }

    fn leave_out(&mut self, kernel: Kernel, named: Named, error: Error) {
        let message = format!("{error:#}");
        let is_compile_error = error.is::<CompileError>();
        let reason = if !is_compile_error {
            &message
        } else if kernel.glsl().is_some() {
            DOES_NOT_COMPILE
        } else {
            OTHER_BUFFERS
        };
        self.left_out.push(LeftOut {
            label: kernel.reference.label(),
            kernel: Some(kernel.name.clone()),
            named,
            reason: reason.into(),
            compile_error: is_compile_error.then_some(message),
        });
        let own_kernel = kernel.origin.is_some().then_some(kernel.name);
        self.misfits.push(Misfit { own_kernel, error });
    }

    fn finish(mut self, references: &[Arc<dyn Reference>]) -> Result<Work> {
        self.ranked.sort_by_key(|(rank, _)| *rank);
        let tests: Vec<_> = self.ranked.into_iter().map(|(_, test)| test).collect();
        let names: Vec<_> = tests.iter().map(|test| test.kernel.name.as_str()).collect();
        for Misfit { own_kernel, error } in self.misfits {
            let fits_none = own_kernel.is_some_and(|name| !names.contains(&name.as_str()));
            if fits_none || tests.is_empty() {
                return Err(error);
            }
        }
        self.selection.kernels.check_names(&names, references)?;
        ensure!(
            !tests.is_empty(),
            "{}: {NO_KERNEL}; give one with --kernel or --expr",
            references[0].label()
        );
        Ok(Work {
            tests,
            left_out: self.left_out,
        })
    }
}
