//! How fast MPFR alone computes results, on all cores, with no device and no comparison.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use rug::float::Round;
use rug::ops::AssignRound;
use rug::{Assign, Float};
use ulpfuzz::generate::Generator;
use ulpfuzz::op::{Contract, Op, Operands, Signature};
use ulpfuzz::oracle;

const SPELL: Duration = Duration::from_millis(100);

pub fn rate(signature: Signature) -> Result<f64> {
    let cases = Generator::new(&Contract::plain(signature))?.sample(
        &mut fastrand::Rng::with_seed(1),
        4096,
        4,
    );
    let cores = std::thread::available_parallelism()?.get();
    let on_all_cores = |_| {
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..cores)
                .map(|_| scope.spawn(|| one_core(signature, &cases)))
                .collect();
            threads
                .into_iter()
                .filter_map(|thread| thread.join().ok())
                .sum()
        })
    };
    // The best of three, since in a short spell two threads may share a core.
    Ok((0..3).map(on_all_cores).fold(0.0, f64::max))
}

/// Division and rounding get the barest MPFR calls on reused values, which is less work than a right answer takes.
/// Other ops get the oracle.
fn one_core(signature: Signature, cases: &[Operands]) -> f64 {
    let dtype = signature.dtype;
    let [mut a, mut b, mut result] = [(); 3].map(|()| {
        Float::new(
            dtype
                .format()
                .map_or(dtype.bits, |format| format.precision()),
        )
    });
    let (start, mut done) = (Instant::now(), 0);
    while start.elapsed() < SPELL {
        for &operands in cases {
            a.assign(dtype.to_f64(operands[0]));
            if signature.arity() > 1 {
                b.assign(dtype.to_f64(operands[1]));
            }
            match signature.op {
                Op::Divide => result.assign(&a / &b),
                Op::FloorDivide | Op::TruncDivide | Op::CeilDivide => {
                    result.assign_round(&a / &b, Round::Down);
                    result.floor_mut();
                }
                Op::Remainder | Op::Fmod | Op::Divmod => result.assign(&a % &b),
                Op::Floor | Op::Ceil | Op::Trunc | Op::Round | Op::RoundAway => {
                    result.assign(a.floor_ref())
                }
                _ => _ = black_box(oracle::expected(signature, operands)),
            }
            black_box(result.to_f64());
        }
        done += cases.len();
    }
    done as f64 / start.elapsed().as_secs_f64()
}
