//! One dispatch and what it must give, from which both the C runner and the Amber script are
//! written.

use super::passing::Passing;
use crate::device::POISON;
use crate::kernel::Shader;
use crate::number::lanes::LANES;
use crate::number::little_endian;
use crate::reference::{OPERAND_NAMES, Operands, Results, Signature};
use crate::spirv::Pipeline;

pub struct CheckedDispatch {
    pub pipeline: Pipeline,
    pub groups: [u32; 3],
    pub push: Vec<u8>,
    pub buffers: Vec<Buffer>,
    pub checks: Vec<Check>,
    pub guards: Vec<Guard>,
}

pub struct Buffer {
    /// One of ours, and so fit to be an identifier.
    pub name: String,
    /// In set 0.
    pub binding: u32,
    pub is_uniform: bool,
    /// The bytes in one element.
    pub width: usize,
    /// What it holds before the dispatch.
    pub bytes: Vec<u8>,
}

/// Evenly spaced values of one buffer, each of which must pass.
pub struct Check {
    /// An index into [`CheckedDispatch::buffers`].
    pub buffer: usize,
    /// In bytes, as is the stride.
    pub offset: usize,
    pub stride: usize,
    pub count: usize,
    pub passing: Passing,
    /// Which of the values was the first to fail on the device, and what it was.
    pub first_wrong: usize,
    pub got: Option<u64>,
}

/// The end of a buffer, which lies past its last element and must stay as it is.
pub struct Guard {
    /// An index into [`CheckedDispatch::buffers`].
    pub buffer: usize,
    /// These are offsets in bytes.
    pub start: usize,
    pub first_changed: Option<usize>,
}

impl Check {
    pub fn offset_of(&self, value: usize) -> usize {
        self.offset + value * self.stride
    }
}

impl Buffer {
    pub const RESULT_NAMES: [&str; 2] = ["out", "out2"];

    /// Its bytes, taken so many at a time.
    pub fn values(&self, width: usize) -> Vec<u64> {
        self.bytes.chunks(width).map(little_endian).collect()
    }
}

impl CheckedDispatch {
    /// The buffer and the element where it was seen to fail, if it was.
    pub fn first_failure(&self) -> Option<(&Buffer, usize)> {
        let mut places = Vec::new();
        for check in self.checks.iter().filter(|check| check.got.is_some()) {
            places.push((check.buffer, check.offset_of(check.first_wrong)));
        }
        for guard in &self.guards {
            places.extend(guard.first_changed.map(|offset| (guard.buffer, offset)));
        }
        let (buffer, offset) = places.into_iter().min()?;
        let buffer = &self.buffers[buffer];
        Some((buffer, offset / buffer.width))
    }

    /// For a function in our harness, with the case in every lane.
    pub fn of_function(
        shader: &Shader,
        signature: Signature,
        operands: Operands,
        passing: &[Passing],
        got: Option<Results>,
    ) -> Self {
        let pipeline = &shader.pipeline;
        let mut buffers = Vec::new();
        for (index, (dtype, &binding)) in signature.inputs().zip(&pipeline.inputs).enumerate() {
            let width = dtype.storage_bytes();
            buffers.push(Buffer {
                name: OPERAND_NAMES[index].into(),
                binding,
                is_uniform: false,
                width,
                bytes: operands[index].to_le_bytes()[..width].repeat(LANES),
            });
        }
        let mut checks = Vec::new();
        for (index, (passing, &binding)) in passing.iter().zip(&pipeline.outputs).enumerate() {
            let width = passing.dtype.storage_bytes();
            checks.push(Check {
                buffer: buffers.len(),
                offset: 0,
                stride: width,
                count: LANES,
                passing: passing.clone(),
                first_wrong: 0,
                got: got.map(|got| got[index]),
            });
            buffers.push(Buffer {
                name: Buffer::RESULT_NAMES[index].into(),
                binding,
                is_uniform: false,
                width,
                bytes: vec![POISON; width * LANES],
            });
        }
        Self {
            pipeline: pipeline.clone(),
            groups: [(LANES / shader.lanes_per_group) as u32, 1, 1],
            push: Vec::new(),
            buffers,
            checks,
            guards: Vec::new(),
        }
    }
}
