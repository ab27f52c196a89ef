//! `ulpfuzz repro`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::options::{ConfigArgs, CorpusArgs, OptionArgs, arguments};
use super::output::{Exit, Output};
use crate::corpus::{Finding, entries};
use crate::report::repro::{instructions, python, shader_files, write};
use crate::run::commands::repro::{Reproducer, plainest_first};
use crate::run::options::Topic;

/// Write a folder that shows one bug without ulpfuzz: a report, the shader, a C runner and an Amber script, or a Python script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ulpfuzz repro 3fa --out bug && make -C bug")]
#[command(args = arguments(&[Topic::Device]))]
pub struct ReproArgs {
    /// Any unique start of a bug's or a finding's id
    id: String,
    /// A new or empty folder [default: repro-ID]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    output: Output,
}

impl ReproArgs {
    pub fn execute(self) -> Result<Exit> {
        let corpus = self.corpus.open();
        let finding = &plainest_first(&self.id, &corpus)?[0];
        let id = whole_id(&self.id, finding);
        let folder = self.out.unwrap_or(format!("repro-{id}").into());
        let name = folder.to_string_lossy();
        ensure!(
            entries(&folder).is_empty(),
            "{name} is not empty; remove it, or choose another with --out"
        );
        let object = |confirmed| json!({"id": id, "folder": name, "confirmed": confirmed});
        if let Some(files) = python::files(finding)? {
            write(&folder, files)?;
            let script = folder.join(python::SCRIPT);
            let command = shell_words::join(["python", &script.to_string_lossy()]);
            return self
                .output
                .print(|| object(false), || format!("Run it with: {command}\n"));
        }
        let request = self.config.request(self.options);
        let reproducer = Reproducer::find(&self.id, &request, &corpus)?;
        write(&folder, shader_files(&reproducer)?)?;
        self.output.print(
            || object(reproducer.is_confirmed),
            || instructions(&reproducer, &name),
        )
    }
}

/// The id of the finding's bug if that is what was typed, and else its own.
fn whole_id(typed: &str, finding: &Finding) -> String {
    let bug_id = finding.bug_id();
    if bug_id.starts_with(&typed.trim().to_ascii_lowercase()) {
        return bug_id;
    }
    finding.id.clone()
}
