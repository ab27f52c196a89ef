//! The folder of reports that `report` and `nightly` write.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::digest::Digest;
use super::{html, junit, markdown};
use crate::corpus::replace;

pub struct ReportPaths {
    pub html: PathBuf,
    pub junit: PathBuf,
    pub markdown: PathBuf,
}

pub fn write(folder: &Path, digest: &Digest, corpus: &Path) -> Result<ReportPaths> {
    ensure!(
        folder.is_dir() || folder.extension() != Some("html".as_ref()),
        "--out names a folder, in which report.html is written"
    );
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let paths = ReportPaths {
        html: folder.join("report.html"),
        junit: folder.join("junit.xml"),
        markdown: folder.join("summary.md"),
    };
    replace(&paths.html, html::render(digest, corpus).as_bytes())?;
    replace(&paths.junit, junit::render(digest)?.as_bytes())?;
    replace(&paths.markdown, markdown::render(digest).as_bytes())?;
    Ok(paths)
}
