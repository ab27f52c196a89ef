//! Findings and summaries, for people and for programs.

pub mod detail;
pub mod digest;
pub mod html;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod ops;
pub mod replay;
pub mod repro;
pub mod summary;
pub mod text;
