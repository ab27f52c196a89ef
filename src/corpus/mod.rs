//! The findings on disk: one TOML file for each op, replaced atomically under a lock on the folder.

mod acceptance;
mod files;
mod finding;
mod format;
mod join;
mod measurement;
mod migration;
mod root;
mod tested;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};

pub use files::{entries, read, replace};
pub use finding::{Artifact, Comparison, Event, Example, Finding, Forms, Outcome, Status, UserKernel, configuration};
pub use measurement::{ErrorSize, Measurement, RegionFailures};
pub use tested::{TESTED_FILE, TestedDtype};

use crate::backend::Device;
use crate::op::Op;

const LOCAL: &str = ".local";

#[derive(Clone, Debug)]
pub struct Corpus {
    pub folder: PathBuf,
    root: OnceLock<PathBuf>,
    /// The device that is being tested, if one is.
    device: Option<Device>,
}

impl Corpus {
    /// The folder is made when there is first something to put in it.
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.into(), root: OnceLock::new(), device: None }
    }

    /// The corpus for work on a device, which may be stored under the key that format version 1 gave it.
    pub fn for_device(&self, device: &Device) -> Self {
        Self { device: Some(device.clone()), ..self.clone() }
    }

    /// The project's root, from which users' kernels are named.
    pub fn root(&self) -> Result<PathBuf> {
        let current = Path::new(".").canonicalize().context("cannot find the current folder")?;
        let holder = self.holder()?;
        Ok(self.root.get_or_init(|| root::find(&current, &holder, || self.kernel_files())).clone())
    }

    /// The folder that holds the corpus.
    fn holder(&self) -> Result<PathBuf> {
        let folder = std::path::absolute(&self.folder)?;
        let parent = folder.parent().unwrap_or(&folder);
        Ok(parent.canonicalize().unwrap_or_else(|_| parent.into()))
    }

    /// The paths of users' kernels, as they are stored. A file that cannot be read is reported when it is loaded.
    fn kernel_files(&self) -> Vec<PathBuf> {
        let findings = self.ops().into_iter().filter_map(|op| self.read(op).ok()).flat_map(|(findings, _)| findings);
        findings.filter_map(|finding| finding.user_kernel?.origin.file).collect()
    }

    /// A folder for what is not worth committing. It tells git so itself.
    pub fn local(&self, name: &str) -> Result<PathBuf> {
        let folder = self.local_path(name)?;
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let ignore = self.folder.join(LOCAL).join(".gitignore");
        if !fs::symlink_metadata(&ignore).is_ok_and(|file| file.len() > 0) {
            fs::write(&ignore, "*\n").with_context(|| format!("cannot write {}", ignore.display()))?;
        }
        Ok(folder)
    }

    /// Fails if the way there has a link, through which a corpus could have any folder read or emptied.
    fn local_path(&self, name: &str) -> Result<PathBuf> {
        let mut path = self.folder.clone();
        for part in &Path::new(LOCAL).join(name) {
            path.push(part);
            ensure!(!path.is_symlink(), "{} is a link, and a corpus may hold none; delete it", path.display());
        }
        Ok(path)
    }

    /// The JSON files in a [`Self::local`] folder, in order of name. It makes nothing.
    pub fn local_records(&self, name: &str) -> Vec<PathBuf> {
        let mut paths = self.local_path(name).map(|folder| entries(&folder)).unwrap_or_default();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths
    }

    fn path(&self, op: Op) -> PathBuf {
        self.folder.join(format!("{op}.toml"))
    }

    /// The ops that may have a file.
    fn ops(&self) -> Vec<Op> {
        let is_absent =
            |op: Op| self.path(op).symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        Op::all().chain([Op::Fold]).filter(|&op| !is_absent(op)).collect()
    }

    /// One op's findings as they are stored, and the file's format version.
    fn read(&self, op: Op) -> Result<(Vec<Finding>, u32)> {
        match files::read(&self.path(op)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok((Vec::new(), format::VERSION)),
            text => format::read(op, &text?),
        }
    }

    pub fn load(&self, op: Op) -> Result<Vec<Finding>> {
        let (mut findings, version) = self.read(op).with_context(|| unreadable(&self.path(op)))?;
        if version == 1 {
            let holder = self.holder()?;
            let root = self.root()?;
            findings.iter_mut().try_for_each(|finding| migration::from_version_1(finding, &holder, &root))?;
        }
        if let Some(device) = &self.device {
            findings.iter_mut().for_each(|finding| migration::complete_device_key(finding, device));
        }
        Ok(findings)
    }

    /// In the order of the op table.
    pub fn load_all(&self) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for op in self.ops() {
            findings.append(&mut self.load(op)?);
        }
        Ok(findings)
    }

    /// The findings with these ids, or all if there are none. Accusations come first.
    pub fn named(&self, ids: &[String]) -> Result<Vec<Finding>> {
        let all = self.load_all()?;
        if ids.is_empty() {
            return Ok(Finding::in_order(all));
        }
        let mut by_id = BTreeMap::<String, Vec<&Finding>>::new();
        for finding in &all {
            by_id.entry(finding.id.clone()).or_default().push(finding);
            by_id.entry(finding.current_id()).or_default().push(finding);
        }
        let mut found = Vec::new();
        for id in ids {
            found.extend(with_prefix(&by_id, id)?.iter().copied().cloned());
        }
        Ok(Finding::in_order(found))
    }

    /// Keeps other writers out until it is dropped.
    fn lock(&self) -> Result<File> {
        let cannot = || format!("cannot write to {}", self.folder.display());
        fs::create_dir_all(&self.folder).with_context(cannot)?;
        let lock = File::open(&self.folder).with_context(cannot)?;
        lock.lock().with_context(cannot)?;
        Ok(lock)
    }

    /// Changes one op's findings as one step, whoever else is writing. The file is rewritten only if they differ.
    pub fn update<T>(&self, op: Op, change: impl FnOnce(&mut Vec<Finding>) -> T) -> Result<T> {
        let _lock = self.lock()?;
        let mut before = self.load(op)?;
        Finding::sort(&mut before);
        let mut after = before.clone();
        let result = change(&mut after);
        if after != before {
            Finding::sort(&mut after);
            replace(&self.path(op), format::write(&after)?.as_bytes())?;
        }
        Ok(result)
    }

    /// Stores what is new in these findings of one op, and gives each the id, status and note that it has in the corpus.
    pub fn record(&self, op: Op, seen: &mut [Finding]) -> Result<()> {
        self.update(op, |stored| {
            for finding in seen {
                match position(stored, finding) {
                    Ok(index) => stored[index].absorb(finding),
                    Err(index) => stored.insert(index, Finding { comparison: Comparison::NotMade, ..finding.clone() }),
                }
            }
        })
    }
}

/// Where a finding is, or else belongs, among those that [`Corpus::update`] gives.
pub fn position(stored: &[Finding], finding: &Finding) -> Result<usize, usize> {
    stored.binary_search_by(|stored| stored.order().cmp(&finding.order()))
}

fn unreadable(path: &Path) -> String {
    let remedy = "mend it, restore it from version control, or move it away";
    format!("cannot read {}, which is left as it is; {remedy}", path.display())
}

/// The findings whose id starts so: one, or one for each device on which it was seen.
fn with_prefix<'a>(by_id: &'a BTreeMap<String, Vec<&'a Finding>>, prefix: &str) -> Result<&'a [&'a Finding]> {
    let prefix = prefix.trim().to_ascii_lowercase();
    let mut matches = by_id.range(prefix.clone()..).take_while(|(id, _)| !prefix.is_empty() && id.starts_with(&prefix));
    let Some((first, findings)) = matches.next() else {
        bail!("no finding's id starts with `{prefix}`; `ulpfuzz triage list` shows them");
    };
    if let Some((other, _)) = matches.find(|(_, others)| others[0].id != findings[0].id) {
        bail!("`{prefix}` starts both {first} and {other}; type more of it");
    }
    Ok(findings)
}
