//! A bug as a compiler would report it, and in one line.

mod caret;
pub mod conditions;
mod error_size;
pub mod extent;
mod remedy;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::text::{plain, table};
use crate::corpus::{Bug, Example, Finding, Status};
use crate::reference::{Cause, Severity};
use crate::terminal::StyledText;
use crate::triage::Culprit;

/// What there is to say of a bug, for a terminal or a page to lay out.
pub struct Diagnostic {
    pub id: String,
    pub severity: Severity,
    pub title: String,
    pub source: Option<SourceLine>,
    pub notes: Vec<Note>,
}

/// The culprit's line.
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    /// Empty if the source is not at hand.
    pub text: String,
    /// The bytes of the text that are the culprit, or else its statement.
    pub span: Range<usize>,
    /// The values before and after the culprit.
    pub label: Option<String>,
}

pub struct Note {
    pub label: &'static str,
    pub text: String,
}

impl Note {
    /// The label of a remedy, whose text has commands and code between backticks.
    pub const HELP: &str = "help";
}

impl Diagnostic {
    /// Without a corpus, it suggests no command that would need one.
    pub fn new(bug: &Bug, corpus: Option<&Path>) -> Self {
        let source = bug.culprit().and_then(source_line);
        let has_text = source.as_ref().is_some_and(|line| !line.text.is_empty());
        let values = bug.culprit().filter(|_| !has_text).and_then(values);
        let plainest = bug.plainest();
        let verdict = format!("{}: {}", bug.verdict, plainest.reason);
        let program = plainest
            .contract
            .reference
            .program()
            .map(|it| it.on_one_line());
        let mut facts = vec![
            ("in", Some(extent::subjects(bug))),
            ("program", program),
            ("simplest", Some(case(plainest, &plainest.examples[0]))),
            ("culprit", values),
            ("worst", worst_case(bug)),
            ("fails", extent::failing_inputs(bug)),
            ("when", conditions::of_bug(bug)),
            ("pattern", pattern(bug)),
            ("verdict", Some(verdict)),
            ("reopened", bug.reopened().map(String::from)),
            ("accepted", bug.note().map(String::from)),
        ];
        let others = extent::other_faults(bug).into_iter();
        facts.extend(others.map(|other| ("also", Some(other))));
        let remedies = remedy::remedies(bug, corpus).into_iter();
        facts.extend(remedies.map(|remedy| (Note::HELP, Some(remedy))));
        let mut notes = Vec::new();
        for (label, text) in facts {
            notes.extend(text.map(|text| Note { label, text }));
        }
        Self {
            id: bug.id.clone(),
            severity: bug.severity,
            title: title(bug),
            source,
            notes,
        }
    }

    pub fn styled(&self) -> StyledText {
        let level = match self.severity {
            Severity::Wrong => Level::ERROR,
            Severity::Imprecise => Level::WARNING,
            Severity::Edge => Level::INFO,
        };
        let level = level.with_name(self.severity.to_string());
        let title = level.primary_title(plain(&self.title)).id(&self.id);
        let mut group = Group::with_title(title);
        if let Some(source) = &self.source {
            group = source.add_to(group);
        }
        for note in &self.notes {
            let level = Level::NOTE.with_name(note.label);
            group = group.element(level.message(plain(&note.text)));
        }
        StyledText::with_styles(Renderer::styled().render(&[group]) + "\n")
    }
}

impl SourceLine {
    fn add_to<'a>(&'a self, group: Group<'a>) -> Group<'a> {
        let file = plain(&self.file);
        let line = self.line as usize;
        if self.text.is_empty() {
            return group.element(Origin::path(file).line(line));
        }
        let caret = AnnotationKind::Primary.span(self.span.clone());
        let caret = caret.label(self.label.as_deref().map(plain));
        let snippet = Snippet::source(&self.text).path(file).line_start(line);
        group.element(snippet.annotation(caret))
    }
}

/// The whole diagnostic, without colour.
pub fn render(bug: &Bug) -> String {
    Diagnostic::new(bug, None).styled().to_string()
}

/// The bug in one line, without a line ending.
pub fn one_line(bug: &Bug) -> String {
    plain(&cells(bug).join("  "))
}

/// A line for each bug, in columns.
pub fn lines<'a>(bugs: impl IntoIterator<Item = &'a Bug<'a>>) -> String {
    table(&[], bugs.into_iter().map(cells))
}

/// The titles of [`cells`].
pub const COLUMNS: [&str; 5] = ["id", "severity", "verdict", "where", "what"];

pub fn cells(bug: &Bug) -> Vec<String> {
    let mut what = gist(bug);
    if let Some(why) = bug.reopened().filter(|_| bug.status == Status::New) {
        what += &format!("; reopened: {why}");
    }
    vec![
        bug.id.clone(),
        bug.severity.to_string(),
        bug.verdict.to_string(),
        place(bug),
        what,
    ]
}

/// The culprit's line in a user's kernel, or else the kernel that shows the bug most plainly.
pub fn place(bug: &Bug) -> String {
    let finding = bug.plainest();
    let location = bug.culprit().and_then(|culprit| culprit.location.as_ref());
    match (location, &finding.user_kernel) {
        (Some(location), Some(_)) => format!("{}:{}", location.file, location.line),
        (None, Some(_)) => finding.kernel.clone(),
        (_, None) => format!("{}/{}", finding.contract.label.op, finding.kernel),
    }
}

/// The title and the simplest case.
pub fn gist(bug: &Bug) -> String {
    format!("{}: {}", title(bug), simplest_case(bug))
}

/// As in `f32 41 // 41 = 0, expected 1`.
pub fn simplest_case(bug: &Bug) -> String {
    let finding = bug.plainest();
    let case = finding.describe(&finding.examples[0]);
    format!("{} {case}", finding.contract.label.dtype)
}

pub fn title(bug: &Bug) -> String {
    match bug.culprit() {
        Some(_) => bug.title(),
        None if bug.plainest().class.cause == Cause::WrongValue => "the result is wrong".into(),
        None => as_clause(&bug.title()),
    }
}

/// A sentence that starts with an ordinary word, as part of another.
fn as_clause(sentence: &str) -> String {
    match sentence.split_once(' ') {
        Some((first, rest)) if first != "NaN" => format!("{} {rest}", first.to_lowercase()),
        _ => sentence.into(),
    }
}

/// What the results look like, where a hypothesis explains them and the title says something else.
fn pattern(bug: &Bug) -> Option<String> {
    let cause = bug.plainest().class.cause;
    let has_no_instruction = bug.culprit()?.instruction.is_none();
    (has_no_instruction && !cause.is_symptom()).then(|| as_clause(cause.meaning()))
}

fn source_line(culprit: &Culprit) -> Option<SourceLine> {
    let location = culprit.location.as_ref()?;
    // Escaping moves the text, so it comes before the search for the culprit.
    let text = plain(&location.text.trim_end().replace('\t', " "));
    Some(SourceLine {
        file: location.file.clone(),
        line: location.line,
        span: caret::span(&text, culprit.instruction.as_deref()),
        text,
        label: values(culprit),
    })
}

/// As in `Exp(90) gives inf, not 1.2e39`.
fn values(culprit: &Culprit) -> Option<String> {
    let mut text = culprit.instruction.clone()?;
    if !culprit.operands.is_empty() {
        text += &format!("({})", culprit.operands.join(", "));
    }
    match (&culprit.result, &culprit.exact) {
        (Some(result), Some(exact)) if result != exact => {
            text += &format!(" gives {result}, not {exact}");
        }
        (Some(result), _) => text += &format!(" gives {result}"),
        (None, Some(exact)) => text += &format!(" should give {exact}"),
        (None, None) => {}
    }
    Some(text)
}

fn case(finding: &Finding, example: &Example) -> String {
    let case = finding.describe(example);
    match error_size::describe(&finding.contract, example) {
        Some(error) => format!("{case} ({error})"),
        None => case,
    }
}

/// `None` if no case is worse than the simplest.
fn worst_case(bug: &Bug) -> Option<String> {
    let plainest = bug.plainest();
    let worst = bug.worst();
    let is_worse = worst.badness() > plainest.badness_of(&plainest.examples[0]);
    if !is_worse {
        return None;
    }
    let case = case(worst, worst.worst_example());
    let label = worst.contract.label;
    Some(if label == plainest.contract.label {
        case
    } else {
        format!("{} {case}", label.dtype)
    })
}
