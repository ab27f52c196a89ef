//! Error against the first operand, as SVG.

use maud::{Markup, html};

use crate::number::Dtype;
use crate::report::digest::Digest;
use crate::report::text::counted;
use crate::run::history::Point;

const LEFT: f64 = 46.0;
const RIGHT: f64 = 396.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = 160.0;
/// The least error that the axis tells from zero, as a power of ten.
const FLOOR: i32 = -1;
/// Larger errors lie on the top line.
const CEILING: i32 = 9;
const OPEN_PLOTS: usize = 12;

pub fn all(digest: &Digest) -> Markup {
    let plotted = digest.devices.iter().map(|coverage| {
        (
            coverage,
            coverage
                .cells
                .iter()
                .filter(|(_, cell)| !cell.plot.is_empty())
                .collect::<Vec<_>>(),
        )
    });
    let plotted: Vec<_> = plotted.filter(|(_, cells)| !cells.is_empty()).collect();
    html! {
        p.quiet {
            @if plotted.is_empty() { "No run on record has measured an error in a float result." } @else {
                "The largest error in ULP among sampled cases, for each stretch of the first operand. Along the axis every value of the dtype takes equal room. "
                "Red points on the top line are off the scale, or not finite."
            }
        }
        @for (coverage, cells) in plotted {
            details open[cells.len() <= OPEN_PLOTS] {
                summary { (coverage.device) ": " (counted(cells.len(), "plot")) }
                div.plots { @for ((label, kernel), cell) in cells { figure { figcaption { (label) " " (kernel) } (plot(label.dtype, &cell.plot)) } } }
            }
        }
    }
}

fn plot(dtype: Dtype, points: &[Point]) -> Markup {
    let (first, last) = (points[0].operand, points[points.len() - 1].operand);
    let (least, span) = (
        dtype.ordinal(first),
        (dtype.ordinal(last) - dtype.ordinal(first)).max(1),
    );
    let x = |bits: u64| {
        (LEFT + (RIGHT - LEFT) * (dtype.ordinal(bits) - least) as f64 / span as f64).round()
    };
    let largest = points
        .iter()
        .map(|point| point.error)
        .filter(|&error| error < f64::MAX)
        .fold(10.0, f64::max);
    let top = (largest.log10().ceil() as i32).min(CEILING);
    let y = |power: f64| {
        (BOTTOM
            - (BOTTOM - TOP) * (power.clamp(FLOOR.into(), top.into()) - f64::from(FLOOR))
                / f64::from(top - FLOOR))
        .round()
    };
    let tick_text = |bits: u64| match dtype.to_f64(bits) {
        value if value == 0.0 || (0.01..1e4).contains(&value.abs()) => {
            ((value * 100.0).round() / 100.0).to_string()
        }
        value => format!("{value:.0e}"),
    };
    let mut ticks = vec![first, last];
    for bits in [0.0, 1.0, -1.0].map(|value| dtype.nearest(value)) {
        if (LEFT..RIGHT).contains(&x(bits))
            && ticks.iter().all(|&tick| (x(tick) - x(bits)).abs() > 40.0)
        {
            ticks.push(bits);
        }
    }
    html! {
        svg viewBox="0 0 420 184" role="img" aria-label="Error in ULP against the first operand" {
            text x="2" y="12" { "ULP" }
            @for power in (FLOOR..=top).rev().step_by(if top > 5 { 2 } else { 1 }) {
                line x1=(LEFT) x2=(RIGHT) y1=(y(power.into())) y2=(y(power.into())) {}
                text x=(LEFT - 6.0) y=(y(power.into()) + 4.0) text-anchor="end" { @match power { FLOOR => "≤0.1", 0..4 => (10i32.pow(power as u32)), _ => { "1e" (power) } } }
            }
            @for tick in ticks {
                line x1=(x(tick)) x2=(x(tick)) y1=(TOP) y2=(BOTTOM + 4.0) {}
                text x=(x(tick)) y=(BOTTOM + 18.0) text-anchor="middle" { (tick_text(tick)) }
            }
            @for point in points {
                circle.over[point.error.log10() > f64::from(top)] cx=(x(point.operand)) cy=(y(point.error.log10())) r="2" {}
            }
        }
    }
}
