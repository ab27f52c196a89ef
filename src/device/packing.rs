//! Values to and from the bytes of a buffer. Each width has a loop of its own, which is what makes
//! it fast.

/// A buffer of `len` elements, each of `width` bytes.
pub fn pack(width: usize, len: usize, value: impl Fn(usize) -> u64) -> Vec<u8> {
    match width {
        1 => pack_as::<1>(len, value),
        2 => pack_as::<2>(len, value),
        4 => pack_as::<4>(len, value),
        _ => pack_as::<8>(len, value),
    }
}

/// Gives `take` the index and value of each element.
pub fn unpack(width: usize, bytes: &[u8], take: impl FnMut(usize, u64)) {
    match width {
        1 => unpack_as::<1>(bytes, take),
        2 => unpack_as::<2>(bytes, take),
        4 => unpack_as::<4>(bytes, take),
        _ => unpack_as::<8>(bytes, take),
    }
}

fn pack_as<const WIDTH: usize>(len: usize, value: impl Fn(usize) -> u64) -> Vec<u8> {
    let mut elements = vec![[0; WIDTH]; len];
    for (index, element) in elements.iter_mut().enumerate() {
        element.copy_from_slice(&value(index).to_le_bytes()[..WIDTH]);
    }
    elements.into_flattened()
}

fn unpack_as<const WIDTH: usize>(bytes: &[u8], mut take: impl FnMut(usize, u64)) {
    for (index, element) in bytes.as_chunks::<WIDTH>().0.iter().enumerate() {
        let mut word = [0; 8];
        word[..WIDTH].copy_from_slice(element);
        take(index, u64::from_le_bytes(word));
    }
}
