//! Which stored findings each job replays.

use std::path::Path;

use ulpfuzz::backend::Device;
use ulpfuzz::corpus::Finding;
use ulpfuzz::kernel::{Kernel, Origin};
use ulpfuzz::op::{Contract, Limits};
use ulpfuzz::replay::Suspect;

use super::config::{Choice, Job};

/// The findings that are one job's to replay: those of the kernels that it names, and the `wanted` ones among those
/// that no job names.
pub fn suspects(
    job: &Job,
    jobs: &[Job],
    root: &Path,
    device: &Device,
    findings: &[Finding],
    wanted: impl Fn(&Finding) -> bool,
) -> Vec<Suspect> {
    let suspect = |finding: &Finding| {
        let unclaimed = || wanted(finding) && jobs.iter().all(|job| claim(job, root, finding).is_none());
        claim(job, root, finding).or_else(|| unclaimed().then(|| Suspect::stored(finding)))
    };
    Suspect::group(findings.iter().filter(|finding| finding.applies_to(device)).filter_map(suspect))
}

/// The finding with the job's kernel of that name, if it has one, and under the job's limits, if it sets any.
fn claim(job: &Job, root: &Path, finding: &Finding) -> Option<Suspect> {
    let claim = |Choice { selection, .. }: &Choice| {
        let kernels = selection.kernels.resolve(root, finding.signature).ok()?;
        // With other settings or include folders it is another kernel.
        let stored = finding.user_kernel.as_ref().map(|user| user.origin.fingerprint());
        let is_it = |kernel: &Kernel| kernel.origin.as_ref().map(Origin::fingerprint) == stored;
        let given = kernels.into_iter().find(|kernel| kernel.name == finding.kernel && is_it(kernel))?;
        let limits = if selection.limits.is_default() { &finding.limits } else { &selection.limits };
        let limits = Limits { semantics: limits.semantics.or(finding.limits.semantics), ..limits.clone() };
        Some(Suspect { given: Some(given), limits, findings: vec![finding.clone()] })
    };
    let choices = job.choices.iter().filter(|choice| choice.signatures.contains(&finding.signature));
    let fingerprint = |limits| Contract::new(finding.signature, limits).ok().map(|contract| contract.fingerprint());
    let mut suspects: Vec<_> = choices.filter_map(claim).collect();
    let same = suspects.iter().position(|suspect| fingerprint(&suspect.limits) == fingerprint(&finding.limits));
    (!suspects.is_empty()).then(|| suspects.swap_remove(same.unwrap_or(0)))
}
