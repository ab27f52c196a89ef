//! What the tests of numbers, references and generators share.

use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed};

use super::table::{Op, TypedOp, oracle};
use super::{Checked, Contract, Limits, Operands, Reference, Results};
use crate::generate::Generator;
use crate::number::Dtype;

pub fn typed_op(op: &str, dtype: &str) -> TypedOp {
    TypedOp::new(Op::named(op).unwrap(), dtype.parse().unwrap()).unwrap()
}

/// The contract that these command-line options give.
pub fn contract(typed_op: TypedOp, options: &str) -> Contract {
    let mut limits = Limits::default();
    let mut words = options.split_whitespace();
    while let Some(option) = words.next() {
        match option {
            "--finite" => limits.finite = true,
            "--fix" => limits.fix.extend(words.next().map(String::from)),
            "--range" => limits.range.extend(words.next().map(String::from)),
            "--ulp" => limits.ulp = words.next().unwrap().parse().ok(),
            "--atol" => limits.atol = words.next().unwrap().parse().ok(),
            "--rtol" => limits.rtol = words.next().unwrap().parse().ok(),
            _ => panic!("{option} is not a limit"),
        }
    }
    Contract::new(typed_op.label(), &limits).unwrap()
}

pub fn plain(typed_op: TypedOp) -> Contract {
    contract(typed_op, "")
}

pub fn passes(contract: &Contract, operands: Operands, got: Results) -> bool {
    matches!(contract.check(operands, got), Checked::Right(_))
}

pub fn operands(typed_op: TypedOp, words: &str) -> Operands {
    let words: Vec<_> = words.split_whitespace().collect();
    plain(typed_op)
        .parse_operands(&words, Dtype::parse)
        .unwrap()
}

/// Seeded cases from all of the generator's pools.
pub fn cases(contract: &Contract, count: usize) -> Vec<Operands> {
    Generator::new(contract)
        .unwrap()
        .sample(&mut Rng::with_seed(1), count, 16)
}

pub fn floats() -> impl Iterator<Item = Dtype> {
    Dtype::ALL.iter().copied().filter(|dtype| dtype.is_float())
}

/// Every value of a narrow dtype, and a seeded sample of a wide one.
pub fn values(dtype: Dtype) -> Vec<u64> {
    if dtype.bits <= 16 {
        return (0..=dtype.mask()).collect();
    }
    let any_cast = plain(typed_op("to_f16", dtype.name));
    cases(&any_cast, 20_000)
        .into_iter()
        .map(|[bits, ..]| bits)
        .collect()
}

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

#[track_caller]
pub fn assert_oracle(typed_op: TypedOp, operands: Operands, wanted: Results) {
    let got = oracle::expected(typed_op, operands);
    let signature = typed_op.signature();
    assert!(
        signature.same(got, wanted),
        "{} {}: the oracle gives {}, the reference {}",
        typed_op.dtype,
        typed_op.show_call(operands),
        signature.show_results(got),
        signature.show_results(wanted),
    );
}
