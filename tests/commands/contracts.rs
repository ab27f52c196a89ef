//! Tolerances, ranges and pinned operands.

use crate::support::{Project, find};

fn value(word: &serde_json::Value) -> f32 {
    f32::from_bits(u32::from_str_radix(&word.as_str().unwrap()[2..], 16).unwrap())
}

#[test]
fn a_good_gelu_passes_only_an_absolute_contract() {
    let project = Project::new();
    let line =
        "run --op gelu --dtype f32 --kernel one-plus-erf --range a=-8..8 --cases 100000 --seed 1";
    find(&project.findings(line), "kernel inaccurate");
    let within = project.run(&format!("{line} --atol 2e-6"));
    assert_eq!(within.code, 0, "{}", within.stdout);
    assert!(within.stdout.contains("within --range a=-8..8 --atol 2e-6"));
}

#[test]
fn limits_bind_the_shrinker_too() {
    let findings = Project::new()
        .findings("run --op floor_divide --dtype f32 --expr 'a / b' --range a=100..200 --fix b=7 --cases 20000");
    assert_eq!(
        findings[0]["examples"][0]["text"],
        "100 // 7 = 14.285714, expected 14"
    );
    for example in findings
        .iter()
        .flat_map(|finding| finding["examples"].as_array().unwrap())
    {
        assert!(
            (100.0..=200.0).contains(&value(&example["inputs"][0]))
                && value(&example["inputs"][1]) == 7.0
        );
    }
}

#[test]
fn nan_for_a_finite_answer_is_a_finding_of_its_own() {
    let findings = Project::new().findings(
        "run --op tanh --dtype f32 --expr '(exp(2.0 * a) - 1.0) / (exp(2.0 * a) + 1.0)' --finite --cases 50000",
    );
    find(&findings, "kernel nan-result: tanh(45) = nan, expected 1");
    find(&findings, "kernel inaccurate");
}

#[test]
fn the_search_climbs_to_a_narrow_peak_and_a_clearly_larger_error_is_new_again() {
    let project = Project::new();
    let run = |height: u32| {
        let bump = format!("uint({height}.0 / (1.0 + 2000.0 * abs(a - 1.2345678)))");
        project.write(
            "k.glsl",
            format!("T kernel(T a) {{ return uintBitsToFloat(floatBitsToUint(sqrt(a)) + 4u + {bump}); }}"),
        );
        project.json("run --op sqrt --dtype f32 --kernel k.glsl --range a=1..1000 --ulp 2 --cases 200000 --seed 1")
    };
    let largest = run(1000)["tested"][0]["largest_error"].clone();
    assert!(
        (995.0..1005.0).contains(&largest["ulp"].as_f64().unwrap()),
        "{largest}"
    );
    assert!((value(&largest["inputs"][0]) - 1.2345678).abs() < 1e-5);
    project.run("triage accept --all");
    assert_eq!(run(1500)["findings"][0]["status"], "known");
    assert_eq!(run(9000)["findings"][0]["status"], "new");
}
