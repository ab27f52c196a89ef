//! The binary as users run it, on real Vulkan drivers.

mod bad_input;
mod contracts;
mod corpus;
mod drivers;
mod founding;
mod manual;
mod public_reports;
mod support;
mod sweep;
