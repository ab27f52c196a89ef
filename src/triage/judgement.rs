//! The closed list of verdicts.

use serde::{Deserialize, Serialize};

/// In the order that reports use: the accusations first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Driver,
    Compiler,
    Kernel,
    Undefined,
    Permitted,
    Unexplained,
}

impl Verdict {
    /// Whether the fault goes with the kernel to every device.
    pub fn belongs_to_kernel(self) -> bool {
        matches!(self, Verdict::Kernel | Verdict::Undefined)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The instruction and the rule behind the verdict, in a sentence.
    pub reason: String,
}

pub fn because(verdict: Verdict, reason: impl ToString) -> Judgement {
    Judgement {
        verdict,
        reason: reason.to_string(),
    }
}
