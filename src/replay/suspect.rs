//! The kernel behind stored findings, as it is today.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::backend::Backend;
use crate::corpus::Finding;
use crate::kernel::{self, Form, Kernel, Mode, Plan};
use crate::number::Dtype;
use crate::op::{Contract, Limits, Op, Signature};
use crate::search::Unit;

/// Findings that share a kernel and a contract.
pub struct Suspect {
    /// The kernel, if the user has named it for this command.
    pub given: Option<Kernel>,
    pub limits: Limits,
    /// Never empty.
    pub findings: Vec<Finding>,
}

impl Suspect {
    /// A finding with nothing but what the corpus says of its kernel.
    pub fn stored(finding: &Finding) -> Self {
        Self { given: None, limits: finding.limits.clone(), findings: vec![finding.clone()] }
    }

    /// Joins those that can share their programs.
    pub fn group(suspects: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Self>::new();
        for suspect in suspects {
            let Finding { signature, kernel, configuration, user_kernel, .. } = &suspect.findings[0];
            let copy = user_kernel.as_ref().filter(|_| suspect.given.is_none()).map(|user| user.copy.clone());
            let key = (*signature, kernel.clone(), configuration.clone(), suspect.limits.to_string(), copy);
            groups
                .entry(key)
                .and_modify(|group| group.findings.extend_from_slice(&suspect.findings))
                .or_insert(suspect);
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
    pub fn unit(&self, root: &Path, runs_spirv: bool) -> Result<Unit> {
        let Finding { signature, kernel: name, user_kernel, .. } = &self.findings[0];
        let contract = Contract::new(*signature, &self.limits)?;
        match (&self.given, user_kernel) {
            (Some(kernel), _) => Unit::new(kernel.clone(), contract),
            (None, None) => {
                let kernel = kernel::built_in(*signature).into_iter().find(|kernel| kernel.name == *name);
                Unit::new(kernel.with_context(|| format!("there is no built-in kernel `{name}`"))?, contract)
            }
            (None, Some(user)) => {
                ensure!(
                    runs_spirv || user.origin.library().is_some(),
                    "code from a corpus is never run; give the kernel again with --kernel or --expr"
                );
                if !self.uses_copy(root) {
                    return Unit::new(user.origin.load_confined(root, *signature)?, contract);
                }
                let mut unit = Unit::new(user.origin.copy(root, *signature, &user.copy)?, contract)?;
                unit.user_kernel = Some(user.clone());
                Ok(unit)
            }
        }
    }
}

/// Whether the back end turns GLSL into SPIR-V.
pub fn runs_spirv(backend: &dyn Backend) -> bool {
    let plan = Plan::alone(Form::buffers(2, Mode::default()), [0; 3]);
    let probes = kernel::built_in(Signature { op: Op::Add, dtype: Dtype::U32 });
    probes.iter().any(|probe| backend.prepare(probe, &plan).is_ok_and(|program| program.model().is_some()))
}
