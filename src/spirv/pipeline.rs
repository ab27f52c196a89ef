//! A compute shader with all that a device needs to build it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pipeline {
    pub words: Vec<u32>,
    /// The buffers that it reads, then those that it writes, by binding number in set 0.
    pub inputs: Vec<u32>,
    pub outputs: Vec<u32>,
    /// Those of the inputs that are uniform buffers.
    pub uniforms: Vec<u32>,
    /// Each specialization constant's id and bytes.
    pub specialization: Vec<(u32, Vec<u8>)>,
    pub push_bytes: u32,
    /// Whether it runs on a device with the maintenance8 feature enabled.
    pub maintenance8: bool,
    /// Whether it runs on a device with robustBufferAccess enabled, which keeps its accesses within
    /// its buffers.
    #[serde(default)]
    pub robust: bool,
}
