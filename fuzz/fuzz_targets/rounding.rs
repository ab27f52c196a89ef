//! Fuzzes rounding to whole numbers.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Rounding), |data: &[u8]| sanitizer::test(data));
