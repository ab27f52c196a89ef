//! Where an instruction stands in the source that it was compiled from.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Location {
    /// A user's file by its path from the project's root, a built-in one as `shaders/…`, or else
    /// what the module's debug information calls it.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// The line itself, without its line ending. It is empty if the source is not at hand.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}
