//! The options that several commands have. Most are made from the table in [`crate::run::options`].

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use strum::VariantArray;

use super::output::Exit;
use crate::corpus::{Corpus, Finding};
use crate::report::digest::Digest;
use crate::report::folder::{self, ReportPaths};
use crate::run::config::Request;
use crate::run::fuzz::CORPUS_VARIABLE;
use crate::run::options::{
    Arity, DEFINITIONS, Definition, Options, Topic, definition, definitions, parse_variant,
    variant_names,
};

/// The options on these topics. [`OptionArgs`] collects their values.
pub fn arguments(topics: &[Topic]) -> Vec<Arg> {
    definitions(topics).map(argument).collect()
}

/// These options, without their environment variables.
pub fn typed_only(names: &[&str]) -> Vec<Arg> {
    let options = names.iter().filter_map(|name| definition(name));
    options.map(|option| argument(option).env(None)).collect()
}

/// No field of a command can have this name.
fn id(option: &Definition) -> String {
    format!("--{}", option.name)
}

fn argument(option: &Definition) -> Arg {
    let mut argument = Arg::new(id(option))
        .long(option.name)
        .short(option.short)
        .help(option.help)
        .help_heading(heading(option.topic));
    if let Some(variable) = option.variable {
        argument = argument.env(variable);
    }
    if let Some(choices) = option.choices {
        argument = argument.value_parser(choices()).ignore_case(true);
        if option.arity == Arity::List {
            argument = argument.value_delimiter(',');
        }
    }
    argument = match option.arity {
        Arity::Flag => return argument.action(ArgAction::SetTrue),
        Arity::One => argument.action(ArgAction::Set),
        Arity::Repeated | Arity::List => argument.action(ArgAction::Append),
    };
    let may_start_with_minus = matches!(option.name, "expr" | "ref");
    argument
        .value_name(option.value_name)
        .allow_hyphen_values(may_start_with_minus)
}

fn heading(topic: Topic) -> &'static str {
    match topic {
        Topic::Ops | Topic::Kernels => "Choosing work",
        Topic::Contract => "Contract",
        Topic::Sampling | Topic::Effort => "Effort",
        Topic::Device => "Device",
        Topic::Exit => "Output",
    }
}

/// A parser for the names of an enum's variants.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Display + Copy + Send + Sync,
{
    PossibleValuesParser::new(variant_names::<T>()).try_map(|name| parse_variant(&name))
}

/// What the user gave of the options that a command takes by [`arguments`].
pub struct OptionArgs(pub Options);

impl OptionArgs {
    pub fn exit_for(&self, findings: &[Finding]) -> Result<Exit> {
        let fail_on = self.0.settings()?.fail_on;
        Ok(Exit::failing_if(fail_on.any_fails(findings)))
    }
}

/// `None` if the option was not given. An empty value stands for none if a variable can give it.
fn values(option: &Definition, matches: &ArgMatches) -> Option<Vec<String>> {
    let words = matches.try_get_raw(&id(option)).ok()??;
    let mut values = Vec::new();
    for word in words {
        let text = word.to_string_lossy();
        values.extend(option.split(&text).into_iter().map(String::from));
    }
    let is_unset = match option.arity {
        Arity::Flag => values == ["false"],
        _ => values == [""] && option.variable.is_some(),
    };
    (!is_unset).then_some(values)
}

impl FromArgMatches for OptionArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut options = Options::default();
        for option in DEFINITIONS {
            if let Some(values) = values(option, matches) {
                options.set(option.name, values);
            }
        }
        match options.check() {
            Ok(()) => Ok(Self(options)),
            Err(error) => Err(clap::Error::raw(
                ErrorKind::ValueValidation,
                format!("{error:#}\n"),
            )),
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// It adds nothing, since each command says which options it takes.
impl Args for OptionArgs {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

#[derive(Args)]
#[command(next_help_heading = "Choosing work")]
pub struct ConfigArgs {
    /// Ignore ./ulpfuzz.toml, whose devices and kernels otherwise replace the default ones
    #[arg(long)]
    no_config: bool,
}

impl ConfigArgs {
    pub fn request(&self, options: OptionArgs) -> Request {
        Request {
            options: options.0,
            reads_config: !self.no_config,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct CorpusArgs {
    /// The folder of findings
    #[arg(long = "corpus", value_name = "DIR", global = true)]
    #[arg(env = CORPUS_VARIABLE, default_value = "corpus")]
    pub folder: PathBuf,
}

impl CorpusArgs {
    pub fn open(&self) -> Corpus {
        Corpus::at(&self.folder)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct DestinationArgs {
    /// The folder for the reports [default: .local/report in the corpus]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl DestinationArgs {
    pub fn write(&self, corpus: &Corpus, digest: &Digest) -> Result<ReportPaths> {
        match &self.out {
            Some(out) => folder::write(out, digest, &corpus.folder),
            None => folder::write(&corpus.local("report")?, digest, &corpus.folder),
        }
    }
}
