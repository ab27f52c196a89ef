//! Cases for one program. A wrong rule mostly shows at the program's own constants, at what they
//! make together, and at the ends of its dtypes.

use fastrand::Rng;

use super::syntax::{GeneratedProgram, Node, VALUE_OPERANDS};
use crate::number::Dtype;
use crate::reference::{NO_OPERANDS, Operands};

impl GeneratedProgram {
    /// Values for `a`, `b` and `c`. The program need not be defined for them.
    pub fn draw_cases(&self, rng: &mut Rng, count: usize) -> Vec<Operands> {
        let pool = Pool::of(self);
        let mut cases = Vec::new();
        for _ in 0..count {
            let mut case = NO_OPERANDS;
            for index in 0..VALUE_OPERANDS {
                let bits = match index > 0 && rng.u8(..8) == 0 {
                    true => case[rng.usize(..index)],
                    false => pool.draw(rng),
                };
                let nudge = [0, 0, 0, 0, 1, -1][rng.usize(..6)];
                case[index] = pool.dtype.at_ordinal(pool.dtype.ordinal(bits) + nudge);
            }
            cases.push(case);
        }
        cases
    }
}

struct Pool {
    /// The operands'.
    dtype: Dtype,
    /// Never empty.
    constants: Vec<(Dtype, u64)>,
    /// Those of all its values. Never empty.
    dtypes: Vec<Dtype>,
}

impl Pool {
    fn of(program: &GeneratedProgram) -> Self {
        let dtype = program.dtype();
        let mut constants = vec![(dtype, dtype.nearest(1.0))];
        let mut dtypes = vec![dtype];
        for node in program.nodes().into_iter().filter(|it| !it.ty.is_bool()) {
            dtypes.push(node.ty.dtype);
            if let Node::Literal(bits) | Node::Spec(bits) = node.node {
                constants.push((node.ty.dtype, bits));
            }
        }
        dtypes.sort();
        dtypes.dedup();
        Self {
            dtype,
            constants,
            dtypes,
        }
    }

    fn draw(&self, rng: &mut Rng) -> u64 {
        if self.dtype.is_float() {
            self.draw_float(rng)
        } else {
            self.dtype.at_ordinal(self.draw_integer(rng))
        }
    }

    fn constant(&self, rng: &mut Rng) -> (Dtype, u64) {
        self.constants[rng.usize(..self.constants.len())]
    }

    fn whole_constant(&self, rng: &mut Rng) -> i128 {
        let (dtype, bits) = self.constant(rng);
        match dtype.is_float() {
            true => (dtype.to_f64(bits) as i64).into(),
            false => dtype.ordinal(bits),
        }
    }

    /// Where one of the dtypes wraps or, for a float, starts to skip whole numbers.
    fn boundary(&self, rng: &mut Rng) -> i128 {
        let dtype = self.dtypes[rng.usize(..self.dtypes.len())];
        let bits = dtype.format().map_or(dtype.bits, |it| it.fraction_bits + 2);
        let half = 1i128 << (bits - 1);
        [half, -half, half - 1, 2 * half - 1][rng.usize(..4)]
    }

    fn draw_integer(&self, rng: &mut Rng) -> i128 {
        let first = self.whole_constant(rng);
        let second = self.whole_constant(rng);
        let boundary = self.boundary(rng);
        let small = rng.i128(-4..=8);
        let random = i128::from(rng.u64(..));
        match rng.u8(..20) {
            0 | 1 => first,
            2 => -first,
            3 => [first + second, first - second, first ^ second][rng.usize(..3)],
            4 => first.wrapping_mul([second, small][rng.usize(..2)]),
            5 => boundary - first,
            6 => boundary.checked_div(first).unwrap_or(boundary),
            7 => [1 << (first & 63), boundary >> (first & 63)][rng.usize(..2)],
            8..11 => boundary,
            11..14 => small,
            14 => [1, -1][rng.usize(..2)] << rng.u32(..self.dtype.bits),
            15 => rng.i128(0..=self.dtype.bits.into()),
            // What a cast to a narrower dtype drops.
            16 => (random << (8 << rng.u32(..3))) + [first, small, boundary][rng.usize(..3)],
            17 => random >> rng.u32(..64),
            _ => random,
        }
    }

    fn draw_float(&self, rng: &mut Rng) -> u64 {
        let dtype = self.dtype;
        let mut constant = || {
            let (dtype, bits) = self.constant(rng);
            dtype.to_f64(bits)
        };
        let first = constant();
        let second = constant();
        let small = f64::from(rng.i32(-8..=8));
        let (_, greatest) = dtype.finite_ordinals();
        let value = match rng.u8(..16) {
            0 | 1 => first,
            2 => -first,
            3 => [first + second, first - second, first / second][rng.usize(..3)],
            4 => first * [second, small][rng.usize(..2)],
            5..8 => small,
            8 | 9 => small / 4.0,
            10 => self.boundary(rng) as f64,
            11 | 12 => (rng.f64() - 0.5) * f64::from(rng.i32(-8..30)).exp2(),
            13 => [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN][rng.usize(..5)],
            14 => return dtype.at_ordinal([greatest, -1 - greatest, 1][rng.usize(..3)]),
            _ => return rng.u64(..) & dtype.mask(),
        };
        dtype.nearest(value)
    }
}
