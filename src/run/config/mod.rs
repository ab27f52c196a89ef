//! From a command's options and ulpfuzz.toml to the suites that it works through.

mod file;
mod suite;

use anyhow::{Context, Result, bail, ensure};
use file::{ConfigFile, FILE};
pub use suite::{KernelSet, Suite, warn_of};

use super::options::{Options, Topic};
use crate::terminal::write_stderr;

const USE_BUILT_IN: &str = "add --no-config to test the built-in ones";

/// What a user asks of a command.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub options: Options,
    /// Whether ulpfuzz.toml counts too.
    pub reads_config: bool,
}

/// Some kernels, and the settings that ulpfuzz.toml gives them alone.
struct KernelEntry {
    kernels: KernelSet,
    settings: Options,
}

impl Request {
    /// Every kernel on every device. The request's `--op` and `--dtype` narrow the file's kernels,
    /// its kernels and device replace the file's, and its other options win.
    pub fn suites(&self) -> Result<Vec<Suite>> {
        let file = self.config_file()?;
        let entries = self.kernel_entries(&file.kernels)?;
        let settings = self.options.only(Topic::SETTINGS);
        let mut suites = Vec::new();
        for device in self.devices(file.devices) {
            for entry in &entries {
                let options = device.overridden_by(&entry.settings);
                place(entry, options.overridden_by(&settings), &mut suites)?;
            }
        }
        Ok(suites)
    }

    fn config_file(&self) -> Result<ConfigFile> {
        if !self.reads_config {
            return Ok(ConfigFile::default());
        }
        // From a subfolder of a project, testing the built-in kernels would pass for testing the
        // project's. A file up there is not simply used, since it can name programs to run, and may
        // be somebody else's.
        if let Some(file) = ConfigFile::find_above()? {
            let file = file.display();
            ensure!(
                self.options.names_kernels(),
                "{file} is read only from its own folder; run this there, or add --no-config"
            );
            write_stderr(&format!("note: {file} is not read from this folder\n"));
        }
        ConfigFile::read().with_context(|| format!("in {FILE}"))
    }

    /// Those of the file's devices that the request does not rule out, or else the request's own.
    fn devices(&self, mut devices: Vec<Options>) -> Vec<Options> {
        for name in ["device", "backend"] {
            if let Some(wanted) = self.options.get(name) {
                devices.retain(|device| device.get(name) == Some(wanted));
            }
        }
        if devices.is_empty() {
            devices.push(Options::default());
        }
        devices
    }

    fn kernel_entries(&self, tables: &[Options]) -> Result<Vec<KernelEntry>> {
        let asked = self.options.only(Topic::SELECTION);
        if tables.is_empty() || asked.names_kernels() {
            return Ok(vec![KernelEntry {
                kernels: KernelSet::new(asked)?,
                settings: Options::default(),
            }]);
        }
        let selection = asked.selection()?;
        let filter = selection.filter()?;
        let overrides = asked.without(&["op", "dtype"]);
        let mut entries = Vec::new();
        let mut labels = Vec::new();
        for table in tables {
            let options = table.only(Topic::SELECTION).overridden_by(&overrides);
            if let Some(kernels) = KernelSet::new(options)?.narrowed(&filter)? {
                labels.extend_from_slice(&kernels.labels);
                let settings = table.only(Topic::SETTINGS);
                entries.push(KernelEntry { kernels, settings });
            }
        }
        if entries.is_empty() {
            bail!("{FILE} has no kernel for{asked}; {USE_BUILT_IN}");
        }
        if let Some(name) = selection.name_without(&labels)? {
            bail!("{FILE} has no kernel for {name}; {USE_BUILT_IN}");
        }
        Ok(entries)
    }
}

/// Puts kernels in the suite that has these settings. Those with a budget of their own share none.
fn place(entry: &KernelEntry, settings: Options, suites: &mut Vec<Suite>) -> Result<()> {
    let is_repeated = |suite: &Suite| suite.options == settings && suite.has(&entry.kernels);
    if suites.iter().any(is_repeated) {
        return Ok(());
    }
    let has_own_budget = entry.settings.has("time") || entry.settings.has("cases");
    match suites.iter_mut().find(|suite| suite.options == settings) {
        Some(suite) if !has_own_budget => suite.add(entry.kernels.clone()),
        _ => {
            let mut suite = Suite::new(settings)?;
            suite.add(entry.kernels.clone());
            suites.push(suite);
        }
    }
    Ok(())
}
