//! A corpus is data: it moves between checkouts and releases, and has nothing read that is not the
//! project's.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::acceptance::{GELU, RUN_ADD, RUN_GELU, WRONG_FOR_SEVEN};
use crate::project::{Project, assert_has};

const SECRET: &str = "text_from_outside";

#[test]
fn it_moves_with_its_project_wherever_it_lies() {
    for (corpus, moved) in [
        ("tests/ulp/corpus", "tests/ulp/corpus"),
        ("../store/corpus", "../../store/corpus"),
    ] {
        let project = Project::new();
        project.write("first/shaders/add.glsl", WRONG_FOR_SEVEN);
        project.text_in("first", &format!("{RUN_ADD} --corpus {corpus}"), 1);
        project.text_in(
            "first",
            &format!("triage accept --all --corpus {corpus}"),
            0,
        );
        fs::create_dir(project.path("deeper")).unwrap();
        fs::rename(project.path("first"), project.path("deeper/second")).unwrap();
        project.text_in("deeper/second", &format!("{RUN_ADD} --corpus {moved}"), 0);
        assert!(
            !project
                .text_in("deeper/second", &format!("replay --corpus {moved}"), 0)
                .contains("stored copy")
        );
    }
}

#[test]
fn a_kernel_has_one_name_from_a_subfolder_too() {
    let project = Project::new();
    project.write("shaders/add.glsl", WRONG_FOR_SEVEN);
    project.accept_baseline(RUN_ADD);
    project.text_in(
        "shaders",
        &format!("{} --corpus ../corpus", RUN_ADD.replace("shaders/", "")),
        0,
    );
}

#[test]
fn it_has_no_file_read_that_is_outside_the_project() {
    let project = Project::new();
    let secret = project.path("secret").display().to_string();
    project.write("secret", format!("{SECRET} = 1"));
    project.write("inside/.hidden", format!("{SECRET} = 1"));
    symlink(&secret, project.path("inside/link.glsl")).unwrap();
    let honest = include_str!("version-1/add.toml");
    let origin = "file = \"shaders/add.glsl\"";
    let include = |file: &str| {
        honest.replace(
            "uint kernel(",
            &format!("#include \"{file}\"\nuint kernel("),
        )
    };
    let mut corpora: Vec<_> = [&secret, "../secret", "link.glsl", ".hidden"]
        .into_iter()
        .flat_map(|file| {
            [
                honest.replace(origin, &format!("file = \"{file}\"")),
                include(file),
            ]
        })
        .collect();
    corpora.push(honest.replace(
        origin,
        &format!("expr = '''a + b\n#include \"{secret}\"\n'''"),
    ));
    corpora.push(honest.replace(
        origin,
        &format!("{origin}\ndefine = ['''X=1\n#include \"{secret}\"''']"),
    ));
    let assert_no_leak = || {
        for command in ["replay", "repro ID --out bug", RUN_ADD] {
            let id = honest.split('"').nth(1).unwrap();
            let output = project
                .command(&command.replace("ID", id))
                .current_dir(project.path("inside"))
                .output();
            assert!(
                !format!("{:?}", output.unwrap()).contains(SECRET),
                "{command}"
            );
        }
        let mut search = project.program("grep");
        assert_eq!(
            search
                .args(["-r", "--exclude=.hidden", SECRET, "inside"])
                .status()
                .unwrap()
                .code(),
            Some(1)
        );
        let _ = fs::remove_dir_all(project.path("inside/bug"));
    };
    for corpus in corpora {
        assert_ne!(corpus, honest);
        project.write("inside/corpus/add.toml", corpus);
        assert_no_leak();
    }
    fs::remove_file(project.path("inside/corpus/add.toml")).unwrap();
    symlink(&secret, project.path("inside/corpus/add.toml")).unwrap();
    assert_no_leak();
    assert_has(&project.text_in("inside", "triage", 2), "a link");
}

/// A project whose corpus the first release wrote, into the folder `holder`.
fn version_1(holder: &str) -> Project {
    let project = Project::new();
    project.write(&format!("{holder}shaders/add.glsl"), WRONG_FOR_SEVEN);
    project.write(&format!("{holder}shaders/gelu.glsl"), GELU);
    project.write(
        &format!("{holder}corpus/add.toml"),
        include_str!("version-1/add.toml"),
    );
    project.write(
        &format!("{holder}corpus/floor.toml"),
        include_str!("version-1/floor.toml"),
    );
    project.write(
        &format!("{holder}corpus/gelu_tanh.toml"),
        include_str!("version-1/gelu_tanh.toml"),
    );
    project
}

#[test]
fn version_1_keeps_every_id_note_status_and_example_when_it_is_rewritten() {
    let project = version_1("");
    let before = project.json("triage", 0)["findings"].take();
    assert_eq!(
        before.as_array().unwrap().len(),
        project.read_all("corpus").matches("[[finding]]").count()
    );
    project.text("merge corpus --corpus rewritten", 1);
    assert!(
        project
            .read("rewritten/gelu_tanh.toml")
            .starts_with("version = 2")
    );
    assert_eq!(
        project.json("triage --corpus rewritten", 0)["findings"],
        before
    );
    for finding in before.as_array().unwrap() {
        let id = finding["id"].as_str().unwrap();
        assert_has(&project.read_all("corpus"), id);
        assert_eq!(
            finding["note"],
            if finding["op"] == "floor" {
                Value::Null
            } else {
                "filed as 12".into()
            }
        );
        project.text(&format!("replay {id} --check --corpus rewritten"), 1);
        project.text(&format!("repro {id} --out bug-{id} --corpus rewritten"), 0);
    }
}

#[test]
fn a_version_1_baseline_passes_until_its_kernel_is_worse() {
    for holder in ["", "tests/"] {
        for (run, file, worse) in [
            (
                RUN_ADD,
                "add",
                WRONG_FOR_SEVEN.replace("a == 7u", "a >= 7u"),
            ),
            (RUN_GELU, "gelu", GELU.replace("0.044715", "0.44715")),
        ] {
            let run = format!(
                "{} --corpus {holder}corpus",
                run.replace("shaders/", &format!("{holder}shaders/"))
            );
            let project = version_1(holder);
            let unchanged = project.json(&run, 0);
            assert_has(
                &version_1("").read_all("corpus"),
                unchanged["findings"][0]["id"].as_str().unwrap(),
            );
            project.text(&run, 0);
            let project = version_1(holder);
            project.write(&format!("{holder}shaders/{file}.glsl"), worse);
            assert_has(&project.text(&run, 1), "it was accepted as: filed as 12");
        }
    }
}

#[test]
fn thousands_of_findings_merge_and_list_whole() {
    let project = Project::new();
    let one = include_str!("version-1/floor.toml").trim_start_matches("version = 1");
    let id = one.split('"').nth(1).unwrap();
    let copy = |index: usize| {
        let key = format!("k{index}\nfloor\nf32\nkernel\ntruncation");
        let own_id = &sha1_smol::Sha1::from(key).digest().to_string()[..12];
        one.replace(id, own_id)
            .replace("kernel = \"trunc(a)\"", &format!("kernel = \"k{index}\""))
    };
    project.write(
        "big/floor.toml",
        (0..3000)
            .map(copy)
            .fold("version = 1".to_owned(), |all, next| all + &next),
    );
    project.text("merge big big", 1);
    assert_has(
        &project.text("triage accept --all", 0),
        "accepted 3,000 bugs",
    );
}

#[test]
fn a_nested_version_1_corpus_finds_its_kernels_in_another_checkout() {
    let project = Project::new();
    let stored = include_str!("version-1/add.toml");
    project.write(
        "tests/corpus/add.toml",
        stored.replace("file = \"shaders/", "file = \"/elsewhere/checkout/shaders/"),
    );
    project.write("shaders/add.glsl", WRONG_FOR_SEVEN);
    let run = project.json(&format!("{RUN_ADD} --corpus tests/corpus"), 0);
    assert_eq!(run["findings"][0]["id"], "8263ed350be2");
}

#[test]
fn a_version_1_id_is_not_given_to_another_configuration() {
    let project = version_1("");
    let stored = project.read("corpus/add.toml");
    let limited = "[finding.limits]\nrange = ['a=1..9']\n\n[finding.source]\n";
    project.write(
        "corpus/add.toml",
        stored.replace("[finding.source]\n", limited),
    );
    let id = project.json(RUN_ADD, 1)["findings"][0]["id"].take();
    assert_ne!(id, "8263ed350be2");
    project.text(&format!("triage accept {}", id.as_str().unwrap()), 0);
    project.text("triage reopen 8263ed350be2", 0);
    project.text(RUN_ADD, 0);
}

#[test]
fn replay_does_not_pass_a_copy_in_place_of_a_file_that_it_may_not_read() {
    let project = Project::new();
    project.write(".ci/add.glsl", WRONG_FOR_SEVEN);
    project.accept_baseline(&RUN_ADD.replace("shaders/", ".ci/"));
    project.write(".ci/add.glsl", "T kernel(T a, T b) { return a * b; }");
    assert_has(&project.text("replay", 2), "--kernel");
}

#[test]
fn a_kernel_with_includes_from_outside_is_reproduced_from_its_copy() {
    let project = Project::new();
    project.write("lib/offset.glsl", "#define OFFSET 100u");
    let kernel = WRONG_FOR_SEVEN.replace("100u", "OFFSET");
    project.write(
        "inside/shaders/add.glsl",
        format!("#include \"offset.glsl\"\n{kernel}"),
    );
    let said = project.text_in("inside", &format!("{RUN_ADD} -I ../lib --json"), 1);
    let run: Value = serde_json::from_str(said.lines().next().unwrap()).unwrap();
    let id = run["findings"][0]["id"].as_str().unwrap();
    project.text_in("inside", "triage accept --all", 0);
    project.text_in("inside", &format!("repro {id} --out bug"), 0);
    assert_has(&project.text_in("inside", "replay", 2), "-I again");
    project.text_in(
        "inside",
        "replay --op add --kernel shaders/add.glsl -I ../lib",
        0,
    );
}
