//! Fits a module from another compiler to one launch. Its arithmetic is left as it is.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionMode, Op, Word};

use super::launch::{Launch, LaunchRule, Settings};
use super::{BuildOptions, Mode};
use crate::reference::{Shape, Signature};
use crate::spirv::{self, Features, Pipeline, make_strict};

/// Twice what any device takes.
const MAX_GROUP_SIZE: u64 = 4096;

pub fn adapt(
    words: &[u32],
    options: &BuildOptions,
    signature: Signature,
    mode: Mode,
    features: &Features,
) -> Result<(Pipeline, Launch)> {
    let interface = spirv::reflect(words)?;
    let mut module = spirv::load(words)?;

    // A parameter may set the workgroup's size, which in turn decides the number of elements.
    let settings = Settings::parse(&interface, &options.set)?;
    settings.values(Shape::flat(1))?.specialize(&mut module);
    let size = group_size(&module)?;
    let rule = Arc::new(LaunchRule::new(
        &interface, signature, options, settings, size,
    )?);
    let shape = match mode.length {
        0 => Shape::flat(rule.plain_size()?),
        length => Shape::flat(length as usize),
    };
    let launch = rule.launch(shape)?;
    rule.settings.values(shape)?.specialize(&mut module);
    ensure!(
        group_size(&module)? == size,
        "the workgroup's size cannot depend on n"
    );
    spirv::check_size(&module, 1)?;

    let mut pipeline = Pipeline {
        push_bytes: launch.push_bytes() as u32,
        robust: true,
        maintenance8: mode.maintenance8,
        ..Pipeline::default()
    };
    bind(&mut module, &rule, &mut pipeline);
    restate_entry(&mut module, size);
    if mode.strict {
        tighten(&mut module, features);
    }
    pipeline.words = module.assemble();
    Ok((pipeline, launch))
}

fn group_size(module: &Module) -> Result<[usize; 3]> {
    let Some(size) = spirv::group_size(module) else {
        bail!("its workgroup's size is no plain constant");
    };
    let invocations = size.into_iter().fold(1, u64::saturating_mul);
    ensure!(
        (1..=MAX_GROUP_SIZE).contains(&invocations),
        "its workgroup has {invocations} invocations, and must have from 1 to {MAX_GROUP_SIZE}"
    );
    Ok(size.map(|count| count as usize))
}

/// Moves the module's buffers to set 0, and lists them in the pipeline.
fn bind(module: &mut Module, rule: &LaunchRule, pipeline: &mut Pipeline) {
    for binding in &rule.bindings {
        for &variable in &binding.variables {
            rebind(module, variable, binding.number);
        }
        if binding.is_output {
            pipeline.outputs.push(binding.number);
        } else {
            pipeline.inputs.push(binding.number);
        }
        if binding.is_uniform {
            pipeline.uniforms.push(binding.number);
        }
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
fn restate_entry(module: &mut Module, group_size: [usize; 3]) {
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
            .chain(group_size.map(|count| Operand::LiteralBit32(count as u32)))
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
