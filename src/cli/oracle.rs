//! `ulpfuzz oracle`

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use anyhow::{Context, Result, ensure};
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Op, Signature};
use ulpfuzz::oracle;

use super::shared::Exit;

const MAX_LINE_BYTES: u64 = 1 << 16;

/// A filter: operands in, one case a line; the right answer out. It needs no device
///
/// Blanks, commas or semicolons part the operands. Empty lines, and whatever follows a #, are passed over.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  echo '1 0.1' | ulpfuzz oracle floor_divide f32\n  echo 3fc00000 | ulpfuzz oracle round f32 --bits"
)]
pub struct Oracle {
    op: Op,
    dtype: Dtype,
    /// Read and write bits, as hex words
    #[arg(long)]
    bits: bool,
}

impl Oracle {
    pub fn execute(self) -> Result<Exit> {
        let signature = Signature::new(self.op, self.dtype)?;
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
            if let Some(answer) = self.answer(signature, &line).with_context(|| format!("line {number}"))? {
                writeln!(output, "{answer}")?;
            }
        }
        Ok(Exit::Clean)
    }

    fn answer(&self, signature: Signature, line: &str) -> Result<Option<String>> {
        let separates = |c: char| c.is_whitespace() || ",;|\"\u{feff}".contains(c);
        let words: Vec<_> =
            line.split('#').take(1).flat_map(|case| case.split(separates)).filter(|word| !word.is_empty()).collect();
        if words.is_empty() {
            return Ok(None);
        }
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
