//! ulpfuzz.toml: a team's devices and kernels. Its keys are the options of `run`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use toml::{Table, Value};

use super::suite::KernelSet;
use crate::run::options::{DEFINITIONS, Options, Topic, definitions};
use crate::run::search::KernelChoice;

pub const FILE: &str = "ulpfuzz.toml";

/// The options of each device and of each kernel, checked.
#[derive(Default)]
pub struct ConfigFile {
    pub devices: Vec<Options>,
    pub kernels: Vec<Options>,
}

impl ConfigFile {
    /// The one in the current folder. If there is none, it is empty.
    pub fn read() -> Result<Self> {
        let table: Table = match std::fs::read_to_string(FILE) {
            Err(error) if error.kind() == ErrorKind::NotFound => Table::new(),
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                bail!("it is not UTF-8 text; save it as UTF-8")
            }
            text => text?.parse()?,
        };
        let device_keys: Vec<_> = definitions(&[Topic::Device]).map(|key| key.name).collect();
        let kernel_keys: Vec<_> = DEFINITIONS.iter().map(|key| key.name).collect();
        let mut file = Self::default();
        for (key, value) in &table {
            let noun = resolve(key, &["device", "kernel"])?;
            let (entries, keys) = match noun {
                "device" => (&mut file.devices, &device_keys),
                _ => (&mut file.kernels, &kernel_keys),
            };
            ensure!(!items(value).is_empty(), is_empty(key));
            for item in items(value) {
                let number = entries.len() + 1;
                let options = entry(item, noun, keys).and_then(checked);
                entries.push(options.with_context(|| format!("{noun} {number}"))?);
            }
        }
        Ok(file)
    }

    /// The nearest one in a folder above, unless the current folder has its own.
    pub fn find_above() -> Result<Option<PathBuf>> {
        let current = Path::new(".").canonicalize()?;
        let mut files = current.ancestors().map(|folder| folder.join(FILE));
        let nearest = files.find(|file| file.is_file());
        Ok(nearest.filter(|file| *file != current.join(FILE)))
    }
}

fn checked(options: Options) -> Result<Options> {
    options.check()?;
    let kernels = options.get("kernel").unwrap_or_default();
    let is_own = options.has("expr")
        || options.has("glsl")
        || kernels.iter().any(|name| KernelChoice::is_file(name));
    ensure!(
        !is_own || options.has("op") || options.has("ref"),
        "say with `op` or `ref` what it is meant to compute"
    );
    Ok(KernelSet::new(options)?.options)
}

/// A table of options, or only the value of the one that is called `noun`.
fn entry(item: &Value, noun: &'static str, known: &[&'static str]) -> Result<Options> {
    let mut options = Options::default();
    let Value::Table(table) = item else {
        options.set(noun, vec![word(item)?]);
        return Ok(options);
    };
    for (key, value) in table {
        let name = resolve(key, known)?;
        let values = words(value).with_context(|| format!("`{key}`"))?;
        let has_a_value = values.iter().any(|value| !value.trim().is_empty());
        ensure!(has_a_value, is_empty(key));
        ensure!(!options.has(name), "`{name}` is given twice");
        options.set(name, values);
    }
    Ok(options)
}

/// The known name that a key stands for: `_` may replace `-`, and a plural the singular.
fn resolve(key: &str, known: &[&'static str]) -> Result<&'static str> {
    let name = match key {
        "file" => "kernel".into(),
        _ => key.replace('_', "-"),
    };
    let singular = name.strip_suffix('s');
    for &known in known {
        if known == name || Some(known) == singular {
            return Ok(known);
        }
    }
    bail!(
        "unknown key `{key}`; the keys here are {}",
        known.join(", ")
    )
}

fn is_empty(key: &str) -> String {
    format!("`{key}` is empty; leave it out to get the default")
}

/// A list's items; anything else is a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

/// An option's values. A table gives each pair as `NAME=VALUE`.
fn words(value: &Value) -> Result<Vec<String>> {
    let Value::Table(pairs) = value else {
        return items(value).iter().map(word).collect();
    };
    let mut words = Vec::new();
    for (name, value) in pairs {
        words.push(format!("{name}={}", word(value)?));
    }
    Ok(words)
}

fn word(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(format!("{number:?}")),
        Value::Boolean(flag) => Ok(flag.to_string()),
        other => bail!(
            "expected a string, a number, true or false, and found: {}",
            other.type_str()
        ),
    }
}
