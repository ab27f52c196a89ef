//! Which stored findings each suite replays. A suite claims those of the kernels that it names.

use std::path::Path;

use crate::corpus::Finding;
use crate::device::DeviceId;
use crate::kernel::{Kernel, Origin};
use crate::reference::{self, Contract, Limits};
use crate::run::config::Suite;
use crate::run::replay::ReplayGroup;
use crate::run::search::Selection;

/// All the suites of a command.
#[derive(Clone, Copy)]
pub struct Claims<'a> {
    pub suites: &'a [Suite],
    /// The project's root.
    pub root: &'a Path,
}

impl Claims<'_> {
    /// The findings that one suite claims, and the wanted ones among those that no suite does.
    pub fn groups(
        &self,
        suite: &Suite,
        device: &DeviceId,
        findings: &[Finding],
        is_wanted: impl Fn(&Finding) -> bool,
    ) -> Vec<ReplayGroup> {
        let mut groups = Vec::new();
        for finding in findings.iter().filter(|finding| finding.applies_to(device)) {
            if let Some(group) = self.claim(suite, finding) {
                groups.push(group);
            } else if is_wanted(finding) && !self.is_claimed(finding) {
                groups.push(ReplayGroup::stored(finding));
            }
        }
        ReplayGroup::join(groups)
    }

    fn is_claimed(&self, finding: &Finding) -> bool {
        let mut suites = self.suites.iter();
        suites.any(|suite| self.claim(suite, finding).is_some())
    }

    /// Of several kernel sets that have the finding's kernel, one with its contract comes first.
    fn claim(&self, suite: &Suite, finding: &Finding) -> Option<ReplayGroup> {
        let mut groups = Vec::new();
        for kernels in &suite.kernel_sets {
            groups.extend(self.claim_for(&kernels.selection, finding));
        }
        let stored = finding.contract.fingerprint();
        let has_same_contract = |group: &ReplayGroup| {
            let contract = Contract::new(finding.contract.label, &group.limits);
            contract.is_ok_and(|contract| contract.fingerprint() == stored)
        };
        let best = groups.iter().position(has_same_contract).unwrap_or(0);
        groups.into_iter().nth(best)
    }

    /// The finding with the selection's kernel of that name, and under its limits if it sets any.
    fn claim_for(&self, selection: &Selection, finding: &Finding) -> Option<ReplayGroup> {
        let stored = &finding.contract;
        if !selection.filter().ok()?.allows(stored.label) {
            return None;
        }
        let kernels = selection.kernels.resolve(self.root, &stored.reference);
        let mut kernels = kernels.ok()?.into_iter();
        let kernel = kernels.find(|kernel| is_kernel_of(kernel, finding))?;
        let limits = limits_for(&selection.limits, &stored.limits);
        let reference = reference::build(stored.label, &limits).ok()?;
        if reference.definition() != stored.reference.definition() {
            return None;
        }
        Some(ReplayGroup {
            given: Some(kernel),
            limits,
            findings: vec![finding.clone()],
        })
    }
}

/// With other settings or include folders, it is another kernel.
fn is_kernel_of(kernel: &Kernel, finding: &Finding) -> bool {
    let stored = finding.user_kernel.as_ref().map(|user| &user.origin);
    let given = kernel.origin.as_ref();
    kernel.name == finding.kernel
        && given.map(Origin::fingerprint) == stored.map(Origin::fingerprint)
}

fn limits_for(given: &Limits, stored: &Limits) -> Limits {
    if given.is_default() {
        return stored.clone();
    }
    Limits {
        semantics: given.semantics.or(stored.semantics),
        ..given.clone()
    }
}
