//! The folder that shows one finding without ulpfuzz.

mod amber;
mod bug_report;
mod compiler;
mod files;
mod header;
mod needs;
pub mod python;
mod wording;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
pub use files::shader_files;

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

/// How to run it from the folder that it was written to.
pub fn instructions(reproducer: &Reproducer, folder: &str) -> String {
    let mut command = shell_words::join(["make", "-C", folder]);
    if let Some(manifest) = &reproducer.manifest {
        let path = manifest.to_string_lossy();
        command = format!("VK_ICD_FILENAMES={} {command}", shell_words::quote(&path));
    }
    format!(
        "{}\nThe bug report is {}/README.md. Run it with: {command}\n",
        plain(&wording::provenance(reproducer)),
        plain(folder)
    )
}
