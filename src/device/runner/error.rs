//! What can go wrong in running cases, once a crash or hang has been narrowed to one of them.
//!
//! Like the device's own errors, these do not implement [`std::error::Error`], so that no `?` can
//! lose a crash.

use std::fmt;

use anyhow::anyhow;

use crate::device::{Fault, PrepareError, Refusal};
use crate::kernel::Form;
use crate::reference::Operands;

/// A crash or hang that one case brings about every time.
#[derive(Clone, Debug)]
pub struct CrashOrHang {
    pub fault: Fault,
    pub form: Form,
    pub operands: Operands,
    /// Whether it also does in a program of its own.
    pub alone: bool,
}

impl fmt::Display for CrashOrHang {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, in the form {}", self.fault, self.form)
    }
}

pub type RunResult<T> = Result<T, RunError>;

/// Why some cases have no results.
#[derive(Debug)]
pub enum RunError {
    Refusal(Refusal),
    CrashOrHang(Box<CrashOrHang>),
    Other(anyhow::Error),
}

impl RunError {
    /// For a caller that makes no findings, and can only say what happened.
    pub fn into_error(self) -> anyhow::Error {
        match self {
            Self::Refusal(refusal) => anyhow!("{refusal}"),
            Self::CrashOrHang(crash) => anyhow!("{crash}"),
            Self::Other(error) => error,
        }
    }
}

/// Makes a refusal a value, for a caller that can go on without this result.
pub fn catch_refusal<T>(result: RunResult<T>) -> RunResult<Result<T, Refusal>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(RunError::Refusal(refusal)) => Ok(Err(refusal)),
        Err(error) => Err(error),
    }
}

impl From<Refusal> for RunError {
    fn from(refusal: Refusal) -> Self {
        Self::Refusal(refusal)
    }
}

impl From<CrashOrHang> for RunError {
    fn from(crash: CrashOrHang) -> Self {
        Self::CrashOrHang(Box::new(crash))
    }
}

impl From<anyhow::Error> for RunError {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

impl From<PrepareError> for RunError {
    fn from(error: PrepareError) -> Self {
        match error {
            PrepareError::Refusal(refusal) => Self::Refusal(refusal),
            PrepareError::Other(error) => Self::Other(error),
        }
    }
}
