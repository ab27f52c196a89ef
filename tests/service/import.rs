//! `ulpfuzz triage import`

use crate::project::{FLOORS, Project, TRUNCATES, assert_has};

const IMPORT: &str =
    "triage import artifacts --op floor --dtype f32 --range a=-100..-1 --kernel own.glsl";

#[test]
fn artifacts_become_one_finding_and_are_known_again_by_hash() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    let mut rng = fastrand::Rng::with_seed(1);
    for name in ["crash-a", "crash-b", "timeout-c", "README"] {
        let recipes: Vec<_> = [0; 5]
            .into_iter()
            .chain(std::iter::repeat_with(|| rng.u8(..)).take(400))
            .collect();
        project.write(&format!("artifacts/rounding/{name}"), recipes);
    }
    let conclusions = |status| {
        let imported = project.json(IMPORT, status);
        imported["artifacts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| each["conclusion"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    for _ in 0..2 {
        assert_eq!(conclusions(1), ["reproduced", "reproduced", "cannot-tell"]);
        assert_eq!(project.finding("triage", 0)["cause"], "truncation");
    }
    project.write("own.glsl", FLOORS);
    project.write("artifacts/rounding/crash-unseen", "x");
    assert_eq!(
        conclusions(0),
        ["fixed", "fixed", "cannot-tell", "cannot-tell"]
    );
}

#[test]
fn it_asks_for_the_target_that_it_cannot_tell() {
    let project = Project::new();
    project.write("artifacts/oom-1", "x");
    assert_has(&project.text(IMPORT, 2), "--fuzz-target");
}
