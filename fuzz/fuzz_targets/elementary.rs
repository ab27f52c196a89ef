//! Fuzzes arithmetic, elementary functions and activations.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Elementary), |data: &[u8]| sanitizer::test(data));
