//! Words to a module.

use anyhow::{Result, anyhow};
use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{Instruction, Loader, Module, ModuleHeader};
use rspirv::spirv::Op;

pub fn load(words: &[u32]) -> Result<Module> {
    let mut loader = WithModeIds { loader: Loader::new(), modes: Vec::new() };
    parse_words(words, &mut loader).map_err(|error| anyhow!("not a valid SPIR-V module: {error}"))?;
    let mut module = loader.loader.module();
    module.execution_modes.extend(loader.modes);
    Ok(module)
}

/// rspirv's loader has no place for OpExecutionModeId, which float_controls2 needs.
struct WithModeIds {
    loader: Loader,
    modes: Vec<Instruction>,
}

impl Consumer for WithModeIds {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        if instruction.class.opcode != Op::ExecutionModeId {
            return self.loader.consume_instruction(instruction);
        }
        self.modes.push(instruction);
        ParseAction::Continue
    }
}
