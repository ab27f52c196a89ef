//! Devices that cannot give each width a float mode of its own.

use rspirv::dr::Operand;
use rspirv::spirv::ExecutionMode;

use crate::device::Backend;
use crate::kernel::{Plan, Shader};
use crate::number::Dtype;
use crate::reference::NO_OPERANDS;
use crate::spirv::{self, Features};
use crate::testing::{DEFAULT, STRICT, all_controls, buffers, emulate, ideal, instruction, source};

/// All widths share the mode for subnormals, and 16 and 64 bits share the rounding mode.
fn shared_controls() -> Features {
    let mut features = all_controls();
    for (&width, controls) in &mut features.controls {
        controls.shares_denorm_mode = true;
        controls.shares_rounding_mode = width != 32;
    }
    features
}

fn strict_widths(dtype: Dtype, mode: ExecutionMode) -> Vec<u32> {
    let kernel = instruction("add", dtype);
    let shader = Shader::build(
        &kernel,
        &Plan::alone(buffers(&kernel, STRICT), NO_OPERANDS),
        &shared_controls(),
    )
    .unwrap();
    let declared = spirv::load(&shader.pipeline.words).unwrap().execution_modes;
    let wanted = declared
        .iter()
        .filter(|declared| declared.operands[1] == Operand::ExecutionMode(mode));
    wanted
        .map(|declared| declared.operands[2].unwrap_literal_bit32())
        .collect()
}

#[test]
fn a_strict_module_sets_a_mode_for_every_width_that_shares_it() {
    assert_eq!(
        strict_widths(Dtype::F32, ExecutionMode::DenormPreserve),
        [16, 32, 64]
    );
    assert_eq!(
        strict_widths(Dtype::F32, ExecutionMode::RoundingModeRTE),
        [32]
    );
    assert_eq!(
        strict_widths(Dtype::F64, ExecutionMode::RoundingModeRTE),
        [16, 64]
    );
}

#[test]
fn a_kernel_that_sets_them_apart_is_refused() {
    let glsl = "spirv_execution_mode(capabilities = [4464], 4459, 32);\nT kernel(T a) { return T(double(a)); }";
    let kernel = source("abs", Dtype::F32, glsl);
    let plan = Plan::alone(buffers(&kernel, DEFAULT), NO_OPERANDS);
    assert!(
        emulate(all_controls(), ideal)
            .prepare(&kernel, &plan)
            .is_ok()
    );
    let refusal = emulate(shared_controls(), ideal)
        .prepare(&kernel, &plan)
        .err()
        .unwrap()
        .into_error();
    assert!(
        refusal
            .to_string()
            .contains("DenormPreserve for f32 and not for f64"),
        "{refusal}"
    );
}
