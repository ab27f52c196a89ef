//! The only way to standard output and standard error.
//!
//! Text that passes here may come from anyone's kernel, corpus or compiler, so nothing in it that a
//! terminal would obey is written as it is. A reader that has gone, such as `head`, causes no panic
//! and changes no exit status.

use std::fmt;
use std::io::{self, ErrorKind, IsTerminal, Write};

/// Starts the sequence that sets a colour, which ends with `m`.
const STYLE_START: char = '\u{1b}';

/// Lines in which the only control sequences are our own colours. It displays without them.
#[derive(Clone, Debug, Default)]
pub struct StyledText(String);

impl StyledText {
    /// For what a renderer has made of pieces that went through [`plain`].
    pub fn with_styles(text: String) -> Self {
        Self(text)
    }

    pub fn push_str(&mut self, text: &str) {
        self.0 += &plain_lines(text);
    }

    pub fn push(&mut self, text: &Self) {
        self.0 += &text.0;
    }

    /// With an empty line between each two.
    pub fn paragraphs(texts: impl IntoIterator<Item = Self>) -> Self {
        let texts: Vec<_> = texts.into_iter().map(|text| text.0).collect();
        Self(texts.join("\n"))
    }
}

impl From<String> for StyledText {
    fn from(text: String) -> Self {
        Self(plain_lines(&text))
    }
}

impl fmt::Display for StyledText {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pieces = self.0.split(STYLE_START);
        formatter.write_str(pieces.next().unwrap_or_default())?;
        for piece in pieces {
            formatter.write_str(piece.split_once('m').map_or(piece, |(_, text)| text))?;
        }
        Ok(())
    }
}

/// Writes lines to standard error. There is nowhere to report a failure to.
pub fn write_stderr(text: &str) {
    let _ = io::stderr().write_all(plain_lines(text).as_bytes());
}

/// Writes lines to standard output. JSON keeps its meaning.
pub fn write_stdout(text: &str) -> io::Result<()> {
    write_stdout_unescaped(&plain_lines(text))
}

/// As [`write_stdout`], in colour if that is a terminal and `NO_COLOR` is not set.
pub fn write_styled_stdout(text: &StyledText) -> io::Result<()> {
    let is_declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    if io::stdout().is_terminal() && !is_declined && !is_dumb {
        write_stdout_unescaped(&text.0)
    } else {
        write_stdout(&text.to_string())
    }
}

fn write_stdout_unescaped(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// [`write_stderr`] as a writer, for a log. Each write must end between characters.
pub struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write_stderr(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A user's text on one line, with nothing in it that a terminal would obey or that XML forbids.
pub fn plain(text: &str) -> String {
    escape(text).replace('\n', "\\n").replace('\t', "\\t")
}

/// As [`plain`], but lines and tabs stay.
pub fn plain_lines(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"))
}

/// The escapes are JSON's, so inside a JSON string they stand for the same characters.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_escape(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                escaped += &format!("\\u{unit:04x}");
            }
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn needs_escape(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // These change the direction of the text around them.
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            true
        }
        // The line and paragraph separators.
        '\u{2028}' | '\u{2029}' => true,
        // Unicode's non-characters are this block and the last two of each plane.
        '\u{fdd0}'..='\u{fdef}' => true,
        _ => character.is_control() || u32::from(character) & 0xfffe == 0xfffe,
    }
}
