//! A compiler under test: any command that turns one SPIR-V module into another.

use std::time::Duration;

use anyhow::{Context, Result};

use super::error::{DeviceResult, Fault, Refusal};
use crate::kernel::validate;
use crate::process::{CompilerCommand, CompilerInput};
use crate::spirv::{self, Pipeline};

#[derive(Clone)]
pub struct CompilerUnderTest {
    pub via: CompilerCommand,
    pub hang_limit: Duration,
}

impl CompilerUnderTest {
    /// The pipeline with the compiler's module in place of its own.
    pub fn compile(&self, pipeline: &Pipeline) -> DeviceResult<Pipeline> {
        let via = &self.via;
        let input = CompilerInput::Module(&pipeline.words);
        let run = via.run(input, self.hang_limit).context("--via")?;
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
        let words = runnable_words(&bytes).map_err(|error| {
            Refusal::Rejected(format!("what `{via}` wrote cannot be run: {error:#}"))
        })?;
        Ok(Pipeline {
            words,
            ..pipeline.clone()
        })
    }
}

fn runnable_words(bytes: &[u8]) -> Result<Vec<u32>> {
    let words = spirv::words(bytes)?;
    spirv::check_entry(&words)?;
    validate(&words, spirv::Vulkan::OfDevices)?;
    Ok(words)
}
