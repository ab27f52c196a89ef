//! How much shared memory a module's workgroup needs.

use std::collections::HashMap;

use rspirv::dr::Module;
use rspirv::spirv::{Op, StorageClass};

use super::demands::resources;
use super::query::{constant, ids, literal};

/// Vulkan counts a boolean as a `uint`.
const BOOL_BYTES: u64 = 4;

/// At least so many bytes, since padding is left out. An array whose length is computed from
/// specialization constants counts as one item.
pub fn shared_bytes(module: &Module) -> u64 {
    // For a pointer, those of what it points to.
    let mut sizes = HashMap::new();
    for global in &module.types_global_values {
        let number = |index: usize| global.operands.get(index).and_then(literal).unwrap_or(1);
        let parts = ids(global).filter_map(|id| sizes.get(&id).copied());
        let part_bytes = parts.fold(0, u64::saturating_add);
        let bytes: u64 = match global.class.opcode {
            Op::TypeBool => BOOL_BYTES,
            Op::TypeInt | Op::TypeFloat => number(0) / 8,
            Op::TypeVector | Op::TypeMatrix => number(1).saturating_mul(part_bytes),
            Op::TypeArray => {
                let len = ids(global).nth(1).and_then(|id| constant(module, id));
                len.unwrap_or(1).saturating_mul(part_bytes)
            }
            Op::TypeStruct | Op::TypePointer => part_bytes,
            _ => continue,
        };
        sizes.extend(global.result_id.map(|id| (id, bytes)));
    }
    let mut total = 0_u64;
    for (variable, class) in resources(module) {
        if class == StorageClass::Workgroup {
            let bytes = variable.result_type.and_then(|id| sizes.get(&id));
            total = total.saturating_add(bytes.copied().unwrap_or(0));
        }
    }
    total
}
