use std::path::Path;

use super::{caret, conditions, error_size, one_line, render};
use crate::corpus::{
    Bug, Comparison, Event, Example, Finding, Forms, Measurement, Outcome, RegionFailures, Status,
    UserKernel,
};
use crate::device::DeviceId;
use crate::kernel::{Form, Mode, Source};
use crate::reference::{Cause, Contract, Label, Limits, Region};
use crate::report::listing;
use crate::run::replay::ReplayState;
use crate::spirv::Location;
use crate::triage::{Class, Culprit, Verdict};

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

/// `case` is the operands and then the wrong result.
fn example(contract: &Contract, case: &str) -> Example {
    let mut words = words(case);
    let got = contract.signature.output(0).parse(&words.pop().unwrap());
    let operands = contract.parse_operands(&words, |dtype, word| dtype.parse(word));
    let operands = operands.unwrap();
    Example {
        index: None,
        region: contract.region(operands),
        form: Form::buffers(words.len(), Mode::default()),
        operands,
        expected: contract.expected(operands),
        got: Some([got.unwrap(), 0]),
        largest_error: None,
    }
}

/// A fault of a user's kernel, with no culprit.
fn finding(op: &str, dtype: &str, case: &str) -> Finding {
    let label = Label {
        op: op.parse().unwrap(),
        dtype: dtype.parse().unwrap(),
    };
    let contract = Contract::new(label, &Limits::default()).unwrap();
    Finding {
        id: String::new(),
        configuration: String::new(),
        kernel: "own.glsl".into(),
        class: Class {
            verdict: Verdict::Kernel,
            cause: Cause::WrongValue,
        },
        part: 0,
        status: Status::New,
        note: None,
        reopened: None,
        reason: "the reason".into(),
        culprit: None,
        examples: vec![example(&contract, case)],
        worst: None,
        forms: Forms::default(),
        history: vec![Event {
            device: DeviceId {
                key: "card".into(),
                version: "1.0".into(),
            },
            outcome: Outcome::Fails,
        }],
        user_kernel: Some(UserKernel {
            origin: Source::Glsl("own.glsl".into()).into(),
            copy: String::new(),
            digest: None,
        }),
        artifacts: Vec::new(),
        measurements: Vec::new(),
        as_accepted: None,
        comparison: Comparison::NotMade,
        filed_under: None,
        sets_severity: false,
        is_split: false,
        former_kernel: None,
        short_device_keys: false,
        contract,
    }
}

fn overflowing_tanh(dtype: &str) -> Finding {
    let mut finding = finding("tanh", dtype, "44 0.5");
    finding.worst = Some(example(&finding.contract, "50 nan"));
    finding.culprit = Some(Culprit {
        fault: "Exp overflows".into(),
        stage: None,
        instruction: Some("Exp".into()),
        operands: words("88"),
        result: Some("inf".into()),
        exact: Some("1.65e38".into()),
        location: Some(Location {
            repeats: None,
            file: "own.glsl".into(),
            line: 4,
            text: "  T e = exp(2.0 * a);".into(),
        }),
    });
    finding.measurements.push(Measurement {
        device: finding.last_failure().clone(),
        form: finding.examples[0].form,
        case_set: String::new(),
        regions: vec![RegionFailures {
            region: Region::Ordinary,
            cases: 1000,
            failed: 300,
            median_ulp: 1.0,
            largest_ulp: 1.0,
            largest_scaled: 1.0,
        }],
        cases: Some(4000),
        ranges: vec![words("44..1000")],
    });
    finding
}

fn rendered(finding: &Finding) -> String {
    render(&Bug::group([finding])[0])
}

#[test]
fn a_bug_reads_like_a_compilers_diagnostic() {
    let findings = [overflowing_tanh("f32"), overflowing_tanh("f16")];
    let bug = &Bug::group(&findings)[0];
    let expected = "\
wrong[ID]: Exp overflows
 --> own.glsl:4:9
  |
4 |   T e = exp(2.0 * a);
  |         ^^^ Exp(88) gives inf, not 1.65e38
  |
  = in: tanh f32 own.glsl; also f16
  = simplest: tanh(44) = 0.5, expected 1 (off by 0.5, relative 0.5)
  = worst: tanh(50) = nan, expected 1
  = fails: on 300 of 4,000 cases aimed at trouble (7.5%), with a in 44..1000
  = verdict: kernel: the reason
";
    assert_eq!(render(bug).replace(&bug.id, "ID"), expected);
    assert_eq!(
        one_line(bug).replace(&bug.id, "ID"),
        "ID  wrong  kernel  own.glsl:4  Exp overflows: f32 tanh(44) = 0.5, expected 1"
    );
}

#[test]
fn a_part_shows_no_figures_of_its_whole_class() {
    let mut finding = overflowing_tanh("f32");
    finding.is_split = true;
    assert!(!rendered(&finding).contains("= fails"));
}

#[test]
fn another_fault_of_the_same_line_is_named_and_not_counted() {
    let mut inexact = overflowing_tanh("f32");
    inexact.class.cause = Cause::Inaccurate;
    inexact.examples = vec![example(&inexact.contract, "0.01 0.0099997")];
    inexact.culprit.as_mut().unwrap().fault = "Exp loses precision".into();
    let text = render(&Bug::group([&overflowing_tanh("f32"), &inexact])[0]);
    assert!(text.contains("= also: Exp loses precision: f32 tanh(0.01)"));
    assert!(text.contains("on 300 of 4,000"), "{text}");
}

#[test]
fn any_line_of_source_can_be_shown() {
    let pieces = words("exp ( ) { } ; / * - 1e- /* */ // é 漢 \u{1b}[2J \u{202e} a MAX . \u{301}");
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut finding = overflowing_tanh("f32");
    for _ in 0..100 {
        let location = finding.culprit.as_mut().unwrap().location.as_mut().unwrap();
        location.line = rng.choice([0, 1, u32::MAX]).unwrap();
        location.text.clear();
        for _ in 0..rng.choice([0, 1, 3, 10, 200]).unwrap() {
            location.text += rng.choice(&pieces).unwrap();
            location.text += rng.choice(["", "", " ", "\t", "\n"]).unwrap();
        }
        let text = rendered(&finding);
        assert!(text.contains("Exp(88)") && !text.contains(['\u{1b}', '\u{202e}']));
    }
}

#[test]
fn the_caret_is_under_the_instruction_only_where_that_is_certain() {
    for (line, instruction, expected) in [
        ("return floor(a / b); // a / b", "OpFDiv", "/"),
        ("x = exp2(a) + exp(a);", "Exp", "exp"),
        ("return -a - 1e-5;", "OpFSub", "-"),
        ("x *= y; /* y * y */", "OpFMul", "*="),
        ("return a << 1 < b;", "OpSLessThan", "<"),
        ("int i = int(a);", "OpConvertFToS", "int"),
        ("return inversesqrt(a);", "InverseSqrt", "inversesqrt"),
        ("  x = a * b * c; // why", "OpFMul", "x = a * b * c;"),
        ("x = SQUARE(a) * b;", "OpFMul", "x = SQUARE(a) * b;"),
        ("x = a + 1; y = a * a * a;", "OpFMul", "y = a * a * a;"),
        ("T f(T a) { return a; }", "OpFConvert", "return a;"),
    ] {
        assert_eq!(&line[caret::span(line, Some(instruction))], expected);
    }
}

#[test]
fn forms_are_said_in_words() {
    for (fails, passes, expected) in [
        ("any any+strict", "", ""),
        ("any", "any+strict", "only without strict float controls"),
        ("any+strict", "", "seen with strict float controls"),
        ("any", "any+maintenance8", "only without maintenance8"),
        (
            "buffer,literal literal,literal buffer,literal+strict",
            "buffer,buffer literal,buffer buffer,buffer+vec4",
            "only when b is a constant",
        ),
        (
            "buffer,literal+strict",
            "any buffer,buffer+strict",
            "only when b is a constant, and only with strict float controls",
        ),
        ("buffer,scalar", "buffer,buffer", "only when b is a scalar"),
        (
            "buffer,buffer+len67",
            "any buffer,buffer+len1",
            "seen at length 67, and not at every length",
        ),
        (
            "any buffer,buffer+len2",
            "buffer,buffer+len1",
            "the simplest case passes at length 1",
        ),
    ] {
        let mut finding = finding("divide", "f32", "7 7 2");
        finding.forms = Forms {
            fails: words(fails),
            passes: words(passes),
        };
        finding.examples[0].form = Form::named(&finding.forms.fails[0], 2)[0];
        let said = conditions::of_finding(&finding).unwrap_or_default();
        assert_eq!(said, expected, "{fails}");
    }
}

#[test]
fn a_condition_must_hold_for_every_finding_of_the_bug() {
    let mut folded = finding("divide", "f32", "7 7 2");
    folded.examples[0].form = "buffer,literal".parse().unwrap();
    folded.forms.passes = words("buffer,buffer");
    let findings = [folded, finding("divide", "f16", "7 7 2")];
    assert_eq!(conditions::of_bug(&Bug::group(&findings)[0]), None);
}

#[test]
fn an_error_is_given_by_the_measures_that_mean_something() {
    for (op, dtype, case, expected) in [
        (
            "add",
            "f32",
            "1 2 3.0000002",
            "off by 2.38e-7, relative 7.95e-8, 1 ULP",
        ),
        ("log1p", "f32", "1e-10 0", "off by 1e-10, relative 1"),
        ("sin", "f32", "0 0.25", "off by 0.25"),
        ("floor_divide", "f32", "41 41 0", "off by 1"),
        ("remainder", "i32", "-1 2 -1", "off by 2"),
        ("trunc", "f32", "-0.5 0", ""),
        ("tanh", "f32", "50 nan", ""),
    ] {
        let finding = finding(op, dtype, case);
        let said = error_size::describe(&finding.contract, &finding.examples[0]);
        assert_eq!(said.unwrap_or_default(), expected, "{op}");
    }
}

#[test]
fn a_remedy_is_given_only_where_it_is_true() {
    let mut finding = finding("remainder", "i32", "-1 2 -1");
    assert!(rendered(&finding).contains("`ulpfuzz kernel remainder i32`"));
    finding.class.verdict = Verdict::Undefined;
    assert!(!rendered(&finding).contains("maintenance8"));

    finding.class.verdict = Verdict::Permitted;
    finding.reason = "OpFAdd may be rearranged by any real-number identity".into();
    assert!(!rendered(&finding).contains("`precise`"));
    finding.forms.passes = words("any+strict");
    assert!(rendered(&finding).contains("`precise`"));

    finding.class.verdict = Verdict::Driver;
    let bugs = Bug::group([&finding]);
    let text = listing::render(&bugs, Some(Path::new("mine"))).to_string();
    assert!(text.contains(&format!("`ulpfuzz repro {} --corpus mine`", bugs[0].id)));
    assert!(!text.contains("ulpfuzz kernel"));
}

#[test]
fn an_audit_has_the_drivers_bugs_and_then_a_line_for_each_liberty() {
    let mut liberty = finding("floor_divide", "f32", "41 41 0");
    liberty.class.verdict = Verdict::Permitted;
    liberty.user_kernel = None;
    let mut accusation = finding("ceil", "f32", "1e-45 2");
    accusation.class.verdict = Verdict::Driver;
    let edge = finding("trunc", "f32", "-0.5 0");
    let bugs = Bug::group([&liberty, &accusation, &edge]);
    let text = listing::render(&bugs, Some(Path::new("corpus"))).to_string();
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[0].starts_with("edge[") && text.contains("verdict: driver"));
    assert_eq!(text.matches("= simplest").count(), 1, "{text}");
    assert!(text.contains("f32 trunc(-0.5) = 0, expected -0\n"));
    assert!(lines[lines.len() - 1].ends_with("f32 41 // 41 = 0, expected 1"));
}

#[test]
fn a_replayed_bug_is_fixed_only_when_all_its_findings_are() {
    use ReplayState::{Fixed, NotRun, StillFailing};
    assert_eq!(ReplayState::of_bug([Fixed, Fixed]), Some(Fixed));
    assert_eq!(ReplayState::of_bug([Fixed, NotRun]), Some(NotRun));
    let mixed = [Fixed, NotRun, StillFailing];
    assert_eq!(ReplayState::of_bug(mixed), Some(StillFailing));
}
