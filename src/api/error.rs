//! The library's one error.

use std::fmt;

use crate::terminal::plain_lines;

/// What was asked could not be done: bad input, a kernel that does not compile, an absent device,
/// or named work that was not tested. Its text says which. A wrong result is no error.
pub struct Error(pub(super) anyhow::Error);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&plain_lines(&format!("{:#}", self.0)))
    }
}

/// The same text, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
