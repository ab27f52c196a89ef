//! ulpfuzz.toml: a team's devices and kernels. Its keys are the options of `run`.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use toml::{Table, Value};
use ulpfuzz::corpus::Corpus;
use ulpfuzz::device::Target;
use ulpfuzz::number::Dtype;
use ulpfuzz::reference::Label;
use ulpfuzz::run::search::{KernelChoice, Selection, Work};
use ulpfuzz::terminal::write_stderr;

use super::options::{Options, names, parse, show};
use super::shared::{Effort, Gate, warn_of};

const FILE: &str = "ulpfuzz.toml";

// The options of `run` that do not choose kernels.
#[derive(clap::Args)]
pub struct Settings {
    /// Stop after this many cases, as in 1000000 or 4e9
    #[arg(long, value_name = "N", value_parser = parse_cases, help_heading = "Effort")]
    pub cases: Option<u64>,
    /// With --cases, the same seed repeats a run exactly [default: a random one]
    #[arg(long, value_name = "N", help_heading = "Effort")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub effort: Effort,
    #[command(flatten)]
    pub gate: Gate,
}

fn parse_cases(text: &str) -> Result<u64> {
    Dtype::U64
        .parse(text)
        .ok()
        .filter(|&cases| cases > 0)
        .context("write a whole number above zero")
}

/// One kernel table, or what the command line chooses.
#[derive(Clone)]
pub struct Choice {
    pub options: Options,
    pub selection: Selection,
    pub labels: Vec<Label>,
}

impl Choice {
    fn new(options: Options) -> Result<Self> {
        let selection: Selection = parse(&options)?;
        Ok(Self {
            labels: selection.labels()?,
            selection,
            options,
        })
    }

    /// The part of it that the command line allows, if any. Dtypes that the command line names count as its own.
    fn narrowed(self, allows: impl Fn(Label) -> bool, names_dtypes: bool) -> Result<Option<Self>> {
        let Self {
            mut options,
            selection,
            mut labels,
        } = self;
        labels.retain(|&label| allows(label));
        if labels.is_empty() {
            return Ok(None);
        }
        if names_dtypes || options.contains_key("dtype") {
            let dtypes = Dtype::ALL
                .iter()
                .filter(|&&dtype| labels.iter().any(|label| label.dtype == dtype));
            options.insert("dtype".into(), dtypes.map(Dtype::to_string).collect());
        }
        if options.contains_key("op") {
            options.insert("op".into(), selection.op_names_among(&labels));
        }
        Ok(Some(Self {
            selection: parse(&options)?,
            options,
            labels,
        }))
    }

    pub fn work(&self, corpus: &Corpus) -> Result<Work> {
        let work = self.selection.work(&corpus.root()?, &self.labels)?;
        work.references().for_each(warn_of);
        Ok(work)
    }
}

/// The kernels that run on one device with the same settings.
pub struct Job {
    pub options: Options,
    pub settings: Settings,
    pub choices: Vec<Choice>,
}

impl Job {
    /// The options that every shard of it has in common.
    pub fn title(&self) -> String {
        let mut shared = self.options.clone();
        shared.retain(|name, _| name != "shard" && name != "jobs");
        self.choices
            .iter()
            .map(|choice| &choice.options)
            .chain([&shared])
            .map(show)
            .collect()
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing work")]
pub struct Config {
    /// Ignore ./ulpfuzz.toml, whose devices and kernels otherwise replace the default ones
    #[arg(long)]
    no_config: bool,
}

impl Config {
    /// Every kernel on every device. The command line's `--op` and `--dtype` narrow the file's kernels, its kernels and
    /// device replace the file's, and its other options win.
    pub fn jobs(&self, selection: &Options, settings: &Options) -> Result<Vec<Job>> {
        if !self.no_config {
            check_for_file_above(selection)?;
        }
        let (mut devices, mut kernels) = if self.no_config {
            Default::default()
        } else {
            read().with_context(|| format!("in {FILE}"))?
        };
        for name in ["device", "backend"]
            .into_iter()
            .filter(|&name| settings.contains_key(name))
        {
            devices.retain(|device| device.get(name) == settings.get(name));
        }
        if names_kernels(selection) {
            kernels.clear();
        }
        let asked: Selection = parse(selection)?;
        let choosing = names::<Selection>();
        let allows = asked.filter()?;
        let mut entries = Vec::new();
        for kernel in &kernels {
            let (mut own, rest): (Options, Options) = kernel
                .clone()
                .into_iter()
                .partition(|(name, _)| choosing.contains(name));
            own.extend(
                selection
                    .clone()
                    .into_iter()
                    .filter(|(name, _)| name != "op" && name != "dtype"),
            );
            let narrowed = Choice::new(own)?.narrowed(&allows, selection.contains_key("dtype"))?;
            entries.extend(narrowed.map(|choice| (choice, rest)));
        }
        if kernels.is_empty() {
            entries.push((Choice::new(selection.clone())?, Options::new()));
        }
        ensure!(
            !entries.is_empty(),
            "{FILE} has no kernel for{}; add --no-config to test the built-in ones",
            show(selection)
        );
        let chosen: Vec<_> = entries
            .iter()
            .flat_map(|(choice, _)| choice.labels.clone())
            .collect();
        if let Some(name) = asked.name_without(&chosen)? {
            bail!("{FILE} has no kernel for {name}; add --no-config to test the built-in ones");
        }
        if devices.is_empty() {
            devices.push(Options::new());
        }
        let mut jobs = Vec::<Job>::new();
        for (device, (choice, own)) in devices
            .iter()
            .flat_map(|device| entries.iter().map(move |entry| (device, entry)))
        {
            let options: Options = [device, own, settings]
                .into_iter()
                .flat_map(Options::clone)
                .collect();
            let same = |job: &Job| job.options == options;
            if jobs.iter().any(|job| {
                same(job)
                    && job
                        .choices
                        .iter()
                        .any(|other| other.options == choice.options)
            }) {
                continue;
            }
            let own_budget = own.contains_key("time") || own.contains_key("cases");
            match jobs.iter_mut().find(|job| same(job) && !own_budget) {
                Some(job) => job.choices.push(choice.clone()),
                None => jobs.push(Job {
                    settings: parse(&options)?,
                    options,
                    choices: vec![choice.clone()],
                }),
            }
        }
        for Job {
            choices, settings, ..
        } in &mut jobs
        {
            choices.iter_mut().for_each(|choice| {
                choice.selection.kernels.framework = settings.effort.target.backend.clone()
            });
        }
        Ok(jobs)
    }
}

pub fn names_kernels(selection: &Options) -> bool {
    selection.contains_key("kernel") || selection.contains_key("expr")
}

/// From a subfolder of a project, testing the built-in kernels would pass for testing the project's. A file up there is
/// not simply used, since it can name programs to run, and may be somebody else's.
fn check_for_file_above(selection: &Options) -> Result<()> {
    let current = Path::new(".").canonicalize()?;
    let nearest = current
        .ancestors()
        .find(|folder| folder.join(FILE).is_file());
    let Some(file) = nearest
        .filter(|&folder| folder != current)
        .map(|folder| folder.join(FILE))
    else {
        return Ok(());
    };
    let file = file.display();
    ensure!(
        names_kernels(selection),
        "{file} is read only from its own folder; run this there, or add --no-config"
    );
    write_stderr(&format!("note: {file} is not read from this folder\n"));
    Ok(())
}

/// The file's devices and kernels, checked.
fn read() -> Result<(Vec<Options>, Vec<Options>)> {
    let file: Table = match std::fs::read_to_string(FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => Table::new(),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            bail!("it is not UTF-8 text; save it as UTF-8")
        }
        text => text?.parse()?,
    };
    let (mut devices, mut kernels) = (Vec::new(), Vec::new());
    for (key, value) in &file {
        let (noun, list, known) = match resolve(key, &["device".into(), "kernel".into()])?.as_str()
        {
            "device" => ("device", &mut devices, names::<Target>()),
            _ => (
                "kernel",
                &mut kernels,
                [names::<Selection>(), names::<Settings>()].concat(),
            ),
        };
        ensure!(
            !items(value).is_empty(),
            "`{key}` is empty; leave it out to get the default"
        );
        for item in items(value) {
            let checked = entry(item, noun, &known).and_then(|options| {
                parse::<Settings>(&options)?;
                let is_own = options.contains_key("expr")
                    || options
                        .get("kernel")
                        .is_some_and(|names| names.iter().any(|name| KernelChoice::is_file(name)));
                ensure!(
                    !is_own || options.contains_key("op") || options.contains_key("ref"),
                    "say with `op` or `ref` what it is meant to compute"
                );
                Choice::new(options).map(|choice| choice.options)
            });
            list.push(checked.with_context(|| format!("{noun} {}", list.len() + 1))?);
        }
    }
    Ok((devices, kernels))
}

/// A list's items; anything else is a list of one.
fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The known name that a key stands for: `_` may replace `-`, and a plural the singular.
fn resolve(key: &str, known: &[String]) -> Result<String> {
    let name = if key == "file" {
        "kernel".into()
    } else {
        key.replace('_', "-")
    };
    let found = known
        .iter()
        .find(|known| **known == name || name.strip_suffix('s') == Some(known));
    found.cloned().with_context(|| {
        format!(
            "unknown key `{key}`; the keys here are {}",
            known.join(", ")
        )
    })
}

/// A table of options, or only the value of the one that is called `noun`.
fn entry(item: &Value, noun: &str, known: &[String]) -> Result<Options> {
    let Value::Table(table) = item else {
        return Ok([(noun.into(), vec![word(item)?])].into());
    };
    let mut options = Options::new();
    for (key, value) in table {
        let values: Result<Vec<_>> = match value {
            Value::Table(pairs) => pairs
                .iter()
                .map(|(name, value)| Ok(format!("{name}={}", word(value)?)))
                .collect(),
            value => items(value).iter().map(word).collect(),
        };
        let (name, values) = (
            resolve(key, known)?,
            values.with_context(|| format!("`{key}`"))?,
        );
        ensure!(
            values.iter().any(|value| !value.trim().is_empty()),
            "`{key}` is empty; leave it out to get the default"
        );
        ensure!(
            options.insert(name.clone(), values).is_none(),
            "`{name}` is given twice"
        );
    }
    Ok(options)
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
