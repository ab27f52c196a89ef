//! What there is to know about one option.

use anyhow::{Context, Result, ensure};

use crate::reference::split_list;
use crate::run::search::Selection;
use crate::run::settings::Settings;

/// A command takes the options of a topic together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Ops,
    Kernels,
    Contract,
    /// What only a random search has.
    Sampling,
    Effort,
    Device,
    Exit,
}

impl Topic {
    /// Those that make a [`Selection`].
    pub const SELECTION: &[Topic] = &[Topic::Ops, Topic::Kernels, Topic::Contract];
    /// Those that make [`Settings`].
    pub const SETTINGS: &[Topic] = &[Topic::Sampling, Topic::Effort, Topic::Device, Topic::Exit];
}

/// How many values an option takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// None on the command line; elsewhere `true` or `false`.
    Flag,
    One,
    /// One each time that it is given.
    Repeated,
    /// As `Repeated`, and commas outside parentheses part values too.
    List,
}

impl Arity {
    pub fn is_many(self) -> bool {
        matches!(self, Arity::Repeated | Arity::List)
    }
}

/// Where the values of options end up.
#[derive(Default)]
pub struct Parsed {
    pub selection: Selection,
    pub settings: Settings,
}

pub struct Definition {
    /// The long option, and the key in ulpfuzz.toml.
    pub name: &'static str,
    pub short: Option<char>,
    /// The environment variable that gives it.
    pub variable: Option<&'static str>,
    pub topic: Topic,
    pub arity: Arity,
    pub value_name: &'static str,
    /// The words that it takes, if they are a closed list.
    pub choices: Option<fn() -> Vec<String>>,
    pub help: &'static str,
    /// Parses one value, and puts it in its place.
    pub store: fn(&mut Parsed, &str) -> Result<()>,
}

impl Definition {
    /// The values in one text.
    pub fn split<'a>(&self, text: &'a str) -> Vec<&'a str> {
        match self.arity {
            Arity::List => split_list(text).collect(),
            _ => vec![text],
        }
    }

    pub fn parse(&self, values: &[String], parsed: &mut Parsed) -> Result<()> {
        let name = self.name;
        ensure!(
            values.len() <= 1 || self.arity.is_many(),
            "--{name} takes one value, and is given {}",
            values.len()
        );
        for value in values.iter().flat_map(|value| self.split(value)) {
            (self.store)(parsed, value)
                .with_context(|| format!("invalid value '{value}' for --{name}"))?;
        }
        Ok(())
    }
}
