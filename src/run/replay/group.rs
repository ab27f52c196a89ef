//! The kernel behind stored findings, as it is today.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::corpus::{Finding, UserKernel};
use crate::device::Backend;
use crate::kernel::{self, Kernel};
use crate::reference::{Contract, Label, Limits};
use crate::run::search::KernelTest;

/// Findings that share a kernel and a contract.
pub struct ReplayGroup {
    /// The kernel, if the user has named it for this command.
    pub given: Option<Kernel>,
    pub limits: Limits,
    /// Never empty.
    pub findings: Vec<Finding>,
}

/// What groups must share to be joined.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    label: Label,
    kernel: String,
    configuration: String,
    limits: String,
    /// The text of a user's kernel, unless the kernel is given.
    copy: Option<String>,
}

impl ReplayGroup {
    /// A finding with nothing but what the corpus says of its kernel.
    pub fn stored(finding: &Finding) -> Self {
        Self {
            given: None,
            limits: finding.contract.limits.clone(),
            findings: vec![finding.clone()],
        }
    }

    /// Joins those that can share their programs.
    pub fn join(parts: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut groups = BTreeMap::<GroupKey, Self>::new();
        for part in parts {
            match groups.entry(part.key()) {
                Entry::Occupied(group) => group.into_mut().findings.extend(part.findings),
                Entry::Vacant(absent) => {
                    absent.insert(part);
                }
            }
        }
        groups.into_values().collect()
    }

    fn key(&self) -> GroupKey {
        let finding = &self.findings[0];
        let copy = match self.given {
            Some(_) => None,
            None => finding.text().map(String::from),
        };
        GroupKey {
            label: finding.contract.label,
            kernel: finding.kernel.clone(),
            configuration: finding.configuration.clone(),
            limits: self.limits.to_string(),
            copy,
        }
    }

    pub fn has(&self, finding: &Finding) -> bool {
        self.findings.iter().any(|own| own.is(finding))
    }

    /// Whether the stored copy stands in for the user's file, since that has gone or only a command
    /// could compile it.
    pub fn uses_copy(&self, root: &Path) -> bool {
        let Some(user) = &self.findings[0].user_kernel else {
            return false;
        };
        let file = user.origin.file();
        let has_gone = file.is_some_and(|file| !root.join(file).exists());
        self.given.is_none() && (has_gone || user.origin.frontend().is_some())
    }

    /// `runs_spirv` says that the back end only compiles a kernel. Any other may run it as a
    /// program on this machine, and a corpus can come from anyone.
    pub fn test(&self, root: &Path, runs_spirv: bool) -> Result<KernelTest> {
        let finding = &self.findings[0];
        let contract = Contract::new(finding.contract.label, &self.limits)?;
        if let Some(kernel) = &self.given {
            return KernelTest::new(kernel.clone(), contract);
        }
        let Some(user) = &finding.user_kernel else {
            return built_in_test(&finding.kernel, contract);
        };
        ensure!(
            runs_spirv || user.origin.is_library(),
            "code from a corpus is never run; give the kernel again with --kernel or --expr"
        );
        if self.uses_copy(root) {
            return test_of_copy(user, root, contract);
        }
        let kernel = user.origin.load_confined(root, &contract.reference)?;
        let test = KernelTest::new(kernel, contract);
        if test.is_err() && !user.origin.options.include.is_empty() {
            return test.context(
                "includes outside this folder are read only if you give --kernel and -I again",
            );
        }
        test
    }
}

fn built_in_test(name: &str, contract: Contract) -> Result<KernelTest> {
    let kernel = kernel::built_in(&contract.reference)
        .into_iter()
        .find(|kernel| kernel.name == name)
        .with_context(|| format!("there is no built-in kernel `{name}`"))?;
    KernelTest::new(kernel, contract)
}

fn test_of_copy(user: &UserKernel, root: &Path, contract: Contract) -> Result<KernelTest> {
    let kernel = user.origin.copy(root, &contract.reference, &user.copy)?;
    let mut test = KernelTest::new(kernel, contract)?;
    test.user_kernel = Some(user.clone());
    Ok(test)
}

/// Whether the back end turns GLSL into SPIR-V.
pub fn runs_spirv(backend: &dyn Backend) -> bool {
    backend.properties().runs_spirv
}
