//! What a run of a shader is given, and where it puts its results.

pub struct Invocation<'a> {
    /// The invocations to run, in order, each counted through the dispatch one workgroup after
    /// another. If the module's invocations cooperate, their whole workgroups run.
    pub indices: Vec<u64>,
    /// `None` for a kernel in ulpfuzz's own harness, whose invocations each compute one case and
    /// nothing else.
    pub grid: Option<Grid>,
    /// Each buffer's binding and contents. With a grid they have their exact sizes, and those of
    /// the results are among them.
    pub inputs: Vec<(u32, &'a [u8])>,
    pub push: &'a [u8],
    /// Whether several invocations may store the results, in an order that the device chooses.
    pub has_rivals: bool,
}

impl<'a> Invocation<'a> {
    /// That of the harness which computes the case at this index.
    pub fn of_case(index: u64, inputs: Vec<(u32, &'a [u8])>) -> Self {
        Self {
            indices: vec![index],
            grid: None,
            inputs,
            push: &[],
            has_rivals: false,
        }
    }

    pub(super) fn buffer(&self, binding: u32) -> Option<&'a [u8]> {
        let (_, contents) = self.inputs.iter().find(|(own, _)| *own == binding)?;
        Some(contents)
    }
}

/// How a whole shader's invocations are grouped, beside the workgroup size that it declares.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The number of workgroups in x, y and z.
    pub groups: [u32; 3],
    /// Subgroups are runs of so many invocations, by `gl_LocalInvocationIndex`.
    pub subgroup_size: u32,
}

/// One number that an invocation stored.
#[derive(Clone, Copy, Debug)]
#[cfg(test)]
pub struct StoredValue {
    pub place: Place,
    pub bits: u64,
}

/// The bytes of one number in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub binding: u32,
    pub offset: usize,
    pub bytes: usize,
}

impl Place {
    pub fn end(self) -> usize {
        self.offset + self.bytes
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.binding == other.binding && self.offset < other.end() && other.offset < self.end()
    }
}
