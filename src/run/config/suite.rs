//! The units into which a command's work is divided.

use anyhow::{Result, ensure};

use crate::corpus::Corpus;
use crate::number::Dtype;
use crate::reference::{Label, Reference};
use crate::run::options::Options;
use crate::run::search::{LabelFilter, Selection, Work};
use crate::run::settings::Settings;
use crate::terminal::write_stderr;

/// The kernels that run on one device with the same settings.
pub struct Suite {
    /// Those that gave the settings.
    pub options: Options,
    pub settings: Settings,
    pub kernel_sets: Vec<KernelSet>,
}

/// One kernel table of ulpfuzz.toml, or what the command line chooses.
#[derive(Clone)]
pub struct KernelSet {
    /// Those that gave the selection.
    pub options: Options,
    pub selection: Selection,
    pub labels: Vec<Label>,
}

impl Suite {
    pub fn new(options: Options) -> Result<Self> {
        ensure!(
            options.has("language") || !options.has("frontend"),
            "a device's frontend is under test, and needs a language"
        );
        Ok(Self {
            settings: options.settings()?,
            options,
            kernel_sets: Vec::new(),
        })
    }

    pub fn add(&mut self, mut kernels: KernelSet) {
        kernels.selection.kernels.framework = self.settings.target.backend.clone();
        self.kernel_sets.push(kernels);
    }

    pub fn has(&self, kernels: &KernelSet) -> bool {
        let mut sets = self.kernel_sets.iter();
        sets.any(|own| own.options == kernels.options)
    }

    /// The options that every shard of it has in common.
    pub fn title(&self) -> String {
        let mut title = String::new();
        for kernels in &self.kernel_sets {
            title += &kernels.options.to_string();
        }
        title + &self.options.without(&["shard", "jobs"]).to_string()
    }
}

impl KernelSet {
    pub fn new(options: Options) -> Result<Self> {
        let selection = options.selection()?;
        Ok(Self {
            labels: selection.labels()?,
            selection,
            options,
        })
    }

    /// The part of it that the command line allows, if any. Dtypes that the command line names
    /// count as its own.
    pub fn narrowed(mut self, filter: &LabelFilter) -> Result<Option<Self>> {
        self.labels.retain(|&label| filter.allows(label));
        if self.labels.is_empty() {
            return Ok(None);
        }
        if filter.names_dtypes() || self.options.has("dtype") {
            self.options.set("dtype", self.dtype_names());
        }
        if self.options.has("op") {
            let names = self.selection.op_names_among(&self.labels);
            self.options.set("op", names);
        }
        self.selection = self.options.selection()?;
        Ok(Some(self))
    }

    fn dtype_names(&self) -> Vec<String> {
        let used: Vec<_> = self.labels.iter().map(|label| label.dtype).collect();
        let in_order = Dtype::ALL.iter().filter(|dtype| used.contains(dtype));
        in_order.map(Dtype::to_string).collect()
    }

    pub fn work(&self, corpus: &Corpus) -> Result<Work> {
        let work = self.selection.work(&corpus.root()?, &self.labels)?;
        work.references().for_each(warn_of);
        Ok(work)
    }
}

/// Says where a formula may not mean what its author thinks.
pub fn warn_of(reference: &dyn Reference) {
    for warning in reference.warnings() {
        write_stderr(&format!("warning: for {}: {warning}\n", reference.label()));
    }
}
