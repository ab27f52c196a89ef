//! A compiler under test: any command that turns one SPIR-V module into another.

use std::fmt;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};

use super::{Detached, Fault};
use crate::spirv;

const POLL_PERIOD: Duration = Duration::from_millis(1);

/// It cannot be deserialized, so no corpus can make one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Via {
    words: Vec<String>,
}

impl Via {
    /// Fails with a [`Fault`] if the command crashes, hangs or refuses the module.
    pub fn compile(&self, module: &[u32], limit: Duration) -> Result<Vec<u32>> {
        let folder = tempfile::tempdir()?;
        let [input, output, log] = ["in.spv", "out.spv", "log"].map(|name| folder.path().join(name));
        fs::write(&input, bytemuck::cast_slice(module))?;
        let fill =
            |word: &String| word.replace("{in}", &input.to_string_lossy()).replace("{out}", &output.to_string_lossy());
        let (mut command, messages) = (Command::new(&self.words[0]), File::create(&log)?);
        command.args(self.words[1..].iter().map(fill)).stdin(Stdio::null());
        let child = Detached::spawn(command.stdout(messages.try_clone()?).stderr(messages))
            .with_context(|| format!("--via cannot start {}; install it or give its path", self.words[0]))?;
        let end = Instant::now() + limit;
        let status = child.wait_until(POLL_PERIOD, || Instant::now() >= end)?.ok_or(Fault::Hang)?;
        let said = String::from_utf8_lossy(&fs::read(log)?).replace(&format!("{}/", folder.path().display()), "");
        let said: String = said.trim().lines().next().unwrap_or("no message").chars().take(400).collect();
        let ending = format!("`{self}` ended with {status} ({said})");
        match status.code() {
            Some(0) => {}
            // 101 is a panic in Rust, and the range is how a wrapping script passes on a signal.
            None | Some(101 | 129..=159) => return Err(Fault::Crash(ending).into()),
            Some(_) => return Err(Fault::Unsupported(ending).into()),
        }
        let bytes = fs::read(output).ok().with_context(|| format!("`{self}` wrote nothing to {{out}} ({said})"))?;
        let words = spirv::words(&bytes).and_then(|words| spirv::check_entry(&words).map(|()| words));
        words.map_err(|error| Fault::Unsupported(format!("what `{self}` wrote cannot be run: {error:#}")).into())
    }
}

/// On one line and without the program's folder, so that it names the same compiler on every machine.
impl fmt::Display for Via {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = self.words[0].rsplit('/').next().unwrap_or_default();
        let words = self.words[1..].iter().flat_map(|word| word.split_whitespace()).filter(|&word| word != "@");
        write!(formatter, "{program} {}", words.collect::<Vec<_>>().join(" "))
    }
}

impl FromStr for Via {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let words = shell_words::split(text)?;
        ensure!(
            ["{in}", "{out}"].iter().all(|file| words.iter().skip(1).any(|word| word.contains(file))),
            "the command must read {{in}} and write {{out}}, as in 'spirv-opt -O {{in}} -o {{out}}'"
        );
        Ok(Self { words })
    }
}
