//! The work that commands do: searching, sweeping, replaying and fuzzing, and its history.

pub mod fuzz;
pub mod history;
pub mod replay;
pub mod search;
