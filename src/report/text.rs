//! Pieces of terminal text.

use comfy_table::{ColumnConstraint, ContentArrangement, Table, Width, presets};

pub use crate::terminal::plain;

/// Wrapping is slow, and a longer table is for `grep`.
const MAX_WRAPPED_ROWS: usize = 500;
const GAP: usize = 2;

/// Columns without borders, wrapped between words to the terminal's width if there is a terminal. In one too narrow for
/// that, each row is a paragraph.
pub fn table<Row: IntoIterator<Item = String>>(
    header: &[&str],
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let mut lines: Vec<Vec<_>> = rows
        .into_iter()
        .map(|row| row.into_iter().map(|cell| plain(&cell)).collect())
        .collect();
    if lines.len() > MAX_WRAPPED_ROWS {
        lines.splice(
            ..0,
            (!header.is_empty()).then(|| header.iter().map(|&title| title.into()).collect()),
        );
        return unwrapped(&lines);
    }
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic);
    let titles: Vec<String> = header.iter().map(|&title| title.into()).collect();
    let longest_word = |column: usize| {
        let words = lines
            .iter()
            .chain([&titles])
            .filter_map(|line| line.get(column))
            .flat_map(|cell| cell.split(' '));
        words.map(|word| word.chars().count() + GAP).max()
    };
    let least: Vec<_> = (0..).map_while(longest_word).collect();
    if table
        .width()
        .is_some_and(|width| least.iter().sum::<usize>() > usize::from(width))
    {
        return lines
            .iter()
            .map(|line| format!("{}\n", line.join("  ").trim_end()))
            .collect::<Vec<_>>()
            .join("\n");
    }
    if !header.is_empty() {
        table.set_header(header);
    }
    table.add_rows(lines);
    for (column, least) in table.column_iter_mut().zip(least) {
        column
            .set_padding((0, GAP as u16))
            .set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(least as u16)));
    }
    table.trim_fmt() + "\n"
}

fn unwrapped(lines: &[Vec<String>]) -> String {
    let width = |column| {
        lines
            .iter()
            .filter_map(|line| line.get(column))
            .map(|cell: &String| cell.chars().count())
            .max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let pad = |line: &Vec<String>| {
        let cells: String = line
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + GAP - cell.chars().count()))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    lines.iter().map(pad).collect()
}

/// A user's text, with nothing in it that Markdown would obey.
pub fn markdown(text: &str) -> String {
    let characters: Vec<_> = plain(text).chars().collect();
    let is_word = |index: usize| characters.get(index).is_some_and(|c| c.is_alphanumeric());
    let escape = |(index, &c): (usize, &char)| {
        let inside_word = c == '_' && is_word(index.wrapping_sub(1)) && is_word(index + 1);
        ("\\`*_[]<>|#&~$@".contains(c) && !inside_word)
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    characters.iter().enumerate().flat_map(escape).collect()
}

pub fn markdown_table<Row: IntoIterator<Item = String>>(
    header: &[&str],
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let line = |row: Row| {
        format!(
            "| {} |\n",
            row.into_iter()
                .map(|cell| markdown(&cell))
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    format!(
        "| {} |\n|{}\n{}",
        header.join(" | "),
        "---|".repeat(header.len()),
        rows.into_iter().map(line).collect::<String>()
    )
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
