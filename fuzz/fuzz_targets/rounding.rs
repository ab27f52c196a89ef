//! Fuzzes rounding to whole numbers.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, Bytes, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Rounding), |input: Bytes| sanitizer::test(input));
