//! The closed list of verdicts.

use serde::{Deserialize, Serialize};

use super::Culprit;
use crate::reference::Cause;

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

    pub fn is_accusation(self) -> bool {
        matches!(self, Verdict::Driver | Verdict::Compiler)
    }

    pub(super) fn because(self, reason: impl ToString) -> Judgement {
        Judgement {
            verdict: self,
            reason: reason.to_string(),
            culprit: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The instruction and the rule behind the verdict, in a sentence.
    pub reason: String,
    /// `None` if no experiment could be made.
    pub culprit: Option<Culprit>,
}

impl Judgement {
    pub(super) fn blaming(mut self, culprit: Culprit) -> Self {
        self.culprit = Some(culprit);
        self
    }
}

/// What a kernel's failures must share to be one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class {
    pub verdict: Verdict,
    pub cause: Cause,
}
