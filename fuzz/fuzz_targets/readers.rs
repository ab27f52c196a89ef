//! Fuzzes ulpfuzz's own readers of numbers, formulas, corpus files and SPIR-V modules. It needs no
//! device.

#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;
use ulpfuzz::internals::read_anything;

static FOLDER: LazyLock<TempDir> =
    LazyLock::new(|| TempDir::new().expect("a temporary folder can be made"));

libfuzzer_sys::fuzz_target!(|data: &[u8]| read_anything(data, FOLDER.path()));
