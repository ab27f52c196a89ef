//! `ulpfuzz kernel`

use anyhow::{Context, Result, bail};
use ulpfuzz::kernel::{self, SOUND};
use ulpfuzz::number::Dtype;
use ulpfuzz::reference::{self, Label, Limits};

use super::shared::{Exit, print};

/// Print a built-in kernel as GLSL that needs no other file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ulpfuzz kernel floor_divide f32 > my_floor_divide.glsl")]
pub struct Kernel {
    op: String,
    dtype: Dtype,
    #[arg(default_value = SOUND)]
    name: String,
}

impl Kernel {
    pub fn execute(self) -> Result<Exit> {
        let [op] = reference::names_for(&self.op)?[..] else {
            bail!("`{}` is a family of ops; name one of them", self.op)
        };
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
