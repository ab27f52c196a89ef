//! The work of each command, apart from parsing and printing. Each gives back what happened.

pub mod claims;
pub mod completeness;
pub mod eval;
pub mod import;
pub mod inspect;
pub mod merge;
pub mod replay;
pub mod repro;
pub mod run;
pub mod sweep;
pub mod triage;

use crate::corpus::Corpus;
use crate::run::history::RunRecord;
use crate::terminal::write_stderr;

/// The history is a convenience, so trouble with it never changes the exit status.
pub fn remember(record: &RunRecord, corpus: &Corpus) {
    if let Err(error) = record.save(corpus) {
        write_stderr(&format!(
            "warning: this run is left out of the history: {error:#}\n"
        ));
    }
}
