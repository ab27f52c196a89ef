//! The work that commands do: searching, sweeping, replaying and fuzzing, and its history.
//!
//! [`options`] are parsed into [`settings`], [`config`] makes suites of them, and each of
//! [`commands`] works through those and gives back what happened.

pub mod commands;
pub mod config;
pub mod fuzz;
pub mod history;
pub mod interrupt;
pub mod nightly;
pub mod options;
pub mod progress;
pub mod replay;
pub mod search;
pub mod settings;
