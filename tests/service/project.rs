//! A user's folder, with a driver that misbehaves on demand.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A `floor` that is wrong below zero, and one that is right.
pub const TRUNCATES: &str = "T kernel(T a) { return trunc(a); }";
pub const FLOORS: &str = "T kernel(T a) { return floor(a); }";
/// Runs in which those have one fault, or none.
pub const RUN_OWN: &str =
    "run --op floor --dtype f32 --range a=-100..-1 --kernel own.glsl --cases 2000 --seed 1 -j1";
pub const RUN_BUILT_IN: &str =
    "run --op floor --dtype f32 --range a=-100..-1 --kernel instruction --cases 2000 --seed 1 -j1";

pub struct Project {
    folder: TempDir,
    variables: BTreeMap<&'static str, String>,
}

impl Project {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            variables: [("ULPFUZZ_DEVICE", "lavapipe".into())].into(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The text of all TOML files in a folder.
    pub fn read_all(&self, folder: &str) -> String {
        let paths = fs::read_dir(self.path(folder))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        paths
            .filter(|path| path.is_file())
            .map(|path| fs::read_to_string(path).unwrap())
            .collect()
    }

    pub fn unname_device(&mut self) {
        self.variables.remove("ULPFUZZ_DEVICE");
    }

    /// From now on, every program gets `driver.c` with this version and fault.
    pub fn install_driver(&mut self, version: &str, fault: &str) {
        if !self.path("driver.so").exists() {
            self.write("driver.c", include_str!("driver.c"));
            assert!(
                self.program("cc")
                    .args(["-shared", "-fPIC", "-o", "driver.so", "driver.c", "-ldl"])
                    .status()
                    .unwrap()
                    .success()
            );
            self.write(
                "driver.json",
                r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "./driver.so", "api_version": "1.2.0"}}"#,
            );
        }
        let manifest = self.path("driver.json").display().to_string();
        self.variables.extend([
            ("VK_ICD_FILENAMES", manifest.clone()),
            ("VK_DRIVER_FILES", manifest),
            ("VERSION", version.into()),
            ("FAULT", fault.into()),
        ]);
    }

    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("ULPFUZZ_"))
        {
            command.env_remove(name);
        }
        command
            .current_dir(self.folder.path())
            .envs(&self.variables);
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_ulpfuzz"));
        command.args(shell_words::split(line).unwrap());
        command
    }

    /// Both output streams of a command that must exit so.
    #[track_caller]
    pub fn text(&self, line: &str, status: i32) -> String {
        self.text_in("", line, status)
    }

    #[track_caller]
    pub fn text_in(&self, folder: &str, line: &str, status: i32) -> String {
        let (out, error) = expect(self.command(line).current_dir(self.path(folder)), status);
        out + &error
    }

    /// Runs a command that has findings, accepts them all, and sees that it then passes.
    #[track_caller]
    pub fn accept_baseline(&self, line: &str) {
        self.text(line, 1);
        self.text("triage accept --all", 0);
        self.text(line, 0);
    }

    #[track_caller]
    pub fn json(&self, line: &str, status: i32) -> Value {
        serde_json::from_str(&expect(self.command(line).arg("--json"), status).0).unwrap()
    }

    /// The one finding that a command prints.
    #[track_caller]
    pub fn finding(&self, line: &str, status: i32) -> Value {
        let findings = self.json(line, status)["findings"].take();
        assert_eq!(findings.as_array().unwrap().len(), 1, "{findings:#}");
        findings[0].clone()
    }

    #[track_caller]
    pub fn id(&self, line: &str) -> String {
        self.finding(line, 1)["id"].as_str().unwrap().into()
    }
}

#[track_caller]
pub fn expect(command: &mut Command, status: i32) -> (String, String) {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let [out, error] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(
        output.status.code(),
        Some(status),
        "{command:?}\n{out}\n{error}"
    );
    (out, error)
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
