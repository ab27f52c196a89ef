//! `ulpfuzz kernel`

use anyhow::{Context, Result};
use ulpfuzz::kernel::{self, SOUND};
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Op, Signature};

use super::shared::{Exit, print};

/// Print a built-in kernel as GLSL that needs no other file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ulpfuzz kernel floor_divide f32 > my_floor_divide.glsl")]
pub struct Kernel {
    #[arg(value_parser = Op::parse_single)]
    op: Op,
    dtype: Dtype,
    #[arg(default_value = SOUND)]
    name: String,
}

impl Kernel {
    pub fn execute(self) -> Result<Exit> {
        let signature = Signature::new(self.op, self.dtype)?;
        let kernels = kernel::built_in(signature);
        let names = kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(", ");
        let kernel = kernels.iter().find(|kernel| kernel.name == self.name);
        let kernel =
            kernel.with_context(|| format!("{signature} has no built-in kernel `{}`; it has: {names}", self.name))?;
        print(&format!("// {signature}. {}\n{}", kernel.summary, kernel::tidy(&kernel.standalone()?)))
    }
}
