//! Fuzzing under libFuzzer: the targets, what their inputs mean, and what becomes of their
//! artifacts.

mod features;
mod fuzzer;
pub mod import;
mod input;
mod session;
mod target;
#[cfg(test)]
mod tests;

pub use fuzzer::Fuzzer;
pub use session::{
    CORPUS_VARIABLE, FuzzSession, KEEP_GOING_VARIABLE, RUNS_NONE, UNTESTABLE, gravest_first,
};
pub use target::FuzzTarget;
