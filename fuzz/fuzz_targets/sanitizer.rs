//! Drivers leak, and their leaks are no findings.

// SAFETY: this is the name and type of the hook that LeakSanitizer looks for.
#[unsafe(no_mangle)]
extern "C" fn __lsan_is_turned_off() -> std::ffi::c_int {
    1
}
