//! `ulpfuzz oracle`, as a user runs it.

use std::io::{Seek, Write};
use std::process::{Command, Output};

fn run(arguments: &str, input: &[u8]) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    Command::new(env!("CARGO_BIN_EXE_ulpfuzz"))
        .arg("oracle")
        .args(arguments.split(' '))
        .stdin(file)
        .output()
        .unwrap()
}

fn answers(arguments: &str, input: &str) -> String {
    let output = run(arguments, input.as_bytes());
    assert!(
        output.status.success(),
        "{input:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn refusal(arguments: &str, input: &[u8]) -> String {
    let output = run(arguments, input);
    assert_eq!(
        output.status.code(),
        Some(2),
        "{:?}",
        String::from_utf8_lossy(input)
    );
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn files_are_read_as_people_save_them() {
    for input in [
        "7.5 2\n-7 2\n",
        "7.5,2\r\n-7,2",
        "\u{feff}7.5;2;\n;;\n-7;2;\n",
        "\"7.5\",\"2\"\n\n-7, 2\n",
        "# a b\n7.5\t2  # not 7,5\n-7|2\n",
    ] {
        assert_eq!(answers("divmod f32", input), "3 1.5\n-4 1\n", "{input:?}");
    }
}

#[test]
fn bits_go_in_and_out() {
    assert_eq!(
        answers("round f32 --bits", "3fc00000\n0xbf000000\n"),
        "0x40000000\n0x80000000\n"
    );
    assert_eq!(answers("clip u8 --bits", "10,20 30\n"), "0x20\n");
}

#[test]
fn a_decimal_comma_is_named_and_never_read_as_two_operands() {
    for (op, line) in [
        ("round", "1,5"),
        ("round", ",5"),
        ("add", "1,5 2,5"),
        ("add", "1,5;"),
        ("add", "\"1,5\""),
        ("fma", "1,5;2"),
        ("fma", "1,5 2"),
    ] {
        let message = refusal(&format!("{op} f32"), line.as_bytes());
        assert!(
            message.contains("line 1") && message.contains("decimal point"),
            "{line}: {message}"
        );
    }
}

#[test]
fn a_bad_line_is_named() {
    for (input, cause) in [
        (&b"1 2\n1 two\n"[..], "`two` is not a number"),
        (b"1 2\n1\n", "takes 2 operand(s), not 1"),
        (b"1 2\n1,#N/A\n", "\"1,#N/A\""),
        (b"1 2\n1 0\n", "division by zero"),
        (b"1 2\n\xff\n", "not UTF-8"),
        (
            &[b"1 2\n".as_slice(), &[b' '; 70_000]].concat(),
            "longer than 64 KiB",
        ),
    ] {
        let message = refusal("floor_divide i32", input);
        assert!(
            message.contains("line 2") && message.contains(cause),
            "{message}"
        );
    }
}
