//! `repro`: choosing the shader and the case that show a finding.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::corpus::{Corpus, Example, Finding};
use crate::device::runner::KernelRunner;
use crate::device::vulkan::is_manifest;
use crate::device::{Backend, Compilation, DeviceId};
use crate::kernel::{Plan, Shader};
use crate::run::config::Request;
use crate::run::replay::{ReplayGroup, Trial, runs_spirv, try_example};
use crate::run::search::KernelTest;
use crate::spirv::Features;
use crate::triage::Verdict;

pub struct Reproducer {
    pub finding: Finding,
    pub test: KernelTest,
    pub example: Example,
    pub shader: Shader,
    pub device: DeviceId,
    /// Whether this very shader has just failed on the device.
    pub is_confirmed: bool,
    /// The driver's manifest, if the device was chosen by one.
    pub manifest: Option<PathBuf>,
}

impl Reproducer {
    /// From the first of the request's devices on which the finding shows, or else from the corpus.
    pub fn find(finding: &Finding, request: &Request, corpus: &Corpus) -> Result<Self> {
        let root = corpus.root()?;
        let ids = [finding.id.clone()];
        let mut confirmed = None;
        let mut manifest = None;
        for suite in request.suites()? {
            let backend = match suite.settings.connect() {
                // The morning's laptop need not have the night's GPU, unless it is named.
                Err(_) if request.options.is_empty() => continue,
                backend => backend?,
            };
            let device = backend.device();
            let findings = corpus.for_device(device).named(&ids)?;
            let Some(own) = findings.iter().find(|each| each.applies_to(device)) else {
                continue;
            };
            let name = suite.settings.target.device;
            let path = name.filter(|name| is_manifest(name));
            manifest = path.map(std::fs::canonicalize).transpose()?;
            confirmed = Self::confirmed(own, &root, &*backend)?;
            if confirmed.is_some() {
                break;
            }
        }
        let reproducer = match confirmed {
            Some(reproducer) => reproducer,
            None => Self::as_stored(finding, &root)?,
        };
        Ok(Self {
            manifest,
            ..reproducer
        })
    }

    /// From the first example that fails on this back end, if any does.
    fn confirmed(finding: &Finding, root: &Path, backend: &dyn Backend) -> Result<Option<Self>> {
        ensure!(
            runs_spirv(backend),
            "{} runs no SPIR-V, so there is no shader to export",
            backend.device()
        );
        let as_it_is_now = ReplayGroup::stored(finding).test(root, true);
        let test = as_it_is_now.or_else(|_| stored_test(finding, root))?;
        let runner = KernelRunner::new(backend, &test.kernel, &test.contract);
        let mut examples = finding.examples.iter();
        let Some((example, shader)) = examples.find_map(|each| failing_shader(&runner, each))
        else {
            return Ok(None);
        };
        drop(runner);
        Ok(Some(Self {
            finding: finding.clone(),
            test,
            example,
            shader,
            device: backend.device().clone(),
            is_confirmed: true,
            manifest: None,
        }))
    }

    /// From the corpus alone, with the kernel as it was when it failed.
    fn as_stored(finding: &Finding, root: &Path) -> Result<Self> {
        let example = finding.examples[0];
        let device = finding.last_failure().clone();
        // Strict float controls are whatever the device offers, and a compiler's output is not
        // stored.
        ensure!(
            !example.form.mode.strict && finding.class.verdict != Verdict::Compiler,
            "its shader depends on {device}, and it does not fail here; \
             choose that device as the run did"
        );
        let test = stored_test(finding, root).context("there is no shader to export")?;
        let plan = Plan::alone(example.form, example.operands);
        let shader = Shader::build(&test.kernel, &plan, &Features::default())?;
        Ok(Self {
            finding: finding.clone(),
            test,
            example,
            shader,
            device,
            is_confirmed: false,
            manifest: None,
        })
    }
}

/// The kernel as it was when it failed.
fn stored_test(finding: &Finding, root: &Path) -> Result<KernelTest> {
    let mut group = ReplayGroup::stored(finding);
    if let Some(user) = &finding.user_kernel {
        let reference = &finding.contract.reference;
        group.given = Some(user.origin.copy(root, reference, &user.copy)?);
    }
    group.test(root, true)
}

/// The example as it fails now, and the shader that reached the device. `None` if it does not fail.
fn failing_shader(runner: &KernelRunner, example: &Example) -> Option<(Example, Shader)> {
    let (got, plan) = match try_example(runner, example).ok()? {
        Trial::Right => return None,
        Trial::Wrong(mismatch, plan) => (Some(mismatch.got), plan),
        Trial::CrashOrHang(_) => (None, Plan::alone(example.form, example.operands)),
    };
    let program = runner.program(&plan).ok()?;
    let model = match program.compilation() {
        Compilation::Gave(compiled) => compiled?,
        _ => program.model()?,
    };
    Some((Example { got, ..*example }, model.shader.clone()))
}
