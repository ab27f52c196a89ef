//! `ulpfuzz oracle`

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use anyhow::{Context, Result, ensure};
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Op, Signature};
use ulpfuzz::oracle;

use super::shared::Exit;

const MAX_LINE_BYTES: u64 = 1 << 16;
/// How much of a bad line its message repeats.
const QUOTED_CHARS: usize = 60;

/// A filter: operands in, one case a line; the right answer out. It needs no device
///
/// Blanks, commas or semicolons part the operands. Decimals take a point, never a comma. Empty lines, and whatever
/// follows a #, are passed over.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  echo '1 0.1' | ulpfuzz oracle floor_divide f32\n  echo 3fc00000 | ulpfuzz oracle round f32 --bits"
)]
pub struct Oracle {
    #[arg(value_parser = Op::parse_single)]
    op: Op,
    dtype: Dtype,
    /// Read and write bits, as hex words
    #[arg(long)]
    bits: bool,
}

impl Oracle {
    pub fn execute(self) -> Result<Exit> {
        let signature = Signature::new(self.op, self.dtype)?;
        // Like any filter it ends, without a word, once no one reads it. Exit 0 would vouch for lines that it never read.
        // SAFETY: it takes no pointer, and sets no handler.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let (mut input, mut output) = (BufReader::new(io::stdin().lock()), BufWriter::new(io::stdout().lock()));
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
            ensure!((len as u64) < MAX_LINE_BYTES, "line {number} is longer than 64 KiB");
            if len == 0 {
                break;
            }
            let place = || format!("line {number}, {:?}", line.trim().chars().take(QUOTED_CHARS).collect::<String>());
            if let Some(answer) = self.answer(signature, &line).with_context(place)? {
                writeln!(output, "{answer}")?;
            }
        }
        Ok(Exit::Clean)
    }

    fn answer(&self, signature: Signature, line: &str) -> Result<Option<String>> {
        let case = line.split_once('#').map_or(line, |(case, _)| case).trim_start_matches('\u{feff}').trim();
        let words: Vec<_> = case.split(|c| c == ',' || parts_operands(c)).filter(|word| !word.is_empty()).collect();
        if words.is_empty() {
            return Ok(None);
        }
        // A comma just before a digit parts operands only where nothing else does, and the count comes out right.
        let commas_may_be_decimal =
            case.contains(parts_operands) || case.starts_with(',') || words.len() > signature.arity();
        ensure!(
            self.bits || !(commas_may_be_decimal && has_comma_before_digit(case)),
            "a comma before a digit is ambiguous here; write numbers with a decimal point and no thousands \
             separator, and part the {} operand(s) by blanks alone or commas alone",
            signature.arity()
        );
        let operands = signature.parse_operands(&words, if self.bits { Dtype::parse_bits } else { Dtype::parse })?;
        Ok(Some(
            signature
                .result_words(
                    oracle::expected(signature, operands),
                    if self.bits { Dtype::show_bits } else { Dtype::show },
                )
                .join(" "),
        ))
    }
}

fn parts_operands(character: char) -> bool {
    character.is_whitespace() || ";|\"\u{feff}".contains(character)
}

fn has_comma_before_digit(text: &str) -> bool {
    text.as_bytes().windows(2).any(|pair| matches!(pair, [b',', b'0'..=b'9']))
}
