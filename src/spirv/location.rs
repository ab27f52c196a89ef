//! Where an instruction stands in the source that it was compiled from.

use std::collections::HashMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use rspirv::spirv::Word;
use serde::{Deserialize, Serialize};

use super::lines::DebugInfo;

/// Generated code can have very long lines, and locations are stored.
const MAX_LINE_CHARACTERS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Location {
    /// A user's file by its path from the project's root, a built-in one as `shaders/…`, or else
    /// what the module's debug information calls it.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// The line itself, without its line ending. It is empty if the source is not at hand.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// How many lines of code above it in the file read the same, if any do.
    pub repeats: Option<NonZeroUsize>,
}

/// A file that a compiler read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    /// What the module calls it.
    pub name: String,
    pub text: String,
}

type Table = HashMap<Word, Arc<Location>>;

/// The location of each instruction that has one, by its result id. Few shaders are ever asked for
/// one, so the table is made at the first question.
#[derive(Clone)]
pub struct Locations(Arc<LazyLock<Table, Box<dyn FnOnce() -> Table + Send>>>);

impl Locations {
    /// `words` is a module with its debug information, and `files` add to the text that it embeds.
    /// `rename` turns the module's name for a file into a location's, or into `None` for code that
    /// is to have no location.
    pub fn new(
        words: Vec<u32>,
        files: Vec<SourceFile>,
        rename: impl Fn(&str) -> Option<String> + Send + 'static,
    ) -> Self {
        let make = move || table(&words, &files, &rename);
        Self(Arc::new(LazyLock::new(Box::new(make))))
    }

    pub fn get(&self, id: Word) -> Option<&Location> {
        self.0.get(&id).map(Arc::as_ref)
    }
}

impl Default for Locations {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new(), |_| None)
    }
}

impl fmt::Debug for Locations {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Locations").finish_non_exhaustive()
    }
}

impl Location {
    /// What tells the line from the file's others. Unlike its number, this outlasts edits elsewhere.
    pub fn identity(&self) -> String {
        match (code_of(&self.text).as_str(), self.repeats) {
            ("", _) => format!("{}:{}", self.file, self.line),
            (code, None) => format!("{}\n{code}", self.file),
            (code, Some(repeats)) => format!("{}\n{code}\n{repeats}", self.file),
        }
    }
}

/// A line without its blanks and its last comment.
fn code_of(line: &str) -> String {
    let code = line.split_once("//").map_or(line, |(code, _)| code);
    code.split_whitespace().collect()
}

fn table(words: &[u32], files: &[SourceFile], rename: &dyn Fn(&str) -> Option<String>) -> Table {
    let info = DebugInfo::read(words);
    let embedded: Vec<_> = info.sources().collect();
    let mut texts = LineTexts::default();
    for (name, text) in &embedded {
        texts.add(name, text);
    }
    for file in files {
        texts.add(&file.name, &file.text);
    }
    let mut locations = HashMap::new();
    let mut table = Table::new();
    let mut lines: Vec<_> = info
        .lines
        .iter()
        .filter(|(_, line)| line.number > 0)
        .collect();
    lines.sort_by_key(|(_, line)| line.number);
    let mut counts = HashMap::new();
    for (&id, &line) in lines {
        let location = locations.entry(line).or_insert_with(|| {
            let name = info.name(line.file)?;
            let text = texts.get(&name, line.number);
            let count = counts.entry((line.file, code_of(text))).or_insert(0);
            let repeats = NonZeroUsize::new(*count).filter(|_| !text.is_empty());
            *count += 1;
            Some(Arc::new(Location {
                repeats,
                file: rename(&name)?,
                line: line.number,
                text: text.chars().take(MAX_LINE_CHARACTERS).collect(),
            }))
        });
        if let Some(location) = location {
            table.insert(id, location.clone());
        }
    }
    table
}

/// The lines that can hold code, by file and number.
#[derive(Default)]
struct LineTexts<'a>(HashMap<(&'a str, u32), &'a str>);

impl<'a> LineTexts<'a> {
    /// Numbers the lines as a compiler does, which follows `#line`.
    fn add(&mut self, mut file: &'a str, text: &'a str) {
        let mut number = 1;
        for line in text.trim_start_matches('\u{feff}').lines() {
            if let Some((next_number, next_file)) = line_directive(line) {
                number = next_number;
                file = next_file.unwrap_or(file);
                continue;
            }
            let code = line.trim_start();
            if !code.is_empty() && !code.starts_with('#') && !code.starts_with("//") {
                let known = self.0.entry((file, number)).or_insert(line);
                // Of two lines with one number, nothing says which is meant.
                if *known != line {
                    *known = "";
                }
            }
            number = number.saturating_add(1);
        }
    }

    fn get(&self, file: &'a str, number: u32) -> &'a str {
        self.0.get(&(file, number)).copied().unwrap_or_default()
    }
}

/// The number, and the file if there is one, of `#line NUMBER "FILE"`.
fn line_directive(line: &str) -> Option<(u32, Option<&str>)> {
    let directive = line.trim_start().strip_prefix('#')?;
    let arguments = directive.trim_start().strip_prefix("line")?;
    let number = arguments.split_whitespace().next()?.parse().ok()?;
    Some((number, arguments.split('"').nth(1)))
}
