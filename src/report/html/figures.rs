//! The plots of each bug and of each kernel.

use maud::{Markup, html};

use super::plot::{Mark, Plot};
use crate::corpus::{Bug, Example, Finding};
use crate::report::coverage::Coverage;
use crate::report::diagnostic::extent::{failing_ranges, spans};
use crate::report::digest::Digest;
use crate::report::text::counted;
use crate::run::history::{Point, plotted_ordinals};

const OPEN_PLOTS: usize = 12;
const PLOTS_PER_DEVICE: usize = 500;
const MAX_MARKS: usize = 40;

pub fn all(digest: &Digest) -> Markup {
    let devices: Vec<_> = digest.devices.iter().filter_map(of_device).collect();
    html! {
        p.quiet {
            @if devices.is_empty() {
                "No run on record has measured an error."
            } @else {
                "The largest error in ULP among sampled cases, for each stretch of the first "
                "operand. Along the axis every value of the dtype takes equal room. "
                "Red points on the top line are off the scale, or not finite."
            }
        }
        @for plots in devices { (plots) }
    }
}

/// `None` if it has no plot.
fn of_device(coverage: &Coverage) -> Option<Markup> {
    let mut cells = Vec::from_iter(&coverage.cells);
    cells.retain(|(_, cell)| !cell.plot.is_empty());
    if cells.is_empty() {
        return None;
    }
    cells.truncate(PLOTS_PER_DEVICE);
    Some(html! {
        details open[cells.len() <= OPEN_PLOTS] {
            summary { (coverage.device) ": " (counted(cells.len(), "plot")) }
            div.plots {
                @for ((label, kernel), cell) in cells {
                    figure {
                        figcaption { (label) " " (kernel) }
                        (Plot::of_samples(label.dtype, &cell.plot).render())
                    }
                }
            }
        }
    })
}

/// The error of the kernel that shows the bug most plainly, with the bug's own cases marked. Without
/// a run on record there are only those.
pub fn of_bug(bug: &Bug, digest: &Digest) -> Markup {
    let finding = bug.plainest();
    let contract = &finding.contract;
    let dtype = contract.signature.input(0);
    let plot = Plot {
        dtype,
        operands: plotted_ordinals(contract),
        samples: samples(finding, digest),
        marks: marks(bug),
        shaded: spans(dtype, &failing_ranges(bug, 0)),
    };
    if plot.samples.is_empty() && plot.marks.is_empty() {
        return html! {};
    }
    html! {
        figure {
            (plot.render())
            figcaption.quiet {
                "Error against a, in " (contract.label) "."
                @if !plot.samples.is_empty() { " Dots: the kernel's worst samples, whatever the cause." }
                @if !plot.marks.is_empty() { " Rings: this bug's stored cases." }
                @if !plot.shaded.is_empty() { " Shade: the range in which it fails." }
            }
        }
    }
}

/// From the device on which it last failed or, for a kernel's own fault, from any other.
fn samples<'a>(finding: &Finding, digest: &'a Digest) -> &'a [Point] {
    let key = (finding.contract.label, finding.kernel.clone());
    let mut devices = Vec::from_iter(&digest.devices);
    devices.retain(|coverage| finding.applies_to(&coverage.device));
    devices.sort_by_key(|coverage| coverage.device != *finding.last_failure());
    let cells = devices.iter().filter_map(|each| each.cells.get(&key));
    let mut plots = cells.map(|cell| cell.plot.as_slice());
    plots.find(|plot| !plot.is_empty()).unwrap_or_default()
}

fn marks(bug: &Bug) -> Vec<Mark> {
    let plainest = bug.plainest();
    let mut marks = Vec::new();
    for finding in &bug.findings {
        if marks.len() < MAX_MARKS && finding.contract == plainest.contract {
            let examples = finding.examples.iter().chain(&finding.worst);
            marks.extend(examples.filter_map(|example| mark(finding, example)));
        }
    }
    marks
}

/// `None` if the case has no place on the axes.
fn mark(finding: &Finding, example: &Example) -> Option<Mark> {
    let contract = &finding.contract;
    let operand = example.operands[0];
    let is_finite = contract.signature.input(0).to_f64(operand).is_finite();
    let got = example.got.filter(|_| is_finite)?;
    let off_the_scale = Point {
        operand,
        error: f64::MAX,
    };
    Some(Mark {
        point: Point::of_case(contract, example.operands, got).unwrap_or(off_the_scale),
        text: finding.describe(example),
    })
}
