//! A compiler under test: any command that turns one SPIR-V module into another.

use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};

use super::detached::Guard;
use super::error::{DeviceResult, Fault, Refusal};
use crate::spirv::{self, Pipeline};

const POLL_PERIOD: Duration = Duration::from_millis(1);
/// The most that one compilation may write as its module, and as its messages.
const MAX_MIB: u64 = 64;
const MAX_MESSAGE_CHARACTERS: usize = 400;

/// The command of `--via`. It cannot be deserialized, so no corpus can make one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Via {
    words: Vec<String>,
}

#[derive(Clone)]
pub struct CompilerUnderTest {
    pub via: Via,
    pub hang_limit: Duration,
}

impl CompilerUnderTest {
    /// The pipeline with the compiler's module in place of its own.
    pub fn compile(&self, pipeline: &Pipeline) -> DeviceResult<Pipeline> {
        let words = self.via.compile(&pipeline.words, self.hang_limit)?;
        Ok(Pipeline {
            words,
            unvalidated: true,
            ..pipeline.clone()
        })
    }
}

/// What one run of the command left behind.
struct CompilerRun {
    /// `None` if it did not end in time.
    status: Option<ExitStatus>,
    first_message: String,
    output: Option<Vec<u8>>,
}

impl Via {
    /// The program and its arguments, for these two files.
    pub fn words(&self, input: &Path, output: &Path) -> Vec<String> {
        let mut words = self.words.clone();
        for word in &mut words[1..] {
            *word = word
                .replace("{in}", &input.to_string_lossy())
                .replace("{out}", &output.to_string_lossy());
        }
        words
    }

    fn compile(&self, module: &[u32], limit: Duration) -> DeviceResult<Vec<u32>> {
        let run = self.run(module, limit)?;
        let status = run.status.ok_or(Fault::Hang)?;
        let said = run.first_message;
        let ending = format!("`{self}` ended with {status} ({said})");
        match status.code() {
            Some(0) => {}
            // 101 is a panic in Rust, and the range is how a wrapping script passes on a signal.
            None | Some(101 | 129..=159) => return Err(Fault::Crash(ending).into()),
            Some(_) => return Err(Refusal::Rejected(ending).into()),
        }
        let bytes = run
            .output
            .with_context(|| format!("`{self}` wrote nothing to {{out}} ({said})"))?;
        runnable_words(&bytes).map_err(|error| {
            Refusal::Rejected(format!("what `{self}` wrote cannot be run: {error:#}")).into()
        })
    }

    fn run(&self, module: &[u32], limit: Duration) -> Result<CompilerRun> {
        let guard = Guard::start()?;
        let folder = guard.folder().to_owned();
        let input = folder.join("in.spv");
        let output = folder.join("out.spv");
        let log = folder.join("log");
        fs::write(&input, bytemuck::cast_slice(module))?;
        let program = &self.words[0];
        let mut child = guard
            .spawn(&mut self.command(&input, &output, &log)?)
            .with_context(|| {
                format!("--via cannot start {program}; install it or give its path")
            })?;
        let end = Instant::now() + limit;
        let wrote_too_much = || is_too_large(&output) || is_too_large(&log);
        let status = child.wait_until(POLL_PERIOD, || Instant::now() >= end || wrote_too_much())?;
        ensure!(
            !is_too_large(&output),
            "`{self}` wrote more than {MAX_MIB} MiB to {{out}}"
        );
        ensure!(
            !is_too_large(&log),
            "`{self}` printed more than {MAX_MIB} MiB of messages"
        );
        Ok(CompilerRun {
            status,
            first_message: first_message(&log, &folder),
            output: read_start(&output, MAX_MIB << 20),
        })
    }

    fn command(&self, input: &Path, output: &Path, log: &Path) -> Result<Command> {
        let words = self.words(input, output);
        let messages = File::create(log)?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        command
            .stdin(Stdio::null())
            .stdout(messages.try_clone()?)
            .stderr(messages);
        Ok(command)
    }
}

fn runnable_words(bytes: &[u8]) -> Result<Vec<u32>> {
    let words = spirv::words(bytes)?;
    spirv::check_entry(&words)?;
    Ok(words)
}

fn is_too_large(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.len() > MAX_MIB << 20)
}

/// `None` unless it is a regular file: a pipe in its place would block.
fn read_start(path: &Path, limit: u64) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    let file = File::open(path).ok()?;
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Without the temporary folder's name, which differs each time.
fn first_message(log: &Path, folder: &Path) -> String {
    let start = read_start(log, 1 << 16).unwrap_or_default();
    let messages = String::from_utf8_lossy(&start).replace(&format!("{}/", folder.display()), "");
    let first = messages.trim().lines().next().unwrap_or("no message");
    first.chars().take(MAX_MESSAGE_CHARACTERS).collect()
}

/// On one line and without the program's folder, so that it names the same compiler on every
/// machine.
impl fmt::Display for Via {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = self.words[0].rsplit('/').next().unwrap_or_default();
        let words = self.words[1..]
            .iter()
            .flat_map(|word| word.split_whitespace())
            .filter(|&word| word != "@");
        write!(
            formatter,
            "{program} {}",
            words.collect::<Vec<_>>().join(" ")
        )
    }
}

impl FromStr for Via {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let words = shell_words::split(text)?;
        let arguments = words.get(1..).unwrap_or_default();
        let names = |file| arguments.iter().any(|word| word.contains(file));
        ensure!(
            names("{in}") && names("{out}"),
            "the command must read {{in}} and write {{out}}, as in 'spirv-opt -O {{in}} -o {{out}}'"
        );
        Ok(Self { words })
    }
}
