//! `ulpfuzz completions`

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use strum::VariantArray;

use super::output::{Exit, print};
use crate::number::Dtype;
use crate::reference::selectable_names;
use crate::reference::table::Family;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(ulpfuzz completions bash)")]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub fn execute(self, program: Command) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut with_names(program), "ulpfuzz", &mut script);
        print(&String::from_utf8(script)?)
    }
}

/// The real parsers take other spellings too, so only completion gets these closed lists.
fn with_names(command: Command) -> Command {
    let offer = |argument: Arg| {
        let families = Family::VARIANTS
            .iter()
            .map(Family::to_string)
            .filter(|_| !argument.is_positional());
        let names: Vec<_> = match argument.get_id().as_str().trim_start_matches("--") {
            "op" => selectable_names()
                .into_iter()
                .map(|op| op.to_string())
                .chain(families)
                .collect(),
            "dtype" => Dtype::ALL.iter().map(Dtype::to_string).collect(),
            _ => return argument,
        };
        argument.value_parser(PossibleValuesParser::new(names))
    };
    command.mut_args(offer).mut_subcommands(with_names)
}
