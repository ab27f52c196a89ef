//! A driver in the test's own process.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Vulkan;
use crate::device::runner::{RunError, RunResult};
use crate::device::{Backend, Refusal, ShaderBackend, Toolchain};
use crate::reference::Results;
use crate::testing::{instruction, kernel_test, operands};

fn add_two_and_three(backend: &dyn Backend) -> RunResult<Results> {
    let kernel = instruction("add", crate::number::Dtype::U32);
    let case = operands(&kernel, "2 3");
    let test = kernel_test(kernel);
    let runner = test.explainer(backend).runner;
    runner.alone(runner.plain_form(), case)
}

/// Where Linux distributions put it.
fn lavapipe_manifest() -> PathBuf {
    let folder = Path::new("/usr/share/vulkan/icd.d");
    let names = [
        format!("lvp_icd.{}.json", std::env::consts::ARCH),
        "lvp_icd.json".into(),
    ];
    let mut paths = names.iter().map(|name| folder.join(name));
    paths
        .find(|path| path.is_file())
        .expect("lavapipe is installed")
}

#[test]
fn threads_open_a_driver_by_its_manifest_at_once() {
    let manifest = lavapipe_manifest();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let backend = ShaderBackend::new(Vulkan::open(manifest.to_str()).unwrap());
                assert_eq!(backend.device().key, "lavapipe");
                assert_eq!(add_two_and_three(&backend).unwrap()[0], 5);
            });
        }
    });
}

#[test]
fn a_manifest_that_names_no_driver_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("driver.json");
    for text in ["", "{}", r#"{"ICD": {"library_path": "./absent.so"}}"#] {
        std::fs::write(&manifest, text).unwrap();
        let error = Vulkan::open(manifest.to_str()).err().unwrap();
        assert!(error.to_string().contains("driver.json"), "{error:#}");
    }
}

#[test]
fn a_compilers_output_does_not_run_in_this_process() {
    let compiler = "cp {in} {out}".parse().unwrap();
    let backend = ShaderBackend::new(Vulkan::open(None).unwrap());
    let backend = backend.behind(Toolchain {
        front_end: None,
        via: Some(compiler),
        hang_limit: Duration::from_secs(60),
    });
    let result = add_two_and_three(&backend);
    assert!(
        matches!(result, Err(RunError::Refusal(Refusal::Rejected(_)))),
        "{result:?}"
    );
}
