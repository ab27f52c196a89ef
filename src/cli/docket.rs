//! Which stored findings each job replays.

use std::path::Path;

use ulpfuzz::corpus::Finding;
use ulpfuzz::device::DeviceId;
use ulpfuzz::kernel::{Kernel, Origin};
use ulpfuzz::reference::{self, Contract};
use ulpfuzz::run::replay::ReplayGroup;

use super::config::{Choice, Job};

/// The findings that are one job's to replay: those of the kernels that it names, and the `wanted` ones among those
/// that no job names.
pub fn groups(
    job: &Job,
    jobs: &[Job],
    root: &Path,
    device: &DeviceId,
    findings: &[Finding],
    wanted: impl Fn(&Finding) -> bool,
) -> Vec<ReplayGroup> {
    let group = |finding: &Finding| {
        let unclaimed =
            || wanted(finding) && jobs.iter().all(|job| claim(job, root, finding).is_none());
        claim(job, root, finding).or_else(|| unclaimed().then(|| ReplayGroup::stored(finding)))
    };
    ReplayGroup::join(
        findings
            .iter()
            .filter(|finding| finding.applies_to(device))
            .filter_map(group),
    )
}

/// The finding with the job's kernel of that name, if it has one, and under the job's limits, if it sets any.
fn claim(job: &Job, root: &Path, finding: &Finding) -> Option<ReplayGroup> {
    let label = finding.contract.label;
    let claim = |Choice { selection, .. }: &Choice| {
        let kernels = selection
            .kernels
            .resolve(root, &finding.contract.reference)
            .ok()?;
        // With other settings or include folders it is another kernel.
        let stored = finding
            .user_kernel
            .as_ref()
            .map(|user| user.origin.fingerprint());
        let is_it = |kernel: &Kernel| kernel.origin.as_ref().map(Origin::fingerprint) == stored;
        let given = kernels
            .into_iter()
            .find(|kernel| kernel.name == finding.kernel && is_it(kernel))?;
        let stored = &finding.contract.limits;
        let mut limits = if selection.limits.is_default() {
            stored.clone()
        } else {
            selection.limits.clone()
        };
        limits.semantics = limits.semantics.or(stored.semantics);
        let reference = reference::build(label, &limits).ok()?;
        if reference.definition() != finding.contract.reference.definition() {
            return None;
        }
        Some(ReplayGroup {
            given: Some(given),
            limits,
            findings: vec![finding.clone()],
        })
    };
    let choices = job
        .choices
        .iter()
        .filter(|choice| choice.selection.filter().is_ok_and(|allows| allows(label)));
    let fingerprint = |limits| {
        Contract::new(label, limits)
            .ok()
            .map(|contract| contract.fingerprint())
    };
    let mut groups: Vec<_> = choices.filter_map(claim).collect();
    let same = groups
        .iter()
        .position(|group| fingerprint(&group.limits) == fingerprint(&finding.contract.limits));
    (!groups.is_empty()).then(|| groups.swap_remove(same.unwrap_or(0)))
}
