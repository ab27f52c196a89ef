//! The sizes at which a back end can run a kernel.

/// What [`Mode::length`](crate::kernel::Mode::length) and its stride may be for one kernel.
#[derive(Clone, Debug)]
pub struct Sizes {
    /// Every length is a multiple of this.
    pub step: u32,
    /// The greatest length.
    pub most: u32,
    /// The lengths after which the work is divided in another way: a vector's, a workgroup's, a
    /// block's.
    pub boundaries: Vec<u32>,
    /// Those that the kernel takes, the least first. Each is 2 or more.
    pub strides: Vec<u8>,
    /// Whether each length is compiled anew, so that only a few can be afforded.
    pub is_compiled_per_length: bool,
    /// How many calls at one short length take about a twentieth of a second.
    pub affordable_calls: u32,
}

impl Sizes {
    pub fn holds(&self, length: u32) -> bool {
        (1..=self.most).contains(&length) && length.is_multiple_of(self.step)
    }
}
