//! What each library's meaning lets pass, and what it does not.

use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Contract, Limits, Semantics, Signature};
use ulpfuzz::screen::Mismatch;

use crate::project::Project;

/// The libraries under which `OP DTYPE A B GOT` is right.
fn accepting(case: &str) -> String {
    let words: Vec<_> = case.split(' ').collect();
    let signature = Signature::new(words[0].parse().unwrap(), words[1].parse().unwrap()).unwrap();
    let operands = signature
        .parse_operands(&words[2..4], Dtype::parse)
        .unwrap();
    let accepts = |&semantics: &Semantics| {
        let contract = Contract::new(
            signature,
            &Limits {
                semantics: Some(semantics),
                ..Limits::default()
            },
        )
        .unwrap();
        Mismatch::confirm(
            &contract,
            operands,
            [signature.dtype.parse(words[4]).unwrap(), 0],
        )
        .is_none()
    };
    let all = [
        Semantics::Exact,
        Semantics::Numpy,
        Semantics::Torch,
        Semantics::ArrayApi,
    ];
    all.into_iter()
        .filter(accepts)
        .map(|semantics| semantics.to_string())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_library_passes_the_exact_result_and_its_own() {
    for (case, libraries) in [
        ("floor_divide f32 1 0.1 9", "exact numpy torch array-api"),
        ("floor_divide f32 1 0.1 10", "array-api"),
        ("floor_divide f32 16777222 3 5592406", "numpy torch"),
        ("floor_divide f32 inf 2 inf", "array-api"),
        ("floor_divide f32 7 7 0", ""),
        ("floor_divide bf16 560 3 187", "array-api"),
        ("floor_divide i32 -7 2 -3", ""),
        ("trunc_divide f32 1 0.1 10", "torch"),
        ("trunc_divide f32 14.999999 3 5", ""),
        ("remainder f32 -6 3 -0", "torch"),
        ("remainder f32 -7 2 -1", ""),
        ("minimum f32 -0 0 0", "numpy torch array-api"),
        ("minimum f32 0 0 -0", ""),
    ] {
        assert_eq!(accepting(case), libraries, "{case}");
    }
}

#[test]
fn semantics_hold_for_shaders_too() {
    let options = "--op floor_divide --dtype f32 --expr 'floor(a / b)' --range a=1..100,b=0.01..1 --semantics";
    let rounds_first = |semantics: &str| {
        Project::new()
            .findings(&format!("{options} {semantics}"))
            .iter()
            .any(|finding| finding["verdict"] == "kernel")
    };
    assert!(rounds_first("numpy") && !rounds_first("array-api"));
}
