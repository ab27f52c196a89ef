//! Words to a module.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, ensure};
use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{Instruction, Loader, Module, ModuleHeader, Operand};
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{Decoration, MAGIC_NUMBER, Op, SourceLanguage, Word};

use super::demands::check_enabled;
use super::query::ids;

pub const HEADER_WORDS: usize = 5;
/// They bring nothing but remarks for debuggers and tools, and each would need a device extension.
const REMARKS: [&str; 5] = [
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_relaxed_extended_instruction",
    "SPV_GOOGLE_decorate_string",
    "SPV_GOOGLE_hlsl_functionality1",
    "SPV_GOOGLE_user_type",
];

/// The words of a binary module's file.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    let words: Vec<_> = words.iter().copied().map(u32::from_le_bytes).collect();
    ensure!(
        words.first() == Some(&MAGIC_NUMBER),
        "it is not binary SPIR-V; if it is assembly, run spirv-as on it"
    );
    ensure!(rest.is_empty(), "it ends in the middle of a word");
    Ok(words)
}

/// Fails unless a pipeline can be made of the module as it is.
pub fn check_entry(words: &[u32]) -> Result<()> {
    let main = Operand::LiteralString("main".into());
    let module = load(words)?;
    ensure!(
        matches!(&module.entry_points[..], [entry] if entry.operands.contains(&main)),
        "it must have one entry point, named main"
    );
    check_enabled(&module)
}

/// An instruction's words, of which there is at least one.
pub struct RawInstruction<'a>(pub &'a [u32]);

impl RawInstruction<'_> {
    pub fn opcode(&self) -> Option<Op> {
        Op::from_u32(self.0[0] & 0xffff)
    }

    /// With the result's type and id, if it has them.
    pub fn operands(&self) -> &[u32] {
        &self.0[1..]
    }

    pub fn result_id(&self) -> Option<Word> {
        let kinds = INSTRUCTION_TABLE.get(self.opcode()?).operands;
        let index = kinds
            .iter()
            .position(|operand| operand.kind == OperandKind::IdResult)?;
        self.operands().get(index).copied()
    }
}

/// A module's instructions, with an error in place of one that is cut short.
pub fn raw_instructions(words: &[u32]) -> impl Iterator<Item = Result<RawInstruction<'_>>> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let word_count = (rest.first()? >> 16) as usize;
        let instruction = rest
            .split_off(..word_count)
            .filter(|instruction| !instruction.is_empty())
            .context("not a valid SPIR-V module: an instruction is cut short");
        Some(instruction.map(RawInstruction))
    })
}

/// The module without its lines and source text, which need not be UTF-8 as rspirv demands. It
/// refuses what would make rspirv panic: an instruction that is cut short, or a constant made of a
/// constant's opcode.
fn parsable_words(words: &[u32]) -> Result<Vec<u32>> {
    let mut kept = words[..HEADER_WORDS.min(words.len())].to_vec();
    for instruction in raw_instructions(words) {
        let instruction = instruction?;
        ensure!(
            !has_unparsable_inner_opcode(instruction.0),
            "not a valid SPIR-V module: OpSpecConstantOp has an opcode that it cannot take"
        );
        match (instruction.opcode(), instruction.operands()) {
            (
                Some(
                    Op::Line | Op::NoLine | Op::String | Op::SourceContinued | Op::ModuleProcessed,
                ),
                _,
            ) => {}
            (Some(Op::Source), &[language, ..]) if language == SourceLanguage::Unknown as u32 => {}
            // A driver may treat one language differently from another.
            (Some(Op::Source), &[language, version, ..]) => {
                kept.extend(bare_source(language, version));
            }
            _ => kept.extend(instruction.0),
        }
    }
    Ok(kept)
}

/// An OpSource with neither file nor text.
pub fn bare_source(language: u32, version: u32) -> [u32; 3] {
    [3 << 16 | Op::Source as u32, language, version]
}

fn has_unparsable_inner_opcode(instruction: &[u32]) -> bool {
    let &[first, _result_type, _result, inner, ..] = instruction else {
        return false;
    };
    let opcode = |word: u32| Op::from_u32(word & 0xffff);
    let is_unparsable = matches!(
        opcode(inner),
        Some(Op::Constant | Op::SpecConstant | Op::SpecConstantOp | Op::Switch)
    );
    opcode(first) == Some(Op::SpecConstantOp) && is_unparsable
}

/// The module without its remarks and debug information, but for names.
pub fn load(words: &[u32]) -> Result<Module> {
    let words = parsable_words(words)?;
    let mut filter = RemarkFilter {
        loader: Loader::new(),
        modes: Vec::new(),
        remark_sets: Vec::new(),
        remarks: HashSet::new(),
    };
    parse_words(&words, &mut filter)
        .map_err(|error| anyhow!("not a valid SPIR-V module: {error}"))?;
    let mut module = filter.loader.module();
    module.execution_modes.extend(filter.modes);
    // Slang names its debug variables.
    let names_a_remark = |name: &Instruction| ids(name).any(|id| filter.remarks.contains(&id));
    module.debug_names.retain(|name| !names_a_remark(name));
    Ok(module)
}

/// Keeps from rspirv's loader what it has no place for.
struct RemarkFilter {
    loader: Loader,
    /// Each OpExecutionModeId, which float_controls2 needs.
    modes: Vec<Instruction>,
    remark_sets: Vec<Word>,
    /// The ids of their instructions.
    remarks: HashSet<Word>,
}

impl Consumer for RemarkFilter {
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
        match (instruction.class.opcode, &instruction.operands[..]) {
            (Op::ExecutionModeId, _) => self.modes.push(instruction),
            (Op::ExtInstImport, [Operand::LiteralString(set)])
                if set.starts_with("NonSemantic.") =>
            {
                self.remark_sets.extend(instruction.result_id)
            }
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, [Operand::IdRef(set), ..])
                if self.remark_sets.contains(set) =>
            {
                self.remarks.extend(instruction.result_id)
            }
            (Op::Extension, [Operand::LiteralString(name)]) if REMARKS.contains(&name.as_str()) => {
            }
            (Op::DecorateString | Op::MemberDecorateString, _)
            | (Op::DecorateId, [_, Operand::Decoration(Decoration::CounterBuffer), ..]) => {}
            _ => return self.loader.consume_instruction(instruction),
        }
        ParseAction::Continue
    }
}
