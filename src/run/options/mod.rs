//! Options as they were typed, so that those of the command line, the environment, ulpfuzz.toml
//! and the library can be laid over each other, and then parsed in one way.

mod definition;
mod table;
mod values;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use definition::Parsed;
pub use definition::{Arity, Definition, Topic};
pub use table::DEFINITIONS;
pub use values::{parse_variant, variant_names};

use super::search::Selection;
use super::settings::Settings;

/// The values of each option that was given, by its long name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options(BTreeMap<&'static str, Vec<String>>);

/// The option with this long name.
pub fn definition(name: &str) -> Option<&'static Definition> {
    DEFINITIONS.iter().find(|option| option.name == name)
}

/// The options on any of these topics.
pub fn definitions(topics: &[Topic]) -> impl Iterator<Item = &'static Definition> {
    DEFINITIONS
        .iter()
        .filter(|option| topics.contains(&option.topic))
}

impl Options {
    /// What the `ULPFUZZ_*` variables give on these topics. One that is empty gives nothing.
    pub fn from_environment(topics: &[Topic]) -> Result<Self> {
        let mut options = Self::default();
        for option in definitions(topics) {
            let Some(variable) = option.variable else {
                continue;
            };
            let value = std::env::var_os(variable).unwrap_or_default();
            let value = value.to_str();
            let value = value.with_context(|| format!("{variable} is not UTF-8 text"))?;
            if !value.is_empty() {
                options.set(option.name, vec![value.into()]);
            }
        }
        Ok(options)
    }

    /// The variables that give these options. `None` if one has no variable that can hold it.
    pub fn to_environment(&self) -> Option<Vec<(&'static str, String)>> {
        let mut variables = Vec::new();
        for (name, values) in &self.0 {
            let option = definition(name)?;
            if values.len() > 1 && option.arity != Arity::List {
                return None;
            }
            variables.push((option.variable?, values.join(",")));
        }
        Some(variables)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<&[String]> {
        self.0.get(name).map(Vec::as_slice)
    }

    pub fn set(&mut self, name: &'static str, values: Vec<String>) {
        self.0.insert(name, values);
    }

    /// Adds a value, which replaces the last unless the option takes several.
    pub fn add(&mut self, option: &Definition, value: String) {
        let values = self.0.entry(option.name).or_default();
        if !option.arity.is_many() {
            values.clear();
        }
        values.push(value);
    }

    /// Whether they give kernels, in place of the built-in ones or those of ulpfuzz.toml.
    pub fn names_kernels(&self) -> bool {
        self.has("kernel") || self.has("expr") || self.has("glsl")
    }

    pub fn only(&self, topics: &[Topic]) -> Self {
        let mut options = self.clone();
        let is_wanted = |name: &str| self.topic_of(name).is_some_and(|own| topics.contains(&own));
        options.0.retain(|name, _| is_wanted(name));
        options
    }

    /// A front end belongs to the device if it is under test, and else to the kernels that it compiles.
    fn topic_of(&self, name: &str) -> Option<Topic> {
        match name {
            "frontend" if !self.has("language") => Some(Topic::Kernels),
            _ => definition(name).map(|option| option.topic),
        }
    }

    pub fn without(&self, names: &[&str]) -> Self {
        let mut options = self.clone();
        options.0.retain(|name, _| !names.contains(name));
        options
    }

    pub fn overridden_by(&self, winner: &Options) -> Self {
        let mut options = self.clone();
        options.0.extend(winner.0.clone());
        options
    }

    /// Fails if a value is malformed, or two options do not go together.
    pub fn check(&self) -> Result<()> {
        self.parse().map(drop)
    }

    pub fn selection(&self) -> Result<Selection> {
        let mut parsed = self.parse()?;
        parsed.selection.kernels.framework = parsed.settings.target.backend;
        Ok(parsed.selection)
    }

    pub fn settings(&self) -> Result<Settings> {
        Ok(self.parse()?.settings)
    }

    fn parse(&self) -> Result<Parsed> {
        let mut parsed = Parsed::default();
        for option in DEFINITIONS {
            option.parse(self.get(option.name).unwrap_or_default(), &mut parsed)?;
        }
        let has_backend = self.has("backend");
        ensure!(
            has_backend || !self.has("python"),
            "--python runs a framework; name that with --backend"
        );
        ensure!(
            !(has_backend && self.has("via")),
            "--via cannot be used with --backend, since a framework runs no SPIR-V"
        );
        ensure!(
            !(has_backend && self.has("language")),
            "--language cannot be used with --backend, since a framework runs no SPIR-V"
        );
        Ok(parsed)
    }
}

/// Each option with a space before it.
impl fmt::Display for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, values) in &self.0 {
            write!(formatter, " --{name} {}", values.join(","))?;
        }
        Ok(())
    }
}
