//! WGSL to SPIR-V with naga, the compiler of wgpu and Firefox.

use anyhow::{Context, Result, anyhow, bail, ensure};
use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{ValidationFlags, Validator};
use naga::{Module, Override, ShaderStage};

use super::{CompileError, Compiled, GLSLANG, child};
use crate::kernel::BuildOptions;
use crate::kernel::glsl::split_define;
use crate::spirv::Locations;

/// `name` is what errors and locations call the file.
pub fn compile_wgsl(name: &str, text: &str, options: &BuildOptions) -> Result<Compiled> {
    let work = || to_spirv(name, text, options).map_err(|error| format!("{error:#}"));
    let words = child::run("the WGSL compiler", &GLSLANG, work)?.map_err(CompileError)?;
    let locations = Locations::new(words.clone(), Vec::new(), |name| Some(name.into()));
    Ok(Compiled { words, locations })
}

fn to_spirv(name: &str, text: &str, options: &BuildOptions) -> Result<Vec<u32>> {
    let diagnostic = |text: String| anyhow!("{}", text.trim_end());
    let module = naga::front::wgsl::parse_str(text)
        .map_err(|error| diagnostic(error.emit_to_string_with_path(text, name)))?;
    let info = Validator::new(ValidationFlags::all(), spv::supported_capabilities())
        .validate(&module)
        .map_err(|error| diagnostic(error.emit_to_string_with_path(text, name)))?;
    let entry = entry_point(&module, options.entry.as_deref())?;
    let constants = override_values(&module, &options.define)?;
    let stage = ShaderStage::Compute;
    let (module, info) = process_overrides(&module, &info, Some((stage, entry)), &constants)
        .context("its overrides, which -D NAME=VALUE sets, do not fit")?;
    let pipeline = spv::PipelineOptions {
        shader_stage: stage,
        entry_point: entry.into(),
    };
    let settings = writer_options(name, text);
    Ok(spv::write_vec(&module, &info, &settings, Some(&pipeline))?)
}

fn writer_options<'a>(file_name: &'a str, source_code: &'a str) -> spv::Options<'a> {
    spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG,
        // Buffers stay unchecked, so that an access past the end of one is seen.
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            ..BoundsCheckPolicies::default()
        },
        force_loop_bounding: false,
        debug_info: Some(spv::DebugInfo {
            source_code,
            file_name,
            language: spv::SourceLanguage::WGSL,
        }),
        ..spv::Options::default()
    }
}

fn entry_point<'a>(module: &'a Module, wanted: Option<&str>) -> Result<&'a str> {
    let entries = module.entry_points.iter();
    let compute = entries.filter(|entry| entry.stage == ShaderStage::Compute);
    let names: Vec<_> = compute.map(|entry| entry.name.as_str()).collect();
    ensure!(!names.is_empty(), "it has no @compute function");
    let listed = names.join(", ");
    match (wanted, &names[..]) {
        (None, [only]) => Ok(only),
        (None, _) => bail!("choose one of its entry points with --entry: {listed}"),
        (Some(wanted), _) => {
            let found = names.iter().find(|&&name| name == wanted).copied();
            found.with_context(|| format!("it has no entry point `{wanted}`, only: {listed}"))
        }
    }
}

/// WGSL has no macros, so `-D` sets an `override`, by its name or its `@id`.
fn override_values(module: &Module, defines: &[String]) -> Result<PipelineConstants> {
    let overrides: Vec<_> = module.overrides.iter().map(|(_, each)| each).collect();
    let mut values = PipelineConstants::default();
    for define in defines {
        let (name, value) = split_define(define);
        let is_meant = |each: &&&Override| each.name.as_deref() == Some(name) || key(each) == name;
        let Some(meant) = overrides.iter().find(is_meant) else {
            let names: Vec<_> = overrides
                .iter()
                .flat_map(|each| each.name.clone())
                .collect();
            bail!(
                "-D {define}: WGSL has no macros, and -D sets an `override`; it has only [{}]",
                names.join(", ")
            );
        };
        let is_whole = matches!(
            module.types[meant.ty].inner.scalar_kind(),
            Some(naga::ScalarKind::Sint | naga::ScalarKind::Uint)
        );
        let number = match value {
            "true" => Some(1.0),
            "false" => Some(0.0),
            _ => value.parse::<f64>().ok(),
        };
        let number =
            number.with_context(|| format!("-D {define}: give a number, true or false"))?;
        ensure!(
            !is_whole || number.fract() == 0.0,
            "-D {define}: {name} is an integer"
        );
        values.insert(key(meant), number);
    }
    Ok(values)
}

/// What naga knows an override by.
fn key(constant: &Override) -> String {
    match constant.id {
        Some(id) => id.to_string(),
        None => constant.name.clone().unwrap_or_default(),
    }
}
