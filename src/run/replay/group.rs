//! The kernel behind stored findings, as it is today.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::corpus::Finding;
use crate::device::Backend;
use crate::kernel::{self, Form, Kernel, Mode, Plan};
use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp};
use crate::reference::{Contract, Limits, NO_OPERANDS, Reference};
use crate::run::search::KernelTest;

/// Findings that share a kernel and a contract.
pub struct ReplayGroup {
    /// The kernel, if the user has named it for this command.
    pub given: Option<Kernel>,
    pub limits: Limits,
    /// Never empty.
    pub findings: Vec<Finding>,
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
        let mut groups = BTreeMap::<_, Self>::new();
        for group in parts {
            let Finding {
                contract,
                kernel,
                configuration,
                user_kernel,
                ..
            } = &group.findings[0];
            let copy = user_kernel
                .as_ref()
                .filter(|_| group.given.is_none())
                .map(|user| user.copy.clone());
            let key = (
                contract.label,
                kernel.clone(),
                configuration.clone(),
                group.limits.to_string(),
                copy,
            );
            groups
                .entry(key)
                .and_modify(|known| known.findings.extend_from_slice(&group.findings))
                .or_insert(group);
        }
        groups.into_values().collect()
    }

    /// Whether the user's file has gone or lies outside the project, so that the stored copy stands in for it.
    pub fn uses_copy(&self, root: &Path) -> bool {
        let user = self.findings[0].user_kernel.as_ref();
        self.given.is_none() && user.is_some_and(|user| !user.origin.is_in_project(root))
    }

    /// `runs_spirv` says that the back end only compiles a kernel. Any other may run it as a program on this machine,
    /// and a corpus can come from anyone.
    pub fn test(&self, root: &Path, runs_spirv: bool) -> Result<KernelTest> {
        let Finding {
            contract,
            kernel: name,
            user_kernel,
            ..
        } = &self.findings[0];
        let contract = Contract::new(contract.label, &self.limits)?;
        match (&self.given, user_kernel) {
            (Some(kernel), _) => KernelTest::new(kernel.clone(), contract),
            (None, None) => {
                let kernel = kernel::built_in(&contract.reference)
                    .into_iter()
                    .find(|kernel| kernel.name == *name);
                KernelTest::new(
                    kernel.with_context(|| format!("there is no built-in kernel `{name}`"))?,
                    contract,
                )
            }
            (None, Some(user)) => {
                ensure!(
                    runs_spirv || user.origin.is_library(),
                    "code from a corpus is never run; give the kernel again with --kernel or --expr"
                );
                if !self.uses_copy(root) {
                    return KernelTest::new(
                        user.origin.load_confined(root, &contract.reference)?,
                        contract,
                    );
                }
                let mut test = KernelTest::new(
                    user.origin.copy(root, &contract.reference, &user.copy)?,
                    contract,
                )?;
                test.user_kernel = Some(user.clone());
                Ok(test)
            }
        }
    }
}

/// Whether the back end turns GLSL into SPIR-V.
pub fn runs_spirv(backend: &dyn Backend) -> bool {
    let plan = Plan::alone(Form::buffers(2, Mode::default()), NO_OPERANDS);
    let addition: Arc<dyn Reference> = Arc::new(TypedOp {
        op: Op::Add,
        dtype: Dtype::U32,
    });
    let probes = kernel::built_in(&addition);
    probes.iter().any(|probe| {
        backend
            .prepare(probe, &plan)
            .is_ok_and(|program| program.model().is_some())
    })
}
