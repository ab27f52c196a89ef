//! What each run tested, for reports and for sharing out attention. No exit status depends on it being there.
//!
//! A run is one file that never changes, so histories are joined by copying.

mod plot;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::corpus::{self, Corpus};
use crate::device::DeviceId;
use crate::number::Dtype;
use crate::reference::{Label, OpName, Tally};
use crate::run::replay::{Replay, ReplayState};
use crate::run::search::{Shard, Summary};

const FOLDER: &str = "runs";
/// The oldest runs are dropped past this size.
const KEPT_BYTES: u64 = 16 << 20;

static STARTED: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);

/// The worst case in one stretch of the first operand's values.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Point {
    pub operand: u64,
    /// In ULP; `f64::MAX` for a result that should be finite and is not.
    pub error: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestRecord {
    pub op: OpName,
    pub dtype: Dtype,
    pub kernel: String,
    pub tally: Tally,
    pub plot: Vec<Point>,
}

impl TestRecord {
    pub fn label(&self) -> Label {
        Label {
            op: self.op,
            dtype: self.dtype,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skip {
    pub op: OpName,
    pub dtype: Dtype,
    pub kernel: Option<String>,
    pub reason: String,
}

/// What a replay found to be different, or could not run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub id: String,
    #[serde(rename = "fate")]
    pub state: ReplayState,
    pub detail: String,
}

/// One command's work on one device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    /// The same in all records of one command.
    pub started: SystemTime,
    /// The command and the options that chose its work; the same in all its shards.
    pub title: String,
    /// `None` if it could not be opened.
    pub device: Option<DeviceId>,
    /// I and N, and whether the shard did all its share.
    pub shard: Option<(u64, u64, bool)>,
    #[serde(rename = "units")]
    pub tests: Vec<TestRecord>,
    pub skipped: Vec<Skip>,
    /// `None` if there was no replay.
    pub changes: Option<Vec<Change>>,
    /// Seconds under libFuzzer, by target and its options.
    pub fuzzed: BTreeMap<String, f64>,
    pub notes: Vec<String>,
    pub errors: Vec<String>,
}

impl RunRecord {
    /// The title of a night's records.
    pub const NIGHTLY: &str = "nightly";

    pub fn new(title: String) -> Self {
        Self {
            started: *STARTED,
            title,
            device: None,
            shard: None,
            tests: Vec::new(),
            skipped: Vec::new(),
            changes: None,
            fuzzed: BTreeMap::new(),
            notes: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub fn add_summary(&mut self, summary: &Summary) {
        self.device = Some(summary.device.clone());
        for tested in summary
            .tested
            .iter()
            .filter(|tested| tested.tally.cases > 0)
        {
            let Label { op, dtype } = tested.contract.label;
            self.tests.push(TestRecord {
                op,
                dtype,
                kernel: tested.kernel.clone(),
                tally: tested.tally,
                plot: Vec::new(),
            });
        }
        for (Label { op, dtype }, kernel, reason) in summary.skipped() {
            self.skipped.push(Skip {
                op,
                dtype,
                kernel: kernel.map(String::from),
                reason: reason.into(),
            });
        }
    }

    pub fn add_replay(&mut self, replay: &Replay) {
        let news = replay
            .replayed
            .iter()
            .filter(|each| each.is_news(&replay.device));
        self.device = Some(replay.device.clone());
        self.changes = Some(
            news.map(|each| Change {
                id: each.finding.id.clone(),
                state: each.state,
                detail: each.detail.clone(),
            })
            .collect(),
        );
    }

    pub fn add_shard(&mut self, shard: Shard, finished: bool) {
        self.shard = (shard != Shard::WHOLE).then_some((shard.index, shard.count, finished));
    }

    /// Adds it to the history, unless it is there already, and gives its file.
    pub fn store(&self, corpus: &Corpus) -> Result<PathBuf> {
        let (text, seconds) = (
            serde_json::to_vec(self)?,
            self.started
                .duration_since(SystemTime::UNIX_EPOCH)?
                .as_secs(),
        );
        let path = corpus.local(FOLDER)?.join(format!(
            "{seconds:012}-{}.json",
            sha1_smol::Sha1::from(&text).digest()
        ));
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
    let read = |path: PathBuf| serde_json::from_str(&corpus::read(&path).ok()?).ok();
    let mut records: Vec<RunRecord> = corpus
        .local_records(FOLDER)
        .into_iter()
        .filter_map(read)
        .collect();
    records.sort_by_key(|record| record.started);
    records
}
