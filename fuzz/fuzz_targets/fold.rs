//! Fuzzes the folding rules of a driver, or of the compiler in `ULPFUZZ_VIA`.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Fold), |data: &[u8]| sanitizer::test(data));
