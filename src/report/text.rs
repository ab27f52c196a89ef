//! Pieces of terminal text.

use std::fmt::Display;

use comfy_table::{ColumnConstraint, ContentArrangement, Table, Width, presets};

pub use crate::terminal::plain;

/// Wrapping is slow, and a longer table is for `grep`.
const MAX_WRAPPED_ROWS: usize = 500;
const GAP: usize = 2;

/// Columns without borders, wrapped between words to the terminal's width if there is a terminal.
/// In one too narrow for that, each row is a paragraph.
pub fn table<Row: IntoIterator<Item = String>>(
    header: &[&str],
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let mut lines: Vec<Vec<String>> = Vec::new();
    if !header.is_empty() {
        lines.push(header.iter().map(|&title| title.into()).collect());
    }
    let first_row = lines.len();
    for row in rows {
        lines.push(row.into_iter().map(|cell| plain(&cell)).collect());
    }
    let rows = &lines[first_row..];
    if rows.len() > MAX_WRAPPED_ROWS {
        return unwrapped(&lines);
    }

    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_content_arrangement(ContentArrangement::Dynamic);
    let least_widths = column_widths(&lines, longest_word);
    let needed: usize = least_widths.iter().sum();
    if table
        .width()
        .is_some_and(|width| needed > usize::from(width))
    {
        return paragraphs(rows);
    }
    if !header.is_empty() {
        table.set_header(header);
    }
    table.add_rows(rows);
    for (column, least) in table.column_iter_mut().zip(least_widths) {
        column.set_padding((0, GAP as u16));
        column.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(least as u16)));
    }
    table.trim_fmt() + "\n"
}

/// For each column, the most that any of its cells needs, and the gap.
fn column_widths(lines: &[Vec<String>], needs: fn(&str) -> usize) -> Vec<usize> {
    let columns = lines.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; columns];
    for line in lines {
        for (width, cell) in widths.iter_mut().zip(line) {
            *width = (needs(cell) + GAP).max(*width);
        }
    }
    widths
}

fn length(text: &str) -> usize {
    text.chars().count()
}

fn longest_word(text: &str) -> usize {
    text.split(' ').map(length).max().unwrap_or(0)
}

fn paragraphs(rows: &[Vec<String>]) -> String {
    let paragraph = |row: &Vec<String>| format!("{}\n", row.join("  ").trim_end());
    rows.iter().map(paragraph).collect::<Vec<_>>().join("\n")
}

fn unwrapped(lines: &[Vec<String>]) -> String {
    let widths = column_widths(lines, length);
    let mut text = String::new();
    for line in lines {
        let mut padded = String::new();
        for (cell, width) in line.iter().zip(&widths) {
            padded += cell;
            padded += &" ".repeat(width - length(cell));
        }
        text += padded.trim_end();
        text += "\n";
    }
    text
}

/// A user's text, with nothing in it that Markdown would obey.
pub fn markdown(text: &str) -> String {
    let characters: Vec<_> = plain(text).chars().collect();
    let is_word = |index: usize| characters.get(index).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let is_inside_word =
            character == '_' && is_word(index.wrapping_sub(1)) && is_word(index + 1);
        if "\\`*_[]<>|#&~$@".contains(character) && !is_inside_word {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

pub fn markdown_table<Row: IntoIterator<Item = String>>(
    header: &[&str],
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let mut text = format!("| {} |\n", header.join(" | "));
    text += &format!("|{}\n", "---|".repeat(header.len()));
    for row in rows {
        let cells: Vec<_> = row.into_iter().map(|cell| markdown(&cell)).collect();
        text += &format!("| {} |\n", cells.join(" | "));
    }
    text
}

/// 1234567 as `1,234,567`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// `1 finding`, `2 findings`.
pub fn counted(number: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        count(number as u64),
        if number == 1 { "" } else { "s" }
    )
}

/// `a`, `a and b`, `a, b and c`.
pub fn list(words: &[impl Display]) -> String {
    let words: Vec<_> = words.iter().map(ToString::to_string).collect();
    match &words[..] {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => words.concat(),
    }
}

/// As [`list`], but past so many words it counts the rest.
pub fn some_of(words: &[impl Display], most: usize) -> String {
    let mut listed: Vec<_> = words.iter().take(most).map(ToString::to_string).collect();
    if words.len() > most {
        listed.push(format!("{} more", words.len() - most));
    }
    list(&listed)
}

/// A size, such as that of an error, to three significant digits.
pub fn three_digits(size: f64) -> String {
    let rounded: f64 = format!("{size:.2e}").parse().unwrap_or(size);
    if rounded == 0.0 || (1e-3..1e5).contains(&rounded) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

pub fn ulp(error: f64) -> String {
    if error < 1e5 {
        format!("{error:.2} ULP")
    } else {
        format!("{error:.2e} ULP")
    }
}

/// A command line that a shell reads back as these words.
pub fn command(words: &[&str], corpus: &std::path::Path) -> String {
    let corpus = corpus.to_string_lossy();
    let elsewhere = if corpus == "corpus" {
        &[][..]
    } else {
        &["--corpus", &corpus]
    };
    shell_words::join(["ulpfuzz"].iter().chain(words).chain(elsewhere))
}
