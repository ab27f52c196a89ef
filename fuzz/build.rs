//! Tells the targets whether a sanitizer is linked in.

#![expect(clippy::print_stdout, reason = "this is how a build script answers")]

fn main() {
    println!("cargo::rustc-check-cfg=cfg(sanitized)");
    if std::env::var_os("CARGO_CFG_SANITIZE").is_some() {
        println!("cargo::rustc-cfg=sanitized");
    }
}
