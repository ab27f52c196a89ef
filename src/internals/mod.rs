//! What this repository's benchmark and its `readers` fuzz target need of the private modules. It
//! is no part of the API, and may change in any release.

mod mpfr_rate;
mod readers;
mod sound_cost;

use anyhow::Result;
pub use mpfr_rate::mpfr_rate;
pub use readers::read_anything;
pub use sound_cost::{SoundCost, sound_costs};

use crate::kernel;
use crate::reference::{Contract, Label, Limits};
use crate::run::commands::eval::single_op;

/// The name of an op's first built-in kernel, if it has any.
pub fn first_kernel(op: &str, dtype: &str) -> Result<Option<String>> {
    let kernels = kernel::built_in(&contract(op, dtype)?.reference);
    Ok(kernels.into_iter().next().map(|kernel| kernel.name))
}

fn contract(op: &str, dtype: &str) -> Result<Contract> {
    let label = Label {
        op: single_op(op)?,
        dtype: dtype.parse()?,
    };
    Contract::new(label, &Limits::default())
}
