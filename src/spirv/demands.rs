//! What a module may ask of a device. To give a driver anything else is undefined, so its crash
//! would prove nothing.

use std::collections::HashSet;

use anyhow::{Result, bail};
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, Op, StorageClass};

use super::query::{code, globals, ids};

/// All that a logical device is opened with.
const CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        Matrix,
        Shader,
        Float16,
        Float64,
        Int8,
        Int16,
        Int64,
        StorageBuffer8BitAccess,
        UniformAndStorageBuffer8BitAccess,
        StorageBuffer16BitAccess,
        UniformAndStorageBuffer16BitAccess,
        StoragePushConstant8,
        StoragePushConstant16,
        VulkanMemoryModel,
        VulkanMemoryModelDeviceScope,
        GroupNonUniform,
        GroupNonUniformVote,
        GroupNonUniformArithmetic,
        GroupNonUniformBallot,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformClustered,
        GroupNonUniformQuad,
        DenormPreserve,
        SignedZeroInfNanPreserve,
        RoundingModeRTE,
        FloatControls2,
    ]
};

/// Those that Vulkan 1.2 has, or that only bring one of the capabilities.
const EXTENSIONS: &[&str] = &[
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_vulkan_memory_model",
    "SPV_KHR_float_controls",
    "SPV_KHR_float_controls2",
];

/// Fails for a capability or extension that no device is opened with.
pub fn check_enabled(module: &Module) -> Result<()> {
    let declarations = module.capabilities.iter().chain(&module.extensions);
    for declared in declarations.flat_map(|declaration| &declaration.operands) {
        match declared {
            Operand::Capability(capability) if !CAPABILITIES.contains(capability) => {
                bail!("it needs the capability {capability:?}, which ulpfuzz does not enable")
            }
            Operand::LiteralString(extension) if !EXTENSIONS.contains(&extension.as_str()) => {
                bail!("it needs the extension {extension}, which ulpfuzz does not enable")
            }
            _ => {}
        }
    }
    let shared = [Operand::StorageClass(StorageClass::Workgroup)];
    for variable in globals(module, Op::Variable) {
        if variable.operands.len() > 1 && variable.operands.starts_with(&shared) {
            bail!(
                "it has shared memory with an initializer, a feature that ulpfuzz does not enable"
            );
        }
    }
    Ok(())
}

/// The variables that the code uses and that are not an invocation's own.
pub fn resources(module: &Module) -> impl Iterator<Item = (&Instruction, StorageClass)> {
    let used: HashSet<_> = code(module).flat_map(ids).collect();
    globals(module, Op::Variable).filter_map(move |variable| {
        let &Operand::StorageClass(class) = variable.operands.first()? else {
            return None;
        };
        let is_own = matches!(class, StorageClass::Input | StorageClass::Private);
        let is_used = used.contains(&variable.result_id?);
        (is_used && !is_own).then_some((variable, class))
    })
}
