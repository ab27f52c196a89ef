//! A module as text that `spirv-as` turns back into the same instructions.
//!
//! rspirv's own text is not that: it loses 16-bit floats, infinities and NaN, and escapes strings as
//! Rust does.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{GlslStd450Op, Op, Word};

use super::load::load;
use super::query::literal;
use crate::number::{Dtype, Kind};

/// The column of each opcode, as `spirv-dis` has it.
const INDENT: usize = 15;

pub fn disassemble(words: &[u32]) -> Result<String> {
    // This refuses what the parser would panic on.
    load(words)?;
    let mut writer = Writer::default();
    parse_words(words, &mut writer).map_err(|error| anyhow!("{error}"))?;
    Ok(writer.text)
}

#[derive(Default)]
struct Writer {
    text: String,
    /// By the id of a numeric type, and by that of each value which has such a type.
    dtypes: HashMap<Word, Dtype>,
    glsl_set: Option<Word>,
}

impl Writer {
    fn remember(&mut self, instruction: &Instruction) {
        let Some(id) = instruction.result_id else {
            return;
        };
        if instruction.class.opcode == Op::ExtInstImport
            && instruction.operands == [Operand::from("GLSL.std.450")]
        {
            self.glsl_set = Some(id);
        }
        let dtype = match instruction.result_type {
            Some(result_type) => self.dtypes.get(&result_type).copied(),
            None => declared_dtype(instruction),
        };
        self.dtypes.extend(dtype.map(|dtype| (id, dtype)));
    }

    fn operand(&self, instruction: &Instruction, operand: &Operand) -> String {
        if let Operand::LiteralString(string) = operand {
            return format!("\"{}\"", string.replace('\\', "\\\\").replace('"', "\\\""));
        }
        if let Operand::LiteralExtInstInteger(number) = *operand
            && instruction.operands[0].id_ref_any() == self.glsl_set
            && let Some(name) = GlslStd450Op::from_u32(number)
        {
            return format!("{name:?}");
        }
        match (self.literal_dtype(instruction), literal(operand)) {
            (Some(dtype), Some(bits)) => number(dtype, bits & dtype.mask()),
            _ => operand.disassemble(),
        }
    }

    /// For an instruction whose literals are values of a type.
    fn literal_dtype(&self, instruction: &Instruction) -> Option<Dtype> {
        let id = match instruction.class.opcode {
            Op::Constant | Op::SpecConstant => instruction.result_type?,
            Op::Switch => instruction.operands.first()?.id_ref_any()?,
            _ => return None,
        };
        self.dtypes.get(&id).copied()
    }
}

impl Consumer for Writer {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        let (major, minor) = header.version();
        self.text += &format!("; SPIR-V\n; Version: {major}.{minor}\n");
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        self.remember(&instruction);
        let result = instruction.result_id.map(|id| format!("%{id} = "));
        let mut words = vec![format!("Op{}", instruction.class.opname)];
        words.extend(instruction.result_type.map(|id| format!("%{id}")));
        for operand in &instruction.operands {
            words.push(self.operand(&instruction, operand));
        }
        let result = result.unwrap_or_default();
        self.text += &format!("{result:>INDENT$}{}\n", words.join(" "));
        ParseAction::Continue
    }
}

fn declared_dtype(declaration: &Instruction) -> Option<Dtype> {
    use Operand::LiteralBit32;
    match (declaration.class.opcode, &declaration.operands[..]) {
        (Op::TypeInt, &[LiteralBit32(bits), LiteralBit32(0)]) => Dtype::find(Kind::Unsigned, bits),
        (Op::TypeInt, &[LiteralBit32(bits), _]) => Dtype::find(Kind::Signed, bits),
        (Op::TypeFloat, [LiteralBit32(16)]) => Some(Dtype::F16),
        (Op::TypeFloat, [LiteralBit32(32)]) => Some(Dtype::F32),
        (Op::TypeFloat, [LiteralBit32(64)]) => Some(Dtype::F64),
        _ => None,
    }
}

/// `spirv-as` reads a decimal exactly only as a normal f32 or f64. It takes an infinity or NaN as a
/// hex float whose exponent is one too large.
fn number(dtype: Dtype, bits: u64) -> String {
    let Some(format) = dtype.format() else {
        return dtype.show(bits);
    };
    let value = format.decode(bits);
    if !value.is_finite() {
        let sign = if bits & dtype.sign_bit() == 0 {
            ""
        } else {
            "-"
        };
        let fraction = bits << (64 - format.fraction_bits);
        let exponent = 1 << (format.exponent_bits - 1);
        let significand = format!("1.{fraction:016x}");
        let significand = significand.trim_end_matches('0').trim_end_matches('.');
        return format!("{sign}0x{significand}p+{exponent}");
    }
    if dtype == Dtype::F16 || dtype.is_subnormal(bits) {
        return dtype.show_hex_float(bits);
    }
    dtype.show(bits)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use rspirv::binary::Assemble;
    use rspirv::dr::Builder;
    use rspirv::spirv::{AddressingModel, MemoryModel};

    use super::*;

    fn assembled(text: &str) -> Vec<u32> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("in"), text).unwrap();
        let status = Command::new("spirv-as")
            .args(["--preserve-numeric-ids", "in", "-o", "out"])
            .current_dir(&folder)
            .status();
        assert!(status.expect("this test needs spirv-as").success());
        crate::spirv::words(&std::fs::read(folder.path().join("out")).unwrap()).unwrap()
    }

    /// Every sign and exponent with a few fractions, and then random bits.
    fn samples(dtype: Dtype) -> Vec<u64> {
        let mut random = fastrand::Rng::with_seed(1);
        let low_bits = dtype.format().map_or(dtype.bits - 2, |it| it.fraction_bits);
        let mut samples = Vec::new();
        for top in 0..=dtype.mask() >> low_bits {
            for low in [0, 1, 1 << (low_bits - 1), (1 << low_bits) - 1] {
                samples.push(top << low_bits | low);
            }
        }
        samples.extend((0..2000).map(|_| random.u64(..) & dtype.mask()));
        samples
    }

    #[test]
    fn spirv_as_reads_back_every_constant_and_string() {
        let mut builder = Builder::new();
        builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        builder.string("a \"b\" \\ ; c\n\té");
        for &dtype in Dtype::ALL.iter().filter(|dtype| dtype.is_native()) {
            let type_id = match dtype.kind {
                Kind::Float(_) => builder.type_float(dtype.bits, None),
                kind => builder.type_int(dtype.bits, (kind == Kind::Signed).into()),
            };
            for bits in samples(dtype) {
                match (dtype.bits, dtype.kind) {
                    (64, _) => builder.spec_constant_bit64(type_id, bits),
                    (_, Kind::Signed) => {
                        builder.constant_bit32(type_id, dtype.sign_extend(bits) as u32)
                    }
                    _ => builder.constant_bit32(type_id, bits as u32),
                };
            }
        }
        let words = builder.module().assemble();
        let text = disassemble(&words).unwrap();
        let again = disassemble(&assembled(&text)).unwrap();
        for (line, other) in text.lines().zip(again.lines()).skip(2) {
            assert_eq!(line, other);
        }
        assert!(assembled(&text)[5..] == words[5..]);
    }
}
