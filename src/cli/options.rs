//! Options as data, so that ulpfuzz.toml and the command line can be laid over each other and parsed by one parser.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

/// Values as typed, by long name.
pub type Options = BTreeMap<String, Vec<String>>;

/// A group of options, with the ones that the user gave.
pub struct Given<T> {
    pub value: T,
    pub options: Options,
}

pub fn command<T: Args>() -> Command {
    T::augment_args(Command::new("ulpfuzz").no_binary_name(true))
}

pub fn names<T: Args>() -> Vec<String> {
    command::<T>()
        .get_arguments()
        .filter_map(|argument| argument.get_long().map(String::from))
        .collect()
}

/// Parses the options that `T` knows. The environment has no say.
pub fn parse<T: Args>(options: &Options) -> Result<T> {
    let (command, mut words) = (
        command::<T>().mut_args(|argument| argument.env(None)),
        Vec::new(),
    );
    for argument in command.get_arguments() {
        let Some((name, values)) = argument
            .get_long()
            .and_then(|name| options.get_key_value(name))
        else {
            continue;
        };
        for value in values {
            match (argument.get_action().takes_values(), value.as_str()) {
                (true, _) => words.push(format!("--{name}={value}")),
                (false, "true") => words.push(format!("--{name}")),
                (false, "false") => {}
                (false, _) => bail!("`{name}` is true or false, not `{value}`"),
            }
        }
    }
    command
        .try_get_matches_from(words)
        .and_then(|matches| T::from_arg_matches(&matches))
        .map_err(|error| {
            let text = error.to_string();
            anyhow!(
                "{}",
                text.trim_start_matches("error: ")
                    .split("\n\n")
                    .next()
                    .unwrap_or_default()
            )
        })
}

/// Each option with a space before it.
pub fn show(options: &Options) -> String {
    options
        .iter()
        .map(|(name, values)| format!(" --{name} {}", values.join(",")))
        .collect()
}

impl<T: Args> FromArgMatches for Given<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |argument: &clap::Arg| {
            let id = argument.get_id().as_str();
            matches
                .value_source(id)
                .filter(|&source| source != ValueSource::DefaultValue)?;
            let values: Vec<String> = matches
                .get_raw(id)?
                .map(|value| value.to_string_lossy().into())
                .collect();
            // A variable that is set and empty gives nothing.
            (values != [""]).then_some((argument.get_long()?.to_owned(), values))
        };
        Ok(Self {
            options: command::<T>().get_arguments().filter_map(given).collect(),
            value: T::from_arg_matches(matches)?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl<T: Args> Args for Given<T> {
    fn augment_args(command: Command) -> Command {
        T::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::augment_args_for_update(command)
    }
}
