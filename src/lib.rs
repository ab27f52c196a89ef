//! Differential fuzzing for GPU arithmetic. `docs/architecture.md` follows one case through the modules.

pub mod corpus;
pub mod device;
pub mod generate;
pub mod kernel;
pub mod number;
pub mod reference;
pub mod report;
pub mod run;
pub mod spirv;
pub mod terminal;
#[cfg(test)]
mod testing;
pub mod triage;
