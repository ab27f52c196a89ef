//! Wall time and peak memory of a command and all its children.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub struct Run {
    pub code: Option<i32>,
    /// Whether the time limit ended it.
    pub stopped: bool,
    pub seconds: f64,
    pub megabytes: f64,
    pub stdout: String,
    pub stderr: String,
}

pub fn measure(command: &mut Command, limit: Option<Duration>) -> Result<Run> {
    let folder = tempfile::tempdir()?;
    let stdout = folder.path().join("stdout");
    let stderr = folder.path().join("stderr");
    let start = Instant::now();
    let mut child = command
        .stdout(File::create(&stdout)?)
        .stderr(File::create(&stderr)?)
        .spawn()?;
    let mut peak = 0;
    let mut stopped = false;
    while child.try_wait()?.is_none() {
        peak = peak.max(resident_kilobytes(&child.id().to_string()));
        if limit.is_some_and(|limit| start.elapsed() > limit) {
            stopped = true;
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    let seconds = start.elapsed().as_secs_f64();
    let code = child.wait()?.code();
    Ok(Run {
        code,
        stopped,
        seconds,
        megabytes: peak as f64 / 1024.0,
        stdout: fs::read_to_string(stdout)?,
        stderr: fs::read_to_string(stderr)?,
    })
}

/// Shared pages count once for each process, so it errs high.
fn resident_kilobytes(process: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let own = status.lines().find_map(|line| {
        line.strip_prefix("VmRSS:")?
            .trim_end_matches("kB")
            .trim()
            .parse()
            .ok()
    });
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    own.unwrap_or(0)
        + children
            .split_whitespace()
            .map(resident_kilobytes)
            .sum::<u64>()
}

pub struct Measured {
    pub cases: f64,
    pub seconds: f64,
    pub megabytes: f64,
}

impl Measured {
    pub fn rate(&self) -> f64 {
        self.cases / self.seconds
    }
}

/// Runs the binary on an empty corpus. `None` if the device cannot run the work.
pub fn ulpfuzz(line: &str) -> Result<Option<Measured>> {
    let corpus = tempfile::tempdir()?;
    let run = measure(
        Command::new(crate::BINARY)
            .args(shell_words::split(line)?)
            .arg("--json")
            .arg("--corpus")
            .arg(corpus.path()),
        None,
    )?;
    if run.stderr.contains("nothing was tested") {
        return Ok(None);
    }
    let summary: serde_json::Value = serde_json::from_str(&run.stdout)
        .with_context(|| format!("ulpfuzz {line}: {}", run.stderr))?;
    Ok(summary["cases"].as_f64().map(|cases| Measured {
        cases,
        seconds: run.seconds,
        megabytes: run.megabytes,
    }))
}
