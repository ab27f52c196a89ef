//! What a device says of a stored finding today.

use crate::corpus::Finding;
use crate::device::Refusal;
use crate::device::runner::RunError;

#[derive(Clone)]
pub enum Reproduction {
    Fails(Box<Sighting>),
    Flaky,
    /// The device is right, though the kernel gives it no reason to be.
    RightByLuck,
    Passes {
        /// Whether the kernel has changed since it failed.
        edited: bool,
    },
    NotRun {
        reason: String,
        /// Whether it is only that the device lacks something.
        is_unsupported: bool,
    },
}

/// A stored finding as it is seen now.
#[derive(Clone)]
pub struct Sighting {
    pub finding: Finding,
    /// Whether it took other examples or forms than the stored ones.
    pub has_moved: bool,
    /// Whether the corpus's copy of the kernel stood in for the user's file.
    pub is_from_copy: bool,
}

impl Reproduction {
    pub fn not_run(error: RunError) -> Self {
        let is_unsupported = matches!(error, RunError::Refusal(Refusal::Unsupported(_)));
        Self::NotRun {
            reason: format!("{:#}", error.into_error()),
            is_unsupported,
        }
    }
}
