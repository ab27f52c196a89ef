//! Fuzzes casts between dtypes.

#![no_main]

mod sanitizer;

use ulpfuzz::fuzz::{self, FuzzTarget};

libfuzzer_sys::fuzz_target!(init: fuzz::start(FuzzTarget::Cast), |data: &[u8]| sanitizer::test(data));
