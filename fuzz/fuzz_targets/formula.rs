//! Fuzzes a kernel against the formula in `ULPFUZZ_REF`.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, Bytes, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Formula), |input: Bytes| sanitizer::test(input));
