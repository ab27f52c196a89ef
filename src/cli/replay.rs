//! `ulpfuzz replay`

use anyhow::Result;
use serde_json::json;

use super::options::{ConfigArgs, CorpusArgs, OptionArgs, arguments};
use super::output::{Exit, Output};
use super::progress::{catch_interrupts, spinner};
use crate::report::replay;
use crate::run::commands::replay::ReplayRequest;
use crate::run::options::Topic;
use crate::terminal::plain;

/// Run stored bugs again, and say what is still failing, fixed, back again or flaky
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ulpfuzz replay
  ulpfuzz replay 3fa --device build/lvp_icd.json
  git bisect run ulpfuzz replay 3fa --check")]
#[command(args = arguments(Topic::SELECTION), args = arguments(&[Topic::Device, Topic::Exit]))]
pub struct ReplayArgs {
    /// Only these bugs or findings; any unique start of an id will do
    ids: Vec<String>,
    /// Write nothing and ignore status: exit with 0 if right, 1 if it fails, 125 if it could not be run
    #[arg(long, requires = "ids")]
    check: bool,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    output: Output,
}

impl ReplayArgs {
    pub fn execute(self) -> Result<Exit> {
        let request = ReplayRequest {
            request: &self.config.request(self.options),
            ids: &self.ids,
            corpus: &self.corpus.open(),
        };
        if self.check {
            return check(&request, &self.output);
        }
        catch_interrupts();
        let bar = spinner("replaying");
        let outcome = request.execute()?;
        drop(bar);
        let replays = &outcome.replays;
        self.output.print(
            || replay::json(replays),
            || replay::render(replays, &request.corpus.folder),
        )?;
        outcome.require_conclusion()?;
        Ok(Exit::failing_if(outcome.fails))
    }
}

fn check(request: &ReplayRequest, output: &Output) -> Result<Exit> {
    let (exit, result, detail) = match request.first_failure() {
        Ok(None) => (Exit::Clean, "right", String::new()),
        Ok(Some(failure)) => (Exit::NewFinding, "fails", failure),
        Err(error) => (Exit::CannotCheck, "could not be run", format!("{error:#}")),
    };
    let line = format!("{result}: {detail}");
    output.print(
        || json!({"result": result, "detail": detail}),
        || plain(line.trim_end_matches(": ")) + "\n",
    )?;
    Ok(exit)
}
