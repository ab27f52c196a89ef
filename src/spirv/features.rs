//! What a device offers, and whether that is enough for a module.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, ExecutionMode};
use serde::{Deserialize, Serialize};

use super::pipeline::Pipeline;
use super::query::{float_types, group_size};
use super::shared_memory::shared_bytes;

/// An execution mode that pins down float arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FloatMode {
    SignedZeroInfNanPreserve,
    DenormPreserve,
    RoundingModeRTE,
}

impl FloatMode {
    pub const ALL: &[Self] = &[
        Self::SignedZeroInfNanPreserve,
        Self::DenormPreserve,
        Self::RoundingModeRTE,
    ];

    pub fn execution_mode(self) -> ExecutionMode {
        match self {
            Self::SignedZeroInfNanPreserve => ExecutionMode::SignedZeroInfNanPreserve,
            Self::DenormPreserve => ExecutionMode::DenormPreserve,
            Self::RoundingModeRTE => ExecutionMode::RoundingModeRTE,
        }
    }

    pub fn capability(self) -> Capability {
        match self {
            Self::SignedZeroInfNanPreserve => Capability::SignedZeroInfNanPreserve,
            Self::DenormPreserve => Capability::DenormPreserve,
            Self::RoundingModeRTE => Capability::RoundingModeRTE,
        }
    }

    /// The mode that an instruction sets, and the width for which it does.
    fn parse(declared: &Instruction) -> Option<(Self, u32)> {
        use Operand::LiteralBit32;
        let [_, Operand::ExecutionMode(set), LiteralBit32(width)] = declared.operands[..] else {
            return None;
        };
        let mode = Self::ALL.iter().find(|mode| mode.execution_mode() == set)?;
        Some((*mode, width))
    }
}

/// The float controls of one width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FloatControls {
    pub keeps_specials: bool,
    pub keeps_subnormals: bool,
    pub rounds_to_even: bool,
    /// All widths with this flag must have the same mode for subnormals
    /// (`denormBehaviorIndependence`).
    pub shares_denorm_mode: bool,
    /// The same for the rounding mode (`roundingModeIndependence`).
    pub shares_rounding_mode: bool,
}

impl FloatControls {
    fn offers(self, mode: FloatMode) -> bool {
        match mode {
            FloatMode::SignedZeroInfNanPreserve => self.keeps_specials,
            FloatMode::DenormPreserve => self.keeps_subnormals,
            FloatMode::RoundingModeRTE => self.rounds_to_even,
        }
    }

    fn shares(self, mode: FloatMode) -> bool {
        match mode {
            FloatMode::SignedZeroInfNanPreserve => false,
            FloatMode::DenormPreserve => self.shares_denorm_mode,
            FloatMode::RoundingModeRTE => self.shares_rounding_mode,
        }
    }
}

/// Those of a device's limits that a user's module can pass.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DeviceLimits {
    /// The invocations in a workgroup: in all, and along each axis.
    pub group_size: u32,
    pub group_axes: [u32; 3],
    /// The workgroups in a dispatch, along each axis.
    pub groups: [u32; 3],
    pub shared_bytes: u32,
    pub storage_buffers: u32,
    pub push_bytes: u32,
    pub uniform_buffers: u32,
}

/// The least that Vulkan allows, but for storage buffers, of which the harness may need more.
impl Default for DeviceLimits {
    fn default() -> Self {
        Self {
            group_size: 128,
            group_axes: [128, 128, 64],
            groups: [65535; 3],
            shared_bytes: 16384,
            storage_buffers: 8,
            push_bytes: 128,
            uniform_buffers: 12,
        }
    }
}

impl DeviceLimits {
    pub const NONE: Self = Self {
        group_axes: [u32::MAX; 3],
        groups: [u32::MAX; 3],
        shared_bytes: u32::MAX,
        storage_buffers: u32::MAX,
        group_size: u32::MAX,
        push_bytes: u32::MAX,
        uniform_buffers: u32::MAX,
    };

    /// Says which limit the pipeline passes, if any.
    fn refusal(self, pipeline: &Pipeline, module: &Module) -> Option<String> {
        let size = group_size(module).unwrap_or([1; 3]);
        let invocations = size.into_iter().fold(1, u64::saturating_mul);
        let buffers = pipeline.inputs.len() + pipeline.outputs.len();
        let uniforms = pipeline.uniforms.len() as u64;
        let storage = buffers as u64 - uniforms;
        let push_bytes = pipeline.push_bytes.into();
        let totals = [
            (invocations, self.group_size, "invocations in a workgroup"),
            (
                shared_bytes(module),
                self.shared_bytes,
                "bytes of shared memory",
            ),
            (push_bytes, self.push_bytes, "bytes of push constants"),
            (uniforms, self.uniform_buffers, "uniform buffers"),
            (storage, self.storage_buffers, "storage buffers"),
        ];
        let mut totals = totals.into_iter();
        let total = totals.find_map(|(needed, most, what)| excess(needed, most, what));
        total.or_else(|| excess_on_an_axis(size, self.group_axes, "invocations of a workgroup"))
    }

    /// The same for the workgroups of a dispatch.
    pub fn dispatch_refusal(self, groups: [u32; 3]) -> Option<String> {
        excess_on_an_axis(groups.map(u64::from), self.groups, "workgroups")
    }
}

fn excess(needed: u64, most: u32, what: &str) -> Option<String> {
    (needed > u64::from(most))
        .then(|| format!("it has {needed} {what}, and the device takes {most}"))
}

fn excess_on_an_axis(needed: [u64; 3], most: [u32; 3], what: &str) -> Option<String> {
    let mut axes = ["x", "y", "z"].into_iter().enumerate();
    axes.find_map(|(index, axis)| {
        excess(needed[index], most[index], &format!("{what} along {axis}"))
    })
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Features {
    /// Whether it runs on the CPU.
    pub is_software: bool,
    pub limits: DeviceLimits,
    /// The optional SPIR-V capabilities that the device lacks, by number.
    pub lacks: BTreeSet<u32>,
    /// By width in bits.
    pub controls: BTreeMap<u32, FloatControls>,
    pub float_controls2: bool,
    pub maintenance8: bool,
    /// The invocations in a subgroup.
    pub subgroup_size: u32,
}

impl Features {
    /// Why the device cannot run the pipeline, whose module this is.
    pub fn refusal(&self, pipeline: &Pipeline, module: &Module) -> Option<String> {
        if let Some(capability) = self.missing(module) {
            return Some(format!("the device lacks {capability:?}"));
        }
        if pipeline.maintenance8 && !self.maintenance8 {
            return Some("the device lacks maintenance8".into());
        }
        self.mixed_modes(module)
            .or_else(|| self.limits.refusal(pipeline, module))
    }

    /// The first capability of the module that the device lacks.
    pub fn missing(&self, module: &Module) -> Option<Capability> {
        for declared in &module.capabilities {
            let capability = declared.operands[0].unwrap_capability();
            if !self.has(capability) {
                return Some(capability);
            }
        }
        let mut modes = module.execution_modes.iter().filter_map(FloatMode::parse);
        let (mode, _) = modes.find(|&(mode, width)| !self.offers(mode, width))?;
        Some(mode.capability())
    }

    fn has(&self, capability: Capability) -> bool {
        if capability == Capability::FloatControls2 && !self.float_controls2 {
            return false;
        }
        !self.lacks.contains(&(capability as u32))
    }

    pub(super) fn offers(&self, mode: FloatMode, width: u32) -> bool {
        let controls = self.controls.get(&width);
        controls.is_some_and(|controls| controls.offers(mode))
    }

    /// This width, and those whose `mode` the device cannot set apart from its.
    pub(super) fn widths_sharing(&self, mode: FloatMode, width: u32) -> Vec<u32> {
        let mut sharing: Vec<u32> = self.controls.keys().copied().collect();
        sharing.retain(|other| self.controls[other].shares(mode));
        if sharing.contains(&width) {
            sharing
        } else {
            vec![width]
        }
    }

    /// Says so if the module sets a mode for only some of its widths that must share it.
    fn mixed_modes(&self, module: &Module) -> Option<String> {
        let declared = module.execution_modes.iter();
        let modes: Vec<_> = declared.filter_map(FloatMode::parse).collect();
        let floats = float_types(module);
        for &(mode, width) in &modes {
            for other in self.widths_sharing(mode, width) {
                let is_used = floats.iter().any(|float| float.width == other);
                if is_used && !modes.contains(&(mode, other)) {
                    return Some(format!(
                        "it sets {mode:?} for f{width} and not for f{other}, \
                         and the device cannot set them apart"
                    ));
                }
            }
        }
        None
    }
}
