//! Differential fuzzing for GPU arithmetic: it finds the inputs on which a shader is wrong, shrinks
//! them, and says whose fault it is.
//!
//! In a test, a [`Check`] runs a kernel on a Vulkan device, and panics with the shrunk case:
//!
//! ```should_panic
//! // GLSL's `/` does not round a negative quotient down, as Python's `//` does.
//! ulpfuzz::Check::expr("a / b").op("floor_divide").dtype("i32").assert();
//! ```
//!
//! A formula can stand in for the op:
//!
//! ```
//! ulpfuzz::Check::expr("a / (1.0 + exp(-a))")
//!     .formula("a / (1 + exp(-a))")
//!     .dtype("f32")
//!     .range("a", -8..=8)
//!     .assert();
//! ```
//!
//! An [`Oracle`] gives right answers with no device, and [`fuzz`] is the body of a libFuzzer
//! target. `docs/library.md` has the setup, and `docs/architecture.md` follows one case through the
//! modules.

#![deny(missing_docs)]
// Much of the crate serves only the commands. The default build finds what is really unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
#[cfg(feature = "cli")]
mod cli;
mod corpus;
mod device;
mod generate;
#[doc(hidden)]
pub mod internals;
mod kernel;
mod number;
mod process;
mod reference;
mod report;
mod run;
mod spirv;
mod terminal;
#[cfg(test)]
mod testing;
mod triage;

pub use api::{Check, Error, Oracle, Report, WrongResult, fuzz};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
