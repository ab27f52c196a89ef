//! Fuzzes division and remainder.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, Bytes, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Divmod), |input: Bytes| sanitizer::test(input));
