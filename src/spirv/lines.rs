//! Reads a module's debug information: which line each instruction comes from, and the source text
//! that is embedded. Compilers write it either as OpLine and OpSource, or as instructions of the
//! set NonSemantic.Shader.DebugInfo.

use std::collections::{BTreeMap, HashMap};

use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, SourceLanguage, Word};

use super::load::{HEADER_WORDS, RawInstruction, bare_source, raw_instructions};
use super::location::{Location, Locations};

const DEBUG_INFO_SET: &[u8] = b"NonSemantic.Shader.DebugInfo.";
const DEBUG_SOURCE: u32 = 35;
const DEBUG_SOURCE_CONTINUED: u32 = 102;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Line {
    /// The id of the file's name.
    pub file: Word,
    pub number: u32,
}

#[derive(Default)]
pub struct DebugInfo {
    /// By result id.
    pub lines: HashMap<Word, Line>,
    /// Texts stay bytes until they are whole, since a long one may be cut inside a character.
    strings: HashMap<Word, Vec<u8>>,
    /// Each text, after the id of its file's name.
    sources: Vec<(Word, Vec<u8>)>,
    debug_info_sets: Vec<Word>,
    /// The id of the file's name for each DebugSource.
    debug_sources: HashMap<Word, Word>,
    constants: HashMap<Word, u32>,
    current: Option<Line>,
}

impl DebugInfo {
    pub fn read(words: &[u32]) -> Self {
        let mut info = Self::default();
        let mut block = None;
        for instruction in raw_instructions(words).map_while(Result::ok) {
            let Some(opcode) = instruction.opcode() else {
                continue;
            };
            info.take(opcode, &instruction);
            if opcode == Op::Label {
                block = instruction.result_id();
            }
            if let (Some(label), Some(line)) = (block, info.current) {
                if opcode == Op::ControlBarrier {
                    // A barrier has no result, so the label of its block stands for the first.
                    info.lines.entry(label).or_insert(line);
                } else if let Some(id) = instruction.result_id().filter(|&id| id != label) {
                    info.lines.insert(id, line);
                }
            }
            if rspirv::grammar::reflect::is_block_terminator(opcode) {
                block = None;
                info.current = None;
            }
        }
        info
    }

    pub fn name(&self, file: Word) -> Option<String> {
        Some(String::from_utf8_lossy(self.strings.get(&file)?).into_owned())
    }

    /// The name and text of each embedded file.
    pub fn sources(&self) -> impl Iterator<Item = (String, String)> {
        self.sources.iter().filter_map(|(file, bytes)| {
            // Older glslang overwrites the bytes after a non-ASCII character with 0xff. A line break
            // may be among them, so the lines that follow cannot be numbered.
            let intact = bytes.split(|&byte| byte == 0xff).next()?;
            let text = String::from_utf8_lossy(intact).into_owned();
            Some((self.name(*file)?, text))
        })
    }

    fn take(&mut self, opcode: Op, instruction: &RawInstruction) {
        match (opcode, instruction.operands()) {
            (Op::String, &[id, ref text @ ..]) => {
                self.strings.insert(id, string(text));
            }
            (Op::Source, &[_language, _version, file, ref text @ ..]) => {
                self.sources.push((file, string(text)));
            }
            (Op::SourceContinued, text) => self.continue_source(&string(text)),
            (Op::Line, &[file, number, _column]) => self.current = Some(Line { file, number }),
            (Op::NoLine, _) => self.current = None,
            (Op::Constant, &[_type, id, value]) => {
                self.constants.insert(id, value);
            }
            (Op::ExtInstImport, &[id, ref name @ ..])
                if string(name).starts_with(DEBUG_INFO_SET) =>
            {
                self.debug_info_sets.push(id);
            }
            (Op::ExtInst, &[_type, id, set, number, ref operands @ ..])
                if self.debug_info_sets.contains(&set) =>
            {
                self.take_non_semantic(id, number, operands);
            }
            _ => {}
        }
    }

    fn take_non_semantic(&mut self, id: Word, number: u32, operands: &[Word]) {
        match (number, operands) {
            (DEBUG_SOURCE, &[file, ref rest @ ..]) => {
                self.debug_sources.insert(id, file);
                let text = rest.first().and_then(|text| self.strings.remove(text));
                self.sources.push((file, text.unwrap_or_default()));
            }
            (DEBUG_SOURCE_CONTINUED, [text]) => {
                let text = self.strings.remove(text).unwrap_or_default();
                self.continue_source(&text);
            }
            (DEBUG_LINE, &[source, first_line, ..]) => {
                self.current = self.debug_line(source, first_line);
            }
            (DEBUG_NO_LINE, _) => self.current = None,
            _ => {}
        }
    }

    fn debug_line(&self, source: Word, number: Word) -> Option<Line> {
        Some(Line {
            file: *self.debug_sources.get(&source)?,
            number: *self.constants.get(&number)?,
        })
    }

    fn continue_source(&mut self, more: &[u8]) {
        if let Some((_, text)) = self.sources.last_mut() {
            text.extend(more);
        }
    }
}

fn string(words: &[u32]) -> Vec<u8> {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    bytes.take_while(|&byte| byte != 0).collect()
}

/// A freshly compiled module with the locations' names for its files, and with their lines as its
/// only source text. So it gives the same locations on any machine, and is small enough to store.
pub fn with_quoted_lines(words: &[u32], locations: &Locations) -> Vec<u32> {
    let mut quoted: BTreeMap<Word, BTreeMap<u32, &Location>> = BTreeMap::new();
    for (id, line) in DebugInfo::read(words).lines {
        if let Some(location) = locations.get(id) {
            let file = quoted.entry(line.file).or_default();
            file.insert(line.number, location);
        }
    }
    let mut result = words[..HEADER_WORDS].to_vec();
    for instruction in raw_instructions(words).map_while(Result::ok) {
        match (instruction.opcode(), instruction.operands()) {
            (Some(Op::String), &[id, ..]) => {
                let lines = quoted.remove(&id).unwrap_or_default();
                quote_file(id, lines.into_values().collect(), &mut result);
            }
            (Some(Op::Source), &[language, version, ..]) => {
                result.extend(bare_source(language, version));
            }
            (Some(Op::SourceContinued | Op::ModuleProcessed), _) => {}
            _ => result.extend(instruction.0),
        }
    }
    result
}

/// Appends the file's name, and an OpSource for each line.
fn quote_file(id: Word, lines: Vec<&Location>, words: &mut Vec<u32>) {
    let name = lines.first().map_or("", |location| &location.file);
    let operands = vec![Operand::LiteralString(name.into())];
    Instruction::new(Op::String, None, Some(id), operands).assemble_into(words);
    for Location { line, text, .. } in lines {
        let operands = vec![
            Operand::SourceLanguage(SourceLanguage::Unknown),
            Operand::LiteralBit32(0),
            Operand::IdRef(id),
            Operand::LiteralString(format!("#line {line}\n{text}")),
        ];
        Instruction::new(Op::Source, None, None, operands).assemble_into(words);
    }
}
