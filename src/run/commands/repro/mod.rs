//! `repro`: choosing the shader and the case that show a bug.

mod absent;
mod dispatch;
mod failure;
mod passing;
mod whole_shader;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use dispatch::{Buffer, Check, CheckedDispatch, Guard};
use failure::{Failure, instruction_alone};
pub use passing::{Passing, Standard, by_reference};
use whole_shader::LaunchedCase;

use crate::corpus::{Bug, Corpus, Example, Finding};
use crate::device::runner::KernelRunner;
use crate::device::vulkan::is_manifest;
use crate::device::{Backend, CompilerUnderTest, DeviceId, Model, PrepareError, Target, is_poison};
use crate::kernel::{Form, INSTRUCTION, Kernel, Mode, Plan, Shader};
use crate::reference::{Contract, Results};
use crate::run::config::Request;
use crate::run::replay::{ReplayGroup, runs_spirv};
use crate::run::search::KernelTest;
use crate::triage::{Explainer, Verdict};

pub struct Reproducer {
    pub finding: Finding,
    /// This, the contract and the example are the finding's own unless it is cut down.
    pub kernel: Kernel,
    pub contract: Contract,
    pub example: Example,
    /// The rule behind the verdict on this very example.
    pub reason: String,
    /// As it is before any compiler under test.
    pub shader: Shader,
    /// What the device is given.
    pub dispatch: CheckedDispatch,
    pub standard: Standard,
    /// For each result.
    pub passing: Vec<Passing>,
    /// Those under test, in order, up to the first that gave no module.
    pub compilers: Vec<Compiler>,
    plan: Plan,
    pub device: DeviceId,
    /// Whether this very shader has just failed on the device.
    pub is_confirmed: bool,
    /// Whether the kernel is just the one instruction at fault.
    pub is_cut_down: bool,
    /// The user's file, if the shader has just been built from it.
    pub source: Option<PathBuf>,
    /// The driver's manifest, if the device was chosen by one.
    pub manifest: Option<PathBuf>,
}

/// A compiler under test that the shader went through.
pub struct Compiler {
    /// From this command's own options, and never from a corpus.
    pub run: CompilerUnderTest,
    /// If it gave none, the dispatch has its input.
    pub output: Option<Vec<u32>>,
}

impl Reproducer {
    /// From the first of the request's devices on which the bug or finding shows, or else from the
    /// corpus.
    pub fn find(id: &str, request: &Request, corpus: &Corpus) -> Result<Self> {
        let root = corpus.root()?;
        let mut manifest = None;
        for suite in request.suites()? {
            let backend = match suite.settings.connect() {
                // The morning's laptop need not have the night's GPU, unless it is named.
                Err(_) if request.options.is_empty() => continue,
                backend => backend?,
            };
            let device = backend.device();
            let mut findings = plainest_first(id, &corpus.for_device(device))?;
            findings.retain(|finding| finding.applies_to(device));
            let target = &suite.settings.target;
            for finding in &findings {
                let path = target.device.as_ref().filter(|name| is_manifest(name));
                manifest = path.map(std::fs::canonicalize).transpose()?;
                if let Some(mut reproducer) = Self::confirmed(finding, &root, &*backend)? {
                    reproducer.compile(target)?;
                    reproducer.manifest = manifest;
                    return Ok(reproducer);
                }
            }
        }
        let mut reproducer = Self::as_stored(&plainest_first(id, corpus)?[0], &root)?;
        reproducer.manifest = manifest;
        Ok(reproducer)
    }

    /// The finding, about the case that is exported, and without what is private to its corpus.
    pub fn as_exported(&self) -> Finding {
        let mut finding = self.finding.clone();
        finding.contract = self.contract.clone();
        finding.examples = vec![self.example];
        finding.reason = self.reason.clone();
        finding.note = None;
        finding.reopened = None;
        finding
    }

    /// Whether some result still holds what its buffer was filled with. Eight bits may do so by
    /// chance.
    pub fn is_never_stored(&self) -> bool {
        self.dispatch.checks.iter().any(|check| {
            let dtype = check.passing.dtype;
            dtype.bits > 8 && check.got.is_some_and(|got| is_poison(dtype, got))
        })
    }

    /// From the first example that fails on this back end with the finding's verdict, if any does.
    fn confirmed(finding: &Finding, root: &Path, backend: &dyn Backend) -> Result<Option<Self>> {
        ensure!(
            runs_spirv(backend),
            "{} runs no SPIR-V, so there is no shader to export",
            backend.device()
        );
        let group = ReplayGroup::stored(finding);
        let as_it_is_now = group.test(root, true);
        let file = finding.user_kernel.as_ref().and_then(|it| it.origin.file());
        let is_from_file = as_it_is_now.is_ok() && !group.uses_copy(root);
        let source = file.filter(|_| is_from_file).map(|file| root.join(file));
        let test = as_it_is_now.or_else(|_| stored_test(finding, root))?;
        let explainer = test.explainer(backend);
        for example in &finding.examples {
            if let Some(mut whole) = Self::failing(finding, &explainer, example)? {
                whole.source = source;
                return Ok(Some(whole.cut_down(&explainer)?));
            }
        }
        Ok(None)
    }

    fn failing(
        finding: &Finding,
        explainer: &Explainer,
        example: &Example,
    ) -> Result<Option<Self>> {
        let variants = variants(finding, example).into_iter();
        let failures = variants.filter_map(|variant| Failure::again(explainer, finding, variant));
        let candidates = failures.map(|failure| Self::of(finding, &explainer.runner, failure));
        let mut reproducer = most_telling(candidates)?;
        if let Some(reproducer) = &mut reproducer {
            let is_crash =
                reproducer.example.got.is_none() && !finding.class.cause.is_about_writes();
            reproducer.is_confirmed = is_crash || reproducer.dispatch.first_failure().is_some();
        }
        Ok(reproducer)
    }

    /// An accusation is cut down to the one instruction that fails alone, if there is one.
    fn cut_down(self, explainer: &Explainer) -> Result<Self> {
        let Some((test, example)) = instruction_alone(explainer, &self.example) else {
            return Ok(self);
        };
        // Such a kernel is that instruction already, and in plainer GLSL.
        let is_alone =
            self.finding.kernel == INSTRUCTION && test.contract.label == self.contract.label;
        if is_alone {
            return Ok(self);
        }
        let explainer = test.explainer(explainer.runner.backend);
        let Some(mut alone) = Self::failing(&self.finding, &explainer, &example)? else {
            return Ok(self);
        };
        alone.is_cut_down = true;
        Ok(alone)
    }

    /// From the corpus alone, with the kernel as it was when it failed.
    fn as_stored(finding: &Finding, root: &Path) -> Result<Self> {
        let device = finding.last_failure();
        if finding.class.verdict == Verdict::Compiler {
            bail!(
                "it needs its compiler, whose output is not stored, and it does not fail here; \
                 give --device, and --via or --frontend and --language, as for {device}"
            );
        }
        let test = stored_test(finding, root).context("there is no shader to export")?;
        let stand_ins = absent::stand_ins(device);
        let mut candidates = Vec::new();
        for variant in variants(finding, &finding.examples[0]) {
            candidates.extend(stand_ins.iter().map(|backend| (variant, backend)));
        }
        let reproducers = candidates.into_iter().map(|(variant, backend)| {
            let runner = KernelRunner::new(backend, &test.kernel, &test.contract);
            Self::of(finding, &runner, Failure::as_stored(finding, variant))
        });
        most_telling(reproducers)?.context("there is no shader to export")
    }

    fn of(finding: &Finding, runner: &KernelRunner, failure: Failure) -> Result<Self> {
        let example = failure.example;
        let program = runner.program(&failure.plan);
        let program = program.map_err(PrepareError::into_error)?;
        let shader = program.shader().context("it has no shader")?.clone();
        let (standard, passing) = what_passes(finding, runner, &example)?;
        let dispatch = match &shader.launch {
            None => CheckedDispatch::of_function(
                &shader,
                runner.signature(),
                example.operands,
                &passing,
                example.got,
            ),
            Some(launch) => {
                let case = LaunchedCase {
                    pipeline: &shader.pipeline,
                    launch,
                    operands: example.operands,
                    cause: finding.class.cause,
                    passing: &passing,
                };
                let failing = case.failing_dispatch(runner, &failure.plan);
                failing.unwrap_or_else(|| case.plain_dispatch(runner))
            }
        };
        Ok(Self {
            finding: finding.clone(),
            kernel: runner.kernel.clone(),
            contract: runner.contract.clone(),
            example,
            reason: failure.reason,
            shader,
            dispatch,
            standard,
            passing,
            compilers: Vec::new(),
            plan: failure.plan,
            device: runner.device().clone(),
            is_confirmed: false,
            is_cut_down: false,
            source: None,
            manifest: None,
        })
    }

    /// Puts the shader through the target's compilers under test.
    fn compile(&mut self, target: &Target) -> Result<()> {
        let compilers = target.toolchain().compilers(&self.kernel, &self.plan);
        for run in compilers.map_err(PrepareError::into_error)? {
            let compiled = run.compile(&self.dispatch.pipeline).ok();
            let output = compiled.as_ref().map(|pipeline| pipeline.words.clone());
            self.compilers.push(Compiler { run, output });
            match compiled {
                Some(pipeline) => self.dispatch.pipeline = pipeline,
                None => break,
            }
        }
        Ok(())
    }
}

/// The findings that an id names. Never empty.
pub fn plainest_first(id: &str, corpus: &Corpus) -> Result<Vec<Finding>> {
    let named = corpus.named(&[id.into()])?;
    let bugs = Bug::group(&named).into_iter();
    Ok(bugs.flat_map(|bug| bug.findings).cloned().collect())
}

/// The example, and for an accusation the same with float controls. Where instructions may be
/// rearranged, only that one is proof.
fn variants(finding: &Finding, example: &Example) -> Vec<Example> {
    let mut strict = *example;
    strict.form.mode.strict |=
        finding.class.verdict.is_accusation() && finding.examples[0].got.is_some();
    let mut variants = vec![*example, strict];
    variants.dedup();
    variants
}

/// The first that bears out its verdict, or else the first.
fn most_telling(
    candidates: impl Iterator<Item = Result<Reproducer>>,
) -> Result<Option<Reproducer>> {
    let mut first = None;
    for candidate in candidates {
        let candidate = candidate?;
        if !candidate.finding.class.verdict.is_accusation()
            || candidate.standard == Standard::Vulkan
        {
            return Ok(Some(candidate));
        }
        first.get_or_insert(candidate);
    }
    Ok(first)
}

/// An accusation is held to Vulkan's rules, if they alone rule out the result in this form.
fn what_passes(
    finding: &Finding,
    runner: &KernelRunner,
    example: &Example,
) -> Result<(Standard, Vec<Passing>)> {
    let contract = runner.contract;
    let operands = example.operands;
    if finding.class.verdict.is_accusation() {
        // Constants and vectors do not change what a kernel means.
        let mode = Mode {
            vector: false,
            ..example.form.mode
        };
        let plan = Plan::alone(Form::buffers(example.form.arity, mode), operands);
        let permitted = with_model(runner, &plan, |model| {
            passing::by_vulkan(contract, operands, model)
        })?;
        let admits = |got: Results| {
            permitted
                .iter()
                .zip(got)
                .all(|(each, bits)| each.holds(bits))
        };
        if !example.got.is_some_and(admits) {
            return Ok((Standard::Vulkan, permitted));
        }
    }
    Ok((Standard::Reference, by_reference(contract, operands)))
}

fn with_model<T>(runner: &KernelRunner, plan: &Plan, ask: impl FnOnce(&Model) -> T) -> Result<T> {
    let program = runner.program(plan).map_err(PrepareError::into_error)?;
    let model = program.model().context("its module cannot be read")?;
    Ok(ask(model))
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
