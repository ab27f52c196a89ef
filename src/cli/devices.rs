//! `ulpfuzz devices`

use anyhow::Result;

use super::output::{Exit, Output};
use crate::device::vulkan;
use crate::report::devices::{json, render};

/// List the Vulkan devices, the default first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ulpfuzz devices")]
pub struct DevicesArgs {
    #[command(flatten)]
    output: Output,
}

impl DevicesArgs {
    pub fn execute(self) -> Result<Exit> {
        let devices = vulkan::devices()?;
        self.output.print(|| json(&devices), || render(&devices))
    }
}
