//! Real Vulkan devices, through ash: [`Vulkan`] in this process, or [`Isolated`] in a child that
//! may crash without ending the run.
//!
//! Vulkan leaves undefined what a driver does with invalid SPIR-V. What glslang makes of plain GLSL
//! functions is taken to be valid, and every other module is validated before it gets here.

mod buffer;
mod dispatcher;
mod error;
mod features;
mod float_controls;
mod host_memory;
mod in_process;
mod instance;
mod isolated;
mod logical;
mod maintenance8;
mod model_name;
mod physical;
mod pipeline;
mod process;
mod protocol;
mod select;
mod server;
#[cfg(test)]
mod tests;

pub use in_process::Vulkan;
pub use isolated::Isolated;
pub use physical::Physical;
pub use protocol::WORKER_COMMAND;
pub use select::{devices, environment, is_manifest};
pub use server::serve;
