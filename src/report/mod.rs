//! Findings and summaries, for people and for programs.

pub mod detail;
pub mod json;
pub mod ops;
pub mod summary;
pub mod text;
