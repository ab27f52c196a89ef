//! The command line: one file for each subcommand.

mod completions;
mod config;
mod devices;
mod docket;
mod eval;
mod import;
mod kernel;
mod list;
mod merge;
mod nightly;
mod options;
mod oracle;
mod progress;
mod replay;
mod report;
mod repro;
mod run;
mod shared;
mod sweep;
mod triage;

use std::io::{ErrorKind, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use shared::Exit;
use tracing::level_filters::LevelFilter;
use ulpfuzz::backend::vulkan;

/// Finds the inputs on which GPU arithmetic is wrong, shrinks them, and says whose fault it is
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Example:
  ulpfuzz run --op floor_divide --dtype f32 --expr 'floor(a / b)'

Exit status: 0, nothing new; 1, a new finding; 2, it could not do what was asked.
Set ULPFUZZ_LOG to info or debug for logs."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Sweep(sweep::Sweep),
    Eval(eval::Eval),
    Oracle(oracle::Oracle),
    Triage(triage::Triage),
    Replay(replay::Replay),
    Repro(repro::Repro),
    Report(report::Report),
    Merge(merge::Merge),
    Nightly(nightly::Nightly),
    Kernel(kernel::Kernel),
    Devices(devices::Devices),
    List(list::List),
    Completions(completions::Completions),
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
            Command::Kernel(command) => command.execute(),
            Command::Devices(command) => command.execute(),
            Command::List(command) => command.execute(),
            Command::Completions(command) => command.execute(Cli::command()),
            Command::VulkanWorker { shared } => vulkan::serve(&shared).map(|()| Exit::Clean),
        }
    }
}

fn start_logs() -> Result<()> {
    let level =
        std::env::var("ULPFUZZ_LOG").map_or(Ok(LevelFilter::OFF), |name| name.parse()).context("ULPFUZZ_LOG")?;
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).with_ansi(colour).init();
    Ok(())
}

pub fn main() -> ExitCode {
    match start_logs().and_then(|()| Cli::parse().command.execute()) {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
