//! A folder of a user's own, in which commands are run as typed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Through `install`, since a file that this process has had open for writing may be busy while
    /// it forks.
    pub fn script(&self, name: &str, body: &str) {
        self.write("draft", format!("#!/bin/sh\nset -e\n{body}\n"));
        self.tool(&format!("install draft {name}"));
        assert_ne!(
            fs::metadata(self.path(name)).unwrap().permissions().mode() & 0o100,
            0
        );
    }

    pub fn example(&self, name: &str) {
        fs::copy(
            format!("{}/examples/kernels/{name}", env!("CARGO_MANIFEST_DIR")),
            self.path(name),
        )
        .unwrap();
    }

    pub fn execute(&self, line: &str) -> Output {
        let words = shell_words::split(line).unwrap();
        let program = if words[0] == "ulpfuzz" {
            env!("CARGO_BIN_EXE_ulpfuzz")
        } else {
            &words[0]
        };
        let mut command = Command::new(program);
        for name in ["OP", "DTYPE", "KERNEL", "DEVICE", "CORPUS"] {
            command.env_remove(format!("ULPFUZZ_{name}"));
        }
        let output = command
            .args(&words[1..])
            .current_dir(self.0.path())
            .output();
        output.unwrap_or_else(|error| panic!("this test needs {program}: {error}"))
    }

    pub fn tool(&self, line: &str) {
        let output = self.execute(line);
        assert!(output.status.success(), "{line}: {output:?}");
    }

    pub fn json(&self, arguments: &str) -> Value {
        let output = self.execute(&format!("ulpfuzz {arguments} --json"));
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The findings of a short run that repeats exactly.
    pub fn findings(&self, options: &str) -> Vec<Value> {
        let cases = if options.contains("--cases") {
            ""
        } else {
            "--cases 60000"
        };
        let summary = self.json(&format!("run --seed 1 --jobs 1 {cases} {options}"));
        summary["findings"].as_array().unwrap().clone()
    }

    /// Expects exit status 2 and a message with these words.
    pub fn refuses(&self, arguments: &str, words: &str) {
        let output = self.execute(&format!("ulpfuzz {arguments}"));
        let said =
            String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.code() == Some(2) && said.contains(words),
            "{arguments}: {}: {said}",
            output.status
        );
    }
}

/// Each `verdict cause`, once.
pub fn classes(findings: &[Value]) -> Vec<String> {
    let class = |finding: &Value| {
        ["verdict", "cause"]
            .map(|key| finding[key].as_str().unwrap())
            .join(" ")
    };
    findings
        .iter()
        .map(class)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

pub fn with_verdict<'a>(findings: &'a [Value], verdict: &str) -> Vec<&'a Value> {
    findings
        .iter()
        .filter(|finding| finding["verdict"] == verdict)
        .collect()
}

/// A compiler that edits the module's disassembly with sed.
pub fn editing_compiler(project: &Project, edit: &str) -> &'static str {
    project.script(
        "edit",
        &format!("spirv-dis \"$1\" | sed '{edit}' | spirv-as --target-env spv1.5 -o \"$2\" -"),
    );
    "--via './edit {in} {out}'"
}
