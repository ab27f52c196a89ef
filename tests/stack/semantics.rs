//! What each library's meaning lets pass, and what it does not.

use crate::project::Project;

#[test]
fn semantics_hold_for_shaders_too() {
    let options = "--op floor_divide --dtype f32 --expr 'floor(a / b)' --range a=1..100,b=0.01..1 --semantics";
    let rounds_first = |semantics: &str| {
        Project::new()
            .findings(&format!("{options} {semantics}"))
            .iter()
            .any(|finding| finding["verdict"] == "kernel")
    };
    assert!(rounds_first("numpy") && !rounds_first("array-api"));
}
