//! What long work tells its caller on the way.

use super::replay::Replay;
use super::search::{Recorder, Summary};

/// Each method does nothing unless the caller wants to show something.
pub trait Progress {
    /// A search has finished one more job.
    fn searching(&self, _: &Recorder) {}

    fn searched(&self, _: &Summary) {}

    fn replayed(&self, _: &Replay) {}

    /// A sweep has this many cases before it.
    fn sweep_started(&self, _cases: u64) {}

    /// A sweep has just run this many more.
    fn swept(&self, _cases: u64) {}

    /// A sweep passes over this many, which an earlier command ran.
    fn sweep_resumed(&self, _cases: u64) {}
}

/// Shows nothing.
pub struct Silent;

impl Progress for Silent {}
