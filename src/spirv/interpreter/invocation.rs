//! What one invocation of a shader is given, and where it puts its results.

pub struct Invocation<'a> {
    /// Its `gl_GlobalInvocationID.x`.
    pub index: u32,
    /// Each buffer's binding and contents.
    pub inputs: Vec<(u32, &'a [u8])>,
    pub push: &'a [u8],
}

impl Invocation<'_> {
    pub(super) fn buffer(&self, binding: u32) -> Option<&[u8]> {
        let (_, contents) = self.inputs.iter().find(|(own, _)| *own == binding)?;
        Some(contents)
    }
}

/// One number that an invocation stored.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(test), expect(dead_code, reason = "only tests emulate a device"))]
pub struct StoredValue {
    pub place: Place,
    pub bits: u64,
    pub bytes: usize,
}

/// Where in which buffer a result is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub binding: u32,
    pub offset: usize,
}
