//! Khronos's validator. It is C++, and may crash or take long on a damaged module.

use anyhow::{Result, anyhow};
use spirv_tools::TargetEnv;
use spirv_tools::val::{self, Validator, ValidatorOptions};

const MAX_MESSAGE_LINES: usize = 6;

/// Whose rules a module is held to.
#[derive(Clone, Copy)]
pub enum Vulkan {
    /// 1.2, for a module that goes to a device as it is.
    OfDevices,
    /// 1.3, for a user's module, which is then adapted to 1.2.
    OfUsers,
}

pub fn validate(words: &[u32], vulkan: Vulkan) -> Result<()> {
    let environment = match vulkan {
        Vulkan::OfDevices => TargetEnv::Vulkan_1_2,
        Vulkan::OfUsers => TargetEnv::Vulkan_1_3,
    };
    let options = ValidatorOptions {
        scalar_block_layout: true,
        uniform_buffer_standard_layout: true,
        ..ValidatorOptions::default()
    };
    let outcome = val::create(Some(environment)).validate(words, Some(options));
    outcome.map_err(|error| {
        let said = match error.diagnostic {
            Some(diagnostic) => format!("{}\n{}", diagnostic.message, diagnostic.notes),
            None => error.inner.to_string(),
        };
        if said.starts_with("failed to spawn") {
            return anyhow!(
                "it cannot be validated: install spirv-val, or build ulpfuzz with the feature \
                 bundled-validator"
            );
        }
        let lines = said.lines().filter(|line| !line.trim().is_empty());
        let lines: Vec<_> = lines.take(MAX_MESSAGE_LINES).collect();
        anyhow!("not a valid SPIR-V module: {}", lines.join("\n"))
    })
}
