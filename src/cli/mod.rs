//! The command line: one file for each subcommand.

mod completions;
mod contract;
mod devices;
mod eval;
mod import;
mod inspect;
mod kernel;
mod list;
mod merge;
mod nightly;
mod options;
mod oracle;
mod output;
mod progress;
mod python_check;
mod replay;
mod report;
mod repro;
mod run;
mod sweep;
mod triage;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};
use output::Exit;
use tracing::level_filters::LevelFilter;

use crate::device::vulkan;
use crate::terminal;

/// Finds the inputs on which GPU arithmetic is wrong, shrinks them, and says whose fault it is
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Example:
  ulpfuzz run --op floor_divide --dtype f32 --expr 'floor(a / b)'

Exit status: 0, nothing new; 1, a new bug; 2, it could not do what was asked.
Set ULPFUZZ_LOG to info or debug for logs."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::RunArgs),
    Sweep(sweep::SweepArgs),
    Eval(eval::EvalArgs),
    Oracle(oracle::OracleArgs),
    Triage(triage::TriageArgs),
    Replay(replay::ReplayArgs),
    Repro(repro::ReproArgs),
    Report(report::ReportArgs),
    Merge(merge::MergeArgs),
    Nightly(nightly::NightlyArgs),
    Inspect(inspect::InspectArgs),
    Kernel(kernel::KernelArgs),
    Devices(devices::DevicesArgs),
    List(list::ListArgs),
    Completions(completions::CompletionsArgs),
    #[command(hide = true)]
    PythonCheck(python_check::PythonCheckArgs),
    #[command(name = vulkan::WORKER_COMMAND, hide = true)]
    VulkanWorker {
        shared: PathBuf,
    },
}

impl Command {
    fn execute(self) -> Result<Exit> {
        match self {
            Command::Run(command) => command.execute(),
            Command::Sweep(command) => command.execute(),
            Command::Eval(command) => command.execute(),
            Command::Oracle(command) => command.execute(),
            Command::Triage(command) => command.execute(),
            Command::Replay(command) => command.execute(),
            Command::Repro(command) => command.execute(),
            Command::Report(command) => command.execute(),
            Command::Merge(command) => command.execute(),
            Command::Nightly(command) => command.execute(),
            Command::Inspect(command) => command.execute(),
            Command::Kernel(command) => command.execute(),
            Command::Devices(command) => command.execute(),
            Command::List(command) => command.execute(),
            Command::Completions(command) => command.execute(Cli::command()),
            Command::PythonCheck(command) => command.execute(),
            Command::VulkanWorker { shared } => vulkan::serve(&shared).map(|()| Exit::Clean),
        }
    }
}

fn start_logs() -> Result<()> {
    let level = std::env::var("ULPFUZZ_LOG")
        .map_or(Ok(LevelFilter::OFF), |name| name.parse())
        .context("ULPFUZZ_LOG")?;
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(|| terminal::Stderr)
        .with_ansi(false)
        .init();
    Ok(())
}

/// clap would print a variable's value in the help as it is.
fn hide_env_values(command: clap::Command) -> clap::Command {
    let hide = |argument: Arg| {
        if argument.get_env().is_some() {
            argument.hide_env_values(true)
        } else {
            argument
        }
    };
    command.mut_args(hide).mut_subcommands(hide_env_values)
}

/// The help has its headings in the order of their first options, and changing one moves it last.
fn put_output_last(mut command: clap::Command) -> clap::Command {
    let is_output = |argument: &&Arg| argument.get_help_heading() == Some("Output");
    let arguments = command.get_arguments().filter(is_output);
    let ids: Vec<_> = arguments.map(|each| each.get_id().clone()).collect();
    for id in ids {
        command = command.mut_arg(id, |argument| argument);
    }
    command
}

fn parse() -> Result<Cli, clap::Error> {
    let command = hide_env_values(Cli::command()).mut_subcommands(put_output_last);
    Cli::from_arg_matches(&command.try_get_matches()?)
}

/// Runs the `ulpfuzz` command with this process's arguments.
pub fn main() -> ExitCode {
    let cli = match parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return fail(&error.to_string()),
        Err(help) => help.exit(),
    };
    match start_logs().and_then(|()| cli.command.execute()) {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error) => fail(&format!("error: {error:#}\n")),
    }
}

fn fail(message: &str) -> ExitCode {
    terminal::write_stderr(message);
    ExitCode::from(2)
}
