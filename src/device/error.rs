//! What can go wrong on a device. A refusal, a crash and a hang are outcomes of testing, and only
//! `Other` ends a run.
//!
//! No type here implements [`std::error::Error`]. That is on purpose: `?` cannot turn one into an
//! [`anyhow::Error`], so a caller must say what becomes of each outcome.

use std::fmt;

use anyhow::anyhow;
use serde::{Deserialize, Serialize};

/// Why a kernel was not run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    /// The device lacks something that the kernel or its dtype needs.
    Unsupported(String),
    /// It should run, but a compiler under test will not take it.
    Rejected(String),
    /// It is left out because it is known to crash or hang.
    Excluded(String),
}

impl Refusal {
    pub fn reason(&self) -> &str {
        match self {
            Refusal::Unsupported(reason)
            | Refusal::Rejected(reason)
            | Refusal::Excluded(reason) => reason,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.reason())
    }
}

/// How a driver, compiler or framework failed to finish work that it had taken on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    Crash(String),
    Hang,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::Crash(reason) => formatter.write_str(reason),
            Fault::Hang => formatter.write_str("the device gave no answer within its time limit"),
        }
    }
}

pub type PrepareResult<T> = Result<T, PrepareError>;

/// Why a kernel could not be made ready to run. Nothing has run yet, so nothing has crashed.
#[derive(Debug)]
pub enum PrepareError {
    Refusal(Refusal),
    Other(anyhow::Error),
}

impl PrepareError {
    /// For a caller to which a refusal is an error like any other.
    pub fn into_error(self) -> anyhow::Error {
        DeviceError::from(self).into_error()
    }
}

impl From<Refusal> for PrepareError {
    fn from(refusal: Refusal) -> Self {
        Self::Refusal(refusal)
    }
}

impl From<anyhow::Error> for PrepareError {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

pub type DeviceResult<T> = Result<T, DeviceError>;

/// Why one dispatch, call or compilation gave no result.
#[derive(Debug)]
pub enum DeviceError {
    Refusal(Refusal),
    Fault(Fault),
    Other(anyhow::Error),
}

impl DeviceError {
    /// For work that tests no kernel, such as starting a driver, where even a crash is an error
    /// like any other.
    pub fn into_error(self) -> anyhow::Error {
        match self {
            Self::Refusal(refusal) => anyhow!("{refusal}"),
            Self::Fault(fault) => anyhow!("{fault}"),
            Self::Other(error) => error,
        }
    }
}

impl From<Refusal> for DeviceError {
    fn from(refusal: Refusal) -> Self {
        Self::Refusal(refusal)
    }
}

impl From<Fault> for DeviceError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<anyhow::Error> for DeviceError {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

impl From<PrepareError> for DeviceError {
    fn from(error: PrepareError) -> Self {
        match error {
            PrepareError::Refusal(refusal) => Self::Refusal(refusal),
            PrepareError::Other(error) => Self::Other(error),
        }
    }
}
