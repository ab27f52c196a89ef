//! What can be done about a bug. Nothing is suggested that is not true of it.

use std::path::Path;

use super::conditions;
use crate::corpus::{Bug, Finding};
use crate::kernel::{self, SOUND, Source};
use crate::reference::Label;
use crate::report::text::command;
use crate::triage::Verdict;

pub fn remedies(bug: &Bug, corpus: Option<&Path>) -> Vec<String> {
    let finding = bug.plainest();
    let remedies = match bug.verdict {
        Verdict::Driver | Verdict::Compiler => vec![corpus.map(|corpus| reproducer(bug, corpus))],
        Verdict::Kernel => vec![sound_kernel(finding)],
        Verdict::Undefined => vec![maintenance8(finding), sound_kernel(finding)],
        Verdict::Permitted => vec![precise(finding), sound_kernel(finding)],
        Verdict::Unexplained => Vec::new(),
    };
    remedies.into_iter().flatten().collect()
}

fn reproducer(bug: &Bug, corpus: &Path) -> String {
    let repro = command(&["repro", &bug.id], corpus);
    format!("`{repro}` writes a report for the {}'s makers", bug.verdict)
}

fn sound_kernel(finding: &Finding) -> Option<String> {
    let kernels = kernel::built_in(&finding.contract.reference);
    let exists = kernels.iter().any(|kernel| kernel.name == SOUND);
    let Label { op, dtype } = finding.contract.label;
    let is_arithmetic = finding.examples[0].got.is_some();
    (exists && is_arithmetic && finding.kernel != SOUND).then(|| {
        format!(
            "`ulpfuzz kernel {op} {dtype}` prints GLSL that is right on every conformant device"
        )
    })
}

/// The same instructions are also undefined for a zero divisor, which the feature does not change.
fn maintenance8(finding: &Finding) -> Option<String> {
    finding.reason.contains("maintenance8").then(|| {
        "enabling the device feature maintenance8 defines remainders of negative numbers".into()
    })
}

/// Only where rearrangement is the liberty, and forbidding it has been seen to help.
fn precise(finding: &Finding) -> Option<String> {
    let mut strict = finding.examples[0].form;
    strict.mode.strict = true;
    let helps = conditions::passing(finding).contains(&strict);
    let source = finding.user_kernel.as_ref().map(|user| &user.origin.source);
    let remedy = match source {
        Some(Source::Expression(_)) => "a `precise` variable for the result",
        _ => "declaring the result `precise`",
    };
    (helps && finding.reason.contains("rearrange"))
        .then(|| format!("{remedy} forbids the driver to rearrange its arithmetic"))
}
