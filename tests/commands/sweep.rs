//! Exhaustive runs.

use serde_json::json;

use crate::support::{Project, find};

fn counts(summary: &serde_json::Value) -> (u64, u64, bool) {
    (
        summary["cases"].as_u64().unwrap(),
        summary["wrong"].as_u64().unwrap(),
        summary["complete"] == json!(true),
    )
}

/// The counts of a sweep that has a finding, and that exits with 2 until it is complete.
fn progress(project: &Project, line: &str) -> (u64, u64, bool) {
    let ran = project.run(&format!("{line} --json"));
    let (cases, wrong, is_complete) = counts(&serde_json::from_str(&ran.stdout).unwrap());
    assert_eq!(ran.code, if is_complete { 1 } else { 2 });
    (cases, wrong, is_complete)
}

#[test]
fn counts_are_exact() {
    let project = Project::new();
    let floors_differently = |(a, b): &(i32, i32)| a % b != 0 && (*a < 0) != (*b < 0);
    let pairs: Vec<_> = (-128..128)
        .flat_map(|a| (-128..128).map(move |b| (a, b)))
        .filter(|&pair| pair.1 != 0 && pair != (-128, -1))
        .collect();
    let expected = (
        pairs.len() as u64,
        pairs.iter().copied().filter(floors_differently).count() as u64,
        true,
    );
    assert_eq!(
        counts(&project.json("sweep --op floor_divide --dtype i8 --expr 'a / b'")),
        expected
    );
    assert_eq!(
        counts(&project.json("sweep --op add --dtype u8 --expr 'a == 3 ? a : a + b'")),
        (65_536, 255, true)
    );
    assert_eq!(
        counts(
            &project.json("sweep --op add --dtype u16 --fix a=9 --expr 'b > 65000 ? b : a + b'")
        ),
        (65_536, 535, true)
    );
    assert!(
        project
            .run("sweep --op round --dtype bf16 --kernel sound")
            .stdout
            .contains("right on all 65,536 inputs")
    );
}

#[test]
fn one_wrong_input_in_a_range_is_found() {
    let summary = Project::new()
        .json("sweep --op negative --dtype f32 --range a=1..2 --expr 'floatBitsToUint(a) == 0x3fabcdefu ? a : -a'");
    assert_eq!(counts(&summary), ((1 << 23) + 1, 1, true));
    assert_eq!(
        find(summary["findings"].as_array().unwrap(), "kernel wrong-sign")["inputs"],
        json!(["0x3fabcdef"])
    );
}

#[test]
fn an_unfinished_sweep_resumes() {
    let project = Project::new();
    let line = "sweep --op abs --dtype u32 --range a=0..40000000 --expr 'a % 10000000u == 1u ? 0u : a' -j 1";
    let cut_short = format!("{line} --time 1ms");
    assert_eq!(progress(&project, &cut_short), (1 << 24, 2, false));
    assert_eq!(progress(&project, &cut_short), (2 << 24, 4, false));
    assert_eq!(counts(&project.json(line)), (40_000_001, 4, true));
}

#[test]
fn a_sweep_of_several_kernels_resumes_after_the_finished_ones_and_starts_anew_once_done() {
    let project = Project::new();
    let line = "sweep --op abs --dtype u8 --expr 'a + 1' --expr 'a + 2' --time 1ms -j 1";
    let runs = [(); 3].map(|()| progress(&project, line));
    assert_eq!(
        runs,
        [(256, 256, false), (512, 512, true), (256, 256, false)]
    );
}

#[test]
fn a_range_past_the_dtypes_ends_stops_at_them() {
    let project = Project::new();
    assert_eq!(
        counts(&project.json("sweep --op negative --dtype f16 --range a=65472..1e5")),
        (2, 0, true)
    );
    assert_eq!(
        counts(&project.json("sweep --op negative --dtype u8 --range a=-5..2.5")),
        (3, 0, true)
    );
}

#[test]
fn a_kernel_that_is_wrong_only_at_some_lengths_is_not_right_on_all_inputs() {
    let project = Project::new();
    project.write(
        "own.py",
        "def kernel(a): return a if a.shape[0] == 7 else -a",
    );
    let swept = project
        .run("sweep --backend numpy --device cpu --op negative --dtype i8 --kernel own.py -j 1");
    assert_eq!(swept.code, 1, "{}", swept.stderr);
    assert!(
        swept.stdout.contains("wrong at some lengths") && !swept.stdout.contains("right on all")
    );
}
