//! `ulpfuzz triage`

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::json;
use ulpfuzz::corpus::{Corpus, Finding, Status};
use ulpfuzz::number::Dtype;
use ulpfuzz::reference::{Cause, names_for};
use ulpfuzz::report::text::{counted, table};
use ulpfuzz::report::{detail, json};
use ulpfuzz::run::search::names_meant_by;
use ulpfuzz::triage::Verdict;

use super::import::Import;
use super::shared::{Exit, Output, Store};

/// List, show, accept, reopen and import findings. Any unique start of an id will do
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ulpfuzz triage --status new\n  ulpfuzz triage show 3fa\n  ulpfuzz triage accept 3fa --note 'filed upstream'"
)]
pub struct Triage {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List findings, accusations first. It is the default
    #[command(after_help = "Example:\n  ulpfuzz triage list --verdict driver")]
    List(Filter),
    /// Show all that is known of findings
    #[command(after_help = "Example:\n  ulpfuzz triage show 3fa")]
    Show {
        #[arg(required = true)]
        ids: Vec<String>,
        #[command(flatten)]
        filter: Filter,
    },
    /// Mark findings as known, so that they fail no run
    #[command(
        after_help = "Examples:\n  ulpfuzz triage accept 3fa 91c --note 'filed upstream'\n  ulpfuzz triage accept --all --verdict permitted"
    )]
    Accept {
        #[arg(required_unless_present = "all")]
        ids: Vec<String>,
        /// Every new finding that the filters let through
        #[arg(long, conflicts_with = "ids")]
        all: bool,
        /// Why it is accepted
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        filter: Filter,
    },
    /// Make findings new again
    #[command(after_help = "Example:\n  ulpfuzz triage reopen 3fa")]
    Reopen {
        #[arg(required = true)]
        ids: Vec<String>,
        #[command(flatten)]
        filter: Filter,
    },
    Import(Box<Import>),
}

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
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
        ignore_case = true
    )]
    verdict: Vec<Verdict>,
    /// Only these causes
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "CAUSES",
        ignore_case = true,
        hide_possible_values = true
    )]
    cause: Vec<Cause>,
    /// Only these statuses
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "STATUSES",
        ignore_case = true
    )]
    status: Vec<Status>,
}

fn allows<T: PartialEq>(list: &[T], value: T) -> bool {
    list.is_empty() || list.contains(&value)
}

impl Filter {
    fn apply(&self, findings: &mut Vec<Finding>) -> Result<()> {
        let mut ops = Vec::new();
        for word in &self.op {
            let names = names_meant_by(word);
            // Only the corpus knows the names that users have given their formulas.
            if !findings
                .iter()
                .any(|finding| names.contains(&finding.contract.label.op))
            {
                names_for(word)?;
            }
            ops.extend(names);
        }
        let contains = |text: &str, part: &Option<String>| {
            part.as_ref()
                .is_none_or(|part| text.to_lowercase().contains(&part.to_lowercase()))
        };
        findings.retain(|finding| {
            allows(&ops, finding.contract.label.op)
                && allows(&self.dtype, finding.contract.label.dtype)
                && allows(&self.verdict, finding.class.verdict)
                && allows(&self.cause, finding.class.cause)
                && allows(&self.status, finding.status)
                && contains(&finding.kernel, &self.kernel)
                && finding
                    .scope()
                    .is_none_or(|device| contains(device, &self.device))
        });
        Ok(())
    }
}

impl Triage {
    pub fn execute(self) -> Result<Exit> {
        let corpus = self.store.open();
        let print = |findings: &[Finding], text: &dyn Fn() -> String| {
            self.output.print(
                || json!({"findings": findings.iter().map(json::finding).collect::<Vec<_>>()}),
                text,
            )
        };
        // Filters may come before the action or after it.
        let select = |ids: &[String], filter: &Filter| {
            let mut findings = corpus.named(ids)?;
            [&self.filter, filter]
                .into_iter()
                .try_for_each(|filter| filter.apply(&mut findings))?;
            ensure!(
                ids.is_empty() || !findings.is_empty(),
                "the filters leave none of those findings"
            );
            Ok(findings)
        };
        match self
            .action
            .as_ref()
            .unwrap_or(&Action::List(Filter::default()))
        {
            Action::Import(import) => {
                ensure!(
                    self.filter == Filter::default(),
                    "put the options of `import` after it"
                );
                import.execute(&corpus, &self.output)
            }
            Action::List(filter) => {
                let findings = select(&[], filter)?;
                print(&findings, &|| {
                    if findings.is_empty() {
                        format!("no findings in {}\n", corpus.folder.display())
                    } else {
                        list(&findings)
                    }
                })
            }
            Action::Show { ids, filter } => {
                let findings = select(ids, filter)?;
                print(&findings, &|| {
                    findings
                        .iter()
                        .map(detail::render)
                        .collect::<Vec<_>>()
                        .join("\n")
                })
            }
            Action::Accept {
                ids,
                all,
                note,
                filter,
            } => {
                let mut findings = select(ids, filter)?;
                findings.retain(|finding| !all || finding.status == Status::New);
                let accepted = amend(&corpus, &findings, |finding| {
                    finding.accept(note.as_deref())
                })?;
                print(&accepted, &|| {
                    format!("accepted {}\n", counted(accepted.len(), "finding"))
                })
            }
            Action::Reopen { ids, filter } => {
                let reopened = amend(&corpus, &select(ids, filter)?, |finding| {
                    finding.reopen("by hand")
                })?;
                print(&reopened, &|| {
                    format!("reopened {}\n", counted(reopened.len(), "finding"))
                })
            }
        }
    }
}

/// Applies a change to the findings as they are stored now, and gives them as they then stand.
fn amend(
    corpus: &Corpus,
    findings: &[Finding],
    change: impl Fn(&mut Finding),
) -> Result<Vec<Finding>> {
    let chosen: BTreeSet<_> = findings.iter().map(Finding::order).collect();
    let mut amended = Vec::new();
    for op in findings
        .iter()
        .map(|finding| finding.contract.label.op)
        .collect::<BTreeSet<_>>()
    {
        corpus.update(op, |stored| {
            for finding in stored {
                if chosen.contains(&finding.order()) {
                    change(finding);
                    amended.push(finding.clone());
                }
            }
        })?;
    }
    Ok(amended)
}

fn list(findings: &[Finding]) -> String {
    let row = |finding: &Finding| {
        let Finding {
            id,
            status,
            class,
            contract,
            kernel,
            examples,
            ..
        } = finding;
        let device = finding.scope().unwrap_or("any").into();
        [
            id.clone(),
            status.to_string(),
            class.verdict.to_string(),
            class.cause.to_string(),
            device,
            format!("{} {kernel} {}", contract.label, contract.limits)
                .trim_end()
                .into(),
            finding.describe(&examples[0]),
        ]
    };
    table(
        &[
            "id", "status", "verdict", "cause", "device", "kernel", "example",
        ],
        findings.iter().map(row),
    )
}
