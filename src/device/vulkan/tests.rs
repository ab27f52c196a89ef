//! A driver in the test's own process.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Vulkan;
use crate::device::runner::RunResult;
use crate::device::{Backend, ShaderBackend, Toolchain};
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
fn only_a_valid_output_of_a_compiler_runs_in_this_process() {
    let behind = |compiler: &str| {
        let backend = ShaderBackend::new(Vulkan::open(None).unwrap());
        add_two_and_three(&backend.behind(Toolchain {
            front_end: None,
            via: Some(compiler.parse().unwrap()),
            hang_limit: Duration::from_secs(60),
        }))
    };
    assert_eq!(behind("cp {in} {out}").unwrap(), [5, 0]);
    // The last word of a module ends its last function.
    let cut_short = behind("sh -c 'head -c -4 \"$0\" >\"$1\"' {in} {out}");
    assert!(cut_short.is_err(), "{cut_short:?}");
}
