//! Expression trees.

use std::collections::HashSet;
use std::path::Path;

use arbitrary::Unstructured;
use ulpfuzz::device::vulkan::Isolated;
use ulpfuzz::device::{Backend, ShaderBackend};
use ulpfuzz::generate::tree;
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Formula, Op};
use ulpfuzz::run::fuzz::{FuzzTarget, Fuzzer};
use ulpfuzz::run::search::Selection;

use crate::project::{Project, editing_compiler};

fn inputs(count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| (0..rng.usize(..96)).map(|_| rng.u8(..)).collect())
}

fn trees(dtype: Dtype, count: usize) -> impl Iterator<Item = Formula> {
    inputs(count).map(move |bytes| tree(&mut Unstructured::new(&bytes), dtype).unwrap())
}

#[test]
fn every_tree_is_total_and_reads_back() {
    for dtype in Op::Fold.dtypes().filter(|dtype| dtype.is_native()) {
        for formula in trees(dtype, 500) {
            assert_eq!(
                Formula::parse(&formula.show(dtype), dtype).unwrap(),
                formula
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
        assert!(Formula::parse(text, Dtype::I32).is_err(), "{text}");
    }
}

#[test]
fn trees_reach_the_shapes_that_folding_rules_match() {
    let texts: Vec<_> = trees(Dtype::F32, 200_000)
        .map(|formula| formula.show(Dtype::F32))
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

#[test]
fn a_wrong_rule_is_shrunk_to_its_op_and_replays() {
    let project = Project::new();
    let via = editing_compiler(&project, "s/OpShiftRightArithmetic/OpShiftRightLogical/");
    let findings = project.findings(&format!("--op fold --dtype i32 --cases 6144 {via}"));
    assert!(
        findings
            .iter()
            .any(|finding| finding["kernel"] == "right_shift"),
        "{findings:?}"
    );
    for finding in &findings {
        assert!(
            finding["verdict"] == "compiler"
                && finding["kernel"].as_str().unwrap().contains("right_shift")
        );
    }
    let check = format!("ulpfuzz replay {} --check {via}", findings[0]["id"]);
    assert_eq!(project.execute(&check).status.code(), Some(1));
    editing_compiler(&project, "");
    assert_eq!(project.execute(&check).status.code(), Some(0));
}

#[test]
fn a_refused_tree_does_not_end_the_search_but_a_useless_compiler_does() {
    let project = Project::new();
    project.script(
        "picky",
        "if spirv-dis \"$1\" | grep -q 'OpISub\\|OpSDiv\\|OpShift'; then exit 1; fi; cp \"$1\" \"$2\"",
    );
    let run = "run --op fold --dtype i32 --seed 1 -j1 --cases 4608 --via";
    let cases = project.json(&format!("{run} './picky {{in}} {{out}}'"))["cases"]
        .as_u64()
        .unwrap();
    assert!((1536..4608).contains(&cases), "{cases}");
    project.refuses(
        &format!("{run} 'false {{in}} {{out}}'"),
        "nothing was tested",
    );
}

#[test]
fn the_fuzz_target_runs_any_bytes_on_every_dtype_and_accuses_nobody() {
    let limit = std::time::Duration::from_secs(60);
    let backend = ShaderBackend::new(
        Isolated::open(Path::new(env!("CARGO_BIN_EXE_ulpfuzz")), None, limit).unwrap(),
    );
    let selection = Selection {
        op: vec!["fold".into()],
        dtype: vec!["f32,f16,i8,u16,i64".into()],
        ..Selection::default()
    };
    let work = selection
        .work(Path::new("."), &selection.signatures().unwrap())
        .unwrap();
    let (mut fuzzer, mut reached) = (
        Fuzzer::new(FuzzTarget::Fold, &backend, &work.units),
        HashSet::new(),
    );
    for bytes in inputs(40) {
        let entry = fuzzer.run(&bytes).unwrap().unwrap();
        assert!(
            entry.findings.is_empty(),
            "on {}: {:?}",
            backend.device(),
            entry.findings
        );
        reached.extend((entry.tally.cases > 0).then_some(entry.unit));
    }
    assert_eq!(reached.len(), work.units.len());
}
