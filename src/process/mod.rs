//! Other programs, run so that they leave nothing behind.

mod compiler;
mod detached;

pub use compiler::{CompilerCommand, CompilerInput};
pub use detached::{Detached, Guard};
