//! One device's kernels against dtypes.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::bugs::link;
use crate::report::coverage::{Cell, Coverage};
use crate::report::text::{count, counted, ulp};

/// A longer matrix starts folded, so that the next device stays within reach.
const OPEN_ROWS: usize = 30;
const MAX_ROWS: usize = 2000;

pub fn legend() -> Markup {
    html! {
        p.quiet {
            span.tag.fixed { "✓" } " no bug "
            span.tag.new { "2 new" } " not yet triaged "
            span.tag.known { "2" } " accepted bugs "
            span.tag { "–" } " skipped. Point at a cell for its cases and largest error."
        }
    }
}

pub fn render(coverage: &Coverage) -> Markup {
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
                @for ((op, kernel), cells) in rows.iter().take(MAX_ROWS) {
                    tr {
                        td { (op) }
                        td { (kernel) }
                        @for dtype in &dtypes {
                            @if let Some(each) = cells.get(dtype) {
                                (cell(each))
                            } @else {
                                td {}
                            }
                        }
                    }
                }
            } }
            @if rows.len() > MAX_ROWS {
                p { "junit.xml has " (counted(rows.len() - MAX_ROWS, "more kernel")) "." }
            }
        }
        @for (reason, names) in coverage.skipped() {
            details {
                summary { "Skipped " (names.len()) ": " (reason) }
                p.quiet { (names.join(", ")) }
            }
        }
    }
}

fn cell(cell: &Cell) -> Markup {
    let mut title = cell
        .skipped
        .clone()
        .unwrap_or_else(|| format!("{} cases", count(cell.tally.cases)));
    if let Some(worst) = cell.tally.worst {
        title += &format!(", largest error {}", ulp(worst.error));
    }
    let bugs = cell.bugs();
    let new = cell.new_bugs();
    html! {
        @match (new.first().or(bugs.first()), new.len()) {
            (Some(first), 0) => td.known title=(title) { a href=(link(first)) { (bugs.len()) } },
            (Some(first), new) => td.new title=(title) { a href=(link(first)) { (new) " new" } },
            (None, _) if cell.skipped.is_some() => td.quiet title=(title) { "–" },
            (None, _) => td.fixed title=(title) { "✓" },
        }
    }
}
