//! Fuzzes division and remainder.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Divmod), |data: &[u8]| sanitizer::test(data));
