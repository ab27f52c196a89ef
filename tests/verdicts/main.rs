//! Verdicts and causes, on emulated devices and against bounds worked out from the Vulkan specification.

mod bench;
mod conformant;
mod damaged;
mod emulator;
mod interpreter;
mod modes;
mod planted;
mod precision;
