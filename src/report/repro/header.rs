//! `case.h`: a dispatch as data for the C runner.

use super::needs::{FLOAT_CONTROLS2, MAINTENANCE8, Need};
use super::wording::passes;
use crate::device::POISON;
use crate::number::little_endian;
use crate::report::text::plain;
use crate::run::commands::repro::{Buffer, Check, CheckedDispatch};

const ITEMS_PER_LINE: usize = 6;

pub fn header(title: &str, dispatch: &CheckedDispatch, needs: &[Need]) -> String {
    let pipeline = &dispatch.pipeline;
    let title = plain(title).replace("*/", "* /").replace("/*", "/ *");
    let conditions: Vec<_> = needs.iter().filter_map(|it| it.condition.clone()).collect();
    let conditions = if conditions.is_empty() {
        "1".into()
    } else {
        conditions.join(" && ")
    };
    let wants = |extension| u8::from(needs.iter().any(|need| need.extension == Some(extension)));
    let maintenance8 = wants(MAINTENANCE8);
    let controls2 = wants(FLOAT_CONTROLS2);
    let robust = u8::from(pipeline.robust);
    let [x, y, z] = dispatch.groups;
    let constant_count = pipeline.specialization.len();
    let mut constants = String::new();
    for (id, bytes) in &pipeline.specialization {
        constants += &format!("{{{id}, {}, {:#x}u}}, ", bytes.len(), little_endian(bytes));
    }
    let push_bytes = dispatch.push.len();
    let words = dispatch.push.chunks(4).map(little_endian);
    let push = list(words.chain([0]).map(|word| format!("{word:#x}u")));
    let guard_count = dispatch.guards.len();
    let mut guards = String::new();
    for guard in &dispatch.guards {
        guards += &format!("{{.buffer = {}, .start = {}}}, ", guard.buffer, guard.start);
    }
    let check_count = dispatch.checks.len();
    let buffers: String = dispatch.buffers.iter().map(buffer).collect();
    let checks: String = dispatch.checks.iter().map(check).collect();
    format!(
        "/* {title} */\n\
         #define NEEDS ({conditions})\n\
         enum {{ MAINTENANCE8 = {maintenance8}, FLOAT_CONTROLS2 = {controls2}, ROBUST = {robust}, \
         FILLER = {POISON:#x} }};\n\
         static const uint32_t groups[3] = {{{x}, {y}, {z}}};\n\n\
         static const struct buffer buffers[] = {{\n{buffers}}};\n\n\
         /* C has no empty arrays, so each of these ends with a spare item. */\n\
         enum {{ CONSTANTS = {constant_count}, PUSH_BYTES = {push_bytes}, CHECKS = {check_count}, \
         GUARDS = {guard_count} }};\n\
         static const struct constant constants[] = {{{constants}{{0}}}};\n\
         static const uint32_t push[] = {{{push}}};\n\
         static const struct check checks[] = {{\n{checks}    {{0}},\n}};\n\
         static const struct guard guards[] = {{{guards}{{0}}}};\n"
    )
}

fn buffer(buffer: &Buffer) -> String {
    let Buffer {
        name,
        binding,
        width,
        ..
    } = buffer;
    let uniform = u8::from(buffer.is_uniform);
    let size = buffer.bytes.len();
    let values = buffer.values(*width);
    let runs = values.chunk_by(u64::eq);
    let runs = list(runs.map(|run| format!("{{{}, {:#x}u}}", run.len(), run[0])));
    format!(
        "    {{.name = \"{name}\", .binding = {binding}, .uniform = {uniform}, .size = {size}, \
         .width = {width},\n     .runs = (const struct run[]){{{runs}}}}},\n"
    )
}

fn check(check: &Check) -> String {
    let Check {
        buffer,
        offset,
        stride,
        count,
        passing,
        ..
    } = check;
    let width = passing.width();
    let expected = passing.expected;
    let stretches = passing.stretches.iter();
    let ranges = list(stretches.map(|it| format!("{{{:#x}u, {:#x}u}}", it.start(), it.end())));
    format!(
        "    /* {} */\n    \
         {{.buffer = {buffer}, .offset = {offset}, .stride = {stride}, .count = {count}, \
         .width = {width}, .expected = {expected:#x}u,\n     \
         .range_count = {}, .ranges = (const struct range[]){{{ranges}}}}},\n",
        passes(passing),
        passing.stretches.len()
    )
}

fn list(items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.collect();
    let lines: Vec<_> = items
        .chunks(ITEMS_PER_LINE)
        .map(|it| it.join(", "))
        .collect();
    lines.join(",\n        ")
}
