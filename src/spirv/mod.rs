//! SPIR-V: what a device is asked to run, and what Vulkan lets it give.
//!
//! [`load`] and [`reflect`] read a module, [`Features`] says whether a device can run it, and
//! [`make_strict`] tightens it. The [`Interpreter`] runs it, within the bounds of `precision`.

mod collective;
mod constants;
mod demands;
mod disassemble;
mod features;
mod flow;
mod interpreter;
mod lines;
mod load;
mod location;
mod module;
mod opcode;
mod pipeline;
mod precision;
mod query;
mod reflect;
mod shared_memory;
mod size;
mod stop;
mod strict;
#[cfg(test)]
mod tests;
mod types;
mod usage;
mod validate;

pub use constants::Constants;
pub use demands::{check_enabled, resources};
pub use disassemble::disassemble;
pub use features::{DeviceLimits, Features, FloatControls};
#[cfg(test)]
pub use interpreter::StoredValue;
pub use interpreter::{
    Assessment, EmulatedStep, Footprint, Grid, Ideal, Interpreter, Invocation, LibertyTaker, Loss,
    LossKind, ObservedRun, Place, SearchOptions, Store, TraceStep, WideRun, Widening,
};
pub use lines::with_quoted_lines;
pub use load::{check_entry, load, words};
pub use location::{Location, Locations, SourceFile};
pub use opcode::Opcode;
pub use pipeline::Pipeline;
pub use query::group_size;
pub use reflect::{BlockField, Interface, Parameter, StorageBuffer, reflect};
pub use size::{check_size, copies_that_fit};
pub use stop::{OrStop, Stop, Undefined, unmodelled};
pub use strict::make_strict;
pub use types::Type;
pub use validate::{Vulkan, validate};
