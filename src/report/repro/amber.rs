//! `test.amber`: a dispatch in AmberScript, which Mesa, SwiftShader and the Vulkan CTS take as a
//! test.

use anyhow::Result;
use rspirv::binary::Assemble;
use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Decoration, Op};

use super::needs::Need;
use super::wording::passes;
use crate::number::little_endian;
use crate::report::text::plain;
use crate::run::commands::repro::{Buffer, Check, CheckedDispatch, Guard, Passing};
use crate::spirv;

pub const COMMAND: &str = "amber -d -t vulkan1.2 test.amber";
/// Amber has no loop over a buffer, so only a few values are written out, from the first that was
/// wrong.
const MAX_EXPECTED: usize = 4;
const MAX_GUARDED: usize = 16;
const VALUES_PER_LINE: usize = 8;
/// Amber specializes only constants of this many bytes.
const CONSTANT_BYTES: usize = 4;

/// `comments` head the script, one on each line.
pub fn script(comments: &[String], dispatch: &CheckedDispatch, needs: &[Need]) -> Result<String> {
    let mut head = String::from("#!amber\n");
    for comment in comments {
        head += &format!("# {}\n", plain(comment));
    }
    head += &format!("# Run it with: {COMMAND}\n");
    let [x, y, z] = dispatch.groups;
    let mut sections = vec![
        head,
        requirements(needs),
        shader(dispatch)?,
        buffers(dispatch),
        pipeline(dispatch),
        format!("RUN pipeline {x} {y} {z}\n"),
    ];
    for (index, check) in dispatch.checks.iter().enumerate() {
        sections.push(expectations(dispatch, index, check));
    }
    sections.extend(dispatch.guards.iter().map(|it| unchanged(dispatch, it)));
    sections.retain(|section| !section.is_empty());
    Ok(sections.join("\n"))
}

fn requirements(needs: &[Need]) -> String {
    let mut lines = Vec::new();
    for need in needs {
        if let Some(extension) = need.extension {
            lines.push("INSTANCE_EXTENSION VK_KHR_get_physical_device_properties2\n".into());
            if need.amber.is_none() {
                lines.push(format!(
                    "# The feature of {extension} must be enabled too, which Amber cannot ask for.\n"
                ));
            }
            lines.push(format!("DEVICE_EXTENSION {extension}\n"));
        }
        lines.extend(need.amber.iter().map(|line| format!("{line}\n")));
    }
    let mut text = String::new();
    for line in lines {
        if !text.contains(&line) {
            text += &line;
        }
    }
    text
}

fn shader(dispatch: &CheckedDispatch) -> Result<String> {
    let mut module = spirv::load(&dispatch.pipeline.words)?;
    let mut text = String::new();
    for (id, bytes) in &dispatch.pipeline.specialization {
        if bytes.len() != CONSTANT_BYTES {
            set_default(&mut module, *id, bytes);
            text += &format!(
                "# Amber specializes only 32 bits, so SpecId {id} has its value as its default.\n"
            );
        }
    }
    let (major, minor) = module.header.as_ref().map_or((1, 0), |it| it.version());
    // Amber ends a shader at these letters wherever they stand. Only a string can have them.
    let assembly = spirv::disassemble(&module.assemble())?.replace("END", "EN\\D");
    text += &format!("SHADER compute shader SPIRV-ASM TARGET_ENV spv{major}.{minor}\n");
    Ok(text + &assembly + "END\n")
}

fn set_default(module: &mut Module, constant_id: u32, bytes: &[u8]) {
    let decoration = [
        Operand::Decoration(Decoration::SpecId),
        Operand::LiteralBit32(constant_id),
    ];
    let mut annotations = module.annotations.iter();
    let annotation = annotations.find(|annotation| annotation.operands.ends_with(&decoration));
    let target = annotation.and_then(|annotation| annotation.operands[0].id_ref_any());
    let bits = little_endian(bytes);
    for global in &mut module.types_global_values {
        if global.class.opcode == Op::SpecConstant && global.result_id == target {
            global.operands[0] = match bytes.len() {
                8 => Operand::LiteralBit64(bits),
                _ => Operand::LiteralBit32(bits as u32),
            };
        }
    }
}

/// Amber compares values of a buffer's own type, so that must be as wide as its checks.
fn width_of(dispatch: &CheckedDispatch, buffer: usize) -> usize {
    let checks = dispatch.checks.iter().filter(|it| it.buffer == buffer);
    let narrowest = checks.map(|check| check.passing.width()).min();
    narrowest.unwrap_or(dispatch.buffers[buffer].width)
}

fn buffers(dispatch: &CheckedDispatch) -> String {
    let mut text = String::from("# Values are given as their bits.\n");
    for (index, buffer) in dispatch.buffers.iter().enumerate() {
        let width = width_of(dispatch, index);
        text += &declaration(&buffer.name, width, &buffer.values(width));
    }
    if !dispatch.push.is_empty() {
        let words: Vec<_> = dispatch.push.chunks(4).map(little_endian).collect();
        text += &declaration("push", 4, &words);
    }
    text
}

fn declaration(name: &str, width: usize, values: &[u64]) -> String {
    let start = format!("BUFFER {name} DATA_TYPE uint{}", 8 * width);
    if let [first, rest @ ..] = values
        && rest.iter().all(|value| value == first)
    {
        // FILL takes no hexadecimal.
        let bits = hex(*first, width);
        return format!("{start} SIZE {} FILL {first} # {bits}\n", values.len());
    }
    let mut text = format!("{start} DATA\n");
    for line in values.chunks(VALUES_PER_LINE) {
        let words: Vec<_> = line.iter().map(|&value| hex(value, width)).collect();
        text += &format!("  {}\n", words.join(" "));
    }
    text + "END\n"
}

fn pipeline(dispatch: &CheckedDispatch) -> String {
    let mut text = String::from("PIPELINE compute pipeline\n  ATTACH shader");
    for (id, bytes) in &dispatch.pipeline.specialization {
        if bytes.len() == CONSTANT_BYTES {
            text += &format!(" SPECIALIZE {id} AS uint32 {}", little_endian(bytes));
        }
    }
    text += "\n";
    for buffer in &dispatch.buffers {
        let Buffer { name, binding, .. } = buffer;
        let kind = if buffer.is_uniform {
            "uniform"
        } else {
            "storage"
        };
        text += &format!("  BIND BUFFER {name} AS {kind} DESCRIPTOR_SET 0 BINDING {binding}\n");
    }
    if !dispatch.push.is_empty() {
        text += "  BIND BUFFER push AS push_constant\n";
    }
    text + "END\n"
}

fn expectations(dispatch: &CheckedDispatch, index: usize, check: &Check) -> String {
    let passing = &check.passing;
    let name = &dispatch.buffers[check.buffer].name;
    let width = passing.width();
    let mut text = format!("# {}\n", passes(passing));
    if passing.is_exact() {
        return text + &expect(name, check, "EQ", &hex(passing.expected, width));
    }
    let bounds = Bounds::of(passing, check.got);
    if bounds.has_gaps {
        text += "# Amber cannot rule out all that lies between those, as the C runner does.\n";
    }
    for (comparator, bits) in bounds.unsigned {
        text += &expect(name, check, comparator, &hex(bits, width));
    }
    if bounds.signed.is_empty() {
        return text;
    }
    let copy = format!("signed{index}");
    let size = dispatch.buffers[check.buffer].bytes.len() / width;
    text += "# Amber has no OR. The same bits as signed integers bound each sign's other end.\n";
    text += &format!(
        "BUFFER {copy} DATA_TYPE int{} SIZE {size} FILL 0\n",
        8 * width
    );
    text += &format!("COPY {name} TO {copy}\n");
    for (comparator, bits) in bounds.signed {
        text += &expect(&copy, check, comparator, &hex(bits, width));
    }
    text
}

/// Comparisons of a value's bits, all of which hold if it passes.
struct Bounds {
    unsigned: Vec<(&'static str, u64)>,
    signed: Vec<(&'static str, u64)>,
    /// Whether one sign has several stretches. Between them, only what the device gave is kept out.
    has_gaps: bool,
}

impl Bounds {
    fn of(passing: &Passing, got: Option<u64>) -> Self {
        let stretches = &passing.stretches;
        let least = *stretches[0].start();
        let greatest = *stretches[stretches.len() - 1].end();
        let mut unsigned = vec![("GE", least), ("LE", greatest)];
        let top_bit = 1 << (8 * passing.width() - 1);
        unsigned.retain(|&bound| bound != ("GE", 0) && bound != ("LE", top_bit | (top_bit - 1)));

        let mut signed = Vec::new();
        let split = stretches.partition_point(|stretch| *stretch.start() < top_bit);
        let (positive, negative) = stretches.split_at(split);
        if let (Some(positive), Some(negative)) = (positive.last(), negative.first()) {
            signed = vec![("GE", *negative.start()), ("LE", *positive.end())];
            signed.retain(|&bound| bound != ("GE", top_bit) && bound != ("LE", top_bit - 1));
        }

        let has_gaps = positive.len() > 1 || negative.len() > 1;
        if let Some(got) = got.filter(|&got| has_gaps && !passing.holds(got)) {
            unsigned.push(("NE", got));
        }
        Self {
            unsigned,
            signed,
            has_gaps,
        }
    }
}

fn expect(buffer: &str, check: &Check, comparator: &str, value: &str) -> String {
    let values = check.first_wrong..check.count.min(check.first_wrong + MAX_EXPECTED);
    let line =
        |offset, values: &str| format!("EXPECT {buffer} IDX {offset} {comparator} {values}\n");
    if check.stride == check.passing.width() {
        return line(
            check.offset_of(values.start),
            &vec![value; values.len()].join(" "),
        );
    }
    let offsets = values.map(|index| check.offset_of(index));
    offsets.map(|offset| line(offset, value)).collect()
}

fn unchanged(dispatch: &CheckedDispatch, guard: &Guard) -> String {
    let Buffer {
        name, width, bytes, ..
    } = &dispatch.buffers[guard.buffer];
    let offset = guard.first_changed.unwrap_or(guard.start) / width * width;
    let values = bytes[offset..].chunks(*width).take(MAX_GUARDED);
    let words: Vec<_> = values.map(|it| hex(little_endian(it), *width)).collect();
    format!(
        "# From byte {} on, {name} is out of bounds, and must stay as it was.\n\
         EXPECT {name} IDX {offset} EQ {}\n",
        guard.start,
        words.join(" ")
    )
}

fn hex(bits: u64, width: usize) -> String {
    format!("0x{bits:0digits$x}", digits = 2 * width)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::Dtype;

    fn holds<T: Ord>(value: T, comparator: &str, bound: T) -> bool {
        match comparator {
            "GE" => value >= bound,
            "LE" => value <= bound,
            _ => value != bound,
        }
    }

    #[test]
    fn the_comparisons_let_just_the_right_bits_pass() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut stretches = Vec::new();
            for sign in [0, 0x80] {
                let mut end = || sign | [0, 0x7f, random.u64(..0x80)][random.usize(..3)];
                let mut ends = [end(), end()];
                ends.sort();
                stretches.push(ends[0]..=ends[1]);
            }
            if random.bool() {
                stretches.remove(random.usize(..2));
            }
            let passing = Passing {
                dtype: Dtype::E5M2,
                expected: *stretches[0].start(),
                stretches,
            };
            let bounds = Bounds::of(&passing, None);
            for bits in 0..=0xff {
                let mut unsigned = bounds.unsigned.iter();
                let mut signed = bounds.signed.iter();
                let passes = unsigned.all(|&(comparator, bound)| holds(bits, comparator, bound))
                    && signed
                        .all(|&(comparator, bound)| holds(bits as i8, comparator, bound as i8));
                assert_eq!(passes, passing.holds(bits), "{bits:#x} in {passing:x?}");
            }
        }
    }
}
