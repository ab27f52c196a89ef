//! What the parent asks of a device's process.

use std::borrow::Cow;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::memory::ALIGNMENT;
use crate::device::worker::Address;
use crate::spirv::Pipeline;

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    Open(Option<String>),
    /// Serve one more connection, on a thread of its own and with the same device.
    Join(Address),
    /// The pipeline is left out when it is that of the last request. The buffers lie in order in shared memory.
    Dispatch {
        pipeline: Option<Cow<'a, Pipeline>>,
        groups: u32,
        push: Vec<u8>,
        inputs: Vec<usize>,
        outputs: Vec<usize>,
    },
}

type Buffers<'a> = Vec<&'a mut [u8]>;

/// The buffers of a dispatch, from their sizes.
pub fn split<'a>(
    mut shared: &'a mut [u8],
    inputs: &[usize],
    outputs: &[usize],
) -> Result<(Buffers<'a>, Buffers<'a>)> {
    let mut take = |sizes: &[usize]| {
        let buffer = |&size: &usize| {
            shared
                .split_off_mut(..size.next_multiple_of(ALIGNMENT))?
                .get_mut(..size)
        };
        sizes
            .iter()
            .map(buffer)
            .collect::<Option<_>>()
            .context("a batch is too large")
    };
    Ok((take(inputs)?, take(outputs)?))
}
