//! A compiler under test: any command that turns a source file or a module into a module.

use std::time::Duration;

use anyhow::{Context, Error, Result};

use super::error::{DeviceResult, Fault, Refusal};
use super::toolchain::Stage;
use crate::kernel::validate;
use crate::process::{CompilerCommand, CompilerInput};
use crate::spirv::{self, Pipeline};

#[derive(Clone)]
pub struct CompilerUnderTest {
    pub via: CompilerCommand,
    /// What a front end reads. Any other compiler reads a module.
    pub source: Option<SourceFile>,
    pub hang_limit: Duration,
}

#[derive(Clone)]
pub struct SourceFile {
    pub name: &'static str,
    pub text: String,
}

impl CompilerUnderTest {
    pub fn stage(&self) -> Stage {
        match self.source {
            Some(_) => Stage::FrontEnd,
            None => Stage::Optimiser,
        }
    }

    /// The pipeline with the compiler's module in place of its own.
    pub fn compile(&self, pipeline: &Pipeline) -> DeviceResult<Pipeline> {
        let via = &self.via;
        let (option, name, contents) = match &self.source {
            Some(source) => ("--frontend", source.name, source.text.as_bytes()),
            None => ("--via", "in.spv", bytemuck::cast_slice(&pipeline.words)),
        };
        let input = CompilerInput::Temporary(name, contents);
        let run = via.run(input, self.hang_limit).context(option)?;
        let status = run.status.ok_or(Fault::Hang)?;
        let said = run.messages(1);
        let ending = format!("`{via}` ended with {status} ({said})");
        match status.code() {
            Some(0) => {}
            // 101 is a panic in Rust, and the range is how a wrapping script passes on a signal.
            None | Some(101 | 129..=159) => return Err(Fault::Crash(ending).into()),
            Some(_) => return Err(Refusal::Rejected(ending).into()),
        }
        let bytes = run
            .output
            .with_context(|| format!("`{via}` wrote nothing to {{out}} ({said})"))?;
        if self.stage() == Stage::FrontEnd {
            check_capabilities(&bytes)?;
        }
        let words = module_words(&bytes).map_err(|error| self.cannot_run(&error))?;
        self.check_validity(&words, pipeline)?;
        Ok(Pipeline {
            words,
            ..pipeline.clone()
        })
    }

    /// An invalid module for a valid input is the compiler's fault, as a crash is. One that is only
    /// of a later version than devices are opened with is not.
    fn check_validity(&self, words: &[u32], input: &Pipeline) -> DeviceResult<()> {
        let Err(error) = validate(words, spirv::Vulkan::OfDevices) else {
            return Ok(());
        };
        let is_certain = validate(words, spirv::Vulkan::OfUsers).is_err()
            && validate(&input.words, spirv::Vulkan::OfDevices).is_ok();
        if !is_certain {
            return Err(self.cannot_run(&error).into());
        }
        Err(Fault::Crash(format!("what `{}` wrote is {error:#}", self.via)).into())
    }

    fn cannot_run(&self, error: &Error) -> Refusal {
        Refusal::Rejected(format!(
            "what `{}` wrote cannot be run: {error:#}",
            self.via
        ))
    }
}

fn module_words(bytes: &[u8]) -> Result<Vec<u32>> {
    let words = spirv::words(bytes)?;
    spirv::check_entry(&words)?;
    Ok(words)
}

/// A front end chooses capabilities for itself, and may ask for more than a device is opened with.
fn check_capabilities(bytes: &[u8]) -> Result<(), Refusal> {
    let Ok(module) = spirv::words(bytes).and_then(|words| spirv::load(&words)) else {
        return Ok(());
    };
    spirv::check_enabled(&module)
        .map_err(|error| Refusal::Unsupported(format!("from the front end, {error}")))
}
