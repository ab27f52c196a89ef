//! Error against the first operand, as SVG.

use std::ops::RangeInclusive;

use maud::{Markup, html};

use crate::number::Dtype;
use crate::run::history::Point;

const LEFT: f64 = 46.0;
const RIGHT: f64 = 396.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = 160.0;
/// The least error that the axis tells from zero, as a power of ten.
const FLOOR: i32 = -1;
/// Larger errors lie on the top line.
const CEILING: i32 = 9;
/// Ticks nearer to each other than this would overlap.
const TICK_ROOM: f64 = 40.0;

/// A stored case.
pub struct Mark {
    pub point: Point,
    pub text: String,
}

pub struct Plot<'a> {
    pub dtype: Dtype,
    /// The ordinals along the axis.
    pub operands: RangeInclusive<i128>,
    pub samples: &'a [Point],
    pub marks: Vec<Mark>,
    pub shaded: Vec<RangeInclusive<i128>>,
}

struct Axes {
    dtype: Dtype,
    /// The bits of the operand at each end.
    first: u64,
    last: u64,
    /// The error on the top line, as a power of ten.
    top: i32,
}

impl Axes {
    fn new(plot: &Plot) -> Self {
        let marks = plot.marks.iter().map(|mark| &mark.point);
        let errors = plot.samples.iter().chain(marks).map(|point| point.error);
        let largest = errors
            .filter(|&error| error < f64::MAX)
            .fold(10.0, f64::max);
        Self {
            dtype: plot.dtype,
            first: plot.dtype.at_ordinal(*plot.operands.start()),
            last: plot.dtype.at_ordinal(*plot.operands.end()),
            top: (largest.log10().ceil() as i32).min(CEILING),
        }
    }

    fn x(&self, bits: u64) -> f64 {
        self.x_of_ordinal(self.dtype.ordinal(bits))
    }

    fn x_of_ordinal(&self, ordinal: i128) -> f64 {
        let least = self.dtype.ordinal(self.first);
        let span = (self.dtype.ordinal(self.last) - least).max(1);
        let offset = (ordinal - least).clamp(0, span);
        (LEFT + (RIGHT - LEFT) * offset as f64 / span as f64).round()
    }

    /// For an error of ten to this power.
    fn y(&self, power: f64) -> f64 {
        let offset = power.clamp(FLOOR.into(), self.top.into()) - f64::from(FLOOR);
        (BOTTOM - (BOTTOM - TOP) * offset / f64::from(self.top - FLOOR)).round()
    }

    /// The two ends, and 0, 1 and -1 where there is room.
    fn ticks(&self) -> Vec<u64> {
        let mut ticks = vec![self.first, self.last];
        for value in [0.0, 1.0, -1.0] {
            let bits = self.dtype.nearest(value);
            let x = self.x(bits);
            let is_apart = |&tick: &u64| (self.x(tick) - x).abs() > TICK_ROOM;
            if (LEFT..RIGHT).contains(&x) && ticks.iter().all(is_apart) {
                ticks.push(bits);
            }
        }
        ticks
    }
}

impl<'a> Plot<'a> {
    /// There is at least one sample, and they are in order.
    pub fn of_samples(dtype: Dtype, samples: &'a [Point]) -> Self {
        let first = dtype.ordinal(samples[0].operand);
        let last = dtype.ordinal(samples[samples.len() - 1].operand);
        Self {
            dtype,
            operands: first..=last,
            samples,
            marks: Vec::new(),
            shaded: Vec::new(),
        }
    }

    pub fn render(&self) -> Markup {
        let axes = Axes::new(self);
        html! {
            svg viewBox="0 0 420 184" role="img" aria-label="Error in ULP against the first operand" {
                @for span in &self.shaded {
                    @let left = axes.x_of_ordinal(*span.start());
                    @let width = (axes.x_of_ordinal(*span.end()) - left).max(1.0);
                    rect x=(left) y=(TOP) width=(width) height=(BOTTOM - TOP) {}
                }
                (grid(&axes))
                @for point in self.samples {
                    @let power = point.error.log10();
                    @let is_over = power > f64::from(axes.top);
                    circle.over[is_over] cx=(axes.x(point.operand)) cy=(axes.y(power)) r="2" {}
                }
                @for Mark { point, text } in &self.marks {
                    @let y = axes.y(point.error.log10());
                    circle.mark cx=(axes.x(point.operand)) cy=(y) r="5" { title { (text) } }
                }
            }
        }
    }
}

fn grid(axes: &Axes) -> Markup {
    let step = if axes.top > 5 { 2 } else { 1 };
    html! {
        text x="2" y="12" { "ULP" }
        @for power in (FLOOR..=axes.top).rev().step_by(step) {
            @let y = axes.y(power.into());
            line x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
            text x=(LEFT - 6.0) y=(y + 4.0) text-anchor="end" { (error_label(power)) }
        }
        @for tick in axes.ticks() {
            @let x = axes.x(tick);
            @let label = operand_label(axes.dtype.to_f64(tick));
            line x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM + 4.0) {}
            text x=(x) y=(BOTTOM + 18.0) text-anchor="middle" { (label) }
        }
    }
}

fn error_label(power: i32) -> String {
    match power {
        FLOOR => "≤0.1".into(),
        0..4 => 10i32.pow(power as u32).to_string(),
        _ => format!("1e{power}"),
    }
}

fn operand_label(value: f64) -> String {
    if value == 0.0 || (0.01..1e4).contains(&value.abs()) {
        ((value * 100.0).round() / 100.0).to_string()
    } else {
        format!("{value:.0e}")
    }
}
