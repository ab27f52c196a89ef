//! `ulpfuzz kernel`

use anyhow::{Context, Result};

use super::output::{Exit, print};
use crate::kernel::{self, SOUND};
use crate::number::Dtype;
use crate::reference::{self, Label, Limits};
use crate::run::commands::eval::single_op;

/// Print a built-in kernel as GLSL that needs no other file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ulpfuzz kernel floor_divide f32 > my_floor_divide.glsl")]
pub struct KernelArgs {
    op: String,
    dtype: Dtype,
    #[arg(default_value = SOUND)]
    name: String,
}

impl KernelArgs {
    pub fn execute(self) -> Result<Exit> {
        let op = single_op(&self.op)?;
        let label = Label {
            op,
            dtype: self.dtype,
        };
        let kernels = kernel::built_in(&reference::build(label, &Limits::default())?);
        let names = kernels
            .iter()
            .map(|kernel| kernel.name.as_str())
            .collect::<Vec<_>>()
            .join(", ");
        let kernel = kernels.iter().find(|kernel| kernel.name == self.name);
        let kernel = kernel.with_context(|| {
            format!(
                "{label} has no built-in kernel `{}`; it has: {names}",
                self.name
            )
        })?;
        print(&format!(
            "// {label}. {}\n{}",
            kernel.summary,
            kernel::tidy(&kernel.standalone()?)
        ))
    }
}
