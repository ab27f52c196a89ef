//! Where kernels run.
//!
//! To add a device that runs SPIR-V, implement [`ShaderDevice`], as [`vulkan`] does. For any other,
//! implement [`Backend`] and [`Program`], as [`PythonBackend`] does. Then let the user choose it in
//! [`Target`]. The rest of the crate reaches a back end through a [`runner::KernelRunner`].

mod backend;
mod error;
mod invocations;
mod launch;
mod launch_check;
mod model;
mod packing;
mod positions;
mod python;
mod relay;
pub mod runner;
mod shader_device;
mod shader_program;
mod shaders;
mod sizes;
mod stores;
mod target;
mod toolchain;
mod via;
pub mod vulkan;
mod worker;
mod writes;

pub use backend::{Backend, Compilation, DeviceId, Program};
pub use error::{DeviceError, DeviceResult, Fault, PrepareError, PrepareResult, Refusal};
pub use model::Model;
pub use positions::probes;
pub use positions::{Placement, PositionSearch};
pub use python::{PythonBackend, attach_caller};
pub use shader_device::{Dispatch, POISON, ShaderDevice, is_poison};
pub use shaders::ShaderBackend;
pub use sizes::Sizes;
pub use target::Target;
pub use toolchain::{FrontEnd, Stage, Toolchain};
pub use via::CompilerUnderTest;
pub use writes::WriteFault;
