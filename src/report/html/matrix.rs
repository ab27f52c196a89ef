//! One device's kernels against dtypes.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use crate::corpus::Status;
use crate::report::coverage::{Cell, Coverage};
use crate::report::digest::Digest;
use crate::report::text::{count, ulp};

/// A longer matrix starts folded, so that the findings stay within reach.
const OPEN_ROWS: usize = 30;

pub fn legend() -> Markup {
    html! {
        p.quiet {
            span.tag.fixed { "✓" } " no finding "
            span.tag.new { "2 new" } " not yet triaged "
            span.tag.known { "2" } " accepted findings "
            span.tag { "–" } " skipped. Point at a cell for its cases and largest error."
        }
    }
}

pub fn render(digest: &Digest, coverage: &Coverage) -> Markup {
    let dtypes: BTreeSet<_> = coverage
        .cells
        .keys()
        .map(|(label, _)| label.dtype)
        .collect();
    let mut rows = BTreeMap::<_, BTreeMap<_, _>>::new();
    for ((label, kernel), cell) in &coverage.cells {
        rows.entry((label.op, kernel))
            .or_default()
            .insert(label.dtype, cell);
    }
    html! {
        h3 { (coverage.device) }
        p { (coverage.effort()) }
        details open[rows.len() <= OPEN_ROWS] {
            summary { "Op, dtype and kernel" }
            div.wide { table.matrix {
                tr { th { "op" } th { "kernel" } @for dtype in &dtypes { th { (dtype) } } }
                @for ((op, kernel), cells) in &rows {
                    tr {
                        td { (op) }
                        td { (kernel) }
                        @for dtype in &dtypes {
                            @if let Some(each) = cells.get(dtype) {
                                (cell(digest, each))
                            } @else {
                                td {}
                            }
                        }
                    }
                }
            } }
        }
        @for (reason, names) in coverage.skipped() {
            details {
                summary { "Skipped " (names.len()) ": " (reason) }
                p.quiet { (names.join(", ")) }
            }
        }
    }
}

fn cell(digest: &Digest, cell: &Cell) -> Markup {
    let mut title = cell
        .skipped
        .clone()
        .unwrap_or_else(|| format!("{} cases", count(cell.tally.cases)));
    if let Some(worst) = cell.tally.worst {
        title += &format!(", largest error {}", ulp(worst.error));
    }
    let first = cell
        .findings
        .iter()
        .min_by_key(|&&index| digest.findings[index].status != Status::New);
    html! {
        @match (first, digest.new_in(cell).count()) {
            (Some(first), 0) => td.known title=(title) {
                a href={ "#f" (first) } { (cell.findings.len()) }
            },
            (Some(first), new) => td.new title=(title) { a href={ "#f" (first) } { (new) " new" } },
            (None, _) if cell.skipped.is_some() => td.quiet title=(title) { "–" },
            (None, _) => td.fixed title=(title) { "✓" },
        }
    }
}
