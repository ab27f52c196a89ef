//! `ulpfuzz report`

use std::os::unix::fs::MetadataExt;

use crate::project::{Project, RUN_OWN, TRUNCATES, assert_has, expect};

const NAME: &str = "<img src=x onerror=alert(1)>'|`*&$(x).glsl";
const NOTE: &str = "</dd><script>document.title='run'</script>\"\u{1b}[31m";

/// The page once its script has run.
fn dom(project: &Project, query: &str) -> String {
    let mut chromium = project.program("chromium");
    chromium.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom".split(' '));
    chromium.arg(format!(
        "--user-data-dir={}",
        project.path("profile").display()
    ));
    chromium.args((project.path("").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    expect(
        chromium.arg(format!(
            "file://{}{query}",
            project.path("out/report.html").display()
        )),
        0,
    )
    .0
}

#[test]
fn the_page_filters_and_plots_and_users_text_stays_text() {
    let project = Project::new();
    project.write(NAME, TRUNCATES);
    project.write("own.glsl", TRUNCATES);
    let id = project.id(&RUN_OWN.replace("own.glsl", &shell_words::join([NAME, "-DQ=\"q\""])));
    let accepted = project.id(RUN_OWN);
    project.text(
        &shell_words::join(["triage", "accept", &accepted, "--note", NOTE]),
        0,
    );
    project.text("report --out out", 0);

    let page = dom(&project, "?status=known&words=FLOOR+script");
    assert_has(&page, "<title>ulpfuzz: 1 new</title>");
    assert_has(&page, "1 of 2</output>");
    assert_has(
        &page,
        "data-status=\"new\" data-verdict=\"kernel\" open=\"\" hidden",
    );
    assert_has(&page, "r=\"2\"></circle>");
    assert_has(&page, "<circle class=\"mark\"");
    assert_has(&page, "return trunc(a);");
    assert_has(&page, "&lt;img src=x");
    assert_has(&page, "<dd>&lt;/dd&gt;&lt;script&gt;");
    assert!(!page.contains("<img"));

    let junit = project.read("out/junit.xml");
    assert_has(&junit, "tests=\"2\"");
    assert_has(&junit, "failures=\"1\"");
    assert!(!junit.contains("<img"));
    let escaped = r#"\<img src=x onerror=alert(1)\>'\|\`\*\&\$(x).glsl -DQ="q""#;
    assert_has(&project.read("out/summary.md"), escaped);
    project.text(&format!("repro {id} --out bug"), 0);
    assert_has(&project.read("bug/README.md"), escaped);
    assert!(
        !project
            .text(&format!("triage show {accepted}"), 0)
            .contains('\u{1b}')
    );
}

#[test]
fn without_history_a_bug_is_plotted_from_its_stored_cases() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    project.text(RUN_OWN, 1);
    std::fs::remove_dir_all(project.path("corpus/.local")).unwrap();
    project.text("report --out out", 0);
    let page = project.read("out/report.html");
    assert_has(&page, "<circle class=\"mark\"");
    assert_has(&page, "<rect");
    assert!(page.find("id=\"bugs\"") < page.find("id=\"changed\""));
}

#[test]
fn one_fault_in_several_suites_is_one_bug_everywhere() {
    let project = Project::new();
    project.write("own.glsl", TRUNCATES);
    let kernel = |dtype| {
        format!(
            "[[kernel]]\nfile = 'own.glsl'\nop = 'floor'\ndtype = '{dtype}'\n\
             range = {{ a = '-100..-1' }}\ncases = 1000\n"
        )
    };
    project.write("ulpfuzz.toml", kernel("f32") + &kernel("f16"));
    for command in ["run -j1", "replay", "triage"] {
        let printed = project.json(command, i32::from(command != "triage"));
        assert_eq!(
            printed["findings"].as_array().unwrap().len(),
            2,
            "{command}"
        );
        assert_eq!(printed["bugs"].as_array().unwrap().len(), 1, "{command}");
    }
    assert_has(&project.text("replay", 1), ": 1 still failing");
    assert_has(
        &project.text("merge corpus --corpus all", 1),
        "merged 1 bug,",
    );
    project.text("report --out out", 0);
    assert_has(&project.read("out/summary.md"), "# ulpfuzz: 1 new");
    assert_has(&project.text("triage accept --all", 0), "accepted 1 bug");
}

#[test]
fn it_says_what_was_skipped_and_why() {
    let project = Project::new();
    project.text(
        "run --op left_shift --dtype i8,u32 --fix a=1000 --kernel instruction --cases 100 -j1",
        2,
    );
    project.text("report --out out", 0);
    assert_has(
        &project.read("out/summary.md"),
        "Skipped 1, such as left_shift i8 instruction: --fix a=1000",
    );
    assert_has(
        &project.read("out/junit.xml"),
        "<skipped message=\"--fix a=1000",
    );
}
