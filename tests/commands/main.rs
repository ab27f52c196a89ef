//! The binary as users run it, on real Vulkan drivers.

mod bad_input;
mod contracts;
mod corpus;
mod drivers;
mod founding;
mod leftovers;
mod manual;
mod public_reports;
mod slurm;
mod support;
mod sweep;
mod text;
mod verdicts;
mod walkthrough;
