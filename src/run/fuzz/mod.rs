//! Fuzzing under libFuzzer: the targets, what their inputs mean, and what becomes of their artifacts.

mod features;
pub mod import;
mod input;
mod session;
mod target;
#[cfg(test)]
mod tests;

pub use input::Fuzzer;
pub use session::{Bytes, UNTESTABLE, start, test};
pub use target::FuzzTarget;
