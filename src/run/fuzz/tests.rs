use std::collections::HashSet;
use std::path::Path;

use super::{FuzzTarget, Fuzzer};
use crate::device::vulkan::Vulkan;
use crate::device::{Backend, ShaderBackend};
use crate::run::search::Selection;

fn inputs(count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| (0..rng.usize(..96)).map(|_| rng.u8(..)).collect())
}

#[test]
fn the_fold_target_runs_any_bytes_on_every_dtype_and_accuses_nobody() {
    let backend = ShaderBackend::new(Vulkan::open(None).unwrap());
    let selection = Selection {
        op: vec!["fold".into()],
        dtype: vec!["f32,f16,i8,u16,i64".into()],
        ..Selection::default()
    };
    let labels = selection.labels().unwrap();
    let work = selection.work(Path::new("."), &labels).unwrap();
    let mut fuzzer = Fuzzer::new(FuzzTarget::Fold, &backend, &work.tests);
    let mut reached = HashSet::new();
    for bytes in inputs(40) {
        let result = fuzzer.run(&bytes).unwrap().unwrap();
        let findings = &result.findings;
        assert!(findings.is_empty(), "on {}: {findings:?}", backend.device());
        if result.tally.cases > 0 {
            reached.insert(result.test);
        }
    }
    assert_eq!(reached.len(), work.tests.len());
}
