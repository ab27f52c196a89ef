//! SPIR-V: what a device is asked to run, how to tighten it, and one interpreter that says what it may give.

mod arithmetic;
mod assess;
mod conformant;
mod controls;
mod demands;
mod environment;
mod float_table;
mod floats;
mod formulas;
mod interpret;
mod load;
mod machine;
mod memory;
mod module;
mod pipeline;
mod precision;
mod rearrangement;
mod reflect;
mod relaxed;
mod size;
mod span;
#[cfg(test)]
mod tests;
mod trace;
mod uncertain;
mod usage;
mod value;

pub use assess::{Assessment, Liberty, Observation, Search};
pub use controls::{DeviceLimits, Features, FloatControls, make_strict};
pub use demands::{check_enabled, resources};
pub use interpret::{Ideal, Interpreter, Invocation, Place};
pub use load::{check_entry, load, words};
pub use pipeline::Pipeline;
pub use reflect::{Buffer, Interface, Parameter, group_size, reflect};
pub use size::{check_size, copies_that_fit};
pub use trace::{Choice, Step};
pub use value::{Name, Stop, Undefined};
