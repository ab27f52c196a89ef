//! A user's command that reads one file and writes a SPIR-V module: `--via` or `--frontend`.

use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};

use super::Guard;

const POLL_PERIOD: Duration = Duration::from_millis(1);
/// The most that one compilation may write as its module, and as its messages.
const MAX_MIB: u64 = 64;
const MAX_MESSAGE_CHARACTERS: usize = 400;

/// It cannot be deserialized, so no corpus can make one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompilerCommand {
    words: Vec<String>,
}

/// What `{in}` stands for.
pub enum CompilerInput<'a> {
    /// Where it lies, so that the compiler finds the files beside it.
    File(&'a Path),
    /// A temporary file with this name and these contents.
    Temporary(&'a str, &'a [u8]),
}

/// What one run of the command left behind.
pub struct CompilerRun {
    /// `None` if it did not end in time.
    pub status: Option<ExitStatus>,
    pub output: Option<Vec<u8>>,
    /// Without the temporary folder's name, which differs each time.
    messages: String,
}

impl CompilerRun {
    /// The first lines that it printed.
    pub fn messages(&self, lines: usize) -> String {
        if self.messages.trim().is_empty() {
            return "no message".into();
        }
        let shorten = |line: &str| line.chars().take(MAX_MESSAGE_CHARACTERS).collect();
        let first = self.messages.trim().lines().take(lines);
        first.map(shorten).collect::<Vec<String>>().join("\n")
    }
}

impl CompilerCommand {
    pub fn run(&self, input: CompilerInput, limit: Duration) -> Result<CompilerRun> {
        let guard = Guard::start()?;
        let folder = guard.folder().to_owned();
        let input = match input {
            CompilerInput::File(file) => file.to_owned(),
            CompilerInput::Temporary(name, bytes) => {
                let file = folder.join(name);
                fs::write(&file, bytes)?;
                file
            }
        };
        let output = folder.join("out.spv");
        let log = folder.join("log");
        let program = &self.words[0];
        let mut child = guard
            .spawn(&mut self.command(&input, &output, &log)?)
            .with_context(|| format!("cannot start {program}; install it or give its path"))?;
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
        let messages = read_start(&log, 1 << 16).unwrap_or_default();
        let prefix = format!("{}/", folder.display());
        Ok(CompilerRun {
            status,
            output: read_start(&output, MAX_MIB << 20),
            messages: String::from_utf8_lossy(&messages).replace(&prefix, ""),
        })
    }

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

/// On one line and without the program's folder, so that it names the same compiler on every
/// machine.
impl fmt::Display for CompilerCommand {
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

impl FromStr for CompilerCommand {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let words = shell_words::split(text)?;
        let arguments = words.get(1..).unwrap_or_default();
        let names = |file| arguments.iter().any(|word| word.contains(file));
        ensure!(
            names("{in}") && names("{out}"),
            "the command must read {{in}} and write {{out}}, as in 'COMPILER {{in}} -o {{out}}'"
        );
        Ok(Self { words })
    }
}
