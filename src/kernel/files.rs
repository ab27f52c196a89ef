//! The files that hold kernels: in the binary, or a user's own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};

pub static SHADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/shaders");
/// How the names of built-in files start.
pub const BUILT_IN: &str = "ulpfuzz:";
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_QUOTED_CHARACTERS: usize = 200;

/// Whether a file exists in a folder, once links are followed. Hidden files do not count, since
/// they often hold secrets.
pub fn is_within(folder: &Path, file: &Path) -> bool {
    let Ok(file) = file.canonicalize() else {
        return false;
    };
    let Ok(inside) = file.strip_prefix(folder) else {
        return false;
    };
    inside
        .iter()
        .all(|name| !name.as_encoded_bytes().starts_with(b"."))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let cannot = || format!("cannot read {}", path.display());
    let metadata = fs::metadata(path).with_context(cannot)?;
    ensure!(
        metadata.is_file() && metadata.len() <= MAX_FILE_BYTES,
        "{} is not a file of at most 4 MiB",
        path.display()
    );
    fs::read(path).with_context(cannot)
}

/// Without a byte order mark, and with one kind of line ending.
pub fn read_source(path: &Path) -> Result<String> {
    let text = String::from_utf8_lossy(&read(path)?).into_owned();
    ensure!(
        !text.contains('\0'),
        "{} is not UTF-8 text; save it as UTF-8",
        path.display()
    );
    let text = text.trim_start_matches('\u{feff}');
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The start of a text that may be too long for a message.
pub fn abridged(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

pub fn project() -> Result<PathBuf> {
    Path::new(".")
        .canonicalize()
        .context("cannot find the current folder")
}

/// The way from the project's root to a file, both without links. A file that shares no folder with
/// the root, such as one under `/opt`, does not move with the project, and so keeps its absolute
/// path.
pub fn path_from(root: &Path, file: &Path) -> PathBuf {
    let mut way = PathBuf::new();
    for ancestor in root
        .ancestors()
        .filter(|ancestor| ancestor.parent().is_some() || *ancestor == root)
    {
        if let Ok(rest) = file.strip_prefix(ancestor) {
            way.extend(rest);
            return way;
        }
        way.push("..");
    }
    file.into()
}

/// What a location calls a file. Only an absolute path says where it is from the project's root.
pub fn name_from(root: &Path, file: &Path) -> String {
    let file = file.strip_prefix(".").unwrap_or(file);
    if file.is_absolute() {
        path_from(root, file).display().to_string()
    } else {
        file.display().to_string()
    }
}

/// A hash of source files. A checkout may change their line endings, so those do not count.
pub fn digest(texts: &[impl AsRef<str>]) -> String {
    let mut hash = sha1_smol::Sha1::new();
    for text in texts {
        for line in text.as_ref().lines() {
            hash.update(line.as_bytes());
            hash.update(b"\n");
        }
        hash.update(b"\0");
    }
    hash.digest().to_string()
}

pub fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// A binary file as text, which `xxd -r -p` turns back.
pub fn to_hex(bytes: &[u8]) -> String {
    let mut text = String::new();
    for line in bytes.chunks(48) {
        text.extend(line.iter().map(|byte| format!("{byte:02x}")));
        text.push('\n');
    }
    text
}

pub fn from_hex(text: &str) -> Option<Vec<u8>> {
    let pairs = text
        .split_whitespace()
        .flat_map(|line| line.as_bytes().chunks(2));
    pairs
        .map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok())
        .collect()
}
