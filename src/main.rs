//! The `ulpfuzz` command.

fn main() -> std::process::ExitCode {
    ulpfuzz::main()
}
