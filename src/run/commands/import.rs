//! `triage import`: libFuzzer's artifacts, target by target.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::corpus::{Corpus, Finding};
use crate::run::fuzz::FuzzTarget;
use crate::run::fuzz::import::{Imported, artifacts, import};
use crate::run::options::{Options, variant_names};

pub struct ImportOutcome {
    pub artifacts: Vec<Imported>,
    /// Those of all artifacts, each once.
    pub findings: Vec<Finding>,
}

/// The paths are artifacts or folders of them. With no target named, each one's folder names it.
pub fn import_all(
    paths: &[PathBuf],
    target_name: Option<&str>,
    options: &Options,
    corpus: &Corpus,
) -> Result<ImportOutcome> {
    let selection = options.selection()?;
    ensure!(
        !options.has("backend"),
        "the fuzz targets run only on Vulkan, so leave out --backend"
    );
    let by_target = artifacts_by_target(paths, target_name)?;
    let backend = options.settings()?.connect()?;
    let corpus = &corpus.for_device(backend.device());
    let mut artifacts = Vec::new();
    let mut findings = Vec::new();
    for (name, paths) in by_target {
        let target: FuzzTarget = name.parse()?;
        let work = target.work(&selection, corpus)?;
        for path in paths {
            let imported = import(corpus, &*backend, &path, target, &work.tests)?;
            findings.extend_from_slice(&imported.findings);
            artifacts.push(imported);
        }
    }
    Ok(ImportOutcome {
        artifacts,
        findings: Finding::in_order(findings),
    })
}

fn artifacts_by_target(
    paths: &[PathBuf],
    target_name: Option<&str>,
) -> Result<BTreeMap<String, Vec<PathBuf>>> {
    let mut by_target = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        ensure!(path.exists(), "{} does not exist", path.display());
        let files = if path.is_dir() {
            artifacts(path)
        } else {
            vec![path.clone()]
        };
        for file in files {
            let target = target_of(&file, target_name)?;
            by_target.entry(target.to_string()).or_default().push(file);
        }
    }
    ensure!(
        !by_target.is_empty(),
        "there is no file there whose name starts with crash-, timeout- or oom-"
    );
    Ok(by_target)
}

fn target_of(artifact: &Path, name: Option<&str>) -> Result<FuzzTarget> {
    let artifact = std::path::absolute(artifact)?;
    let name = name.or_else(|| artifact.parent()?.file_name()?.to_str());
    name.unwrap_or_default().parse().ok().with_context(|| {
        format!(
            "say with --fuzz-target which of {} wrote {}",
            variant_names::<FuzzTarget>().join(", "),
            artifact.display()
        )
    })
}
