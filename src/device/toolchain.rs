//! The compilers under test that stand between a kernel and a device.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::error::{PrepareResult, Refusal};
use super::via::{CompilerUnderTest, SourceFile};
use crate::kernel::{Kernel, Plan, source_for_front_end};
use crate::process::CompilerCommand;
use crate::reference::program::Language;

const NOT_STRICT: &str = "a front end cannot be asked for float controls";

/// Where a compiler under test stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// From a shading language to SPIR-V.
    #[strum(to_string = "front end")]
    FrontEnd,
    /// From SPIR-V to SPIR-V.
    #[strum(to_string = "optimiser")]
    Optimiser,
}

#[derive(Clone, Debug)]
pub struct FrontEnd {
    pub command: CompilerCommand,
    pub language: Language,
}

#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    /// It takes the place of ulpfuzz's own glslang, whose module is then only the model of what is
    /// right.
    pub front_end: Option<FrontEnd>,
    pub via: Option<CompilerCommand>,
    pub hang_limit: Duration,
}

impl Toolchain {
    pub fn is_empty(&self) -> bool {
        self.front_end.is_none() && self.via.is_none()
    }

    /// What follows a device's name, since the whole counts as a device of its own.
    pub fn name(&self) -> String {
        let mut name = String::new();
        if let Some(FrontEnd { command, language }) = &self.front_end {
            name += &format!(" via {command} on {language}");
        }
        if let Some(via) = &self.via {
            name += &format!(" via {via}");
        }
        name
    }

    /// The compilers that a kernel goes through, in order.
    pub fn compilers(&self, kernel: &Kernel, plan: &Plan) -> PrepareResult<Vec<CompilerUnderTest>> {
        let compiler = |command: &CompilerCommand, source| CompilerUnderTest {
            via: command.clone(),
            source,
            hang_limit: self.hang_limit,
        };
        let mut compilers = Vec::new();
        if let Some(FrontEnd { command, language }) = &self.front_end {
            let source = source_file(kernel, plan, *language)?;
            compilers.push(compiler(command, Some(source)));
        }
        compilers.extend(self.via.iter().map(|via| compiler(via, None)));
        Ok(compilers)
    }
}

fn source_file(kernel: &Kernel, plan: &Plan, language: Language) -> PrepareResult<SourceFile> {
    if plan.mode.strict {
        return Err(Refusal::Unsupported(NOT_STRICT.into()).into());
    }
    let Some(text) = source_for_front_end(kernel, plan, language)? else {
        let reason = format!("it cannot be written in {language} for the front end");
        return Err(Refusal::Unsupported(reason).into());
    };
    let name = language.file_name();
    Ok(SourceFile { name, text })
}
