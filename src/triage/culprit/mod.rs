//! What an experiment has shown to decide a failure. Each verdict has a file with its experiment.

pub mod accused;
mod alone;
mod driver_fault;
pub mod kernel;
mod liberty;
mod old_reasons;
pub mod permitted;
mod subject;
pub mod undefined;

pub use alone::{InstructionAlone, ProbePrograms};
pub use old_reasons::fault_of_old_reason;
use serde::{Deserialize, Serialize};
pub use subject::Subject;

use crate::device::Stage;
use crate::spirv::Location;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Culprit {
    /// What goes wrong, in a few words: `Exp is inexact`. Two failures have the same words if, and
    /// only if, one change would mend both, whatever their op, dtype and form. Bugs are grouped by
    /// them, so rewording one gives its bugs new ids.
    pub fault: String,
    /// As SPIR-V names it: `Exp`, `OpFDiv`. `None` if no one instruction decides the failure.
    pub instruction: Option<String>,
    /// What the instruction was given, written so that it reads back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operands: Vec<String>,
    /// What it gave, if that is known.
    pub result: Option<String>,
    /// What it would have had to give.
    pub exact: Option<String>,
    pub location: Option<Location>,
    /// For the verdict `compiler`: which of them.
    pub stage: Option<Stage>,
}

impl Culprit {
    /// For another case than the one that its values are of.
    pub fn without_values(&self) -> Self {
        Self {
            operands: Vec::new(),
            result: None,
            exact: None,
            ..self.clone()
        }
    }

    /// A fault with no instruction, so far.
    pub(super) fn new(fault: impl ToString) -> Self {
        Self {
            fault: fault.to_string(),
            ..Self::default()
        }
    }
}
