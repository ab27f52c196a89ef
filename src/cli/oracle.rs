//! `ulpfuzz oracle`

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use anyhow::{Context, Result, bail, ensure};

use super::contract::ReferenceArgs;
use super::output::Exit;
use crate::api::Oracle;
use crate::reference::Limits;

const MAX_LINE_BYTES: u64 = 1 << 16;
/// How much of a bad line its message repeats.
const QUOTED_CHARS: usize = 60;
/// These would pass for comments, and every later answer would stand beside the wrong case.
const SPREADSHEET_ERRORS: [&str; 8] = [
    "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!",
];

/// A filter: operands in, one case a line; the right answer out. It needs no device
///
/// Blanks, commas or semicolons part the operands. Decimals take a point, never a comma. Empty lines, and whatever
/// follows a #, are passed over. Numbers may be written as in C, GLSL or Python: 1.5f, 7u, 0x1.8p3, 1.#INF.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  echo '1 0.1' | ulpfuzz oracle floor_divide f32\n  echo 3fc00000 | ulpfuzz oracle round f32 --bits\n  echo '3 0.5' | ulpfuzz oracle --ref 'a ** b' --signature 'i32,f32->f64'"
)]
pub struct OracleArgs {
    op: Option<String>,
    dtype: Option<String>,
    /// Read and write bits, as hex words
    #[arg(long)]
    bits: bool,
    #[command(flatten)]
    reference: ReferenceArgs,
}

impl OracleArgs {
    pub fn execute(self) -> Result<Exit> {
        let words: Vec<_> = self
            .op
            .iter()
            .chain(&self.dtype)
            .map(String::as_str)
            .collect();
        let mut words = &words[..];
        let contract = self.reference.contract(&mut words, Limits::default())?;
        ensure!(
            words.is_empty(),
            "`{}` is one word too many; the operands come on standard input",
            words.join(" ")
        );
        // Like any filter it ends, without a word, once no one reads it. Exit 0 would vouch for lines that it never read.
        // SAFETY: it takes no pointer, and sets no handler.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        self.filter(&Oracle::of(contract))?;
        Ok(Exit::Clean)
    }

    fn filter(&self, oracle: &Oracle) -> Result<()> {
        let mut input = BufReader::new(io::stdin().lock());
        let mut output = BufWriter::new(io::stdout().lock());
        let mut line = String::new();
        for number in 1.. {
            line.clear();
            // A program that waits for each answer gets it; a file is answered in large writes.
            if input.buffer().is_empty() {
                output.flush()?;
            }
            let len = (&mut input)
                .take(MAX_LINE_BYTES)
                .read_line(&mut line)
                .with_context(|| format!("line {number} is not UTF-8 text"))?;
            ensure!(
                (len as u64) < MAX_LINE_BYTES,
                "line {number} is longer than 64 KiB"
            );
            if len == 0 {
                break;
            }
            // Some spreadsheets end lines with a carriage return alone.
            for case in line.split('\r') {
                let place = || place(number, case);
                if let Some(answer) = self.answer(oracle, case).with_context(place)? {
                    writeln!(output, "{answer}")?;
                }
            }
        }
        Ok(())
    }

    fn answer(&self, oracle: &Oracle, line: &str) -> Result<Option<String>> {
        let (case, comment) = line.split_at(comment_start(line));
        if let Some(error) = SPREADSHEET_ERRORS
            .into_iter()
            .find(|error| comment.starts_with(error))
        {
            bail!(
                "`{error}` is a spreadsheet's error, not a number; write inf or nan, or remove the line"
            );
        }
        let case = case.trim_start_matches('\u{feff}').trim();
        ensure!(
            !has_grouped_digits(case),
            "a no-break or thin space parts digits here; write no thousands separator"
        );
        let words: Vec<_> = case
            .split(|c| c == ',' || parts_operands(c))
            .filter(|word| !word.is_empty())
            .collect();
        if words.is_empty() {
            return Ok(None);
        }
        // A comma just before a digit parts operands only where nothing else does, and the count comes out right.
        let commas_may_be_decimal =
            case.contains(parts_operands) || case.starts_with(',') || words.len() > oracle.arity();
        ensure!(
            self.bits || !(commas_may_be_decimal && has_comma_before_digit(case)),
            "a comma before a digit is ambiguous here; write numbers with a decimal point and no thousands \
             separator, and part the {} operand(s) by blanks alone or commas alone",
            oracle.arity()
        );
        let results = if self.bits {
            oracle.evaluate_hex(&words)?
        } else {
            oracle.evaluate_text(&words)?
        };
        Ok(Some(results.join(" ")))
    }
}

fn place(number: u64, line: &str) -> String {
    let start: String = line.trim().chars().take(QUOTED_CHARS).collect();
    format!("line {number}, {start:?}")
}

/// A # right after a point is part of a number, as in MSVC's `1.#INF`.
fn comment_start(line: &str) -> usize {
    let mut hashes = line.match_indices('#').map(|(index, _)| index);
    let is_in_number = |index: usize| {
        line[..index].ends_with('.') && line[index + 1..].starts_with(char::is_alphanumeric)
    };
    hashes
        .find(|&index| !is_in_number(index))
        .unwrap_or(line.len())
}

/// Whether one of the spaces that some locales group digits with stands between two digits.
fn has_grouped_digits(text: &str) -> bool {
    text.match_indices(['\u{a0}', '\u{2009}', '\u{202f}'])
        .any(|(index, space)| {
            let digits_after = text[index + space.len()..]
                .bytes()
                .take_while(u8::is_ascii_digit)
                .count();
            text[..index].ends_with(|c: char| c.is_ascii_digit()) && digits_after == 3
        })
}

fn parts_operands(character: char) -> bool {
    character.is_whitespace() || ";|\"\u{feff}".contains(character)
}

fn has_comma_before_digit(text: &str) -> bool {
    text.as_bytes()
        .windows(2)
        .any(|pair| matches!(pair, [b',', b'0'..=b'9']))
}
