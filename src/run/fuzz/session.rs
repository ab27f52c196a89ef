//! The work of a fuzz target's process. The `ULPFUZZ_*` variables choose it.

use std::collections::HashSet;
use std::env;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::import::found_by;
use super::input::RecipeInput;
use super::{FuzzTarget, Fuzzer};
use crate::corpus::{Bug, Corpus, Finding, Status};
use crate::device::vulkan::{self, Vulkan};
use crate::device::{Backend, PrepareError, Refusal, ShaderBackend, Target};
use crate::reference::{Region, Severity};
use crate::run::options::{Options, Topic};
use crate::run::search::{Recorder, Work};

pub const CORPUS_VARIABLE: &str = "ULPFUZZ_CORPUS";
pub const KEEP_GOING_VARIABLE: &str = "ULPFUZZ_KEEP_GOING";
/// What a target's last words hold when part of its work cannot be done.
pub const UNTESTABLE: &str = "this was asked for and cannot be tested";
/// And when none of it can.
pub const RUNS_NONE: &str = "runs none of the chosen kernels";
const NO: [&str; 7] = ["", "0", "n", "no", "f", "false", "off"];

/// What it borrows is leaked, because a driver need not survive being torn down at exit.
pub struct FuzzSession {
    target: FuzzTarget,
    fuzzer: Fuzzer<'static>,
    pub recorder: Recorder<'static>,
    /// Whether to go on past a new bug.
    pub keeps_going: bool,
    /// The new bugs that have been given out, each with its severity.
    shown: HashSet<(String, Severity)>,
}

impl FuzzSession {
    /// It may start this program anew, so call it before anything else is done.
    pub fn open(target: FuzzTarget) -> Result<Self> {
        let selection = Options::from_environment(Topic::SELECTION)?.selection()?;
        let settings = Options::from_environment(Topic::SETTINGS)?.settings()?;
        let backend: &ShaderBackend = Box::leak(Box::new(open_device(&settings.target)?));
        let folder = env::var_os(CORPUS_VARIABLE).filter(|folder| !folder.is_empty());
        let corpus = Corpus::at(&folder.map_or("corpus".into(), PathBuf::from));
        let work: &Work = Box::leak(Box::new(target.work(&selection, &corpus)?));
        let refusals = refusals(backend, work)?;
        let mut recorder = Recorder::open(work, &corpus, backend.device().clone(), true)?;
        for (tested, refusal) in recorder.summary.tested.iter_mut().zip(refusals) {
            tested.refusal = refusal;
        }
        require_named_work(&recorder)?;
        let keep_going = env::var(KEEP_GOING_VARIABLE).unwrap_or_default();
        Ok(Self {
            target,
            fuzzer: Fuzzer::new(target, backend, &work.tests),
            recorder,
            shown: HashSet::new(),
            keeps_going: !NO.contains(&keep_going.to_lowercase().as_str()),
        })
    }

    /// Runs one input. Gives the bugs that are not accepted, and that no earlier input has shown,
    /// the worst first.
    pub fn test(&mut self, data: &[u8]) -> Result<Vec<Bug<'_>>> {
        if !self.run(data, data)? {
            return Ok(Vec::new());
        }
        if !self.keeps_going && self.target != FuzzTarget::Fold {
            self.look_for_a_grave_bug(data)?;
        }
        let mut bugs = Bug::group(self.recorder.findings());
        bugs.retain(|bug| bug.status == Status::New);
        bugs.retain(|bug| self.shown.insert((bug.id.clone(), bug.severity)));
        gravest_first(&mut bugs);
        Ok(bugs)
    }

    /// The target is about to stop, and the first bug that it meets is often a mere edge case. So
    /// each kernel gets one more input, until one is wrong on ordinary numbers.
    fn look_for_a_grave_bug(&mut self, artifact: &[u8]) -> Result<()> {
        let tests = self.recorder.tests;
        let mut order: Vec<_> = (0..=u16::MAX).zip(tests).collect();
        order.sort_by_key(|(_, test)| test.contract.label.dtype.bits != 32);
        for (index, _) in order {
            let is_new_and_grave = |each: &Finding| each.status == Status::New && is_grave(each);
            if self.recorder.findings().any(is_new_and_grave) {
                break;
            }
            self.run(&RecipeInput::for_test(index), artifact)?;
        }
        Ok(())
    }

    /// Runs an input and stores its findings as those of `artifact`. Says whether any is new.
    fn run(&mut self, data: &[u8], artifact: &[u8]) -> Result<bool> {
        let Some(mut result) = self.fuzzer.run(data)? else {
            return Ok(false);
        };
        for finding in &mut result.findings {
            finding.artifacts = vec![self.target.artifact(artifact)];
        }
        let test = result.test;
        let is_refused = result.refusal.is_some();
        let has_findings = !result.findings.is_empty();
        self.recorder.record(result)?;
        if is_refused {
            require_named_work(&self.recorder)?;
        }
        let is_news = |each: &Finding| each.status == Status::New;
        Ok(has_findings && self.recorder.seen(test).iter().any(is_news))
    }

    /// The stored findings that this input found.
    pub fn found_by(&self, data: &[u8]) -> Result<Vec<Finding>> {
        found_by(&self.recorder.corpus, self.target, data)
    }
}

pub fn gravest_first(bugs: &mut [Bug]) {
    bugs.sort_by_key(|bug| !is_grave(bug.plainest()));
}

/// Whether its first example is wrong, and on ordinary numbers.
fn is_grave(finding: &Finding) -> bool {
    let example = &finding.examples[0];
    example.region == Region::Ordinary && finding.severity_of(example) == Severity::Wrong
}

fn open_device(target: &Target) -> Result<ShaderBackend> {
    let name = target.device.as_deref();
    restart_with(&vulkan::environment(name)?)?;
    let remedy = "cannot open the device. If `ulpfuzz devices` shows it, its driver does not load \
                  under the sanitizer: use `cargo fuzz run --sanitizer none`";
    let vulkan = Vulkan::open(name).context(remedy)?;
    Ok(ShaderBackend::new(vulkan).behind(target.toolchain()))
}

/// Replaces this process by the same command with these variables, unless it has them already.
/// Setting them in place is unsound, since libFuzzer or a sanitizer may have started a thread.
fn restart_with(variables: &[(&str, &str)]) -> Result<()> {
    let is_set = |&(name, value): &(&str, &str)| env::var(name).is_ok_and(|own| own == value);
    if variables.iter().all(is_set) {
        return Ok(());
    }
    let mut arguments = env::args_os();
    let error = Command::new(env::current_exe()?)
        .arg0(arguments.next().unwrap_or_default())
        .args(arguments)
        .envs(variables.iter().copied())
        .exec();
    Err(error).context("cannot start the fuzz target again with the driver's variables")
}

/// For each test, why the device will not run it. Fails if it will run none.
fn refusals(backend: &dyn Backend, work: &Work) -> Result<Vec<Option<Refusal>>> {
    let mut refusals = Vec::new();
    for test in &work.tests {
        refusals.push(match backend.modes(&test.kernel) {
            Ok(_) => None,
            Err(PrepareError::Refusal(refusal)) => Some(refusal),
            Err(PrepareError::Other(error)) => return Err(error),
        });
    }
    if let Some(Some(refusal)) = refusals.last()
        && refusals.iter().all(Option::is_some)
    {
        bail!("{} {RUNS_NONE}: {refusal}", backend.device());
    }
    Ok(refusals)
}

/// Fails if something that the variables name cannot be tested, since libFuzzer would end with 0
/// without it.
fn require_named_work(recorder: &Recorder) -> Result<()> {
    let untested = recorder
        .summary
        .untestable(&recorder.corpus.tested_dtypes()?);
    ensure!(untested.is_empty(), "{UNTESTABLE}: {}", untested.join("; "));
    Ok(())
}
