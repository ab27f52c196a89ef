//! Aiming: one operand is rebuilt from the others, so that a node lands on or beside a target.

mod solve;
mod targets;

use std::sync::OnceLock;

use solve::{Curve, Inverse, Values};
use targets::{AimPoint, Goal};

use super::graph::{Graph, NodeId, OperandSet};
use crate::number::lanes::{self, LANES, Lanes, fill, vectorised};
use crate::number::{Dtype, Format, power_of_two};

/// Memory that [`Formula::aim`](super::Formula::aim) reuses. One serves any formula.
#[derive(Default)]
pub struct AimScratch {
    values: Values,
}

#[derive(Debug)]
pub struct Aims {
    /// The formula's graph, with the nodes that the targets add.
    graph: Graph,
    aims: Vec<SolvedAim>,
}

#[derive(Debug)]
struct SolvedAim {
    target: AimPoint,
    /// The operand to rebuild.
    operand: usize,
    method: SolvingMethod,
}

#[derive(Debug)]
enum SolvingMethod {
    Invert(Vec<Inverse>),
    /// The target has one operand and fixed goals, so its solutions are found once, on first use.
    Roots(OnceLock<Vec<f64>>),
    Secant,
}

/// One lane's random bits, as the independent choices that are made from them.
#[derive(Clone, Copy)]
struct Noise(u64);

impl Noise {
    #[inline(always)]
    fn field(self, start: u32, bits: u32) -> u64 {
        self.0 >> start & ((1 << bits) - 1)
    }

    /// How many values of the dtype to miss by. Half of the lanes do not miss.
    #[inline(always)]
    fn miss(self) -> i64 {
        let distance = (self.field(0, 2) * self.field(2, 1) + 1) * self.field(3, 1);
        if self.field(4, 1) == 0 {
            distance as i64
        } else {
            -(distance as i64)
        }
    }

    #[inline(always)]
    fn is_negative_solution(self) -> bool {
        self.field(5, 1) == 1
    }

    /// How many fraction bits the other operands keep. Half of the lanes keep them all.
    #[inline(always)]
    fn kept_bits(self, format: Format) -> u64 {
        let all = u64::from(format.fraction_bits);
        if self.field(6, 1) == 0 {
            all
        } else {
            (self.field(7, 4) * (all + 2)) >> 5
        }
    }

    #[inline(always)]
    fn stays_near_drawn(self) -> bool {
        self.field(11, 2) == 0
    }

    #[inline(always)]
    fn choose(self, values: &[f64]) -> f64 {
        values[(self.field(32, 32) as usize * values.len()) >> 32]
    }

    /// A whole number of either sign and of up to `bits` bits. Short ones are the most likely.
    #[inline(always)]
    fn whole_number(self, bits: u32) -> f64 {
        let length = (self.field(13, 6) * self.field(19, 6) * u64::from(bits + 1)) >> 12;
        let fraction = f64::from((self.0 >> 32) as i32) * power_of_two(-31);
        (fraction * power_of_two(length as i32 + 1)).floor()
    }
}

impl Aims {
    pub fn new(graph: &Graph) -> Self {
        let mut graph = graph.clone();
        let mut aims = Vec::new();
        for target in targets::find(&mut graph) {
            let operands = graph.operands[target.node];
            for operand in operands.iter() {
                let is_fixed =
                    operands == OperandSet::only(operand) && matches!(target.goal, Goal::OneOf(_));
                let method = match solve::inverse_path(&graph, target.node, operand) {
                    Some(path) => SolvingMethod::Invert(path),
                    None if is_fixed => SolvingMethod::Roots(OnceLock::new()),
                    None => SolvingMethod::Secant,
                };
                aims.push(SolvedAim {
                    target: target.clone(),
                    operand,
                    method,
                });
            }
        }
        Self { graph, aims }
    }

    pub fn len(&self) -> usize {
        self.aims.len()
    }

    pub fn apply(
        &self,
        pick: usize,
        noise: &Lanes<u64>,
        block: &mut [Lanes<u64>; 4],
        scratch: &mut AimScratch,
    ) -> OperandSet {
        if self.aims.is_empty() {
            return OperandSet::default();
        }
        let aim = &self.aims[pick % self.aims.len()];
        let graph = &self.graph;
        let values = &mut scratch.values;
        if values.len() < graph.nodes.len() {
            values.resize(graph.nodes.len(), [0.0; LANES]);
        }
        let operands = graph.operands[aim.target.node];
        for index in operands.iter() {
            let dtype = &graph.inputs[index];
            if let Some(format) = dtype.format().filter(|_| index != aim.operand) {
                shorten(format, noise, &mut block[index]);
            }
            lanes::decode(dtype, &block[index], &mut values[index]);
        }
        let solutions = self.solve(aim, noise, values);
        place(
            &graph.inputs[aim.operand],
            &solutions,
            noise,
            &mut block[aim.operand],
        );
        operands
    }

    /// The operand's value in each lane, or NaN where there is none.
    fn solve(&self, aim: &SolvedAim, noise: &Lanes<u64>, values: &mut Values) -> Lanes<f64> {
        let graph = &self.graph;
        let ids: Vec<NodeId> = graph.needed_by(aim.target.node);
        let curve = Curve {
            graph,
            ids: &ids,
            operand: aim.operand,
        };
        let mut wanted = [f64::NAN; LANES];
        if let (SolvingMethod::Roots(roots), Goal::OneOf(goals)) = (&aim.method, &aim.target.goal) {
            let roots = roots.get_or_init(|| curve.roots(goals, values));
            if !roots.is_empty() {
                fill(&mut wanted, |i| Noise(noise[i]).choose(roots));
            }
            return wanted;
        }
        solve::evaluate(graph, &ids, values);
        let dtype = graph.inputs[aim.operand];
        let precision = dtype.format().map_or(dtype.bits, Format::precision);
        draw_goals(
            &aim.target.goal,
            precision,
            &values[aim.target.node],
            noise,
            &mut wanted,
        );
        let SolvingMethod::Invert(path) = &aim.method else {
            return curve.secant(values, &wanted);
        };
        let negative = noise.map(|bits| Noise(bits).is_negative_solution());
        solve::invert(graph, path, values, &negative, &mut wanted);
        wanted
    }
}

vectorised! {
    /// Clears low bits, so that sums and products of the operands can be exact in their dtype.
    fn shorten(format: Format, noise: &Lanes<u64>, operand: &mut Lanes<u64>) {
        for (bits, &noise) in operand.iter_mut().zip(noise) {
            let dropped = u64::from(format.fraction_bits) - Noise(noise).kept_bits(format);
            let exponent = (*bits & (format.sign_bit() - 1)) >> format.fraction_bits;
            // A subnormal could become zero, and NaN an infinity.
            let is_normal = (exponent > 0) & (exponent < (1 << format.exponent_bits) - 1);
            *bits = if is_normal {
                *bits >> dropped << dropped
            } else {
                *bits
            };
        }
    }
}

vectorised! {
    /// `drawn` is what the target's node comes to with the operands as they are.
    fn draw_goals(
        goal: &Goal,
        precision: u32,
        drawn: &Lanes<f64>,
        noise: &Lanes<u64>,
        out: &mut Lanes<f64>,
    ) {
        match *goal {
            Goal::OneOf(ref values) => fill(out, |i| Noise(noise[i]).choose(values)),
            Goal::Multiple { step, offset } => {
                for i in 0..LANES {
                    let noise = Noise(noise[i]);
                    let nearby = (drawn[i] / step).floor();
                    let count = if noise.stays_near_drawn() {
                        nearby
                    } else {
                        noise.whole_number(precision)
                    };
                    out[i] = (count + offset) * step;
                }
            }
            Goal::Tie(format) => {
                for i in 0..LANES {
                    // A value past the range has no tie near it, so a random one is taken.
                    let nearby = format.round(drawn[i]);
                    let any = format.decode(noise[i] >> (64 - format.bits()));
                    let value = if nearby.is_finite() & (nearby != 0.0) {
                        nearby
                    } else {
                        any
                    };
                    out[i] = value - (0.5 * format.ulp(value)).copysign(value);
                }
            }
        }
    }
}

vectorised! {
    /// Stores each solution, or a value just beside it. A lane whose solution the dtype cannot hold
    /// stays as it was drawn.
    fn place(dtype: &Dtype, solutions: &Lanes<f64>, noise: &Lanes<u64>, operand: &mut Lanes<u64>) {
        let Some(format) = dtype.format() else {
            let (least, greatest) = dtype.finite_ordinals();
            for i in 0..LANES {
                let value = solutions[i].round_ties_even();
                if (least as f64..=greatest as f64).contains(&value) {
                    let ordinal = value as i128 + i128::from(Noise(noise[i]).miss());
                    operand[i] = dtype.at_ordinal(ordinal.clamp(least, greatest));
                }
            }
            return;
        };
        let sign = format.sign_bit();
        for i in 0..LANES {
            let nearest = format.encode(solutions[i]);
            let magnitude = nearest & (sign - 1);
            let moved = (magnitude as i64).wrapping_add(Noise(noise[i]).miss());
            let moved_sign = (nearest & sign) ^ if moved < 0 { sign } else { 0 };
            let bits = moved.unsigned_abs().min(format.max_finite()) | moved_sign;
            operand[i] = if magnitude <= format.max_finite() {
                bits
            } else {
                operand[i]
            };
        }
    }
}
