//! The folder that shows one finding without ulpfuzz.

mod files;
pub mod python;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::text::plain;
use crate::run::commands::repro::Reproducer;

/// Each file's name and contents.
pub type Files = Vec<(&'static str, Vec<u8>)>;

pub fn write(folder: &Path, files: Files) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for (name, contents) in files {
        let path = folder.join(name);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

impl Reproducer {
    fn provenance(&self) -> String {
        let device = &self.device;
        if self.is_confirmed {
            return format!("This shader was run on {device}, and it failed.");
        }
        format!(
            "The result is as recorded on {device}; it did not show where this folder was written."
        )
    }

    /// How to run it from the folder that it was written to.
    pub fn instructions(&self, folder: &str) -> String {
        let mut command = shell_words::join(["make", "-C", folder]);
        if let Some(manifest) = &self.manifest {
            let path = manifest.to_string_lossy();
            command = format!("VK_ICD_FILENAMES={} {command}", shell_words::quote(&path));
        }
        format!(
            "{}\nThe bug report is {}/README.md. Run it with: {command}\n",
            plain(&self.provenance()),
            plain(folder)
        )
    }
}
