//! The smaller seam, for a device that runs SPIR-V.

use super::backend::DeviceId;
use super::error::DeviceResult;
use crate::number::Dtype;
use crate::spirv::{Features, Pipeline};

/// What outputs hold at first: in every width, a large negative number with no round form, which is
/// next to never right.
pub const POISON: u8 = 0xdb;

pub fn is_poison(dtype: Dtype, bits: u64) -> bool {
    bits == u64::from_le_bytes([POISON; 8]) & dtype.mask()
}

/// One run of a pipeline.
pub struct Dispatch<'a> {
    /// The number of workgroups, along x, y and z.
    pub groups: [u32; 3],
    pub push: &'a [u8],
    /// One for each of [`Pipeline::inputs`].
    pub inputs: Vec<&'a [u8]>,
    /// One for each of [`Pipeline::outputs`].
    pub outputs: Vec<&'a mut [u8]>,
    /// Whether the outputs start as they are, and not filled with [`POISON`].
    pub keeps_outputs: bool,
}

impl Dispatch<'_> {
    pub fn poison_outputs(&mut self) {
        if !self.keeps_outputs {
            for output in &mut self.outputs {
                output.fill(POISON);
            }
        }
    }

    /// The inputs, and then the outputs.
    pub fn buffers(&self) -> impl Iterator<Item = &[u8]> {
        let outputs = self.outputs.iter().map(|output| &**output);
        self.inputs.iter().copied().chain(outputs)
    }
}

/// Anything that runs a SPIR-V compute shader. [`ShaderBackend`](super::ShaderBackend) makes a back
/// end of it.
pub trait ShaderDevice {
    /// What findings are filed under.
    fn id(&self) -> &DeviceId;

    /// What it can run. It is given no module that needs more.
    fn features(&self) -> &Features;

    /// Calls [`Dispatch::poison_outputs`], runs the pipeline's entry point `main`, and waits for it.
    /// The same pipeline comes many times, so keep what is built of it. After a fault it is called
    /// again, and must start afresh.
    fn dispatch(&mut self, pipeline: &Pipeline, dispatch: Dispatch) -> DeviceResult<()>;
}
