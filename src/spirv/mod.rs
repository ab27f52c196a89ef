//! SPIR-V: what a device is asked to run, how to tighten it, and one interpreter that says what it may give.

mod arithmetic;
mod controls;
mod floats;
mod interpret;
mod load;
mod machine;
mod memory;
mod module;
mod pipeline;
mod precision;
mod value;

pub use controls::{Features, FloatControls, make_strict};
pub use floats::{Choice, Step};
pub use interpret::{Ideal, Interpreter, Invocation, Place};
pub use load::load;
pub use pipeline::Pipeline;
pub use value::{Name, Stop, Undefined};
