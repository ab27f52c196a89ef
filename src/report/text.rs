//! Pieces of terminal text.

use comfy_table::{ContentArrangement, Table, presets};

/// Columns without borders, wrapped to the terminal's width if there is a terminal.
pub fn table<Row: IntoIterator<Item = String>>(header: &[&str], rows: impl IntoIterator<Item = Row>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    if !header.is_empty() {
        table.set_header(header);
    }
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| plain(&cell)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt() + "\n"
}

/// A user's text, with nothing in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// 1234567 as `1,234,567`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 finding`, `2 findings`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as u64), if number == 1 { "" } else { "s" })
}

pub fn ulp(error: f64) -> String {
    if error < 1e5 { format!("{error:.2} ULP") } else { format!("{error:.2e} ULP") }
}

/// A command line that a shell reads back as these words.
pub fn command(words: &[&str], corpus: &std::path::Path) -> String {
    let corpus = corpus.to_string_lossy();
    let elsewhere = if corpus == "corpus" { &[][..] } else { &["--corpus", &corpus] };
    shell_words::join(["ulpfuzz"].iter().chain(words).chain(elsewhere))
}
