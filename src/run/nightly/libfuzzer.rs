//! Running the libFuzzer targets, and keeping their inputs.
//!
//! A target has the driver in its own process, so it can die. Fork mode would go on but drop
//! time-outs; here each end leaves an artifact, which is imported with the driver in a child, and
//! the target is started again.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::binaries::{FuzzBinaries, FuzzBinary};
use super::schedule::{TimeSlot, share};
use crate::corpus::{Finding, entries, replace};
use crate::process::Detached;
use crate::run::config::{KernelSet, Suite};
use crate::run::fuzz::import::{Conclusion, artifacts, import};
use crate::run::fuzz::{CORPUS_VARIABLE, KEEP_GOING_VARIABLE, RUNS_NONE, UNTESTABLE};
use crate::run::history::RunRecord;
use crate::run::interrupt::is_interrupted;
use crate::run::options::{Topic, definitions};

/// A shorter task would spend its time on starting up.
const SHORTEST_TASK: Duration = Duration::from_secs(30);
/// After so many, the fault that ends it is likely to end it again.
const MAX_STARTS: usize = 3;
/// Of a task's time; trimming has the rest.
const SEARCH_SHARE: f64 = 0.75;
/// One input may build many pipelines, so it gets several dispatches' time.
const HANGS_PER_INPUT: u32 = 3;
const POLL_PERIOD: Duration = Duration::from_millis(50);

type Variables = Vec<(&'static str, String)>;

/// One target on one set of kernels.
struct FuzzTask<'a> {
    slot: &'a TimeSlot<'a>,
    kernels: &'a KernelSet,
    binary: &'a FuzzBinary,
    /// What the history calls it.
    name: String,
    variables: Variables,
}

/// Spends the time to `end` on the targets that have had least of it.
pub fn fuzz(
    binaries: &FuzzBinaries,
    slot: &TimeSlot,
    end: Instant,
    record: &mut RunRecord,
) -> Result<()> {
    if binaries.found.is_empty() {
        return Ok(());
    }
    let mut tasks = tasks(binaries, slot, &mut record.notes);
    tasks.sort_by(|left, right| left.seconds_before().total_cmp(&right.seconds_before()));
    let time = end.saturating_duration_since(Instant::now());
    let room = time.div_duration_f64(SHORTEST_TASK) as usize;
    tasks.truncate(room.max(1));
    for (index, task) in tasks.iter().enumerate() {
        let start = Instant::now();
        let task_end = share(end, 1.0 / (tasks.len() - index) as f64);
        let outcome = task.run(task_end, &mut record.notes);
        let seconds = start.elapsed().as_secs_f64();
        record.fuzzed.insert(task.name.clone(), seconds);
        outcome.with_context(|| format!("the target {}", task.binary.target))?;
    }
    Ok(())
}

fn tasks<'a>(
    binaries: &'a FuzzBinaries,
    slot: &'a TimeSlot,
    notes: &mut Vec<String>,
) -> Vec<FuzzTask<'a>> {
    let mut tasks = Vec::new();
    for kernels in &slot.suite.kernel_sets {
        let Some(variables) = variables(slot.suite, kernels) else {
            notes.push(format!(
                "only `run` tested{}: the fuzz targets take just a reference, dtypes, ranges, \
                 tolerances, one kernel and a Vulkan device",
                kernels.options
            ));
            continue;
        };
        for binary in &binaries.found {
            let labels = binary.target.labels(&kernels.selection);
            if labels.is_ok_and(|labels| !labels.is_empty()) {
                tasks.push(FuzzTask {
                    slot,
                    kernels,
                    binary,
                    name: format!("{}{}", binary.target, kernels.options),
                    variables: variables.clone(),
                });
            }
        }
    }
    tasks
}

/// The variables that give a target this work; `None` if it needs an option that has none.
fn variables(suite: &Suite, kernels: &KernelSet) -> Option<Variables> {
    if suite.options.has("via") || suite.options.has("language") {
        return None;
    }
    let device = suite.options.only(&[Topic::Device]);
    let device = device.without(&["hang-limit"]);
    kernels.options.overridden_by(&device).to_environment()
}

impl FuzzTask<'_> {
    fn seconds_before(&self) -> f64 {
        let runs = self.slot.runs_before.iter();
        runs.filter_map(|run| run.fuzzed.get(&self.name)).sum()
    }

    /// An input means something only for one device and set of kernels, so each pair has its own
    /// folders.
    fn folder(&self, name: &str) -> Result<PathBuf> {
        let pair = format!("{}\n{}", self.slot.device.key, self.name);
        let hash = sha1_smol::Sha1::from(pair).digest().to_string();
        let path = format!("libfuzzer/{}-{}/{name}", self.binary.target, &hash[..8]);
        self.slot.corpus.local(&path)
    }

    fn run(&self, end: Instant, notes: &mut Vec<String>) -> Result<()> {
        let search_end = share(end, SEARCH_SHARE);
        let inputs = self.folder("inputs")?;
        let log = inputs.with_file_name("log");
        replace(&log, b"")?;
        for _ in 0..MAX_STARTS {
            let time = search_end.saturating_duration_since(Instant::now());
            // To libFuzzer, zero seconds means no limit.
            if time.as_secs() == 0 {
                break;
            }
            let limit = format!("-max_total_time={}", time.as_secs());
            let status = self.start(&[limit.into(), inputs.clone().into()], &log, end)?;
            let imported = self.import_artifacts(notes)?;
            match status {
                None => break,
                Some(status) if status.success() => break,
                Some(status) if imported == 0 => return require_refusal(status, &log),
                Some(_) => {}
            }
        }
        self.trim(&inputs, &log, end)?;
        self.import_artifacts(notes)?;
        Ok(())
    }

    /// Keeps only the inputs that add coverage. If that does not finish, it keeps them all.
    fn trim(&self, inputs: &Path, log: &Path, end: Instant) -> Result<()> {
        fs::remove_dir_all(self.folder("trimmed")?)?;
        let trimmed = self.folder("trimmed")?;
        let control = inputs.with_file_name("merge-control");
        replace(&control, b"")?;
        let arguments = [
            "-merge=1".into(),
            path_flag("-merge_control_file=", &control),
            trimmed.clone().into(),
            inputs.into(),
        ];
        let status = self.start(&arguments, log, end)?;
        fs::remove_file(control)?;
        if status.is_some_and(|status| status.success()) && !entries(&trimmed).is_empty() {
            fs::remove_dir_all(inputs)?;
            fs::rename(trimmed, inputs)?;
        }
        Ok(())
    }

    /// Starts the target and waits for it. `None` if it had to be stopped; findings are stored as
    /// they come, so that loses none.
    fn start(
        &self,
        arguments: &[OsString],
        log: &Path,
        end: Instant,
    ) -> Result<Option<ExitStatus>> {
        let must_stop = || Instant::now() >= end || is_interrupted();
        if must_stop() {
            return Ok(None);
        }
        let mut command = self.command()?;
        command.args(arguments);
        command.stderr(File::options().append(true).open(log)?);
        let mut child = Detached::spawn(&mut command)
            .with_context(|| format!("cannot start {}", self.binary.path.display()))?;
        Ok(child.wait_until(POLL_PERIOD, must_stop)?)
    }

    fn command(&self) -> Result<Command> {
        let settings = &self.slot.suite.settings;
        let timeout = settings.target.hang_limit * HANGS_PER_INPUT;
        let artifacts = self.folder("artifacts")?.join("");
        let mut command = Command::new(&self.binary.path);
        for variable in definitions(Topic::SELECTION).filter_map(|option| option.variable) {
            command.env_remove(variable);
        }
        command
            .arg(path_flag("-artifact_prefix=", &artifacts))
            .arg(format!("-timeout={}", timeout.as_secs().max(1)))
            .envs(self.variables.clone())
            .env(CORPUS_VARIABLE, &self.slot.corpus.folder)
            .env(KEEP_GOING_VARIABLE, "1")
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        Ok(command)
    }

    /// Says how many there were.
    fn import_artifacts(&self, notes: &mut Vec<String>) -> Result<usize> {
        let paths = artifacts(&self.folder("artifacts")?);
        if paths.is_empty() {
            return Ok(0);
        }
        let slot = self.slot;
        let target = self.binary.target;
        let corpus = &slot.corpus.for_device(&slot.device);
        let backend = slot.suite.settings.connect()?;
        let work = target.work(&self.kernels.selection, corpus)?;
        for path in paths.iter().take_while(|_| Instant::now() < slot.end) {
            let imported = import(corpus, &*backend, path, target, &work.tests)?;
            if imported.conclusion == Conclusion::CannotTell {
                notes.push(self.keep_unexplained(path, &imported.detail)?);
            } else if imported.findings.iter().any(Finding::is_crash_or_hang) {
                fs::remove_file(path)?;
            } else {
                // The target goes on past wrong results, so none of them can be what ended it.
                let why = "the device neither crashes nor hangs on it";
                notes.push(self.keep_unexplained(path, why)?);
            }
        }
        Ok(paths.len())
    }

    /// Moves an artifact to where a person can look at it, and gives the note that says so.
    fn keep_unexplained(&self, artifact: &Path, why: &str) -> Result<String> {
        let folder = self.folder(&format!("unexplained/{}", self.binary.target))?;
        let kept = folder.join(artifact.file_name().unwrap_or_default());
        fs::rename(artifact, &kept)?;
        Ok(format!("libFuzzer wrote {}, but {why}", kept.display()))
    }
}

/// A target may fail without an artifact only because the device refuses its kernels, which `run`
/// reports with the reason.
fn require_refusal(status: ExitStatus, log: &Path) -> Result<()> {
    let bytes = fs::read(log)?;
    let text = String::from_utf8_lossy(&bytes);
    ensure!(
        text.contains(RUNS_NONE) || text.contains(UNTESTABLE),
        "it ended with {status}: {} (more is in {})",
        text.lines().last().unwrap_or_default(),
        log.display()
    );
    Ok(())
}

fn path_flag(flag: &str, path: &Path) -> OsString {
    let mut word = OsString::from(flag);
    word.push(path);
    word
}
