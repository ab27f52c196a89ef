//! A folder in which to run the binary, and what came of a run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Debian's Chromium ships it.
pub const SWIFTSHADER: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";

pub struct Project(TempDir);

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// The device is lavapipe unless the line names another.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ulpfuzz"));
        command
            .args(shell_words::split(line).unwrap())
            .current_dir(self.0.path())
            .env("ULPFUZZ_DEVICE", "lavapipe");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).json()
    }

    pub fn findings(&self, line: &str) -> Vec<Value> {
        self.json(line)["findings"].as_array().unwrap().clone()
    }

    /// The name and text of each file that git would track in the corpus.
    pub fn corpus(&self) -> BTreeMap<PathBuf, String> {
        let files = fs::read_dir(self.path("corpus"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        files
            .filter(|path| path.is_file())
            .map(|path| {
                (
                    path.file_name().unwrap().into(),
                    fs::read_to_string(path).unwrap(),
                )
            })
            .collect()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        assert!(self.code < 2, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, parts: &[&str]) {
        assert_eq!(self.code, 2, "{}{}", self.stdout, self.stderr);
        for part in parts {
            assert!(
                self.stderr.contains(part),
                "`{part}` is not in: {}",
                self.stderr
            );
        }
    }
}

/// Each finding as `verdict cause: first example`.
pub fn stories(findings: &[Value]) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    findings
        .iter()
        .map(|finding| {
            format!(
                "{} {}: {}",
                text(&finding["verdict"]),
                text(&finding["cause"]),
                text(&finding["examples"][0]["text"])
            )
        })
        .collect()
}

#[track_caller]
pub fn find(findings: &[Value], story: &str) -> Value {
    let stories = stories(findings);
    let index = stories.iter().position(|told| told.starts_with(story));
    findings[index.unwrap_or_else(|| panic!("no `{story}` among {stories:#?}"))].clone()
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
