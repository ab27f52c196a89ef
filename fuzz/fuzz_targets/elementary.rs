//! Fuzzes arithmetic, elementary functions and activations.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, Bytes, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Elementary), |input: Bytes| sanitizer::test(input));
