//! The findings on disk: one TOML file for each op, replaced atomically under a lock on the folder.

mod finding;
mod format;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use finding::{Artifact, Event, Example, Finding, Forms, Outcome, Status, UserKernel};

use crate::op::Op;

#[derive(Clone, Debug)]
pub struct Corpus {
    pub folder: PathBuf,
}

impl Corpus {
    /// The folder is made when there is first something to put in it.
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.into() }
    }

    /// The folder that holds the corpus. The paths of users' kernels are relative to it.
    pub fn root(&self) -> Result<PathBuf> {
        let folder = std::path::absolute(&self.folder)?;
        let parent = folder.parent().unwrap_or(&folder);
        Ok(parent.canonicalize().unwrap_or_else(|_| parent.into()))
    }

    /// A folder for what is not worth committing. It tells git so itself.
    pub fn local(&self, name: &str) -> Result<PathBuf> {
        let local = self.folder.join(".local");
        fs::create_dir_all(local.join(name)).with_context(|| format!("cannot make {}", local.join(name).display()))?;
        if !local.join(".gitignore").exists() {
            fs::write(local.join(".gitignore"), "*\n")?;
        }
        Ok(local.join(name))
    }

    fn path(&self, op: Op) -> PathBuf {
        self.folder.join(format!("{op}.toml"))
    }

    pub fn load(&self, op: Op) -> Result<Vec<Finding>> {
        let path = self.path(op);
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            text => text.map_err(anyhow::Error::new).and_then(|text| format::read(op, &text)).with_context(|| {
                format!(
                    "cannot read {}, which is left as it is; mend it, restore it from version control, or move it away",
                    path.display()
                )
            }),
        }
    }

    pub fn load_all(&self) -> Result<Vec<Finding>> {
        Ok(Op::all().map(|op| self.load(op)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The findings whose id starts so: one, or one for each device on which it was seen.
    pub fn find(findings: &[Finding], prefix: &str) -> Result<Vec<Finding>> {
        let prefix = prefix.trim().to_ascii_lowercase();
        let found: Vec<_> = findings.iter().filter(|finding| finding.id.starts_with(&prefix)).cloned().collect();
        let first = found
            .first()
            .filter(|_| !prefix.is_empty())
            .with_context(|| format!("no finding's id starts with `{prefix}`; `ulpfuzz triage list` shows them"))?;
        match found.iter().find(|other| other.id != first.id) {
            Some(other) => bail!("`{prefix}` starts both {} and {}; type more of it", first.id, other.id),
            None => Ok(found),
        }
    }

    /// Changes one op's findings as one step, whoever else is writing. The file is rewritten only if they differ.
    pub fn update<T>(&self, op: Op, change: impl FnOnce(&mut Vec<Finding>) -> T) -> Result<T> {
        let cannot = || format!("cannot write to {}", self.folder.display());
        fs::create_dir_all(&self.folder).with_context(cannot)?;
        let lock = File::open(&self.folder).with_context(cannot)?;
        lock.lock().with_context(cannot)?;
        let before = self.load(op)?;
        let mut after = before.clone();
        let result = change(&mut after);
        if after != before {
            after.sort_by(|left, right| left.order().cmp(&right.order()));
            replace(&self.path(op), format::write(&after)?.as_bytes())?;
        }
        Ok(result)
    }

    /// Stores what is new in these findings of one op, and gives each the status and note that it has in the corpus.
    pub fn record(&self, op: Op, seen: &mut [Finding]) -> Result<()> {
        self.update(op, |stored| {
            for finding in seen {
                match stored.iter_mut().find(|stored| stored.is(finding)) {
                    Some(stored) => stored.absorb(finding),
                    None => stored.push(finding.clone()),
                }
            }
        })
    }
}

/// Replaces a file so that a reader, a crash or a full disk leaves either the old contents or the new.
/// Two writers of one path must hold a lock.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let pending = path.with_extension("pending");
    let write = || {
        let mut file = File::create(&pending)?;
        file.write_all(contents)?;
        file.sync_all()?;
        fs::rename(&pending, path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&pending))).with_context(|| format!("cannot write {}", path.display()))
}
