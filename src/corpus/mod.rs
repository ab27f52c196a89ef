//! The findings on disk: one TOML file for each op, replaced atomically under a lock on the folder.

mod files;
mod finding;
mod format;
mod join;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use files::{entries, replace};
pub use finding::{Artifact, Event, Example, Finding, Forms, Outcome, Status, UserKernel};

use crate::op::Op;

const LOCAL: &str = ".local";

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
        let (folder, ignore) = (self.folder.join(LOCAL).join(name), self.folder.join(LOCAL).join(".gitignore"));
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        if !fs::metadata(&ignore).is_ok_and(|file| file.len() > 0) {
            fs::write(&ignore, "*\n").with_context(|| format!("cannot write {}", ignore.display()))?;
        }
        Ok(folder)
    }

    /// The JSON files in a [`Self::local`] folder, in order of name. It makes nothing.
    pub fn local_records(&self, name: &str) -> Vec<PathBuf> {
        let mut paths = entries(&self.folder.join(LOCAL).join(name));
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths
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
        let ops: Vec<_> =
            Op::all().chain([Op::Fold]).filter(|&op| !matches!(self.path(op).try_exists(), Ok(false))).collect();
        // Parsing is most of what `triage` and `report` do.
        std::thread::scope(|scope| {
            let readers: Vec<_> = ops.into_iter().map(|op| scope.spawn(move || self.load(op))).collect();
            let mut findings = Vec::new();
            for reader in readers {
                findings.extend(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok(findings)
        })
    }

    /// The findings with these ids, or all if there are none. Accusations come first.
    pub fn named(&self, ids: &[String]) -> Result<Vec<Finding>> {
        let all = self.load_all()?;
        let found = ids.iter().map(|id| Self::find(&all, id)).collect::<Result<Vec<_>>>()?.concat();
        Ok(Finding::in_order(if ids.is_empty() { all } else { found }))
    }

    /// The findings whose id starts so: one, or one for each device on which it was seen.
    fn find(findings: &[Finding], prefix: &str) -> Result<Vec<Finding>> {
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
