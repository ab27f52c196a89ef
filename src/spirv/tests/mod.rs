//! The interpreter against bounds that were worked out from the Vulkan specification.

mod controls;
mod damaged;
mod interpreter;
mod modes;
mod precision;
mod readings;
mod strictness;
mod undefined_memory;
mod workgroups;
