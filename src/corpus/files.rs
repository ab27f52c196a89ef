//! Listing and replacing files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// What a folder holds, in order of name; nothing if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

/// Reads a file of a corpus. A link is refused, since whoever sent the corpus could point it at any
/// file.
pub fn read(path: &Path) -> io::Result<String> {
    if !fs::symlink_metadata(path)?.is_file() {
        return Err(io::Error::other(
            "it is a link or a folder, and a corpus holds only plain files",
        ));
    }
    fs::read_to_string(path)
}

/// Replaces a file so that a reader, a crash or a full disk leaves either the old contents or the
/// new. Two writers of one path must hold a lock.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let pending = path.with_extension("pending");
    let write = || {
        let mut options = File::options();
        let mut file = options
            .write(true)
            .create(true)
            .truncate(true)
            .custom_flags(libc::O_NOFOLLOW)
            .open(&pending)?;
        file.write_all(contents)?;
        file.sync_all()?;
        fs::rename(&pending, path)
    };
    write()
        .inspect_err(|_| drop(fs::remove_file(&pending)))
        .with_context(|| format!("cannot write {}", path.display()))
}
