//! Fuzzes the folding rules of a driver, or of the compiler in `ULPFUZZ_VIA`.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, Bytes, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Fold), |input: Bytes| sanitizer::test(input));
