//! Options and habits that several subcommands have in common.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use ulpfuzz::corpus::{Corpus, Finding, Status};
use ulpfuzz::device::{Target, parse_duration};
use ulpfuzz::reference::Reference;
use ulpfuzz::run::history::RunRecord;
use ulpfuzz::run::search::{Connect, Shard, Summary, WorkerPool};
use ulpfuzz::terminal::{write_stderr, write_stdout};
use ulpfuzz::triage::Verdict;

/// Each thread may have a process and a device context of its own, so more than this costs more than it gains.
const MAX_DEFAULT_THREADS: usize = 16;

/// More threads than this for each core only take memory, so `--jobs` is cut down to it.
const MAX_THREADS_PER_CORE: usize = 4;
/// A message names at most so many things that were not tested.
const LISTED: usize = 20;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Clean = 0,
    NewFinding = 1,
    /// What `git bisect run` takes as "skip this commit".
    CannotCheck = 125,
}

/// Writes to standard output. A reader that has gone, such as `head`, does not change the exit status.
pub fn print(text: &str) -> Result<Exit> {
    write_stdout(text)?;
    Ok(Exit::Clean)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print one JSON object in place of text
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    pub fn print(
        &self,
        json: impl FnOnce() -> serde_json::Value,
        text: impl FnOnce() -> String,
    ) -> Result<Exit> {
        print(&if self.json {
            format!("{}\n", json())
        } else {
            text()
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Store {
    /// The folder of findings
    #[arg(
        long,
        env = "ULPFUZZ_CORPUS",
        default_value = "corpus",
        value_name = "DIR",
        global = true
    )]
    pub corpus: PathBuf,
}

impl Store {
    pub fn open(&self) -> Corpus {
        Corpus::at(&self.corpus)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Gate {
    /// Exit with 1 only for new findings with these verdicts [default: any]
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "VERDICTS",
        ignore_case = true
    )]
    pub fail_on: Vec<Verdict>,
}

impl Gate {
    pub fn fails(&self, finding: &Finding) -> bool {
        finding.status == Status::New
            && (self.fail_on.is_empty() || self.fail_on.contains(&finding.class.verdict))
    }

    pub fn exit<'a>(&self, findings: impl IntoIterator<Item = &'a Finding>) -> Exit {
        if findings.into_iter().any(|finding| self.fails(finding)) {
            Exit::NewFinding
        } else {
            Exit::Clean
        }
    }

    /// What was named and not tested. What was tested is stored, so that it is missed if a later run leaves it out.
    pub fn untested(&self, summary: &Summary, corpus: &Corpus) -> Result<Vec<String>> {
        let untested = summary.untested(&corpus.tested_dtypes()?, |finding| self.fails(finding));
        corpus.add_tested_dtypes(summary.tested_dtypes())?;
        Ok(untested)
    }
}

/// Having tested nothing is an error, unless it is all other shards' work.
pub fn require_work(summary: &Summary) -> Result<()> {
    let is_own_work = summary
        .tested
        .iter()
        .any(|tested| !tested.is_in_other_shard);
    match summary.skipped().first() {
        Some((label, _, reason))
            if is_own_work && summary.cases() == 0 && summary.findings.is_empty() =>
        {
            bail!(
                "nothing was tested on {}, for {label} because {reason}; `ulpfuzz devices` shows what each device takes",
                summary.device
            )
        }
        _ => Ok(()),
    }
}

/// Fails if any of the work was left undone, or a signal has cut it short.
pub fn require_whole(untested: &[String]) -> Result<()> {
    let mut lines: String = untested
        .iter()
        .take(LISTED)
        .map(|line| format!("\n  {line}"))
        .collect();
    if untested.len() > LISTED {
        lines += &format!("\n  and {} more", untested.len() - LISTED);
    }
    let and_lines = if lines.is_empty() {
        String::new()
    } else {
        format!(", and this was not tested:{lines}")
    };
    ensure!(!is_interrupted(), "a signal cut the work short{and_lines}");
    ensure!(
        untested.is_empty(),
        "this was asked for and not tested:{lines}"
    );
    Ok(())
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Effort")]
pub struct Effort {
    /// Stop after this long, as in 30s or 2h
    #[arg(long, value_parser = parse_duration)]
    pub time: Option<Duration>,
    /// Threads, of which at most four for each core are started [default: the cores, up to 16]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Do only the I-th of N equal shares of the work
    #[arg(
        long,
        value_name = "I/N",
        default_value = "1/1",
        hide_default_value = true
    )]
    pub shard: Shard,
    #[command(flatten)]
    pub target: Target,
}

impl Effort {
    /// From here on the clock runs, and Ctrl-C lets the work in hand finish; a second one ends it at once.
    pub fn pool<'a>(&self, connect: Connect<'a>) -> WorkerPool<'a> {
        // It fails only if a handler is set already, and that is this one.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        });
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let threads = self
            .jobs
            .map_or(cores.min(MAX_DEFAULT_THREADS), NonZeroUsize::get);
        let deadline = self.time.map(|time| Instant::now() + time);
        WorkerPool {
            connect,
            threads: threads.min(cores * MAX_THREADS_PER_CORE),
            shard: self.shard,
            deadline,
            interrupted: &INTERRUPTED,
        }
    }
}

/// The history is a convenience, so trouble with it never changes the exit status.
pub fn remember(record: &RunRecord, corpus: &Corpus) {
    if let Err(error) = record.save(corpus) {
        write_stderr(&format!(
            "warning: this run is left out of the history: {error:#}\n"
        ));
    }
}

/// Says where a formula may not mean what its author thinks.
pub fn warn_of(reference: &dyn Reference) {
    for warning in reference.warnings() {
        write_stderr(&format!("warning: for {}: {warning}\n", reference.label()));
    }
}
