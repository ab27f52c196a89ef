//! Bringing findings of format version 1 up to version 2. Each keeps its id, status, note and
//! examples.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::measurement::three_digits;
use super::{Finding, configuration};
use crate::device::DeviceId;
use crate::kernel::path_from;
use crate::reference::Label;
use crate::triage::{Class, fault_of_old_reason};

/// Version 1 gave paths from `holder`, the folder that holds the corpus. Version 2 gives them from
/// the project's `root`.
pub fn from_version_1(finding: &mut Finding, holder: &Path, root: &Path) {
    finding.short_device_keys = finding
        .history
        .iter()
        .any(|event| may_be_short(&event.device.key));
    // Version 1 could count an error in more ULP than its dtype has values.
    let most = f64::from(finding.contract.signature.output(0).bits).exp2();
    for example in &mut finding.examples {
        example.largest_error = example
            .largest_error
            .map(|error| three_digits(error.min(most)));
    }
    let Some(user) = &mut finding.user_kernel else {
        // A user's kernel needs the culprit's line too, which only a new experiment gives.
        finding.culprit = fault_of_old_reason(finding.class.verdict, &finding.reason);
        return;
    };
    let rebase = |path: &mut PathBuf| {
        // A corpus that was copied somewhere else, as for a merge, has no kernels beside it, and
        // keeps its paths.
        if holder.join(&path).exists() {
            *path = path_from(root, &holder.join(&path));
        }
        // Beside a nested corpus, the project's own files had absolute paths, of any checkout.
        let is_nested = holder != root && holder.starts_with(root);
        let is_outside = path.is_absolute() || path.starts_with("..");
        if is_nested
            && is_outside
            && let Some(own) = longest_end_in(root, path)
        {
            *path = own;
        }
    };
    let before = user.origin.clone();
    user.origin.paths_mut().for_each(rebase);
    if user.origin.file() != before.file() {
        finding.former_kernel = Some(std::mem::replace(&mut finding.kernel, user.origin.name()));
    }
    finding.configuration = configuration(&finding.contract, Some(&user.origin));
}

/// The longest end of a path that names something in the folder.
fn longest_end_in(folder: &Path, path: &Path) -> Option<PathBuf> {
    let mut components = path.components();
    while components.next().is_some() {
        let end = components.as_path();
        let is_inside = !end.as_os_str().is_empty() && !end.starts_with("..");
        if is_inside && folder.join(end).exists() {
            return Some(end.into());
        }
    }
    None
}

/// A finding of version 1 keeps an id that left out its configuration. One that would now get that
/// same id is given another.
pub fn separate_ids(findings: &mut [Finding]) {
    let mut old_ids = HashSet::new();
    for finding in &*findings {
        if !finding.configuration.is_empty() && finding.id != finding.current_id() {
            old_ids.insert(finding.id.clone());
        }
    }
    for finding in findings {
        if finding.configuration.is_empty() && old_ids.contains(&finding.id) {
            finding.id = spare_id(&finding.kernel, finding.contract.label, finding.class);
        }
    }
}

/// An id that no configuration gives.
pub fn spare_id(kernel: &str, label: Label, class: Class) -> String {
    Finding::id_of(kernel, "\n", label, class)
}

fn may_be_short(key: &str) -> bool {
    !key.starts_with("lavapipe") && !key.starts_with("SwiftShader")
}

/// Gives the finding this device's full key, if version 1 stored it under the short one. Which of
/// several devices with one short key it was seen on is not known, so the first to ask gets it.
pub fn complete_device_key(finding: &mut Finding, device: &DeviceId) {
    if !finding.short_device_keys {
        return;
    }
    let short = short_key(&device.key);
    for event in finding
        .history
        .iter_mut()
        .filter(|event| event.device.key == short)
    {
        event.device.key = device.key.clone();
    }
}

/// The key that version 1 gave the device: `NAME on DRIVER` with the name cut at its first bracket,
/// or `FRAMEWORK (DEVICE)` without the device's model.
fn short_key(key: &str) -> String {
    let device = key.split(" via ").next().unwrap_or(key);
    let Some(driver) = device.rfind(" on ") else {
        return device
            .split_once(", ")
            .map_or(key.into(), |(framework, _)| format!("{framework})"));
    };
    let name = key[..driver].split(" (").next().unwrap_or_default();
    format!("{name}{}", &key[driver..])
}

#[cfg(test)]
mod tests {
    use super::short_key;

    #[test]
    fn short_keys_are_those_of_version_1() {
        for (key, short) in [
            (
                "AMD Radeon Graphics (RADV RENOIR) on radv",
                "AMD Radeon Graphics on radv",
            ),
            (
                "Intel(R) Xe (TGL GT2) on anv via opt (x) on {in}",
                "Intel(R) Xe on anv via opt (x) on {in}",
            ),
            ("NVIDIA H200 on NVIDIA", "NVIDIA H200 on NVIDIA"),
            ("torch (cuda:0, NVIDIA H200)", "torch (cuda:0)"),
            ("lavapipe via opt a, b", "lavapipe via opt a, b"),
        ] {
            assert_eq!(short_key(key), short);
        }
    }
}
