//! Cases and their results in columns, laid out as a device's buffers are.

use super::{MAX_OPERANDS, Operands, Results, Signature};
use crate::number::Dtype;
use crate::number::lanes::{self, LANES, Lanes, fill, vectorised};

/// The operands of [`LANES`] cases.
pub type Block = [Lanes<u64>; MAX_OPERANDS];

/// Values of one width. Its storage always holds a whole number of blocks.
#[derive(Clone, Debug)]
pub struct Column {
    storage: Vec<u64>,
    dtype: Dtype,
    width: usize,
}

macro_rules! by_width {
    ($width:expr, $element:ident => $body:expr) => {
        match $width {
            1 => {
                type $element = u8;
                $body
            }
            2 => {
                type $element = u16;
                $body
            }
            4 => {
                type $element = u32;
                $body
            }
            _ => {
                type $element = u64;
                $body
            }
        }
    };
}

vectorised! {
    fn unpack(storage: &[u64], width: usize, mask: u64, out: &mut Lanes<u64>) {
        by_width!(width, Element => {
            let elements = &bytemuck::cast_slice::<u64, Element>(storage)[..LANES];
            fill(out, |i| Into::<u64>::into(elements[i]) & mask)
        })
    }
}

vectorised! {
    fn unpack_values(storage: &[u64], width: usize, dtype: &Dtype, out: &mut Lanes<f64>) {
        by_width!(width, Element => {
            let elements = &bytemuck::cast_slice::<u64, Element>(storage)[..LANES];
            lanes::decode_from(dtype, |i| Into::<u64>::into(elements[i]) & dtype.mask(), out)
        })
    }
}

vectorised! {
    fn equal(storage: &[u64], width: usize, lanes: &Lanes<u64>) -> bool {
        by_width!(width, Element => {
            let elements = &bytemuck::cast_slice::<u64, Element>(storage)[..LANES];
            (0..LANES).fold(0, |differ, i| differ | Into::<u64>::into(elements[i]) ^ lanes[i]) == 0
        })
    }
}

vectorised! {
    fn pack(lanes: &Lanes<u64>, width: usize, storage: &mut [u64]) {
        by_width!(width, Element => {
            for (element, &lane) in bytemuck::cast_slice_mut::<u64, Element>(storage).iter_mut().zip(lanes) {
                *element = lane as Element;
            }
        })
    }
}

impl Column {
    fn new(dtype: Dtype) -> Self {
        Self {
            storage: Vec::new(),
            dtype,
            width: dtype.storage_bytes(),
        }
    }

    fn block_words(&self) -> usize {
        LANES * self.width / 8
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn get(&self, lane: usize) -> u64 {
        by_width!(self.width, Element => Into::<u64>::into(bytemuck::cast_slice::<u64, Element>(&self.storage)[lane]) & self.dtype.mask())
    }

    pub fn set(&mut self, lane: usize, bits: u64) {
        by_width!(self.width, Element => bytemuck::cast_slice_mut::<u64, Element>(&mut self.storage)[lane] = bits as Element);
    }

    pub fn read(&self, block: usize, out: &mut Lanes<u64>) {
        unpack(
            &self.storage[block * self.block_words()..],
            self.width,
            self.dtype.mask(),
            out,
        );
    }

    pub fn read_values(&self, block: usize, out: &mut Lanes<f64>) {
        unpack_values(
            &self.storage[block * self.block_words()..],
            self.width,
            &self.dtype,
            out,
        );
    }

    pub fn holds(&self, block: usize, lanes: &Lanes<u64>) -> bool {
        equal(
            &self.storage[block * self.block_words()..],
            self.width,
            lanes,
        )
    }

    pub fn write(&mut self, block: usize, lanes: &Lanes<u64>) {
        let start = block * self.block_words();
        pack(lanes, self.width, &mut self.storage[start..]);
    }

    /// Every lane of every block, padding too.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.storage)
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.storage)
    }
}

/// How a shader can make a batch's operands itself: operand k is
/// `fixed[k] | (first + lane) >> shift[k] & mask[k]`.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Counter {
    pub first: u32,
    pub fixed: [u32; MAX_OPERANDS],
    pub shift: [u32; MAX_OPERANDS],
    pub mask: [u32; MAX_OPERANDS],
}

/// The lanes past `len`, up to a whole block, hold cases in the domain too: devices run them, and
/// nobody reads them.
#[derive(Clone, Debug)]
pub struct Batch {
    pub inputs: Vec<Column>,
    pub outputs: Vec<Column>,
    pub counter: Counter,
    len: usize,
}

impl Batch {
    pub fn new(signature: Signature) -> Self {
        let inputs = signature.inputs().map(Column::new).collect();
        let outputs = signature.outputs().map(Column::new).collect();
        Self {
            inputs,
            outputs,
            counter: Counter::default(),
            len: 0,
        }
    }

    /// A batch of these cases, padded by starting over at the first.
    pub fn of(signature: Signature, cases: &[Operands]) -> Self {
        let mut batch = Self::new(signature);
        batch.resize(cases.len());
        for (lane, operands) in cases
            .iter()
            .cycle()
            .take(batch.blocks() * LANES)
            .enumerate()
        {
            for (column, &bits) in batch.inputs.iter_mut().zip(operands) {
                column.set(lane, bits);
            }
        }
        batch
    }

    /// The cases in these lanes, with their results.
    pub fn select(&self, signature: Signature, lanes: &[usize]) -> Self {
        let cases: Vec<_> = lanes.iter().map(|&lane| self.operands(lane)).collect();
        let mut selected = Self::of(signature, &cases);
        for (index, &lane) in lanes.iter().enumerate() {
            selected.set_results(index, self.results(lane));
        }
        selected
    }

    pub fn resize(&mut self, len: usize) {
        self.len = len;
        for column in self.inputs.iter_mut().chain(&mut self.outputs) {
            column
                .storage
                .resize(len.div_ceil(LANES) * column.block_words(), 0);
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn blocks(&self) -> usize {
        self.len.div_ceil(LANES)
    }

    pub fn write(&mut self, index: usize, block: &Block) {
        for (column, lanes) in self.inputs.iter_mut().zip(block) {
            column.write(index, lanes);
        }
    }

    pub fn operands(&self, lane: usize) -> Operands {
        std::array::from_fn(|index| self.inputs.get(index).map_or(0, |column| column.get(lane)))
    }

    pub fn results(&self, lane: usize) -> Results {
        std::array::from_fn(|index| self.outputs.get(index).map_or(0, |column| column.get(lane)))
    }

    pub fn set_results(&mut self, lane: usize, results: Results) {
        for (column, bits) in self.outputs.iter_mut().zip(results) {
            column.set(lane, bits);
        }
    }
}
