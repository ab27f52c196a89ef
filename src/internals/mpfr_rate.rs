//! How fast MPFR alone computes results, on all cores, with no device and no comparison.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use rug::float::Round;
use rug::ops::AssignRound;
use rug::{Assign, Float};

use crate::generate::Generator;
use crate::reference::table::Op;
use crate::reference::{Contract, Operands};

const PERIOD: Duration = Duration::from_millis(100);

/// Cases a second. It is the best of three, since for a short time two threads may share a core.
pub fn mpfr_rate(op: &str, dtype: &str) -> Result<f64> {
    let contract = super::contract(op, dtype)?;
    let cases = Generator::new(&contract)?.sample(&mut Rng::with_seed(1), 4096, 4);
    let cores = std::thread::available_parallelism()?.get();
    let rates = (0..3).map(|_| on_cores(cores, &contract, &cases));
    Ok(rates.fold(0.0, f64::max))
}

fn on_cores(cores: usize, contract: &Contract, cases: &[Operands]) -> f64 {
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for _ in 0..cores {
            threads.push(scope.spawn(|| on_one_core(contract, cases)));
        }
        let rates = threads.into_iter().filter_map(|thread| thread.join().ok());
        rates.sum()
    })
}

/// Division and rounding get the barest MPFR calls on reused values, which is less work than a
/// right answer takes. Other ops get the oracle.
fn on_one_core(contract: &Contract, cases: &[Operands]) -> f64 {
    let op = Op::named(&contract.label.op);
    let dtype = contract.label.dtype;
    let precision = dtype
        .format()
        .map_or(dtype.bits, |format| format.precision());
    let mut a = Float::new(precision);
    let mut b = Float::new(precision);
    let mut result = Float::new(precision);
    let start = Instant::now();
    let mut done = 0;
    while start.elapsed() < PERIOD {
        for &operands in cases {
            a.assign(dtype.to_f64(operands[0]));
            if contract.signature.arity() > 1 {
                b.assign(dtype.to_f64(operands[1]));
            }
            match op {
                Some(Op::Divide) => result.assign(&a / &b),
                Some(Op::FloorDivide | Op::TruncDivide | Op::CeilDivide) => {
                    result.assign_round(&a / &b, Round::Down);
                    result.floor_mut();
                }
                Some(Op::Remainder | Op::Fmod | Op::Divmod) => result.assign(&a % &b),
                Some(Op::Floor | Op::Ceil | Op::Trunc | Op::Round | Op::RoundAway) => {
                    result.assign(a.floor_ref())
                }
                _ => _ = black_box(contract.expected(operands)),
            }
            black_box(result.to_f64());
        }
        done += cases.len();
    }
    done as f64 / start.elapsed().as_secs_f64()
}
