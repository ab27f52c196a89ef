//! Shards, and `ulpfuzz merge`.

use crate::project::{FLOORS, Project, RUN_OWN, TRUNCATES, assert_has};

#[test]
fn order_and_repetition_make_no_difference() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    for (corpus, seed) in [("a", "--seed 1"), ("b", "--seed 2"), ("c", "--seed 3")] {
        let run = RUN_OWN
            .replace("-100..-1", "-100..-1e-30")
            .replace("--seed 1", seed);
        project.text(&format!("{run} --corpus {corpus}"), 1);
    }
    project.text("triage accept --all --note filed --corpus b", 0);
    let merged = |into: &str, steps: &[&str]| {
        steps.iter().for_each(|sources| {
            _ = project
                .command(&format!("merge {sources} --corpus {into}"))
                .output()
        });
        project.read(&format!("{into}/floor.toml"))
    };
    let first = merged("x", &["a b c"]);
    assert_eq!(merged("y", &["c", "b b", "a", "x y"]), first);
    assert_eq!(merged("z", &["c a", "b"]), first);
    let finding = project.finding("triage --corpus x --cause truncation", 0);
    assert_eq!(
        (
            &finding["note"],
            finding["examples"].as_array().unwrap().len()
        ),
        (&"filed".into(), 2)
    );
}

#[test]
fn a_stale_acceptance_does_not_hide_a_fault_that_is_back() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    project.text(RUN_OWN, 1);
    project.text("triage accept --all", 0);
    project.text("merge corpus --corpus stale", 0);
    for (kernel, status) in [(FLOORS, 0), (TRUNCATES, 1)] {
        project.write("own.glsl", kernel);
        project.text("replay", status);
    }
    assert_eq!(project.finding("merge stale", 1)["status"], "new");
}

#[test]
fn the_shards_of_a_run_add_up_and_a_missing_one_is_noticed() {
    let project = Project::new();
    let run = "run --op add --dtype i32,u32 --cases 6000 --seed 1 -j1";
    let cases = |index| {
        project.json(&format!("{run} --shard {index}/3 --corpus s{index}"), 0)["cases"]
            .as_u64()
            .unwrap()
    };
    assert_eq!((1..=3).map(cases).sum::<u64>(), 6000);
    assert_has(&project.text("merge s1 s3", 2), "lacks shard 2/3");
    assert_has(&project.text("merge s2 s4", 2), "s4 holds no findings");
    project.text("merge s2", 0);
}

#[test]
fn the_shards_of_a_sweep_join_into_the_whole() {
    let project = Project::new();
    let sweep = "sweep --op add --dtype u32 --fix b=1 --range a=1..17000000 -j1";
    (1..=2).for_each(|index| {
        _ = project.text(&format!("{sweep} --shard {index}/2 --corpus s{index}"), 0)
    });
    assert_has(&project.text("merge s2", 2), "1 of its 2 parts");
    assert_has(
        &project.text("merge s1 s2 s1", 0),
        "wrong on 0 of all 17,000,000 inputs",
    );
}

#[test]
fn shards_that_left_a_kernel_untested_do_not_merge_into_a_pass() {
    let project = Project::new();
    project.write(
        "compiler",
        "spirv-dis \"$1\" | grep -q OpISub && exit 1; cp \"$1\" \"$2\"",
    );
    let sweep = "sweep --op negative --dtype i32 --range a=0..17000000 --expr=-a --expr 0-a -j1 \
                 --via 'sh compiler {in} {out}'";
    for index in 1..=2 {
        project.text(&format!("{sweep} --shard {index}/2 --corpus s{index}"), 2);
    }
    project.text("merge s1 s2", 2);
}

#[test]
fn the_shards_of_an_earlier_text_do_not_stand_in_for_a_missing_one() {
    let project = Project::new();
    let run =
        "run --op floor --dtype f32 --kernel own.glsl --range a=1..9 --cases 2000 --seed 1 -j1";
    project.write("own.glsl", FLOORS);
    for index in 1..=2 {
        project.text(&format!("{run} --shard {index}/2 --corpus s{index}"), 0);
    }
    project.text("merge s1 s2", 0);
    project.write("own.glsl", "T kernel(T a) { return trunc(a); }");
    project.text(&format!("{run} --shard 1/2 --corpus later"), 0);
    assert_has(&project.text("merge later", 2), "lacks shard 2/2");
}
