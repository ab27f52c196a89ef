//! What the topics share.

use clap::Parser;
use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed};
use ulpfuzz::generate::Generator;
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Contract, Limits, Operands, Signature};

pub fn signature(op: &str, dtype: &str) -> Signature {
    Signature::new(op.parse().unwrap(), dtype.parse().unwrap()).unwrap()
}

/// The contract that these command-line options give.
pub fn contract(signature: Signature, options: &str) -> Contract {
    #[derive(Parser)]
    struct Options {
        #[command(flatten)]
        limits: Limits,
    }
    let Options { limits } =
        Options::parse_from(["ulpfuzz"].into_iter().chain(options.split_whitespace()));
    Contract::new(signature, &limits).unwrap()
}

pub fn operands(signature: Signature, words: &str) -> Operands {
    signature
        .parse_operands(&words.split_whitespace().collect::<Vec<_>>(), Dtype::parse)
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
    let any_cast = Contract::plain(signature("to_f16", dtype.name));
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
pub fn assert_oracle(signature: Signature, operands: Operands, wanted: [u64; 2]) {
    let got = ulpfuzz::oracle::expected(signature, operands);
    assert!(
        signature.same(got, wanted),
        "{} {}: the oracle gives {}, the reference {}",
        signature.dtype,
        signature.show_call(operands),
        signature.show_results(got),
        signature.show_results(wanted),
    );
}
