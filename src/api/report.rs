//! What a check found.

use std::fmt;
use std::path::PathBuf;

use serde_json::Value;

use crate::corpus::Bug;
use crate::report::{json, summary};
use crate::run::commands::completeness::require_whole;
use crate::run::commands::run::RunOutcome;
use crate::run::search::Summary;
use crate::terminal::StyledText;

/// What a [`Check`](super::Check) found. It displays as `ulpfuzz run` prints it.
///
/// ```
/// let report = ulpfuzz::Check::expr("a + 1").op("abs").dtype("u32").run()?;
/// assert!(!report.passed());
/// assert_eq!(report.failures()[0].verdict, "kernel");
/// # Ok::<(), ulpfuzz::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a wrong result fails nothing until `passed` is asked"]
pub struct Report {
    summaries: Vec<Summary>,
    failures: Vec<WrongResult>,
    untested: Vec<String>,
    corpus: Option<PathBuf>,
}

/// The simplest case of one bug. It displays as `41 // 41 = 0, expected 1`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WrongResult {
    /// The bug's id in the corpus.
    pub id: String,
    /// Whose fault it is: `driver`, `compiler`, `kernel`, `undefined`, `permitted` or
    /// `unexplained`.
    pub verdict: String,
    /// How much it matters: `wrong`, `imprecise` or `edge`.
    pub severity: String,
    /// What the kernel seems to do, such as `truncation`.
    pub cause: String,
    /// The bits of each operand.
    pub operands: Vec<u64>,
    /// The bits of each right result.
    pub expected: Vec<u64>,
    /// The bits of each result that the device gave. `None` after a crash or hang.
    pub got: Option<Vec<u64>>,
    text: String,
}

impl Report {
    pub(super) fn new(outcome: RunOutcome, corpus: Option<PathBuf>) -> Self {
        Self {
            summaries: outcome.summaries,
            failures: Bug::group(&outcome.failures)
                .iter()
                .map(WrongResult::new)
                .collect(),
            untested: outcome.untested,
            corpus,
        }
    }

    /// Whether there is no [failure](Self::failures).
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }

    /// One for each bug that the corpus does not accept, the worst first.
    pub fn failures(&self) -> &[WrongResult] {
        &self.failures
    }

    /// How many results were judged.
    pub fn cases(&self) -> u64 {
        self.summaries.iter().map(Summary::cases).sum()
    }

    /// The object that `ulpfuzz run --json` prints.
    pub fn to_json(&self) -> String {
        self.json().to_string()
    }

    pub(crate) fn json(&self) -> Value {
        let runs = self.summaries.iter().map(json::summary).collect();
        let findings = self.summaries.iter().flat_map(|each| &each.findings);
        json::together(runs, findings)
    }

    pub(crate) fn text(&self) -> StyledText {
        let render = |each| match &self.corpus {
            Some(corpus) => summary::render(each, corpus),
            None => summary::render_unstored(each),
        };
        StyledText::paragraphs(self.summaries.iter().map(render))
    }

    pub(crate) fn require_whole(&self) -> anyhow::Result<()> {
        require_whole(&self.untested)
    }
}

impl WrongResult {
    fn new(bug: &Bug) -> Self {
        let finding = bug.plainest();
        let example = &finding.examples[0];
        let signature = finding.contract.signature;
        let result_count = signature.outputs().len();
        Self {
            id: bug.id.clone(),
            severity: bug.severity.to_string(),
            verdict: finding.class.verdict.to_string(),
            cause: finding.class.cause.to_string(),
            operands: example.operands[..signature.arity()].into(),
            expected: example.expected[..result_count].into(),
            got: example.got.map(|got| got[..result_count].into()),
            text: finding.describe(example),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(formatter)
    }
}

impl fmt::Display for WrongResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
