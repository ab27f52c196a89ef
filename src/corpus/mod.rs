//! The findings on disk: one TOML file for each op, replaced atomically under a lock on the folder.

mod acceptance;
mod accepted_bugs;
mod badness;
mod bug;
mod files;
mod finding;
mod format;
mod join;
mod measurement;
mod migration;
mod named;
pub mod parts;
mod root;
mod tested;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use accepted_bugs::AcceptedBugs;
use anyhow::{Context, Result, ensure};
pub use badness::Badness;
pub use bug::Bug;
pub use files::{entries, read, replace};
pub use finding::{
    Artifact, Comparison, Event, Example, Finding, Forms, Outcome, Status, UserKernel,
    configuration,
};
pub use measurement::{ErrorSize, Measurement, RegionFailures};
pub use tested::TestedDtype;

use crate::device::DeviceId;
use crate::reference::{FORMULA, OpName, selectable_names};

const LOCAL: &str = ".local";
/// How the file of a formula starts that the user has named.
const NAMED_FORMULA: &str = "formula-";

/// The names that ulpfuzz itself gives to ops and formulas.
static OWN_NAMES: LazyLock<Vec<OpName>> =
    LazyLock::new(|| [selectable_names(), vec![OpName::known(FORMULA)]].concat());

#[derive(Clone, Debug)]
pub struct Corpus {
    pub folder: PathBuf,
    root: OnceLock<PathBuf>,
    /// The device that is being tested, if one is.
    device: Option<DeviceId>,
    /// Read when first needed.
    accepted: OnceLock<Arc<AcceptedBugs>>,
}

impl Corpus {
    /// The folder is made when there is first something to put in it.
    pub fn at(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            root: OnceLock::new(),
            device: None,
            accepted: OnceLock::new(),
        }
    }

    /// The corpus for work on a device, which may be stored under the key that format version 1
    /// gave it.
    pub fn for_device(&self, device: &DeviceId) -> Self {
        Self {
            device: Some(device.clone()),
            accepted: OnceLock::new(),
            ..self.clone()
        }
    }

    /// The project's root, from which users' kernels are named.
    pub fn root(&self) -> Result<PathBuf> {
        let current = Path::new(".")
            .canonicalize()
            .context("cannot find the current folder")?;
        let holder = self.holder()?;
        Ok(self
            .root
            .get_or_init(|| root::find(&current, &holder, || self.kernel_files()))
            .clone())
    }

    /// The folder that holds the corpus.
    fn holder(&self) -> Result<PathBuf> {
        let folder = std::path::absolute(&self.folder)?;
        let parent = folder.parent().unwrap_or(&folder);
        Ok(parent.canonicalize().unwrap_or_else(|_| parent.into()))
    }

    /// The paths of users' kernels, as they are stored. A file that cannot be read is reported when
    /// it is loaded.
    fn kernel_files(&self) -> Vec<PathBuf> {
        let findings = self
            .ops()
            .into_iter()
            .flatten()
            .filter_map(|op| self.read(op).ok())
            .flat_map(|(findings, _)| findings);
        findings
            .filter_map(|finding| Some(finding.user_kernel?.origin.file()?.to_owned()))
            .collect()
    }

    /// A folder for what is not worth committing. It tells git so itself.
    pub fn local(&self, name: &str) -> Result<PathBuf> {
        let folder = self.local_path(name)?;
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let ignore = self.folder.join(LOCAL).join(".gitignore");
        if !fs::symlink_metadata(&ignore).is_ok_and(|file| file.len() > 0) {
            fs::write(&ignore, "*\n")
                .with_context(|| format!("cannot write {}", ignore.display()))?;
        }
        Ok(folder)
    }

    /// Fails if the way there has a link, through which a corpus could have any folder read or
    /// emptied.
    fn local_path(&self, name: &str) -> Result<PathBuf> {
        let mut path = self.folder.clone();
        for part in &Path::new(LOCAL).join(name) {
            path.push(part);
            ensure!(
                !path.is_symlink(),
                "{} is a link, and a corpus may hold none; delete it",
                path.display()
            );
        }
        Ok(path)
    }

    /// The JSON files in a [`Self::local`] folder, in order of name. It makes nothing.
    pub fn local_records(&self, name: &str) -> Vec<PathBuf> {
        let mut paths = self
            .local_path(name)
            .map(|folder| entries(&folder))
            .unwrap_or_default();
        paths.retain(|path| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        });
        paths
    }

    fn path(&self, op: OpName) -> PathBuf {
        let prefix = if OWN_NAMES.contains(&op) {
            ""
        } else {
            NAMED_FORMULA
        };
        self.folder.join(format!("{prefix}{op}.toml"))
    }

    /// The ops that have a file.
    fn ops(&self) -> Result<Vec<OpName>> {
        let files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let mut ops = Vec::new();
        for file in files {
            let path = file?.path();
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let op = stem
                .strip_prefix(NAMED_FORMULA)
                .unwrap_or(&stem)
                .parse()
                .ok();
            ops.extend(op.filter(|&op| self.path(op) == path));
        }
        ops.sort();
        Ok(ops)
    }

    /// One op's findings as they are stored, and the file's format version.
    fn read(&self, op: OpName) -> Result<(Vec<Finding>, u32)> {
        match files::read(&self.path(op)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok((Vec::new(), format::VERSION)),
            text => format::read(op, &text?),
        }
    }

    pub fn load(&self, op: OpName) -> Result<Vec<Finding>> {
        let (mut findings, version) = self.read(op).with_context(|| unreadable(&self.path(op)))?;
        if version == 1 {
            let holder = self.holder()?;
            let root = self.root()?;
            findings
                .iter_mut()
                .for_each(|finding| migration::from_version_1(finding, &holder, &root));
        }
        parts::mark_split(&mut findings);
        if let Some(device) = &self.device {
            findings
                .iter_mut()
                .for_each(|finding| migration::complete_device_key(finding, device));
        }
        Ok(findings)
    }

    /// Op by op.
    pub fn load_all(&self) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for op in self.ops()? {
            findings.append(&mut self.load(op)?);
        }
        Ok(findings)
    }

    /// Keeps other writers out until it is dropped.
    fn lock(&self) -> Result<File> {
        let cannot = || format!("cannot write to {}", self.folder.display());
        fs::create_dir_all(&self.folder).with_context(cannot)?;
        let lock = File::open(&self.folder).with_context(cannot)?;
        lock.lock().with_context(cannot)?;
        Ok(lock)
    }

    /// Changes one op's findings as one step, whoever else is writing. The file is rewritten only
    /// if they differ.
    pub fn update<T>(&self, op: OpName, change: impl FnOnce(&mut Vec<Finding>) -> T) -> Result<T> {
        let _lock = self.lock()?;
        let mut before = self.load(op)?;
        Finding::sort(&mut before);
        let mut after = before.clone();
        let result = change(&mut after);
        if after.is_empty() && !before.is_empty() {
            fs::remove_file(self.path(op))?;
        } else if after != before {
            Finding::sort(&mut after);
            replace(&self.path(op), format::write(&after)?.as_bytes())?;
        }
        Ok(result)
    }

    /// Stores what is new in these findings of one op, and gives each the id, status and note that
    /// it has in the corpus.
    pub fn record(&self, op: OpName, seen: &mut [Finding]) -> Result<()> {
        let accepted = self.accepted_bugs()?;
        self.update(op, |stored| {
            for finding in &mut *seen {
                match position(stored, finding) {
                    Ok(index) => {
                        stored[index].follow_accepted_severity(finding, accepted);
                        stored[index].absorb(finding);
                    }
                    Err(index) => {
                        finding.inherit_acceptance(accepted, earlier_parts(stored, index, finding));
                        // Hundreds of built-in kernels can show one bug, and it is on record.
                        if finding.status == Status::New || finding.user_kernel.is_some() {
                            stored.insert(index, finding.to_store());
                        }
                    }
                }
            }
            migration::separate_ids(stored);
            parts::mark_split(stored);
            for finding in seen {
                if let Ok(index) = position(stored, finding) {
                    finding.is_split = stored[index].is_split;
                    finding.id = stored[index].id.clone();
                }
            }
        })
    }

    fn accepted_bugs(&self) -> Result<&AcceptedBugs> {
        if self.accepted.get().is_none() {
            self.note_accepted(&self.load_all()?);
        }
        Ok(self.accepted.get_or_init(Arc::default))
    }

    /// Saves [`Self::record`] from reading all the findings again.
    pub fn note_accepted(&self, all: &[Finding]) {
        self.accepted
            .get_or_init(|| AcceptedBugs::among(all).into());
    }
}

/// The other parts of a finding's class, which lie before the place where it belongs.
fn earlier_parts<'a>(stored: &'a [Finding], index: usize, finding: &Finding) -> &'a [Finding] {
    let before = stored[..index].iter().rev();
    let count = before
        .take_while(|other| other.is_part_of_same(finding))
        .count();
    &stored[index - count..index]
}

/// An id: the first 12 hex digits of a SHA-1.
fn short_hash(key: &str) -> String {
    sha1_smol::Sha1::from(key).digest().to_string()[..12].into()
}

/// Where a finding is, or else belongs, among those that [`Corpus::update`] gives.
pub fn position(stored: &[Finding], finding: &Finding) -> Result<usize, usize> {
    stored.binary_search_by(|stored| stored.order().cmp(&finding.order()))
}

fn unreadable(path: &Path) -> String {
    let remedy = "mend it, restore it from version control, or move it away";
    format!(
        "cannot read {}, which is left as it is; {remedy}",
        path.display()
    )
}
