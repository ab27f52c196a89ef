//! What a contract accepts, and how error is measured.

use crate::reference::Reference;
use crate::reference::table::oracle;
use crate::reference::test_support::{contract, operands, passes, typed_op};

#[test]
fn a_contract_accepts_up_to_its_bound_and_no_further() {
    for (op, words, options, got, accepted) in [
        ("exp2", "0.5", "", "0x3fb504f6", true),
        ("exp2", "0.5", "", "0x3fb504f7", false),
        ("exp2", "0.5", "", "0x3fb504f1", true),
        ("exp2", "0.5", "", "0x3fb504f0", false),
        ("exp2", "0.5", "--ulp 0", "0x3fb504f3", true),
        ("exp2", "0.5", "--ulp 0", "0x3fb504f4", false),
        ("exp2", "0.5", "--ulp 1e9", "nan", false),
        ("exp2", "127", "--ulp 1e9", "inf", false),
        ("divide", "7 7", "", "0.99999994", false),
        ("divide", "7 7", "--ulp 1", "0.99999994", true),
        ("floor_divide", "7 7", "--ulp 1", "0.99999994", false),
        ("sin", "0", "", "-0", false),
        ("sin", "0", "--atol 1e-9", "-0", true),
        ("gelu", "-6", "", "0", false),
        ("gelu", "-6", "--atol 6e-9", "0", true),
        ("gelu", "-6", "--atol 5e-9", "0", false),
        ("exp2", "10", "--rtol 1e-3", "1025", true),
        ("exp2", "10", "--rtol 1e-3", "1025.1", false),
        ("exp2", "10", "--rtol 1e-3 --atol 0.1", "1025.1", true),
        ("sin", "0", "--ulp 0 --rtol 0.5", "1e-45", false),
    ] {
        let typed_op = typed_op(op, "f32");
        let operands = operands(typed_op, words);
        let results = [typed_op.dtype.parse(got).unwrap(), 0];
        assert_eq!(
            passes(&contract(typed_op, options), operands, results),
            accepted,
            "{op} {words} = {got} {options}"
        );
    }
}

#[test]
fn error_is_in_fractions_of_an_ulp_of_the_true_value() {
    let typed_op = typed_op("add", "f32");
    let truth = oracle::truth(typed_op, operands(typed_op, "1.5 0x1p-25"));
    let error = |got: &str| {
        truth.error(
            typed_op.signature(),
            [typed_op.dtype.parse(got).unwrap(), 0],
        )
    };
    assert_eq!(
        [error("1.5"), error("0x1.800002p0"), error("inf")],
        [Some(0.25), Some(0.75), None]
    );
}
