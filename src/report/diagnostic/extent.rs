//! How far a bug reaches: over ops and dtypes, and over inputs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::corpus::{Bug, Finding, Measurement, Status};
use crate::number::Dtype;
use crate::reference::OPERAND_NAMES;
use crate::report::detail::{first_example, subject};
use crate::report::text::{count, some_of};
use crate::run::search::ranges;

const LISTED: usize = 6;

/// As in `floor f32 own.glsl; also f16 and f64; also ceil`.
pub fn subjects(bug: &Bug) -> String {
    let plainest = bug.plainest();
    let label = plainest.contract.label;
    let mut text = subject(plainest);
    if !plainest.contract.limits.is_default() && plainest.contract.reference.program().is_none() {
        text += &format!(", within {}", plainest.contract.limits);
    }
    if bug.device().is_some() {
        text += &format!(", on {}", plainest.last_failure());
    }
    let mut dtypes = BTreeSet::new();
    let mut ops = BTreeSet::new();
    for finding in &bug.findings {
        dtypes.insert(finding.contract.label.dtype);
        ops.insert(finding.contract.label.op);
    }
    dtypes.remove(&label.dtype);
    ops.remove(&label.op);
    if !dtypes.is_empty() {
        text += &format!("; also {}", some_of(&Vec::from_iter(dtypes), LISTED));
    }
    if !ops.is_empty() {
        text += &format!("; also {}", some_of(&Vec::from_iter(ops), LISTED));
    }
    text
}

/// As in `on 312 of 4,096 cases aimed at trouble (7.6%), with a in 44.5..3e38`.
pub fn failing_inputs(bug: &Bug) -> Option<String> {
    let measurements = measurements(bug);
    let failed: u64 = measurements
        .iter()
        .map(|each| u64::from(each.failed()))
        .sum();
    let cases = u64::from(measurements.first()?.cases?);
    let percent = 100.0 * failed as f64 / cases.max(1) as f64;
    let share = match percent {
        ..0.1 => "under 0.1%".into(),
        _ => format!("{percent:.1}%"),
    };
    let mut text = format!(
        "on {} of {} cases aimed at trouble ({share})",
        count(failed),
        count(cases)
    );
    let contract = &bug.plainest().contract;
    let mut operands = Vec::new();
    for (index, dtype) in contract.signature.inputs().enumerate() {
        let ranges = failing_ranges(bug, index);
        let is_everywhere = is_nearly_everywhere(dtype, &spans(dtype, &ranges));
        if !ranges.is_empty() && !is_everywhere && contract.pinned(index).is_none() {
            let name = OPERAND_NAMES[index];
            operands.push(format!("{name} in {}", ranges.join(" or ")));
        }
    }
    if !operands.is_empty() {
        text += &format!(", with {}", operands.join(", "));
    }
    Some(text)
}

/// The ranges that hold one operand's values in the measured failures, as `--range` takes them.
pub fn failing_ranges(bug: &Bug, operand: usize) -> Vec<String> {
    let dtype = bug.plainest().contract.signature.input(operand);
    let mut ends = Vec::new();
    for measurement in measurements(bug) {
        let stored = measurement.ranges.get(operand).into_iter().flatten();
        let words = stored.flat_map(|range| range.split(".."));
        ends.extend(words.filter_map(|word| dtype.parse(word).ok()));
    }
    if !ends.is_empty() {
        // The fixed cases need not hold the simplest one.
        ends.push(bug.plainest().examples[0].operands[operand]);
    }
    ranges(dtype, ends.into_iter())
}

/// The same as ordinals, without NaN.
pub fn spans(dtype: Dtype, ranges: &[String]) -> Vec<RangeInclusive<i128>> {
    let ordinal = |word| dtype.parse(word).ok().map(|bits| dtype.ordinal(bits));
    let mut spans = Vec::new();
    for range in ranges.iter().filter(|range| *range != "nan") {
        let (least, greatest) = range.split_once("..").unwrap_or((range, range));
        if let (Some(least), Some(greatest)) = (ordinal(least), ordinal(greatest)) {
            spans.push(least..=greatest);
        }
    }
    spans
}

/// Such ranges say nothing. Most integers are huge, so they must hold a small number too.
fn is_nearly_everywhere(dtype: Dtype, spans: &[RangeInclusive<i128>]) -> bool {
    let (least, greatest) = dtype.finite_ordinals();
    let covered: i128 = spans.iter().map(|span| span.end() - span.start()).sum();
    let small = dtype.ordinal(dtype.nearest(8.0));
    covered * 4 >= (greatest - least) * 3 && spans.iter().any(|span| span.contains(&small))
}

/// One line of a kernel may go wrong in several ways, such as overflowing and losing precision.
/// This has a case of each way that the title does not name.
pub fn other_faults(bug: &Bug) -> Vec<String> {
    let mut named = BTreeSet::from([fault(bug.plainest())]);
    let mut others = Vec::new();
    for &finding in &bug.findings {
        if let Some(fault) = fault(finding)
            && finding.status != Status::Fixed
            && named.insert(Some(fault))
        {
            let dtype = finding.contract.label.dtype;
            others.push(format!("{fault}: {dtype} {}", first_example(finding)));
        }
    }
    others.truncate(LISTED);
    others
}

fn fault(finding: &Finding) -> Option<&str> {
    finding.culprit.as_ref().map(|each| each.fault.as_str())
}

/// Those of the fault that the title names, in the plainest kernel, all in one form on one device.
fn measurements<'a>(bug: &Bug<'a>) -> Vec<&'a Measurement> {
    let plainest = bug.plainest();
    let is_of_plainest = |finding: &&Finding| {
        finding.is_about(plainest.contract.label, &plainest.kernel)
            && finding.configuration == plainest.configuration
            && finding.status == plainest.status
            && fault(finding) == fault(plainest)
            && !finding.is_about_another_program(plainest)
    };
    let findings = bug.findings.iter().copied().filter(is_of_plainest);
    // A measurement counts a whole class, of which a part is only some.
    let findings = findings.filter(|finding| !finding.is_split && !plainest.is_split);
    let mut all: Vec<_> = findings.flat_map(|each| &each.measurements).collect();
    all.retain(|each| each.failed() > 0);
    if let Some(&first) = all.first() {
        all.retain(|each| each.is_of_same(first) && each.case_set == first.case_set);
    }
    all
}
