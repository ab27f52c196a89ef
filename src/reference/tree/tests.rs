use arbitrary::Unstructured;

use super::Subtree;
use super::generate::tree;
use crate::number::Dtype;

fn inputs(count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| (0..rng.usize(..96)).map(|_| rng.u8(..)).collect())
}

fn trees(dtype: Dtype, count: usize) -> impl Iterator<Item = Subtree> {
    inputs(count).map(move |bytes| tree(&mut Unstructured::new(&bytes), dtype).unwrap())
}

#[test]
fn every_tree_is_total_and_reads_back() {
    for dtype in Dtype::ALL.iter().copied().filter(|dtype| dtype.is_native()) {
        for expression in trees(dtype, 500) {
            assert_eq!(
                Subtree::parse(&expression.show(dtype), dtype).unwrap(),
                expression
            );
        }
    }
    for text in [
        "trunc_divide(a, b)",
        "remainder(a, 0)",
        "trunc_divide(a, -1)",
        "left_shift(a, 32)",
        "add(a)",
        "a b",
        "exp(a)",
    ] {
        assert!(Subtree::parse(text, Dtype::I32).is_err(), "{text}");
    }
}

#[test]
fn trees_reach_the_shapes_that_folding_rules_match() {
    let texts: Vec<_> = trees(Dtype::F32, 200_000)
        .map(|expression| expression.show(Dtype::F32))
        .collect();
    for shape in ["negative(divide(negative(a), ", "floor(divide(a, 1))"] {
        assert!(texts.iter().any(|text| text.contains(shape)), "{shape}");
    }
    let cancels = |text: &String| {
        let (factor, rest) = text
            .split_once("divide(multiply(a, ")?
            .1
            .split_once("), ")?;
        (factor.parse::<f32>().is_ok() && rest.strip_prefix(factor)?.starts_with(')')).then_some(())
    };
    assert!(texts.iter().find_map(cancels).is_some(), "(a * c) / c");
}
