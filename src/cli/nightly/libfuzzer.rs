//! Running the libFuzzer targets, and keeping their inputs.
//!
//! A target has the driver in its own process, so it can die. Fork mode would go on but drop time-outs; here each end
//! leaves an artifact, which is imported with the driver in a child, and the target is started again.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use strum::VariantArray;
use ulpfuzz::corpus::{Finding, entries, replace};
use ulpfuzz::device::{Detached, DeviceId, Target};
use ulpfuzz::run::fuzz::import::{Conclusion, artifacts, import};
use ulpfuzz::run::fuzz::{FuzzTarget, UNTESTABLE};
use ulpfuzz::run::history::RunRecord;
use ulpfuzz::run::search::Selection;

use super::shift::{Shift, share};
use crate::cli::config::Choice;
use crate::cli::options::{command, names, show};

/// A shorter spell would go on starting up.
const SHORTEST_SPELL: Duration = Duration::from_secs(30);
/// After so many, the fault that ends it is likely to end it again.
const MAX_STARTS: usize = 3;
/// Of a spell; trimming has the rest.
const SEARCH_SHARE: f64 = 0.75;
/// One input may build many pipelines, so it gets several dispatches' time.
const HANGS_PER_INPUT: u32 = 3;
const POLL_PERIOD: Duration = Duration::from_millis(50);

pub struct Binaries {
    paths: Vec<(FuzzTarget, PathBuf)>,
    in_checkout: bool,
}

impl Binaries {
    pub fn find(folder: Option<&Path>) -> Result<Self> {
        // Anywhere else, a program called `cast` is somebody else's.
        let in_checkout = fs::read_to_string("fuzz/Cargo.toml")
            .is_ok_and(|manifest| manifest.contains("\"ulpfuzz-fuzz\""));
        let built = ["target", "fuzz/target"]
            .into_iter()
            .filter(|_| in_checkout)
            .flat_map(|target| entries(target.as_ref()));
        let folders = folder.map_or_else(
            || built.map(|triple| triple.join("release")).collect(),
            |folder| vec![folder.into()],
        );
        let binary = |&target: &FuzzTarget| {
            Some((
                target,
                folders
                    .iter()
                    .map(|folder| folder.join(target.to_string()))
                    .find(|path| path.is_file())?,
            ))
        };
        let paths: Vec<_> = FuzzTarget::VARIANTS.iter().filter_map(binary).collect();
        if let (Some(folder), []) = (folder, &paths[..]) {
            bail!(
                "{} holds no fuzz target; build them with `cargo fuzz build` in a checkout of ulpfuzz",
                folder.display()
            );
        }
        Ok(Self { paths, in_checkout })
    }

    pub fn absence(&self) -> Option<String> {
        let remedy = if self.in_checkout {
            "`cargo fuzz build` makes them"
        } else {
            "they are built from ulpfuzz's source, and named with --fuzz-targets"
        };
        self.paths
            .is_empty()
            .then(|| format!("there are no fuzz targets, so all the time went to `run`; {remedy}"))
    }

    /// Spends the time to `end` on the targets that have had least of it.
    pub fn fuzz(
        &self,
        shift: &Shift,
        device: &DeviceId,
        end: Instant,
        record: &mut RunRecord,
    ) -> Result<()> {
        let mut spells = Vec::new();
        for choice in shift.job.choices.iter().filter(|_| !self.paths.is_empty()) {
            let Some(environment) = environment(shift, choice) else {
                let options = show(&choice.options);
                record.notes.push(format!(
                    "only `run` tested{options}: the fuzz targets take just a reference, dtypes, ranges, tolerances, one kernel and a Vulkan device"
                ));
                continue;
            };
            for (target, binary) in self.paths.iter().filter(|(target, _)| {
                target
                    .labels(&choice.selection)
                    .is_ok_and(|labels| !labels.is_empty())
            }) {
                let name = format!("{target}{}", show(&choice.options));
                spells.push(Spell {
                    shift,
                    device,
                    choice,
                    target: *target,
                    binary,
                    name,
                    environment: environment.clone(),
                });
            }
        }
        let seconds = |spell: &Spell| {
            shift
                .runs_before(device)
                .filter_map(|run| run.fuzzed.get(&spell.name))
                .sum::<f64>()
        };
        spells.sort_by(|left, right| seconds(left).total_cmp(&seconds(right)));
        spells.truncate(
            (end.saturating_duration_since(Instant::now())
                .div_duration_f64(SHORTEST_SPELL) as usize)
                .max(1),
        );
        for (index, spell) in spells.iter().enumerate() {
            let start = Instant::now();
            let outcome = spell.spend(
                share(end, 1.0 / (spells.len() - index) as f64),
                &mut record.notes,
            );
            record
                .fuzzed
                .insert(spell.name.clone(), start.elapsed().as_secs_f64());
            outcome.with_context(|| format!("the target {}", spell.target))?;
        }
        Ok(())
    }
}

/// The variables that give a target this work; `None` if it needs an option that has none.
fn environment(shift: &Shift, choice: &Choice) -> Option<BTreeMap<OsString, OsString>> {
    let (job, selection) = (shift.job, command::<Selection>());
    if names::<Target>()
        .iter()
        .any(|name| job.options.contains_key(name) && name != "device" && name != "hang-limit")
    {
        return None;
    }
    let mut variables = BTreeMap::new();
    for (name, values) in &choice.options {
        let argument = selection
            .get_arguments()
            .find(|argument| argument.get_long() == Some(name))?;
        let variable = argument
            .get_env()
            .filter(|_| values.len() == 1 || argument.get_value_delimiter().is_some())?;
        variables.insert(variable.into(), values.join(",").into());
    }
    variables.extend(
        job.settings
            .effort
            .target
            .device
            .iter()
            .map(|device| ("ULPFUZZ_DEVICE".into(), device.into())),
    );
    variables.extend([
        ("ULPFUZZ_CORPUS".into(), shift.corpus.folder.clone().into()),
        ("ULPFUZZ_KEEP_GOING".into(), "1".into()),
    ]);
    Some(variables)
}

/// One target on one choice of kernels.
struct Spell<'a> {
    shift: &'a Shift<'a>,
    device: &'a DeviceId,
    choice: &'a Choice,
    target: FuzzTarget,
    binary: &'a Path,
    name: String,
    environment: BTreeMap<OsString, OsString>,
}

impl Spell<'_> {
    /// An input means something only for one device and choice, so each pair has its own folders.
    fn folder(&self, name: &str) -> Result<PathBuf> {
        let hash = sha1_smol::Sha1::from(format!("{}\n{}", self.device.key, self.name))
            .digest()
            .to_string();
        self.shift
            .corpus
            .local(&format!("libfuzzer/{}-{}/{name}", self.target, &hash[..8]))
    }

    fn spend(&self, end: Instant, notes: &mut Vec<String>) -> Result<()> {
        let (inputs, search_end) = (self.folder("inputs")?, share(end, SEARCH_SHARE));
        let log = inputs.with_file_name("log");
        replace(&log, b"")?;
        for _ in 0..MAX_STARTS {
            // To libFuzzer, zero seconds means no limit.
            let seconds @ 1.. = search_end
                .saturating_duration_since(Instant::now())
                .as_secs()
            else {
                break;
            };
            let status = self.run(
                &[
                    format!("-max_total_time={seconds}").into(),
                    inputs.clone().into(),
                ],
                &log,
                end,
            )?;
            let imported = self.import_artifacts(notes)?;
            let Some(status) = status.filter(|status| !status.success()) else {
                break;
            };
            if imported == 0 {
                let text = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
                // `run` says which kernels the device refuses, and why.
                ensure!(
                    text.contains("runs none of the chosen kernels") || text.contains(UNTESTABLE),
                    "it ended with {status}: {} (more is in {})",
                    text.lines().last().unwrap_or_default(),
                    log.display()
                );
                return Ok(());
            }
        }
        self.trim(&inputs, &log, end)?;
        self.import_artifacts(notes).map(drop)
    }

    /// Keeps only the inputs that add coverage. If that does not finish, it keeps them all.
    fn trim(&self, inputs: &Path, log: &Path, end: Instant) -> Result<()> {
        fs::remove_dir_all(self.folder("trimmed")?)?;
        let (trimmed, control) = (
            self.folder("trimmed")?,
            inputs.with_file_name("merge-control"),
        );
        let mut control_flag = OsString::from("-merge_control_file=");
        control_flag.push(&control);
        replace(&control, b"")?;
        let status = self.run(
            &[
                "-merge=1".into(),
                control_flag,
                trimmed.clone().into(),
                inputs.into(),
            ],
            log,
            end,
        )?;
        fs::remove_file(control)?;
        if status.is_some_and(|status| status.success()) && !entries(&trimmed).is_empty() {
            fs::remove_dir_all(inputs)?;
            fs::rename(trimmed, inputs)?;
        }
        Ok(())
    }

    /// `None` if it had to be stopped. Findings are stored as they come, so that loses none.
    fn run(&self, arguments: &[OsString], log: &Path, end: Instant) -> Result<Option<ExitStatus>> {
        let stop = || Instant::now() >= end || self.shift.pool.interrupted.load(Ordering::Relaxed);
        if stop() {
            return Ok(None);
        }
        let mut prefix = OsString::from("-artifact_prefix=");
        prefix.push(self.folder("artifacts")?.join(""));
        let timeout = (self.shift.job.settings.effort.target.hang_limit * HANGS_PER_INPUT)
            .as_secs()
            .max(1);
        let mut process = Command::new(self.binary);
        for variable in command::<Selection>()
            .get_arguments()
            .filter_map(clap::Arg::get_env)
        {
            process.env_remove(variable);
        }
        process
            .arg(prefix)
            .arg(format!("-timeout={timeout}"))
            .args(arguments)
            .envs(&self.environment);
        process
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::options().append(true).open(log)?);
        let mut child = Detached::spawn(&mut process)
            .with_context(|| format!("cannot start {}", self.binary.display()))?;
        Ok(child.wait_until(POLL_PERIOD, stop)?)
    }

    /// Says how many there were. Those that nothing explains are kept for a person to look at.
    fn import_artifacts(&self, notes: &mut Vec<String>) -> Result<usize> {
        let (paths, corpus) = (
            artifacts(&self.folder("artifacts")?),
            &self.shift.corpus.for_device(self.device),
        );
        if paths.is_empty() {
            return Ok(0);
        }
        let (backend, work) = (
            (self.shift.pool.connect)()?,
            self.target.work(&self.choice.selection, corpus)?,
        );
        for path in paths.iter().take_while(|_| Instant::now() < self.shift.end) {
            let imported = import(corpus, &*backend, path, self.target, &work.tests)?;
            // The target goes on past wrong results, so none of them can be what ended it.
            if imported.conclusion == Conclusion::CannotTell
                || !imported.findings.iter().any(Finding::is_crash_or_hang)
            {
                let kept = self
                    .folder(&format!("unexplained/{}", self.target))?
                    .join(path.file_name().unwrap_or_default());
                fs::rename(path, &kept)?;
                let why = if imported.conclusion == Conclusion::CannotTell {
                    &imported.detail
                } else {
                    "the device neither crashes nor hangs on it"
                };
                notes.push(format!("libFuzzer wrote {}, but {why}", kept.display()));
            } else {
                fs::remove_file(path)?;
            }
        }
        Ok(paths.len())
    }
}
