//! `ulpfuzz triage`

use anyhow::{Result, ensure};
use serde_json::json;

use super::import::ImportArgs;
use super::options::{CorpusArgs, one_of};
use super::output::{Exit, Output};
use crate::corpus::{Corpus, Finding, Status};
use crate::number::Dtype;
use crate::reference::{Cause, Severity};
use crate::report::text::counted;
use crate::report::triage;
use crate::run::commands::triage::{FindingFilter, accept, current_news, prune, reopen, select};
use crate::terminal::StyledText;
use crate::triage::Verdict;

/// List, show, accept and reopen bugs. An id is a bug's or a finding's, or any unique start of one
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ulpfuzz triage --status new\n  ulpfuzz triage show 3fa\n  ulpfuzz triage accept 3fa --note 'filed upstream'"
)]
pub struct TriageArgs {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List bugs, the worst first. It is the default
    #[command(after_help = "Example:\n  ulpfuzz triage list --verdict driver")]
    List(FilterArgs),
    /// Show all that is known of bugs
    #[command(after_help = "Example:\n  ulpfuzz triage show 3fa")]
    Show {
        #[arg(required = true)]
        ids: Vec<String>,
        #[command(flatten)]
        filter: FilterArgs,
    },
    /// Mark bugs as known, so that they fail no run
    #[command(
        after_help = "Examples:\n  ulpfuzz triage accept 3fa 91c --note 'filed upstream'\n  ulpfuzz triage accept --all --verdict permitted"
    )]
    Accept {
        #[arg(required_unless_present = "all")]
        ids: Vec<String>,
        /// Every new bug that the filters let through, unless its kernel has been edited since it was seen
        #[arg(long, conflicts_with = "ids")]
        all: bool,
        /// Why it is accepted
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        filter: FilterArgs,
    },
    /// Make bugs new again
    #[command(after_help = "Example:\n  ulpfuzz triage reopen 3fa")]
    Reopen {
        #[arg(required = true)]
        ids: Vec<String>,
        #[command(flatten)]
        filter: FilterArgs,
    },
    /// Make the corpus small: of each accepted bug's findings in built-in kernels, keep the plainest and the worst
    #[command(after_help = "Example:\n  ulpfuzz triage prune")]
    Prune,
    Import(Box<ImportArgs>),
}

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only these ops or families
    #[arg(long, value_delimiter = ',', value_name = "OPS")]
    op: Vec<String>,
    /// Only these dtypes
    #[arg(long, value_delimiter = ',', value_name = "DTYPES")]
    dtype: Vec<Dtype>,
    /// Only kernels whose name contains this
    #[arg(long, value_name = "TEXT")]
    kernel: Option<String>,
    /// Only those seen on a device whose name contains this, and the kernels' own
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
    /// Only these verdicts
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "VERDICTS",
        value_parser = one_of::<Verdict>(),
        ignore_case = true
    )]
    verdict: Vec<Verdict>,
    /// Only bugs of these severities
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "SEVERITIES",
        value_parser = one_of::<Severity>(),
        ignore_case = true
    )]
    severity: Vec<Severity>,
    /// Only these causes
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "CAUSES",
        value_parser = one_of::<Cause>(),
        ignore_case = true,
        hide_possible_values = true
    )]
    cause: Vec<Cause>,
    /// Only these statuses
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "STATUSES",
        value_parser = one_of::<Status>(),
        ignore_case = true
    )]
    status: Vec<Status>,
}

impl FilterArgs {
    fn to_filter(&self) -> FindingFilter {
        FindingFilter {
            ops: self.op.clone(),
            dtypes: self.dtype.clone(),
            kernel: self.kernel.clone(),
            device: self.device.clone(),
            verdicts: self.verdict.clone(),
            causes: self.cause.clone(),
            severities: self.severity.clone(),
            statuses: self.status.clone(),
        }
    }
}

impl TriageArgs {
    pub fn execute(self) -> Result<Exit> {
        let corpus = self.corpus.open();
        let list = Action::List(FilterArgs::default());
        match self.action.as_ref().unwrap_or(&list) {
            Action::Import(import) => {
                ensure!(
                    self.filter == FilterArgs::default(),
                    "put the options of `import` after it"
                );
                import.execute(&corpus, &self.output)
            }
            Action::Prune => {
                ensure!(
                    self.filter == FilterArgs::default(),
                    "`prune` takes no filters"
                );
                let removed = prune(&corpus)?;
                let text = || format!("removed {}\n", counted(removed, "finding"));
                self.output.print(|| json!({"removed": removed}), text)
            }
            Action::List(filter) => {
                let findings = self.select(&corpus, &[], filter)?;
                self.print(&findings, || triage::list(&findings, &corpus.folder))
            }
            Action::Show { ids, filter } => {
                let findings = self.select(&corpus, ids, filter)?;
                self.print(&findings, || triage::show(&findings, &corpus.folder))
            }
            Action::Accept {
                ids,
                all,
                note,
                filter,
            } => {
                let mut findings = self.select(&corpus, ids, filter)?;
                if *all {
                    findings = current_news(&corpus, findings)?;
                }
                let accepted = accept(&corpus, &findings, note.as_deref())?;
                self.print(&accepted, || triage::changed("accepted", &accepted))
            }
            Action::Reopen { ids, filter } => {
                let reopened = reopen(&corpus, &self.select(&corpus, ids, filter)?)?;
                self.print(&reopened, || triage::changed("reopened", &reopened))
            }
        }
    }

    /// Filters may come before the action or after it.
    fn select(&self, corpus: &Corpus, ids: &[String], after: &FilterArgs) -> Result<Vec<Finding>> {
        select(corpus, ids, &[self.filter.to_filter(), after.to_filter()])
    }

    fn print<Text: Into<StyledText>>(
        &self,
        findings: &[Finding],
        text: impl FnOnce() -> Text,
    ) -> Result<Exit> {
        self.output.print(|| triage::json(findings), text)
    }
}
