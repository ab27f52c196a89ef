//! What a device must offer for a dispatch, in the words of the C runner and of Amber.

use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Capability, ExecutionMode};

use crate::spirv::Pipeline;

const FLOAT16_INT8: &str = "VK_KHR_shader_float16_int8";
const STORAGE_8BIT: &str = "VK_KHR_8bit_storage";
const STORAGE_16BIT: &str = "VK_KHR_16bit_storage";
const MEMORY_MODEL: &str = "VK_KHR_vulkan_memory_model";
pub const FLOAT_CONTROLS2: &str = "VK_KHR_shader_float_controls2";
pub const MAINTENANCE8: &str = "VK_KHR_maintenance8";

#[derive(Default)]
pub struct Need {
    /// A C expression that says whether the runner's device has it.
    pub condition: Option<String>,
    /// The line that asks Amber for it. `None` if Amber has no word for it.
    pub amber: Option<String>,
    /// The extension that brings it, by which Amber finds it even where it is core.
    pub extension: Option<&'static str>,
}

pub fn needs(pipeline: &Pipeline, module: &Module) -> Vec<Need> {
    let mut needs = Vec::new();
    for declared in module.capabilities.iter().chain(&module.execution_modes) {
        match declared.operands[..] {
            [Operand::Capability(capability)] => needs.extend(of_capability(capability)),
            [
                _,
                Operand::ExecutionMode(mode),
                Operand::LiteralBit32(width),
            ] => needs.extend(of_float_mode(mode, width)),
            _ => {}
        }
    }
    if pipeline.robust {
        needs.push(core_feature("robustBufferAccess"));
    }
    if pipeline.maintenance8 {
        needs.push(extension_only(MAINTENANCE8));
    }
    needs
}

/// `None` if every Vulkan 1.2 device has it.
fn of_capability(capability: Capability) -> Option<Need> {
    use Capability::*;
    let arithmetic = |name| feature("v12", "Float16Int8Features", name, FLOAT16_INT8);
    let bytes = |name| feature("v12", "Storage8BitFeatures", name, STORAGE_8BIT);
    let halves = |name| feature("v11", "Storage16BitFeatures", name, STORAGE_16BIT);
    let memory_model = |name| feature("v12", "VulkanMemoryModelFeatures", name, MEMORY_MODEL);
    Some(match capability {
        Float64 => core_feature("shaderFloat64"),
        Int16 => core_feature("shaderInt16"),
        Int64 => core_feature("shaderInt64"),
        Float16 => arithmetic("shaderFloat16"),
        Int8 => arithmetic("shaderInt8"),
        StorageBuffer8BitAccess => bytes("storageBuffer8BitAccess"),
        UniformAndStorageBuffer8BitAccess => bytes("uniformAndStorageBuffer8BitAccess"),
        StoragePushConstant8 => bytes("storagePushConstant8"),
        StorageBuffer16BitAccess => halves("storageBuffer16BitAccess"),
        UniformAndStorageBuffer16BitAccess => halves("uniformAndStorageBuffer16BitAccess"),
        StoragePushConstant16 => halves("storagePushConstant16"),
        GroupNonUniformVote => subgroup("VOTE", "vote"),
        GroupNonUniformArithmetic => subgroup("ARITHMETIC", "arithmetic"),
        GroupNonUniformBallot => subgroup("BALLOT", "ballot"),
        GroupNonUniformShuffle => subgroup("SHUFFLE", "shuffle"),
        GroupNonUniformShuffleRelative => subgroup("SHUFFLE_RELATIVE", "shuffleRelative"),
        GroupNonUniformClustered => subgroup("CLUSTERED", "clustered"),
        GroupNonUniformQuad => subgroup("QUAD", "quad"),
        VulkanMemoryModel => memory_model("vulkanMemoryModel"),
        VulkanMemoryModelDeviceScope => memory_model("vulkanMemoryModelDeviceScope"),
        FloatControls2 => extension_only(FLOAT_CONTROLS2),
        _ => return None,
    })
}

fn of_float_mode(mode: ExecutionMode, width: u32) -> Option<Need> {
    use ExecutionMode::*;
    let (SignedZeroInfNanPreserve
    | DenormPreserve
    | DenormFlushToZero
    | RoundingModeRTE
    | RoundingModeRTZ) = mode
    else {
        return None;
    };
    let name = format!("shader{mode:?}Float{width}");
    Some(Need {
        condition: Some(format!("controls.{name}")),
        // Amber's own binary reads no properties, and so would fail on every device.
        amber: Some(format!(
            "# In the CTS, which can check it: DEVICE_PROPERTY FloatControlsProperties.{name}"
        )),
        extension: Some("VK_KHR_shader_float_controls"),
    })
}

fn core_feature(name: &str) -> Need {
    Need {
        condition: Some(format!("v10.{name}")),
        amber: Some(format!("DEVICE_FEATURE {name}")),
        extension: None,
    }
}

fn feature(c_structure: &str, amber_structure: &str, name: &str, extension: &'static str) -> Need {
    Need {
        condition: Some(format!("{c_structure}.{name}")),
        amber: Some(format!("DEVICE_FEATURE {amber_structure}.{name}")),
        extension: Some(extension),
    }
}

fn subgroup(bit: &str, name: &str) -> Need {
    let flag = format!("VK_SUBGROUP_FEATURE_{bit}_BIT");
    Need {
        condition: Some(format!("(subgroups.supportedOperations & {flag})")),
        amber: Some(format!("DEVICE_FEATURE SubgroupSupportedOperations.{name}")),
        extension: None,
    }
}

fn extension_only(extension: &'static str) -> Need {
    Need {
        extension: Some(extension),
        ..Need::default()
    }
}
