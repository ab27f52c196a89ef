//! Choosing the shader and the case that show a finding.

mod files;
pub mod python;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::corpus::{Example, Finding};
use crate::device::runner::KernelRunner;
use crate::device::{Backend, Compilation, DeviceId};
use crate::kernel::{Plan, Shader};
use crate::run::replay::{ReplayGroup, Trial, runs_spirv, try_example};
use crate::run::search::KernelTest;
use crate::spirv::Features;
use crate::triage::Verdict;

pub struct Reproducer {
    finding: Finding,
    test: KernelTest,
    example: Example,
    shader: Shader,
    device: DeviceId,
    /// Whether this very shader has just failed on the device.
    pub is_confirmed: bool,
}

impl Reproducer {
    /// From the first example that fails on this back end, if any does.
    pub fn confirmed(
        finding: &Finding,
        root: &Path,
        backend: &dyn Backend,
    ) -> Result<Option<Self>> {
        ensure!(
            runs_spirv(backend),
            "{} runs no SPIR-V, so there is no shader to export",
            backend.device()
        );
        let test = ReplayGroup::stored(finding).test(root, true)?;
        let runner = KernelRunner::new(backend, &test.kernel, &test.contract);
        let failure = finding.examples.iter().find_map(|example| {
            let (got, plan) = match try_example(&runner, example).ok()? {
                Trial::Right => return None,
                Trial::Wrong(mismatch, plan) => (Some(mismatch.got), plan),
                Trial::Broke(_) => (None, Plan::alone(example.form, example.operands)),
            };
            let program = runner.program(&plan).ok()?;
            let model = if let Compilation::Gave(compiled) = program.compilation() {
                compiled
            } else {
                program.model()
            };
            Some((Example { got, ..*example }, model?.shader.clone()))
        });
        drop(runner);
        let device = backend.device().clone();
        Ok(failure.map(|(example, shader)| Self {
            finding: finding.clone(),
            test,
            example,
            shader,
            device,
            is_confirmed: true,
        }))
    }

    /// From the corpus alone, with the kernel as it was when it failed.
    pub fn as_stored(finding: &Finding, root: &Path) -> Result<Self> {
        let (example, device) = (finding.examples[0], finding.last_failure().clone());
        // Strict float controls are whatever the device offers, and a compiler's output is not stored.
        ensure!(
            !example.form.mode.strict && finding.class.verdict != Verdict::Compiler,
            "its shader depends on {device}, and it does not fail here; choose that device as the run did"
        );
        let copy = finding.user_kernel.as_ref().map(|user| {
            user.origin
                .copy(root, &finding.contract.reference, &user.copy)
        });
        let given = copy.transpose()?;
        let test = ReplayGroup {
            given,
            ..ReplayGroup::stored(finding)
        }
        .test(root, true)
        .context("there is no shader to export")?;
        let shader = Shader::build(
            &test.kernel,
            &Plan::alone(example.form, example.operands),
            &Features::default(),
        )?;
        Ok(Self {
            finding: finding.clone(),
            test,
            example,
            shader,
            device,
            is_confirmed: false,
        })
    }

    pub fn provenance(&self) -> String {
        match self.is_confirmed {
            true => format!("This shader was run on {}, and it failed.", self.device),
            false => {
                format!(
                    "The result is as recorded on {}; it did not show where this folder was written.",
                    self.device
                )
            }
        }
    }
}
