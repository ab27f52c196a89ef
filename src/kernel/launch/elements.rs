//! Whether a buffer can hold a dtype, and where its elements then lie.

use super::ElementLayout;
use crate::number::{Dtype, Kind};
use crate::spirv::{BlockField, Interface, StorageBuffer};

/// The elements of one operand or result, in one of the blocks on a binding.
#[derive(Clone, Debug)]
pub struct Elements {
    pub buffer: StorageBuffer,
    pub layout: ElementLayout,
    /// The bytes in the scalars that the module loads and stores.
    pub scalar_bytes: usize,
    /// Whether they are only bits in an unsigned integer, as many dtypes could be.
    pub is_reinterpreted: bool,
}

/// What is asked of a buffer.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub dtype: Dtype,
    /// The part of each item that holds the elements. Empty for all of it.
    pub member: &'a str,
    /// Whether `--bind` names the buffer. If not, the layout must be beyond doubt.
    pub is_bound: bool,
    /// Whether booleans take a byte each, whatever the buffer's type.
    pub is_packed: bool,
}

/// The block that suits best, among those on one binding: one of the dtype itself, and then the one
/// with the shortest items.
pub fn best_fit(
    interface: &Interface,
    views: &[&StorageBuffer],
    wanted: Wanted,
) -> Option<Elements> {
    let fits = views.iter().filter_map(|view| fit(interface, view, wanted));
    fits.min_by_key(|elements| {
        let is_unused = !elements.buffer.usage.is_any();
        (elements.is_reinterpreted, is_unused, elements.layout.stride)
    })
}

fn fit(interface: &Interface, buffer: &StorageBuffer, wanted: Wanted) -> Option<Elements> {
    let array = buffer.array.as_ref()?;
    let fields = member_fields(&array.fields, wanted.member)?;
    let scalar = fields[0].dtype;
    let scalar_bytes = scalar.storage_bytes();
    let own_width = own_width(scalar, wanted);
    let width = own_width.or_else(|| width_as_bits(interface, scalar, wanted))?;
    let layout = ElementLayout {
        binding: interface.binding_of(buffer),
        start: array.start + fields[0].offset,
        width,
        per_item: fields.len() * scalar_bytes / width,
        stride: array.stride,
    };
    let is_certain = layout.is_dense() && !array.has_members;
    (wanted.is_bound || is_certain).then(|| Elements {
        buffer: buffer.clone(),
        layout,
        scalar_bytes,
        is_reinterpreted: own_width.is_none(),
    })
}

/// The scalars of a member. `None` unless there are some, of one type and side by side.
fn member_fields<'a>(fields: &'a [BlockField], member: &str) -> Option<Vec<&'a BlockField>> {
    let prefix = format!("{member}.");
    let mut chosen: Vec<_> = fields.iter().collect();
    chosen.retain(|field| {
        member.is_empty() || field.name == member || field.name.starts_with(&prefix)
    });
    let is_run = chosen.windows(2).all(|pair| {
        let end = pair[0].offset + pair[0].dtype.storage_bytes();
        pair[1].dtype == pair[0].dtype && pair[1].offset == end
    });
    (is_run && !chosen.is_empty()).then_some(chosen)
}

/// The bytes of an element, if each scalar is one.
fn own_width(scalar: Dtype, wanted: Wanted) -> Option<usize> {
    let width = scalar.storage_bytes();
    if wanted.dtype == Dtype::BOOL && wanted.is_packed {
        return (width == 1).then_some(width);
    }
    holds(scalar, wanted.dtype).then_some(width)
}

/// Whether a scalar is the usual way to store one value of a dtype. A dtype that SPIR-V has no
/// arithmetic for travels as its bits, and a boolean in any integer.
pub fn holds(scalar: Dtype, dtype: Dtype) -> bool {
    match dtype {
        Dtype::BOOL => !scalar.is_float(),
        _ if dtype.is_native() => scalar == dtype,
        _ => Dtype::find(Kind::Unsigned, dtype.bits.next_power_of_two()) == Some(scalar),
    }
}

/// The bytes of an element, if one or more can be the bits of each scalar.
fn width_as_bits(interface: &Interface, scalar: Dtype, wanted: Wanted) -> Option<usize> {
    let dtype = wanted.dtype;
    let width = dtype.bits.div_ceil(8).next_power_of_two() as usize;
    let is_plausible = match dtype {
        _ if scalar.kind != Kind::Unsigned || width > scalar.storage_bytes() => false,
        Dtype::F16 if interface.packs_halves => true,
        _ if !wanted.is_bound => false,
        _ => width < scalar.storage_bytes() || interface.floats.contains(&dtype),
    };
    is_plausible.then_some(width)
}
