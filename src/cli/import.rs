//! `ulpfuzz triage import`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use strum::VariantArray;
use ulpfuzz::corpus::{Corpus, Finding};
use ulpfuzz::device::Target;
use ulpfuzz::report::json;
use ulpfuzz::report::text::{counted, table};
use ulpfuzz::run::fuzz::FuzzTarget;
use ulpfuzz::run::fuzz::import::{Conclusion, Imported, artifacts, import};
use ulpfuzz::run::search::Selection;

use super::shared::{Exit, Gate, Output};

/// Turn libFuzzer's crash-, timeout- and oom- files into findings. Choose the work as the fuzz target's variables did
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ulpfuzz triage import fuzz/artifacts\n  ulpfuzz triage import saved --fuzz-target divmod --dtype f32",
 mut_arg("backend", |backend| backend.hide(true)), mut_arg("python", |python| python.hide(true)))]
pub struct Import {
    /// Artifacts, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The target that wrote them [default: the name of their folder]
    #[arg(long, value_name = "NAME")]
    fuzz_target: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    gate: Gate,
}

impl Import {
    pub fn execute(&self, corpus: &Corpus, output: &Output) -> Result<Exit> {
        ensure!(
            self.target.backend.is_none(),
            "the fuzz targets run only on Vulkan, so leave out --backend"
        );
        let mut by_target = BTreeMap::<_, Vec<_>>::new();
        for path in &self.paths {
            ensure!(path.exists(), "{} does not exist", path.display());
            for artifact in if path.is_dir() {
                artifacts(path)
            } else {
                vec![path.clone()]
            } {
                by_target
                    .entry(self.target_of(&artifact)?.to_string())
                    .or_default()
                    .push(artifact);
            }
        }
        ensure!(
            !by_target.is_empty(),
            "there is no file there whose name starts with crash-, timeout- or oom-"
        );
        let (backend, mut imported) = (self.target.connect()?, Vec::new());
        let corpus = &corpus.for_device(backend.device());
        for (target, paths) in by_target {
            let target: FuzzTarget = target.parse()?;
            let work = target.work(&self.selection, corpus)?;
            for path in paths {
                imported.push(import(corpus, &*backend, &path, target, &work.tests)?);
            }
        }
        let findings = Finding::in_order(
            imported
                .iter()
                .flat_map(|each| each.findings.clone())
                .collect(),
        );
        let ids = |each: &Imported| {
            each.findings
                .iter()
                .map(|finding| finding.id.clone())
                .collect::<Vec<_>>()
        };
        let object = |each: &Imported| json!({"path": each.path.to_string_lossy(), "conclusion": each.conclusion, "findings": ids(each), "detail": each.detail});
        let row = |each: &Imported| {
            [
                each.path.display().to_string(),
                each.conclusion.to_string(),
                ids(each).join(" "),
                each.detail.clone(),
            ]
        };
        let tally = |conclusion| {
            format!(
                "{} {conclusion}",
                imported
                    .iter()
                    .filter(|each| each.conclusion == conclusion)
                    .count()
            )
        };
        output.print(
            || json!({"artifacts": imported.iter().map(object).collect::<Vec<_>>(), "findings": findings.iter().map(json::finding).collect::<Vec<_>>()}),
            || {
                let tallies = [Conclusion::Reproduced, Conclusion::Fixed, Conclusion::CannotTell].map(tally).join(", ");
                format!("{}{tallies}; {}\n", table(&["artifact", "", "findings", ""], imported.iter().map(row)), counted(findings.len(), "finding"))
            },
        )?;
        Ok(self.gate.exit(&findings))
    }

    fn target_of(&self, artifact: &Path) -> Result<FuzzTarget> {
        let artifact = std::path::absolute(artifact)?;
        let name = self
            .fuzz_target
            .as_deref()
            .or_else(|| artifact.parent()?.file_name()?.to_str());
        name.and_then(|name| name.parse().ok()).with_context(|| {
            let known: Vec<_> = FuzzTarget::VARIANTS
                .iter()
                .map(FuzzTarget::to_string)
                .collect();
            format!(
                "say with --fuzz-target which of {} wrote {}",
                known.join(", "),
                artifact.display()
            )
        })
    }
}
