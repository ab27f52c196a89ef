//! The nightly service and triage, through the binary. It needs lavapipe, Vulkan's headers, cc,
//! make and Chromium.

mod acceptance;
mod bugs;
mod config;
mod durability;
mod import;
mod merge;
mod nightly;
mod project;
mod replay;
mod report;
mod repro;
mod travel;
mod untested;
