//! What is asked of `python/ulpfuzz/_worker.py`, which has a method for each request.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::layout::ArrayLayout;

/// The words of a kernel's `FORMS`.
pub const SCALAR: &str = "scalar";
pub const STRIDED: &str = "strided";

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PythonRequest<'a> {
    /// The first request to a caller, which has no arguments to learn this from.
    Attach {
        shared: &'a Path,
        /// In seconds.
        hang_limit: Option<f64>,
    },
    Open {
        module: &'a str,
        device: Option<&'a str>,
    },
    Load {
        path: &'a str,
        text: &'a str,
    },
    Run {
        kernel: &'a str,
        call: &'a str,
        layout: &'a ArrayLayout,
    },
}

#[derive(Deserialize)]
pub struct FrameworkInfo {
    /// The framework's name for the device, such as `cuda:0`.
    pub device: String,
    /// What kind of accelerator that is, if the framework says.
    pub model: Option<String>,
    pub version: String,
}

#[derive(Clone, Deserialize)]
pub struct LoadedKernel {
    /// What a request to run it calls it.
    pub module: String,
    /// The kinds of operand that it takes besides whole arrays. `None` for a function of the
    /// caller's that does not say.
    pub forms: Option<Vec<String>>,
}

/// Why a call of a kernel gave no results, though its process lives.
#[derive(Deserialize)]
pub enum CallFailure {
    /// With the exception.
    Raised(String),
    /// It returned the wrong dtype or shape, or wrote outside its operands.
    Misbehaved(String),
}

impl fmt::Display for CallFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raised(exception) => write!(formatter, "it raises {exception}"),
            Self::Misbehaved(what) => write!(formatter, "it {what}"),
        }
    }
}
