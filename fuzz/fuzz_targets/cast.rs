//! Fuzzes casts between dtypes.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, Bytes, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Cast), |input: Bytes| sanitizer::test(input));
