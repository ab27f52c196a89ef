//! What each run tested, for reports and for sharing out attention. No exit status depends on it
//! being there.
//!
//! A run is one file that never changes, so histories are joined by copying.

mod plot;
mod record;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
pub use plot::{PlotBudget, plotted_ordinals};
pub use record::{Change, Point, RunRecord, Skip, TestRecord};

use crate::corpus::{self, Corpus};

const FOLDER: &str = "runs";
/// The oldest runs are dropped past this size.
const KEPT_BYTES: u64 = 16 << 20;

impl RunRecord {
    /// Adds it to the history, unless it is there already, and gives its file.
    pub fn store(&self, corpus: &Corpus) -> Result<PathBuf> {
        let text = serde_json::to_vec(self)?;
        let since_epoch = self.started.duration_since(SystemTime::UNIX_EPOCH)?;
        let hash = sha1_smol::Sha1::from(&text).digest();
        let name = format!("{:012}-{hash}.json", since_epoch.as_secs());
        let path = corpus.local(FOLDER)?.join(name);
        if !path.exists() {
            corpus::replace(&path, &text)?;
        }
        Ok(path)
    }

    /// Stores it, and makes room.
    pub fn save(&self, corpus: &Corpus) -> Result<()> {
        self.store(corpus)?;
        let mut bytes = 0;
        for path in corpus.local_records(FOLDER).iter().rev() {
            bytes += fs::metadata(path).map_or(0, |file| file.blocks() * 512);
            if bytes > KEPT_BYTES {
                // Another run may have been first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// Oldest first. A file that cannot be read is as good as lost.
pub fn load(corpus: &Corpus) -> Vec<RunRecord> {
    let paths = corpus.local_records(FOLDER);
    let mut records: Vec<_> = paths.iter().filter_map(|path| read(path).ok()).collect();
    records.sort_by_key(|record| record.started);
    records
}

fn read(path: &Path) -> Result<RunRecord> {
    Ok(serde_json::from_str(&corpus::read(path)?)?)
}
