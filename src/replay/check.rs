//! Running the stored examples and nothing else, so that every step of a bisection asks the same question.

use std::path::Path;

use anyhow::Result;

use super::evidence::{Trial, covers, try_example};
use super::{Suspect, runs_spirv};
use crate::backend::Backend;
use crate::corpus::Example;
use crate::subject::Subject;

/// `None` if all the suspect's examples were run, and are right.
pub fn first_failure(suspect: &Suspect, root: &Path, backend: &dyn Backend) -> Result<Option<String>> {
    let unit = suspect.unit(root, runs_spirv(backend))?;
    let (subject, mut outcome) = (Subject::new(backend, &unit.kernel, &unit.contract), Ok(None));
    for finding in &suspect.findings {
        outcome = covers(&unit.contract, finding).and(outcome);
        for example in finding.examples.iter().filter(|example| unit.contract.admits(example.operands)) {
            let got = match try_example(&subject, example) {
                Ok(Trial::Right) => continue,
                Ok(Trial::Wrong(mismatch, _)) => Some(mismatch.got),
                Ok(Trial::Broke(_)) => None,
                Err(error) => {
                    outcome = Err(error);
                    continue;
                }
            };
            return Ok(Some(format!("{} on {}", finding.describe(&Example { got, ..*example }), backend.device())));
        }
    }
    outcome
}
