//! `case.h`: the operands, the right results and the needs of one shader, for the C runner.

use rspirv::dr::{Module, Operand};
use rspirv::spirv::Capability;

use crate::number::lanes::LANES;
use crate::number::{Dtype, little_endian};
use crate::reference::Checked;
use crate::run::commands::repro::Reproducer;

pub fn header(reproducer: &Reproducer, module: &Module) -> String {
    let finding = &reproducer.finding;
    let pipeline = &reproducer.shader.pipeline;
    let label = finding.contract.label;
    let story = finding.describe(&reproducer.example).replace("*/", "* /");
    let needs = needs(module);
    let groups = LANES / reproducer.shader.lanes_per_group;
    let maintenance8 = u8::from(pipeline.maintenance8);
    let controls2 = u8::from(wants_float_controls2(module));
    let buffers = buffers(reproducer);
    let constant_count = pipeline.specialization.len();
    let mut constants = String::new();
    for (id, bytes) in &pipeline.specialization {
        constants += &format!("{{{id}, {}, {:#x}u}}, ", bytes.len(), little_endian(bytes));
    }
    format!(
        "/* {label}: {story} */\n\
         #define NEEDS ({needs})\n\
         enum {{ LANES = {LANES}, GROUPS = {groups}, MAINTENANCE8 = {maintenance8}, \
         FLOAT_CONTROLS2 = {controls2}, CONSTANTS = {constant_count} }};\n\
         static const struct buffer buffers[] = {{\n{buffers}}};\n\
         static const struct constant constants[] = {{{constants}{{0, 0, 0}}}};\n"
    )
}

/// A line for each `struct buffer`.
fn buffers(reproducer: &Reproducer) -> String {
    let signature = reproducer.finding.contract.signature;
    let pipeline = &reproducer.shader.pipeline;
    let mut lines = String::new();
    for (index, (dtype, binding)) in signature.inputs().zip(&pipeline.inputs).enumerate() {
        let width = dtype.storage_bytes();
        let bits = reproducer.example.operands[index];
        lines += &format!("    {{{binding}, {width}, {bits:#x}u, 0, 0, {{{{0}}}}}},\n");
    }
    for (index, (dtype, binding)) in signature.outputs().zip(&pipeline.outputs).enumerate() {
        let ranges = right_ranges(reproducer, index, dtype);
        lines += &format!(
            "    {{{binding}, {}, {:#x}u, {:#x}u, {}, {{{}}}}},\n",
            dtype.storage_bytes(),
            reproducer.example.expected[index],
            dtype.mask(),
            ranges.len(),
            ranges.join(", ")
        );
    }
    lines
}

/// The bit patterns that pass as one result. Under a tolerance, or for NaN, they are one stretch
/// for each sign.
fn right_ranges(reproducer: &Reproducer, index: usize, dtype: Dtype) -> Vec<String> {
    let contract = &reproducer.test.contract;
    let operands = reproducer.example.operands;
    let expected = contract.expected(operands);
    let passes = |bits: u64| {
        let mut results = expected;
        results[index] = bits;
        matches!(contract.check(operands, results), Checked::Right(_))
    };
    let magnitude = dtype.sign_bit() - 1;
    let mut ranges = Vec::new();
    for sign in [0, dtype.sign_bit()] {
        let candidates = [expected[index] & magnitude, 0, magnitude].map(|bits| bits | sign);
        if let Some(inside) = candidates.into_iter().find(|&bits| passes(bits)) {
            let low = last_passing(inside, sign, passes);
            let high = last_passing(inside, sign | magnitude, passes);
            ranges.push(format!("{{{low:#x}u, {high:#x}u}}"));
        }
    }
    ranges
}

/// Bisects the way from bits that pass to a limit.
fn last_passing(mut inside: u64, mut limit: u64, passes: impl Fn(u64) -> bool) -> u64 {
    while inside.abs_diff(limit) > 1 {
        let middle = inside.midpoint(limit);
        if passes(middle) {
            inside = middle;
        } else {
            limit = middle;
        }
    }
    if passes(limit) { limit } else { inside }
}

fn wants_float_controls2(module: &Module) -> bool {
    let wanted = [Operand::Capability(Capability::FloatControls2)];
    module.capabilities.iter().any(|has| has.operands == wanted)
}

/// A C expression for whether a device has all that the module needs.
fn needs(module: &Module) -> String {
    let mut features = Vec::new();
    for declared in module.capabilities.iter().chain(&module.execution_modes) {
        match declared.operands[..] {
            [Operand::Capability(capability)] => features.extend(feature(capability)),
            [
                _,
                Operand::ExecutionMode(mode),
                Operand::LiteralBit32(width),
            ] => features.push(format!("controls.shader{mode:?}Float{width}")),
            _ => {}
        }
    }
    if features.is_empty() {
        return "1".into();
    }
    features.join(" && ")
}

/// The runner's field that says whether a device has this capability. `None` if all have.
fn feature(capability: Capability) -> Option<String> {
    Some(match capability {
        Capability::Float64 | Capability::Int16 | Capability::Int64 => {
            format!("v10.shader{capability:?}")
        }
        Capability::Float16 | Capability::Int8 => format!("v12.shader{capability:?}"),
        Capability::StorageBuffer16BitAccess => "v11.storageBuffer16BitAccess".into(),
        Capability::StorageBuffer8BitAccess => "v12.storageBuffer8BitAccess".into(),
        _ => return None,
    })
}
