//! Running the stored examples and nothing else, so that every step of a bisection asks the same
//! question.

use std::path::Path;

use anyhow::Result;

use super::group::{ReplayGroup, runs_spirv};
use super::trial::{Trial, admitted_examples, require_all_examples, try_example};
use crate::corpus::Example;
use crate::device::Backend;
use crate::device::runner::KernelRunner;

/// `None` if all the group's examples were run, and are right. One that cannot be run is an error
/// only if none fails.
pub fn first_failure(
    group: &ReplayGroup,
    root: &Path,
    backend: &dyn Backend,
) -> Result<Option<String>> {
    let test = group.test(root, runs_spirv(backend))?;
    let runner = KernelRunner::new(backend, &test.kernel, &test.contract);
    let mut last_error = None;
    for finding in &group.findings {
        if let Err(error) = require_all_examples(&test.contract, finding) {
            last_error = Some(error);
        }
        for example in admitted_examples(&test.contract, finding) {
            let got = match try_example(&runner, example, finding.class.cause) {
                Ok(Trial::Right) => continue,
                Ok(Trial::Wrong(mismatch, _)) => Some(mismatch.got),
                Ok(Trial::CrashOrHang(_) | Trial::WritesWrongly(_)) => None,
                Err(error) => {
                    last_error = Some(error.into_error());
                    continue;
                }
            };
            let failure = finding.describe(&Example { got, ..*example });
            return Ok(Some(format!("{failure} on {}", backend.device())));
        }
    }
    match last_error {
        Some(error) => Err(error),
        None => Ok(None),
    }
}
