//! The names by which references are listed and stored.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use anyhow::{Error, ensure};
use arrayvec::ArrayString;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::number::Dtype;

const MAX_NAME_LENGTH: usize = 40;

/// The name of an op or a formula. It is an identifier, so it is safe in a path and in Python.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct OpName(ArrayString<MAX_NAME_LENGTH>);

impl OpName {
    /// For the names that ulpfuzz itself defines.
    pub fn known(name: &str) -> Self {
        name.parse().expect("a built-in name is an identifier")
    }
}

impl Deref for OpName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for OpName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self)
    }
}

impl FromStr for OpName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim().to_ascii_lowercase().replace('-', "_");
        let is_identifier = name.starts_with(|first: char| first.is_ascii_lowercase())
            && name
                .chars()
                .all(|next| next.is_ascii_alphanumeric() || next == '_');
        ensure!(
            is_identifier && name.len() <= MAX_NAME_LENGTH,
            "`{text}` cannot name an op; write up to {MAX_NAME_LENGTH} letters, digits and underscores, \
             and give a formula with --ref"
        );
        Ok(Self(
            ArrayString::from(&name).expect("its length was checked"),
        ))
    }
}

/// An op on a dtype, such as `floor f32`. With mixed dtypes, it has that of the first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label {
    pub op: OpName,
    pub dtype: Dtype,
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.op, self.dtype)
    }
}
