//! Verdicts and causes, on emulated devices and against bounds worked out from the Vulkan specification.

mod bench;
mod commands;
mod conformant;
mod controls;
mod damaged;
mod emulator;
mod interpreter;
mod liberties;
mod modes;
mod planted;
mod precision;
#[expect(dead_code, reason = "these tests need only part of it")]
#[path = "../commands/support.rs"]
mod support;
