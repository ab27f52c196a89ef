//! Fits a module from another compiler to the harness's bindings. Its arithmetic is left as it is.

use anyhow::{Result, bail, ensure};
use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionMode, Op, Word};

use super::extent::Extent;
use super::harness::FIRST_OUTPUT_BINDING;
use super::parameters::ParameterValues;
use super::{BuildOptions, ElementLayout, Mode, buffers};
use crate::reference::Signature;
use crate::spirv::{self, Features, Pipeline, StorageBuffer, make_strict};

const FIRST_UNIFORM_BINDING: u32 = FIRST_OUTPUT_BINDING as u32 + 2;
const MAX_GROUP_SIZE: u64 = 1024;

/// In each form a module is dispatched over one number of elements, so that all of its parameters
/// are constants.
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
    /// Where each result's elements lie.
    pub results: Vec<ElementLayout>,
}

pub fn adapt(
    words: &[u32],
    options: &BuildOptions,
    signature: Signature,
    mode: Mode,
    features: &Features,
) -> Result<(Pipeline, Launch)> {
    let interface = spirv::reflect(words)?;
    let mut module = spirv::load(words)?;
    let buffers = buffers::assign(&interface.buffers, signature)?;
    let (operands, results) = buffers.split_at(signature.arity());

    // A parameter may set the workgroup's size, which in turn decides the number of elements.
    let mut settings = ParameterValues::parse(&interface, &options.set)?;
    settings.specialize(&mut module);
    let group_size = match spirv::group_size(&module) {
        Some([size @ 1..=MAX_GROUP_SIZE, 1, 1]) => size as usize,
        _ => bail!("its workgroup must be from 1 to {MAX_GROUP_SIZE} by 1 by 1"),
    };
    let group_elements = options
        .group_elements
        .map_or(group_size, |elements| elements.get().into());
    let is_told = settings.awaits_element_count();
    let extent = Extent::new(mode.length, group_elements, &buffers, is_told);
    settings.set_element_count(extent.elements);
    settings.specialize(&mut module);
    ensure!(
        spirv::group_size(&module) == Some([group_size as u64, 1, 1]),
        "the workgroup's size cannot be n"
    );

    let block = |&variable: &Word| settings.block(variable);
    let launch = Launch {
        extent,
        has_length: mode.length > 0,
        group_size,
        loads_results: results.iter().any(|buffer| buffer.usage.loaded),
        input_widths: widths(operands),
        output_widths: widths(results),
        push: interface.push.as_ref().map(block).unwrap_or_default(),
        uniforms: interface.uniforms.iter().map(block).collect(),
        unset: settings.unset(),
        results: (FIRST_OUTPUT_BINDING as u32..)
            .zip(widths(results))
            .map(|(binding, width)| ElementLayout {
                binding,
                start: 0,
                width,
                per_item: 1,
                stride: width,
            })
            .collect(),
    };

    let inputs = rebind_all(&mut module, &variables(operands), 0);
    let outputs = rebind_all(
        &mut module,
        &variables(results),
        FIRST_OUTPUT_BINDING as u32,
    );
    let uniforms = rebind_all(&mut module, &interface.uniforms, FIRST_UNIFORM_BINDING);
    restate_entry(&mut module, group_size as u32);
    if mode.strict {
        tighten(&mut module, features);
    }
    let pipeline = Pipeline {
        words: module.assemble(),
        inputs: [inputs, uniforms.clone()].concat(),
        outputs,
        uniforms,
        specialization: Vec::new(),
        push_bytes: launch.push.len() as u32,
        robust: true,
        unvalidated: true,
        maintenance8: mode.maintenance8,
    };
    Ok((pipeline, launch))
}

fn widths(buffers: &[&StorageBuffer]) -> Vec<usize> {
    buffers
        .iter()
        .map(|buffer| buffer.element.storage_bytes())
        .collect()
}

fn variables(buffers: &[&StorageBuffer]) -> Vec<Word> {
    buffers.iter().map(|buffer| buffer.variable).collect()
}

/// Gives the variables bindings in a row, and returns those.
fn rebind_all(module: &mut Module, variables: &[Word], first_binding: u32) -> Vec<u32> {
    let bindings: Vec<_> = (first_binding..).take(variables.len()).collect();
    for (&variable, &binding) in variables.iter().zip(&bindings) {
        rebind(module, variable, binding);
    }
    bindings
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

/// Float controls of the module's own could conflict with more, so then only rearrangement is
/// forbidden; and float_controls2 allows not even that.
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
