//! What the user asked for by name.

/// Which parts of a kernel's choice the user named, and did not leave to a default or a family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Named {
    /// It is the user's own kernel.
    pub own_kernel: bool,
    /// It is the user's own, and in a file, whose text can change under one name.
    pub own_file: bool,
    /// It is a built-in kernel, chosen by its name.
    pub built_in: bool,
    pub op: bool,
    pub dtype: bool,
}
