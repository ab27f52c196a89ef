//! What a device offers, and rewriting a module to ask for the strictest arithmetic among it.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionMode, Op, Word};
use serde::{Deserialize, Serialize};

use super::{Pipeline, group_size};

/// The float controls of one width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FloatControls {
    pub keeps_specials: bool,
    pub keeps_subnormals: bool,
    pub rounds_to_even: bool,
    /// All widths with this flag must have the same mode for subnormals (`denormBehaviorIndependence`).
    pub shares_denorm_mode: bool,
    /// The same for the rounding mode (`roundingModeIndependence`).
    pub shares_rounding_mode: bool,
}

impl FloatControls {
    fn shares(self, mode: ExecutionMode) -> bool {
        match mode {
            ExecutionMode::DenormPreserve => self.shares_denorm_mode,
            ExecutionMode::RoundingModeRTE => self.shares_rounding_mode,
            _ => false,
        }
    }
}

/// Those of a device's limits that a user's module can pass.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DeviceLimits {
    pub group_size: u32,
    pub push_bytes: u32,
    pub uniform_buffers: u32,
}

/// The least that Vulkan allows.
impl Default for DeviceLimits {
    fn default() -> Self {
        Self {
            group_size: 128,
            push_bytes: 128,
            uniform_buffers: 12,
        }
    }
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
}

impl Features {
    /// Why the device cannot run the pipeline, whose module this is.
    pub fn refusal(&self, pipeline: &Pipeline, module: &Module) -> Option<String> {
        let group_size = group_size(module).map_or(0, |[size, ..]| size);
        let limits = [
            (
                "invocations in a workgroup",
                group_size,
                self.limits.group_size,
            ),
            (
                "bytes of push constants",
                pipeline.push_bytes.into(),
                self.limits.push_bytes,
            ),
            (
                "uniform buffers",
                pipeline.uniforms.len() as u64,
                self.limits.uniform_buffers,
            ),
        ];
        let passed = limits
            .into_iter()
            .find(|&(_, needed, most)| needed > u64::from(most));
        self.missing(module)
            .map(|capability| format!("the device lacks {capability:?}"))
            .or_else(|| {
                (pipeline.maintenance8 && !self.maintenance8)
                    .then(|| "the device lacks maintenance8".into())
            })
            .or_else(|| self.mixed_modes(module))
            .or_else(|| {
                passed.map(|(what, needed, most)| {
                    format!("it has {needed} {what}, and the device takes {most}")
                })
            })
    }

    /// This width, and those whose `mode` the device cannot set apart from its.
    fn widths_sharing(&self, mode: ExecutionMode, width: u32) -> Vec<u32> {
        let sharing: Vec<_> = self
            .controls
            .iter()
            .filter(|(_, controls)| controls.shares(mode))
            .map(|(&width, _)| width)
            .collect();
        if sharing.contains(&width) {
            sharing
        } else {
            vec![width]
        }
    }

    /// Says so if the module sets a mode for only some of its widths that must share it.
    fn mixed_modes(&self, module: &Module) -> Option<String> {
        let modes: Vec<_> = module
            .execution_modes
            .iter()
            .filter_map(mode_and_width)
            .collect();
        let used: Vec<_> = float_types(module)
            .into_iter()
            .map(|(_, width)| width)
            .collect();
        modes.iter().find_map(|&(mode, width)| {
            let lacks_mode = |other: &u32| used.contains(other) && !modes.contains(&(mode, *other));
            let other = self.widths_sharing(mode, width).into_iter().find(lacks_mode)?;
            Some(format!("it sets {mode:?} for f{width} and not for f{other}, and the device cannot set them apart"))
        })
    }

    /// The first capability of the module that the device lacks.
    pub fn missing(&self, module: &Module) -> Option<Capability> {
        let mut needed = module
            .capabilities
            .iter()
            .map(|instruction| instruction.operands[0].unwrap_capability());
        let lacked = |&capability: &Capability| {
            self.lacks.contains(&(capability as u32))
                || (capability == Capability::FloatControls2 && !self.float_controls2)
        };
        needed.find(lacked).or_else(|| {
            module
                .execution_modes
                .iter()
                .find_map(|mode| self.missing_control(mode))
        })
    }

    fn missing_control(&self, mode: &Instruction) -> Option<Capability> {
        let (mode, width) = mode_and_width(mode)?;
        let offered = self.controls.get(&width).copied().unwrap_or_default();
        match mode {
            ExecutionMode::SignedZeroInfNanPreserve if !offered.keeps_specials => {
                Some(Capability::SignedZeroInfNanPreserve)
            }
            ExecutionMode::DenormPreserve if !offered.keeps_subnormals => {
                Some(Capability::DenormPreserve)
            }
            ExecutionMode::RoundingModeRTE if !offered.rounds_to_even => {
                Some(Capability::RoundingModeRTE)
            }
            _ => None,
        }
    }
}

fn mode_and_width(declared: &Instruction) -> Option<(ExecutionMode, u32)> {
    let [
        _,
        Operand::ExecutionMode(mode),
        Operand::LiteralBit32(width),
    ] = declared.operands[..]
    else {
        return None;
    };
    Some((mode, width))
}

/// The id and width of each.
fn float_types(module: &Module) -> Vec<(Word, u32)> {
    let types = module
        .types_global_values
        .iter()
        .filter(|instruction| instruction.class.opcode == Op::TypeFloat);
    types
        .filter_map(|float| Some((float.result_id?, float.operands[0].unwrap_literal_bit32())))
        .collect()
}

/// Forbids rearrangement, and keeps infinities, NaN, signed zeros, subnormals and ties to even where the device can.
pub fn make_strict(module: &mut Module, features: &Features) {
    let floats = float_types(module);
    let offered = |width: u32| features.controls.get(&width).copied().unwrap_or_default();
    // Clearing the fast-math flags of one type clears those of all, which each must then support.
    let explicit = features.float_controls2
        && floats
            .iter()
            .all(|&(_, width)| offered(width).keeps_specials);
    for &(_, width) in &floats {
        let modes = [
            (
                offered(width).keeps_specials && !explicit,
                Capability::SignedZeroInfNanPreserve,
                ExecutionMode::SignedZeroInfNanPreserve,
            ),
            (
                offered(width).keeps_subnormals,
                Capability::DenormPreserve,
                ExecutionMode::DenormPreserve,
            ),
            (
                offered(width).rounds_to_even,
                Capability::RoundingModeRTE,
                ExecutionMode::RoundingModeRTE,
            ),
        ];
        for (_, capability, mode) in modes.into_iter().filter(|(wanted, ..)| *wanted) {
            for width in features.widths_sharing(mode, width) {
                add_mode(
                    module,
                    Op::ExecutionMode,
                    capability,
                    mode,
                    vec![Operand::LiteralBit32(width)],
                );
            }
        }
    }
    module.annotations.retain(|annotation| {
        !annotation
            .operands
            .contains(&Operand::Decoration(Decoration::NoContraction))
    });
    if explicit && !floats.is_empty() {
        // A kernel may have set this mode itself, and the two may not stand together.
        let superseded = Operand::ExecutionMode(ExecutionMode::SignedZeroInfNanPreserve);
        module
            .execution_modes
            .retain(|mode| !mode.operands.contains(&superseded));
        let no_flags = add_zero(module);
        add_once(
            &mut module.extensions,
            Op::Extension,
            vec![Operand::LiteralString("SPV_KHR_float_controls2".into())],
        );
        for &(float, _) in &floats {
            let operands = vec![Operand::IdRef(float), Operand::IdRef(no_flags)];
            add_mode(
                module,
                Op::ExecutionModeId,
                Capability::FloatControls2,
                ExecutionMode::FPFastMathDefault,
                operands,
            );
        }
    } else {
        forbid_contraction(module, floats.iter().map(|&(float, _)| float).collect());
    }
}

fn forbid_contraction(module: &mut Module, mut float_types: BTreeSet<Word>) {
    for vector in module
        .types_global_values
        .iter()
        .filter(|instruction| instruction.class.opcode == Op::TypeVector)
    {
        if float_types.contains(&vector.operands[0].unwrap_id_ref()) {
            float_types.extend(vector.result_id);
        }
    }
    let instructions = module
        .functions
        .iter()
        .flat_map(|function| &function.blocks)
        .flat_map(|block| &block.instructions);
    let arithmetic = instructions.filter(|instruction| {
        use Op::*;
        matches!(
            instruction.class.opcode,
            FAdd | FSub | FMul | FDiv | FRem | FMod | FNegate | VectorTimesScalar | Dot | ExtInst
        ) && instruction
            .result_type
            .is_some_and(|result| float_types.contains(&result))
    });
    let decorate = |id| {
        Instruction::new(
            Op::Decorate,
            None,
            None,
            vec![
                Operand::IdRef(id),
                Operand::Decoration(Decoration::NoContraction),
            ],
        )
    };
    module.annotations.extend(
        arithmetic
            .filter_map(|instruction| instruction.result_id)
            .map(decorate),
    );
}

fn add_once(section: &mut Vec<Instruction>, opcode: Op, operands: Vec<Operand>) {
    if !section
        .iter()
        .any(|instruction| instruction.operands == operands)
    {
        section.push(Instruction::new(opcode, None, None, operands));
    }
}

fn add_mode(
    module: &mut Module,
    opcode: Op,
    capability: Capability,
    mode: ExecutionMode,
    arguments: Vec<Operand>,
) {
    add_once(
        &mut module.capabilities,
        Op::Capability,
        vec![Operand::Capability(capability)],
    );
    let entry = module.entry_points[0].operands[1].clone();
    add_once(
        &mut module.execution_modes,
        opcode,
        [vec![entry, Operand::ExecutionMode(mode)], arguments].concat(),
    );
}

/// Adds an unsigned 32-bit constant 0.
fn add_zero(module: &mut Module) -> Word {
    let header = module
        .header
        .as_mut()
        .expect("a parsed module has a header");
    let (new_type, zero) = (header.bound, header.bound + 1);
    header.bound += 2;
    let (globals, unsigned) = (
        &mut module.types_global_values,
        vec![Operand::LiteralBit32(32), Operand::LiteralBit32(0)],
    );
    let existing = globals
        .iter()
        .find(|global| global.class.opcode == Op::TypeInt && global.operands == unsigned);
    let integer = existing
        .and_then(|global| global.result_id)
        .unwrap_or_else(|| {
            globals.push(Instruction::new(
                Op::TypeInt,
                None,
                Some(new_type),
                unsigned,
            ));
            new_type
        });
    globals.push(Instruction::new(
        Op::Constant,
        Some(integer),
        Some(zero),
        vec![Operand::LiteralBit32(0)],
    ));
    zero
}
