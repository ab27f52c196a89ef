//! The library as another crate calls it. Nothing here starts the ulpfuzz binary.

use std::fs;
use std::path::Path;

use ulpfuzz::{Check, Oracle};

const TRUNCATES: &str = "T kernel(T a, T b) { return a / b; }";

fn truncating() -> Check {
    Check::glsl(TRUNCATES).op("floor_divide").dtype("i32")
}

#[track_caller]
fn assert_refused(check: Check, words: &str) {
    let message = check.run().unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
#[should_panic(expected = "-1 // 2 = 0, expected -1")]
fn a_wrong_kernel_fails_the_test_with_its_shrunk_case() {
    truncating().range("b", 1..=100).assert();
}

#[test]
fn a_report_has_the_case_as_bits_and_repeats() {
    let report = truncating().option("fix", "b=2").run().unwrap();
    let failure = &report.failures()[0];
    assert_eq!(failure.operands, [0xffff_ffff, 2]);
    assert_eq!(failure.expected, [0xffff_ffff]);
    assert_eq!(failure.got, Some(vec![0]));
    assert_eq!(failure.cause, "truncation");
    assert!(!report.to_string().contains("triage"), "{report}");
    let again = truncating().option("fix", "b=2").run().unwrap();
    assert_eq!(again.failures()[0].id, failure.id);
    assert_eq!(again.cases(), report.cases());
}

#[test]
fn a_file_is_checked_against_a_formula_and_nothing_is_written() {
    let listing = |folder: &Path| fs::read_dir(folder).unwrap().count();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("square.glsl");
    fs::write(&file, "T kernel(T a) { return a * a; }").unwrap();
    let stored = listing("corpus".as_ref());
    let check = Check::file(&file).dtype("f32").range("a", -100..=100);
    let report = check.clone().formula("a ** 2").run().unwrap();
    assert!(report.passed() && report.cases() > 0, "{report}");
    assert!(!check.formula("a ** 3").run().unwrap().passed());
    assert_eq!(listing(folder.path()), 1);
    assert_eq!(listing("corpus".as_ref()), stored);
}

#[test]
fn a_whole_shader_is_checked() {
    let check = Check::file("examples/kernels/floor_divide.wgsl").op("floor_divide");
    let check = check.option("set", "count=n").cases(20_000);
    assert!(!check.run().unwrap().passed());
    check.option("set", "round_down=1").assert();
}

#[test]
fn a_finding_that_the_corpus_accepts_fails_no_check() {
    let folder = tempfile::tempdir().unwrap();
    let check = truncating().option("fix", "b=2").corpus(folder.path());
    assert!(!check.run().unwrap().passed());
    let file = folder.path().join("floor_divide.toml");
    let stored = fs::read_to_string(&file).unwrap();
    let accepted = stored.replace("status = \"new\"", "status = \"known\"\nnote = \"\"");
    fs::write(&file, accepted).unwrap();
    check.assert();
}

#[test]
fn what_cannot_be_tested_is_an_error() {
    assert_refused(
        Check::expr("a +").op("add").dtype("f32"),
        "does not compile",
    );
    assert_refused(Check::expr("a"), "meant to compute");
    assert_refused(Check::file("sound").op("floor"), "cannot find");
    assert_refused(truncating().device("absent"), "no device matches");
    assert_refused(truncating().option("ulps", 1), "no option `ulps`");
    assert_refused(truncating().cases(0), "above zero");
    assert_refused(truncating().dtype("u32").cases(1), "not tested");
    let undefined = Check::expr("a").formula("log(-1 - abs(a))").dtype("f32");
    assert_refused(undefined, "nothing was tested");
}

#[test]
fn the_oracle_gives_every_result_and_refuses_bad_cases() {
    let divmod = Oracle::op("divmod", "i8").unwrap();
    assert_eq!(divmod.evaluate(&[0xf9, 2]).unwrap(), [0xfc, 1]);
    for operands in [&[1, 0][..], &[1], &[0x100, 1]] {
        assert!(divmod.evaluate(operands).is_err(), "{operands:?}");
    }
    assert!(Oracle::op("division", "f32").is_err());
    assert!(Oracle::formula("a +", "f32").is_err());
}
