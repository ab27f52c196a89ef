//! Running the stored examples and nothing else, so that every step of a bisection asks the same question.

use std::path::Path;

use anyhow::Result;

use super::evidence::{Trial, covers, try_example};
use super::{ReplayGroup, runs_spirv};
use crate::corpus::Example;
use crate::device::Backend;
use crate::device::runner::KernelRunner;

/// `None` if all the group's examples were run, and are right.
pub fn first_failure(
    group: &ReplayGroup,
    root: &Path,
    backend: &dyn Backend,
) -> Result<Option<String>> {
    let test = group.test(root, runs_spirv(backend))?;
    let (runner, mut outcome) = (
        KernelRunner::new(backend, &test.kernel, &test.contract),
        Ok(None),
    );
    for finding in &group.findings {
        outcome = covers(&test.contract, finding).and(outcome);
        for example in finding
            .examples
            .iter()
            .filter(|example| test.contract.admits(example.operands))
        {
            let got = match try_example(&runner, example) {
                Ok(Trial::Right) => continue,
                Ok(Trial::Wrong(mismatch, _)) => Some(mismatch.got),
                Ok(Trial::Broke(_)) => None,
                Err(error) => {
                    outcome = Err(error.into_error());
                    continue;
                }
            };
            return Ok(Some(format!(
                "{} on {}",
                finding.describe(&Example { got, ..*example }),
                backend.device()
            )));
        }
    }
    outcome
}
