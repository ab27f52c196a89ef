//! Fits a module from another compiler to the harness's bindings. Its arithmetic is left as it is.

use anyhow::{Context, Result, bail, ensure};
use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionMode, Op, Word};

use super::extent::Extent;
use super::harness::FIRST_OUTPUT_BINDING;
use super::{BuildOptions, Mode, buffers};
use crate::number::Dtype;
use crate::reference::Signature;
use crate::spirv::{self, Buffer, Features, Interface, Parameter, Pipeline, make_strict};

const FIRST_UNIFORM_BINDING: u32 = FIRST_OUTPUT_BINDING as u32 + 2;
const MAX_GROUP_SIZE: u64 = 1024;

/// In each form a module is dispatched over one number of elements, so that all of its parameters are constants.
#[derive(Clone, Debug)]
pub struct Launch {
    pub extent: Extent,
    /// Whether the form names a length.
    pub has_length: bool,
    /// The invocations in a workgroup.
    pub group_size: usize,
    /// Whether the code loads from a result's buffer.
    pub loads_results: bool,
    /// The bytes of one element of each operand and each result.
    pub input_widths: Vec<usize>,
    pub output_widths: Vec<usize>,
    pub push: Vec<u8>,
    pub uniforms: Vec<Vec<u8>>,
    /// Those that were left at zero or their default.
    pub unset: Vec<String>,
}

pub fn adapt(
    words: &[u32],
    options: &BuildOptions,
    signature: Signature,
    mode: Mode,
    features: &Features,
) -> Result<(Pipeline, Launch)> {
    let (interface, mut module) = (spirv::reflect(words)?, spirv::load(words)?);
    let buffers = buffers::assign(&interface.buffers, signature)?;
    let (operands, results) = buffers.split_at(signature.arity());
    let widths = |buffers: &[&Buffer]| {
        buffers
            .iter()
            .map(|buffer| buffer.element.storage_bytes())
            .collect()
    };
    let settings = options
        .set
        .iter()
        .map(|text| setting(&interface, text).with_context(|| format!("--set {text}")));
    let settings = settings.collect::<Result<Vec<_>>>()?;
    for &(parameter, bits) in &settings {
        bits.into_iter()
            .for_each(|bits| specialize(&mut module, parameter, bits));
    }
    let group_size = match spirv::group_size(&module) {
        Some([size @ 1..=MAX_GROUP_SIZE, 1, 1]) => size as usize,
        _ => bail!("its workgroup must be from 1 to {MAX_GROUP_SIZE} by 1 by 1"),
    };
    let group_elements = options
        .group_elements
        .map_or(group_size, |elements| elements.get().into());
    let told = settings.iter().any(|(_, bits)| bits.is_none());
    let extent = Extent::new(mode.length, group_elements, &buffers, told);
    let value = |parameter: &Parameter, bits: Option<u64>| {
        bits.unwrap_or(parameter.dtype.nearest(extent.elements as f64))
    };
    settings
        .iter()
        .for_each(|&(parameter, bits)| specialize(&mut module, parameter, value(parameter, bits)));
    ensure!(
        spirv::group_size(&module) == Some([group_size as u64, 1, 1]),
        "the workgroup's size cannot be n"
    );
    let block = |variable: Word| {
        let ends = interface
            .parameters
            .iter()
            .filter(|parameter| parameter.id == variable);
        let ends =
            ends.filter_map(|parameter| Some(parameter.offset? + parameter.dtype.storage_bytes()));
        let mut bytes = vec![0; ends.max().unwrap_or(0).next_multiple_of(16)];
        for &(parameter, bits) in settings.iter().filter(|setting| setting.0.id == variable) {
            let width = parameter.dtype.storage_bytes();
            bytes[parameter.offset.unwrap_or(0)..][..width]
                .copy_from_slice(&value(parameter, bits).to_le_bytes()[..width]);
        }
        bytes
    };
    let is_unset = |parameter: &&Parameter| {
        !settings
            .iter()
            .any(|setting| std::ptr::eq(setting.0, *parameter))
    };
    let launch = Launch {
        extent,
        has_length: mode.length > 0,
        group_size,
        loads_results: results.iter().any(|buffer| buffer.usage.loaded),
        input_widths: widths(operands),
        output_widths: widths(results),
        push: interface.push.map(block).unwrap_or_default(),
        uniforms: interface.uniforms.iter().copied().map(block).collect(),
        unset: interface
            .parameters
            .iter()
            .filter(is_unset)
            .map(label)
            .collect(),
    };

    let (inputs, outputs) = (
        0..signature.arity() as u32,
        (FIRST_OUTPUT_BINDING as u32..).take(signature.outputs().len()),
    );
    let uniforms: Vec<_> = (FIRST_UNIFORM_BINDING..)
        .take(interface.uniforms.len())
        .collect();
    let variables = buffers
        .iter()
        .map(|buffer| buffer.variable)
        .chain(interface.uniforms.iter().copied());
    for (variable, binding) in variables.zip(
        inputs
            .clone()
            .chain(outputs.clone())
            .chain(uniforms.iter().copied()),
    ) {
        rebind(&mut module, variable, binding);
    }
    restate_entry(&mut module, group_size as u32);
    if mode.strict {
        tighten(&mut module, features);
    }
    let pipeline = Pipeline {
        words: module.assemble(),
        inputs: inputs.chain(uniforms.iter().copied()).collect(),
        outputs: outputs.collect(),
        uniforms,
        specialization: Vec::new(),
        push_bytes: launch.push.len() as u32,
        groups: Some(extent.groups() as u32),
        robust: true,
        unvalidated: true,
        maintenance8: mode.maintenance8,
    };
    Ok((pipeline, launch))
}

fn label(parameter: &Parameter) -> String {
    if parameter.name.is_empty() {
        parameter.address.clone()
    } else {
        parameter.name.clone()
    }
}

/// The parameter that `NAME=VALUE` means, and its bits; `None` stands for the number of elements.
fn setting<'a>(interface: &'a Interface, text: &str) -> Result<(&'a Parameter, Option<u64>)> {
    let (name, value) = text.split_once('=').context("write NAME=VALUE")?;
    let named = |parameter: &&Parameter| {
        label(parameter) == name.trim() || parameter.address == name.trim()
    };
    let parameter = match interface
        .parameters
        .iter()
        .filter(named)
        .collect::<Vec<_>>()[..]
    {
        [only] => only,
        [first, second, ..] => bail!(
            "`{name}` is both {} and {}; write one of those",
            first.address,
            second.address
        ),
        [] => {
            let known: Vec<_> = interface.parameters.iter().map(label).collect();
            bail!(
                "the module has no parameter `{name}`, only [{}]",
                known.join(", ")
            )
        }
    };
    Ok(match value.trim() {
        "n" => (parameter, None),
        truth @ ("true" | "false") if parameter.dtype == Dtype::BOOL => {
            (parameter, Some((truth == "true").into()))
        }
        number => (parameter, Some(parameter.dtype.parse(number)?)),
    })
}

/// Makes the value a specialization constant's default, which a compiler under test then sees too.
fn specialize(module: &mut Module, parameter: &Parameter, bits: u64) {
    let dtype = parameter.dtype;
    let is_it = |global: &&mut Instruction| {
        parameter.offset.is_none() && global.result_id == Some(parameter.id)
    };
    for global in module.types_global_values.iter_mut().filter(is_it) {
        let (opcode, operand) = match dtype {
            Dtype::BOOL => (
                if bits == 0 {
                    Op::SpecConstantFalse
                } else {
                    Op::SpecConstantTrue
                },
                None,
            ),
            _ if dtype.bits == 64 => (Op::SpecConstant, Some(Operand::LiteralBit64(bits))),
            _ if dtype.is_float() => (Op::SpecConstant, Some(Operand::LiteralBit32(bits as u32))),
            _ => (
                Op::SpecConstant,
                Some(Operand::LiteralBit32(dtype.ordinal(bits) as u32)),
            ),
        };
        *global = Instruction::new(
            opcode,
            global.result_type,
            global.result_id,
            operand.into_iter().collect(),
        );
    }
}

fn rebind(module: &mut Module, variable: Word, binding: u32) {
    for (decoration, number) in [
        (Decoration::DescriptorSet, 0),
        (Decoration::Binding, binding),
    ] {
        let start = [Operand::IdRef(variable), Operand::Decoration(decoration)];
        module
            .annotations
            .retain(|annotation| !annotation.operands.starts_with(&start));
        let operands = [&start[..], &[Operand::LiteralBit32(number)]].concat();
        module
            .annotations
            .push(Instruction::new(Op::Decorate, None, None, operands));
    }
}

/// Names the entry point `main`, and gives its size as literals, since LocalSizeId needs a feature.
fn restate_entry(module: &mut Module, group_size: u32) {
    module.entry_points[0].operands[2] = Operand::LiteralString("main".into());
    let by_id = Operand::ExecutionMode(ExecutionMode::LocalSizeId);
    for mode in module
        .execution_modes
        .iter_mut()
        .filter(|mode| mode.operands.contains(&by_id))
    {
        let start = [
            mode.operands[0].clone(),
            Operand::ExecutionMode(ExecutionMode::LocalSize),
        ];
        let operands = start
            .into_iter()
            .chain([group_size, 1, 1].map(Operand::LiteralBit32))
            .collect();
        *mode = Instruction::new(Op::ExecutionMode, None, None, operands);
    }
}

/// Float controls of the module's own could conflict with more, so then only rearrangement is forbidden; and
/// float_controls2 allows not even that.
fn tighten(module: &mut Module, features: &Features) {
    use Capability::*;
    let has = |wanted| {
        module
            .capabilities
            .iter()
            .any(|has| has.operands == [Operand::Capability(wanted)])
    };
    if has(FloatControls2) {
        return;
    }
    let own = [DenormPreserve, SignedZeroInfNanPreserve, RoundingModeRTE];
    let controls = if own.into_iter().any(has) {
        Default::default()
    } else {
        features.controls.clone()
    };
    // It is part of SPIR-V only from 1.4 on.
    let extension = vec![Operand::LiteralString("SPV_KHR_float_controls".into())];
    module
        .extensions
        .retain(|declared| declared.operands != extension);
    module
        .extensions
        .push(Instruction::new(Op::Extension, None, None, extension));
    make_strict(
        module,
        &Features {
            controls,
            ..Features::default()
        },
    );
}
