//! What is asked of `python/ulpfuzz/_worker.py`, which has a method for each request.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::layout::Array;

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
        /// The number of calls, and of rows in each.
        shape: (usize, usize),
        inputs: &'a [Array],
        outputs: &'a [Array],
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
