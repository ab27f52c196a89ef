//! How far a sweep has come, on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::corpus;
use crate::reference::Tally;

/// One that has been done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chunk {
    pub tally: Tally,
    /// The ids of the findings seen in it.
    pub findings: BTreeSet<String>,
    /// Whether the command that it was part of has run to its end, so that the next one starts
    /// anew.
    pub closed: bool,
    /// A hash of how the kernel behaved on the fixed cases. It tells apart drivers that give the
    /// same version.
    #[serde(default)]
    pub behaviour: String,
}

/// How far the sweep of one kernel under one contract on one driver has come. Shards of it fill
/// different chunks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SweepRecord {
    pub title: String,
    pub total_chunks: u64,
    pub chunks: BTreeMap<u64, Chunk>,
}

impl SweepRecord {
    /// Where they lie, under the corpus's local folder.
    pub const FOLDER: &str = "sweeps";

    pub fn is_complete(&self) -> bool {
        self.chunks.len() as u64 == self.total_chunks
    }

    /// Whether its chunks are from drivers that give one version and differ in their results.
    pub fn is_mixed(&self) -> bool {
        let behaviours: BTreeSet<_> = self.chunks.values().map(|chunk| &chunk.behaviour).collect();
        behaviours.len() > 1
    }

    /// The sum over its chunks.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for chunk in self.chunks.values() {
            tally.add(&chunk.tally);
        }
        tally
    }

    pub fn load(path: &Path) -> Result<Self> {
        Ok(serde_json::from_str(&corpus::read(path)?)?)
    }

    /// Adds the chunks to those at `path`, which another shard may be writing too.
    pub fn save(&self, path: &Path) -> Result<()> {
        self.update(path, |stored| stored.chunks.extend(self.chunks.clone()))?;
        Ok(())
    }

    /// Changes the record at `path`, or this one if there is none, as one step.
    pub(super) fn update(&self, path: &Path, change: impl FnOnce(&mut Self)) -> Result<Self> {
        let lock = fs::File::open(path.parent().unwrap_or(path))?;
        lock.lock()?;
        let mut record = Self::load(path).unwrap_or_else(|_| self.clone());
        change(&mut record);
        corpus::replace(path, &serde_json::to_vec(&record)?)?;
        Ok(record)
    }
}
