//! All that other crates can call. The command line and the fuzz targets call it too.

mod check;
mod error;
pub mod fuzz;
mod oracle;
mod report;

pub use check::Check;
pub use error::Error;
pub use oracle::Oracle;
pub use report::{Report, WrongResult};
