//! The sentences that several of a reproducer's files share.

use std::path::Path;

use crate::run::commands::repro::{Passing, Reproducer};
use crate::triage::Verdict;

/// As in `floor f32: floor(-1.5) = -1, expected -2`.
pub fn title(reproducer: &Reproducer) -> String {
    let finding = reproducer.as_exported();
    let example = &reproducer.example;
    let contract = &finding.contract;
    if !reproducer.is_never_stored() || finding.class.cause.is_about_writes() {
        return format!("{}: {}", contract.label, finding.describe(example));
    }
    format!(
        "{}: the result of {} is never stored, expected {}",
        contract.label,
        contract.show_call(example.operands),
        contract.signature.show_results(example.expected)
    )
}

/// Whether the result is from the corpus, or has just been seen again.
pub fn provenance(reproducer: &Reproducer) -> String {
    let device = &reproducer.device;
    if reproducer.is_confirmed {
        return format!("This shader was run on {device}, and it failed.");
    }
    format!("The result is as recorded on {device}; it did not show where this folder was written.")
}

/// Who should read a report, and who should not get it.
pub fn addressee(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Driver => "This is the driver's bug: Vulkan does not permit it.",
        Verdict::Compiler => "This is the compiler's bug, and not the driver's.",
        Verdict::Kernel => {
            "This is the kernel's own bug, and not a driver's: it is wrong on an ideal device too."
        }
        Verdict::Undefined => {
            "This is the kernel's own bug, and not a driver's: it relies on what is undefined, \
             so another device may pass by luck."
        }
        Verdict::Permitted => {
            "This is no bug of the driver's: Vulkan permits it, and another device may pass. \
             Only a change to the kernel mends it."
        }
        Verdict::Unexplained => "It is not certain whose bug this is, so it accuses no one.",
    }
}

/// As in `What passes: 0, 1.5 to 1.6.`
pub fn passes(passing: &Passing) -> String {
    let dtype = passing.dtype;
    if passing.is_everything() {
        return "Any result passes, so long as the dispatch ends.".into();
    }
    let mut parts = Vec::new();
    for (least, greatest) in passing.intervals() {
        parts.push(if least == greatest {
            dtype.show(least)
        } else {
            format!("{} to {}", dtype.show(least), dtype.show(greatest))
        });
    }
    if passing.has_nan() {
        parts.push("any NaN".into());
    }
    format!("What passes: {}.", parts.join(", "))
}

/// The name in the folder of a whole shader's source, and the file that it is a copy of.
pub fn source_file(reproducer: &Reproducer) -> Option<(&'static str, &Path)> {
    let path = reproducer.source.as_deref()?;
    let name = match path.extension()?.to_str()? {
        "spv" => return None,
        "comp" => "source.comp",
        "wgsl" => "source.wgsl",
        _ => "source.txt",
    };
    Some((name, path))
}
