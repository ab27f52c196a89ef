//! What one command did on one device.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::device::DeviceId;
use crate::number::Dtype;
use crate::reference::{Label, OpName, Tally};
use crate::run::replay::{Replay, ReplayState};
use crate::run::search::{KernelTest, Shard, Summary, Work};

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

/// Something that was not tested, or not all of it.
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
    /// A hash of the user's kernels. Shards of other texts are not parts of one run.
    #[serde(default)]
    pub kernel_texts: String,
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
            kernel_texts: String::new(),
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
        for tested in &summary.tested {
            if tested.tally.cases == 0 {
                continue;
            }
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
        let mut changes = Vec::new();
        for replayed in &replay.replayed {
            if replayed.is_news(&replay.device) {
                changes.push(Change {
                    id: replayed.finding.id.clone(),
                    state: replayed.state,
                    detail: replayed.detail.clone(),
                });
            }
        }
        self.device = Some(replay.device.clone());
        self.changes = Some(changes);
    }

    pub fn add_shard(&mut self, shard: Shard, work: &Work, finished: bool) {
        let texts: Vec<_> = work.tests.iter().filter_map(KernelTest::text).collect();
        self.kernel_texts = sha1_smol::Sha1::from(texts.concat()).digest().to_string();
        self.shard = (shard != Shard::WHOLE).then_some((shard.index, shard.count, finished));
    }
}
