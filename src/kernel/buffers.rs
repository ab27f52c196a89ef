//! Which buffer of a user's module is which operand or result. A wrong mapping would look like
//! wrong arithmetic, so one that is not certain is refused.

use anyhow::{Result, anyhow, ensure};

use crate::number::{Dtype, Kind};
use crate::reference::Signature;
use crate::spirv::StorageBuffer;

/// The operands' buffers and then the results'. `buffers` are in the order of their bindings.
pub fn assign(buffers: &[StorageBuffer], signature: Signature) -> Result<Vec<&StorageBuffer>> {
    let assigned = by_usage(buffers, signature).map_err(|error| {
        let list: String = buffers
            .iter()
            .map(|buffer| format!("\n  {buffer}"))
            .collect();
        anyhow!("{error}. Its code uses these storage buffers:{list}")
    })?;
    let wanted: Vec<_> = signature
        .inputs()
        .chain(signature.outputs())
        .map(stored_as)
        .collect();
    let found: Vec<_> = assigned.iter().map(|buffer| buffer.element).collect();
    let list = |dtypes: &[Dtype]| {
        dtypes
            .iter()
            .map(|dtype| dtype.name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    ensure!(
        found == wanted,
        "its buffers hold [{}], but operands and results need [{}]; choose the --op and --dtype that it computes",
        list(&found),
        list(&wanted)
    );
    Ok(assigned)
}

fn by_usage(buffers: &[StorageBuffer], signature: Signature) -> Result<Vec<&StorageBuffer>> {
    let arity = signature.arity();
    let result_count = signature.outputs().len();
    ensure!(
        buffers.is_sorted_by(|first, second| first.slot() < second.slot()),
        "two of its buffers share a binding; give each operand and result one buffer, at a binding of its own"
    );
    ensure!(
        buffers.len() == arity + result_count,
        "it needs {arity} buffer(s) for operands and {result_count} more for results; \
         choose the --op that it computes, or give its arithmetic with --expr"
    );
    // A buffer that is both read and written can be either, so it takes whichever role is left.
    let never_written = buffers.iter().filter(|buffer| !buffer.usage.stored).count();
    let is_result = |buffer: &&StorageBuffer| {
        buffer.usage.stored && (never_written == arity || !buffer.usage.loaded)
    };
    let (results, operands): (Vec<_>, Vec<_>) = buffers.iter().partition(is_result);
    ensure!(
        results.len() == result_count,
        "it is not certain which buffers are the results; have it write {result_count} and only read the rest"
    );
    // Qualifiers that differ among the operands, or among the results, may have been meant to order
    // them.
    ensure!(
        [&operands, &results]
            .iter()
            .all(|buffers| buffers.is_sorted_by_key(|buffer| buffer.declared)),
        "its bindings and its qualifiers put the buffers in different orders; \
         declare every operand `readonly` and every result `writeonly`, and bind each lot in order"
    );
    Ok([operands, results].concat())
}

/// A dtype that SPIR-V has no arithmetic for travels as its bits.
fn stored_as(dtype: Dtype) -> Dtype {
    match dtype {
        Dtype::BOOL => Dtype::U32,
        _ if dtype.is_native() => dtype,
        _ => Dtype::find(Kind::Unsigned, dtype.bits.next_power_of_two()).unwrap_or(dtype),
    }
}
