//! Differential fuzzing for GPU arithmetic. `docs/architecture.md` follows one case through the modules.

pub mod backend;
pub mod batch;
pub mod corpus;
pub mod explain;
pub mod formula;
pub mod fuzz;
pub mod generate;
pub mod history;
pub mod kernel;
pub mod number;
pub mod op;
pub mod oracle;
pub mod replay;
pub mod report;
pub mod screen;
pub mod search;
pub mod shrink;
pub mod spirv;
pub mod subject;
pub mod terminal;
