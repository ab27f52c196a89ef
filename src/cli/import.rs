//! `ulpfuzz triage import`

use std::path::PathBuf;

use anyhow::Result;

use super::options::{OptionArgs, arguments};
use super::output::{Exit, Output};
use crate::corpus::Corpus;
use crate::report::import::{json, render};
use crate::run::commands::import::import_all;
use crate::run::options::Topic;

/// Turn libFuzzer's crash-, timeout- and oom- files into findings. Choose the work as the fuzz target's variables did
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ulpfuzz triage import fuzz/artifacts\n  ulpfuzz triage import saved --fuzz-target divmod --dtype f32"
)]
#[command(args = arguments(Topic::SELECTION), args = arguments(&[Topic::Device, Topic::Exit]))]
#[command(mut_arg("--backend", |backend| backend.hide(true)))]
#[command(mut_arg("--python", |python| python.hide(true)))]
pub struct ImportArgs {
    /// Artifacts, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The target that wrote them [default: the name of their folder]
    #[arg(long, value_name = "NAME")]
    fuzz_target: Option<String>,
    #[command(flatten)]
    options: OptionArgs,
}

impl ImportArgs {
    pub fn execute(&self, corpus: &Corpus, output: &Output) -> Result<Exit> {
        let target = self.fuzz_target.as_deref();
        let outcome = import_all(&self.paths, target, &self.options.0, corpus)?;
        output.print(|| json(&outcome), || render(&outcome))?;
        self.options.exit_for(&outcome.findings)
    }
}
