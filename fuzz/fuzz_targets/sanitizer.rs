//! What the sanitizer and libFuzzer are to leave alone.

use std::ffi::{c_char, c_int};

/// Drivers leak, and their leaks are no findings.
// SAFETY: this is the name and type of the hook that LeakSanitizer looks for.
#[unsafe(no_mangle)]
extern "C" fn __lsan_is_turned_off() -> c_int {
    1
}

/// A driver's compiler allocates without pause; by default each allocation would cost a stack trace
/// and stay in memory.
// SAFETY: this is the name and type of the hook that AddressSanitizer looks for.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"malloc_context_size=0:quarantine_size_mb=16".as_ptr()
}

/// Runs one input, then wipes the coverage of ulpfuzz's own code. That says nothing about the
/// device, and would drown the numeric features that do.
pub fn test(input: ulpfuzz::fuzz::Bytes) {
    if ulpfuzz::fuzz::test(input).is_break() {
        abort_without_stack_trace();
    }
    // SAFETY: the linker defines these at the two ends of the coverage counters, which are plain
    // bytes, and only this thread runs instrumented code.
    #[cfg(fuzzing)]
    unsafe {
        unsafe extern "C" {
            static mut __start___sancov_cntrs: u8;
            static mut __stop___sancov_cntrs: u8;
        }
        let start = &raw mut __start___sancov_cntrs;
        let stop = &raw mut __stop___sancov_cntrs;
        start.write_bytes(0, stop.addr() - start.addr());
    }
}

/// libFuzzer saves the input of a process that aborts. Where it does so says nothing of the bug.
fn abort_without_stack_trace() -> ! {
    // SAFETY: every sanitizer has this function, and its pointer is only a descriptor's number.
    #[cfg(sanitized)]
    unsafe {
        unsafe extern "C" {
            fn __sanitizer_set_report_fd(descriptor: *mut std::ffi::c_void);
        }
        if let Ok(nowhere) = std::fs::File::create("/dev/null") {
            let descriptor = std::os::fd::IntoRawFd::into_raw_fd(nowhere);
            __sanitizer_set_report_fd(std::ptr::without_provenance_mut(descriptor as usize));
        }
    }
    std::process::abort()
}
