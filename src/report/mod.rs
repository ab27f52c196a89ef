//! Bugs and summaries, for people and for programs.

mod coverage;
pub mod detail;
pub mod devices;
pub mod diagnostic;
pub mod digest;
pub mod eval;
pub mod folder;
pub mod html;
pub mod import;
pub mod inspect;
pub mod json;
pub mod junit;
mod listing;
pub mod markdown;
pub mod merge;
pub mod nightly;
pub mod ops;
pub mod replay;
pub mod repro;
pub mod summary;
pub mod sweep;
pub mod text;
pub mod triage;
