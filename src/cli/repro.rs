//! `ulpfuzz repro`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use ulpfuzz::corpus::entries;
use ulpfuzz::device::Target;
use ulpfuzz::device::vulkan::is_manifest;
use ulpfuzz::report::repro::{Reproducer, python};
use ulpfuzz::report::text::plain;

use super::config::Config;
use super::options::{Given, Options};
use super::shared::{Exit, Output, Store};

/// Write a folder that shows one finding without ulpfuzz: GLSL, SPIR-V, a C runner and a bug report, or a Python script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ulpfuzz repro 3fa --out bug && make -C bug")]
pub struct Repro {
    /// Any unique start of a finding's id
    id: String,
    /// A new or empty folder [default: repro-ID]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    config: Config,
    #[command(flatten)]
    target: Given<Target>,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    output: Output,
}

impl Repro {
    pub fn execute(self) -> Result<Exit> {
        let corpus = self.store.open();
        let (findings, root) = (
            corpus.named(std::slice::from_ref(&self.id))?,
            corpus.root()?,
        );
        let folder = self
            .out
            .unwrap_or_else(|| format!("repro-{}", findings[0].id).into());
        ensure!(
            entries(&folder).is_empty(),
            "{} is not empty; remove it, or choose another with --out",
            folder.display()
        );
        if let Some(files) = python::files(&findings[0]) {
            write(&folder, files)?;
            let script = folder.join(python::SCRIPT);
            return self.output.print(
                || json!({"id": findings[0].id, "folder": folder.to_string_lossy(), "confirmed": false}),
                || format!("Run it with: {}\n", shell_words::join(["python", &script.to_string_lossy()])),
            );
        }
        let (mut confirmed, mut manifest) = (None, None);
        for job in self.config.jobs(&Options::new(), &self.target.options)? {
            // The morning's laptop need not have the night's GPU, unless it is named.
            let backend = match job.settings.effort.target.connect() {
                Err(_) if self.target.options.is_empty() => continue,
                backend => backend?,
            };
            let findings = corpus
                .for_device(backend.device())
                .named(std::slice::from_ref(&self.id))?;
            let finding = findings
                .into_iter()
                .find(|finding| finding.applies_to(backend.device()));
            if let (None, Some(finding)) = (&confirmed, finding) {
                confirmed = Reproducer::confirmed(&finding, &root, &*backend)?;
                manifest = job
                    .settings
                    .effort
                    .target
                    .device
                    .filter(|name| is_manifest(name))
                    .map(fs::canonicalize)
                    .transpose()?;
            }
        }
        let reproducer =
            confirmed.map_or_else(|| Reproducer::as_stored(&findings[0], &root), Ok)?;
        write(&folder, reproducer.files()?)?;
        let driver = manifest.map(|path| {
            format!(
                "VK_ICD_FILENAMES={} ",
                shell_words::quote(&path.to_string_lossy())
            )
        });
        let (folder, outcome) = (folder.to_string_lossy(), plain(&reproducer.provenance()));
        self.output.print(
            || json!({"id": findings[0].id, "folder": folder, "confirmed": reproducer.is_confirmed}),
            || {
                format!(
                    "{outcome}\nThe bug report is {}/README.md. Run it with: {}{}\n",
                    plain(&folder),
                    driver.unwrap_or_default(),
                    shell_words::join(["make", "-C", &folder])
                )
            },
        )
    }
}

fn write(folder: &Path, files: Vec<(&str, Vec<u8>)>) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    files.into_iter().try_for_each(|(name, contents)| {
        fs::write(folder.join(name), contents)
            .with_context(|| format!("cannot write {}", folder.join(name).display()))
    })
}
