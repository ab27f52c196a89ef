//! Which float modes a shader can ask of a device, for each width.

use std::collections::BTreeMap;

use ash::vk;

use crate::spirv::FloatControls;

type Independence = vk::ShaderFloatControlsIndependence;

const WIDTHS: [u32; 3] = [16, 32, 64];

/// One mode, as a device offers it.
struct ModeSupport {
    half: vk::Bool32,
    single: vk::Bool32,
    double: vk::Bool32,
    /// Which widths can be given the mode apart from the others.
    independence: Independence,
}

impl ModeSupport {
    fn is_offered(&self, width: u32) -> bool {
        let offered = match width {
            16 => self.half,
            32 => self.single,
            _ => self.double,
        };
        offered == vk::TRUE
    }

    /// Whether this width must have the same mode as some other.
    fn is_shared(&self, width: u32) -> bool {
        match self.independence {
            Independence::ALL => false,
            Independence::TYPE_32_ONLY => width != 32,
            _ => true,
        }
    }

    /// Widths that share a mode get it only if they all have it.
    fn is_usable(&self, width: u32) -> bool {
        if !self.is_shared(width) {
            return self.is_offered(width);
        }
        WIDTHS
            .into_iter()
            .filter(|&other| self.is_shared(other))
            .all(|other| self.is_offered(other))
    }
}

pub fn float_controls(
    device: &vk::PhysicalDeviceVulkan12Properties,
) -> BTreeMap<u32, FloatControls> {
    let specials = ModeSupport {
        half: device.shader_signed_zero_inf_nan_preserve_float16,
        single: device.shader_signed_zero_inf_nan_preserve_float32,
        double: device.shader_signed_zero_inf_nan_preserve_float64,
        independence: Independence::ALL,
    };
    let subnormals = ModeSupport {
        half: device.shader_denorm_preserve_float16,
        single: device.shader_denorm_preserve_float32,
        double: device.shader_denorm_preserve_float64,
        independence: device.denorm_behavior_independence,
    };
    let ties_to_even = ModeSupport {
        half: device.shader_rounding_mode_rte_float16,
        single: device.shader_rounding_mode_rte_float32,
        double: device.shader_rounding_mode_rte_float64,
        independence: device.rounding_mode_independence,
    };
    let mut by_width = BTreeMap::new();
    for width in WIDTHS {
        let controls = FloatControls {
            shares_denorm_mode: subnormals.is_shared(width),
            shares_rounding_mode: ties_to_even.is_shared(width),
            keeps_specials: specials.is_usable(width),
            keeps_subnormals: subnormals.is_usable(width),
            rounds_to_even: ties_to_even.is_usable(width),
        };
        by_width.insert(width, controls);
    }
    by_width
}
