//! Choosing work: which kernels, on which ops and dtypes, under which contract.

use anyhow::{Result, bail, ensure};

use super::Named;
use super::kernel_choice::{KernelChoice, words};
use crate::kernel::{Framework, Kernel};
use crate::number::Dtype;
use crate::reference::{self, FORMULA, Label, Limits, OpName};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Ops or named formulas, or the families division, rounding, arithmetic, elementary and cast;
    /// fold tries generated programs
    pub op: Vec<String>,
    /// Operand types
    pub dtype: Vec<String>,
    pub kernels: KernelChoice,
    pub limits: Limits,
}

impl Selection {
    /// What to test.
    pub fn labels(&self) -> Result<Vec<Label>> {
        let dtypes = self.dtypes()?;
        let names = self.op_names()?;
        let mut labels = Vec::new();
        for &op in &names {
            let taken = reference::dtypes_of(op, &self.limits, &dtypes)?;
            labels.extend(taken.into_iter().map(|dtype| Label { op, dtype }));
        }
        if let ([], [op, ..], [dtype, ..]) = (&labels[..], &names[..], &dtypes[..]) {
            // This says why they do not go together.
            reference::build(
                Label {
                    op: *op,
                    dtype: *dtype,
                },
                &self.limits,
            )?;
        }
        if let Some(name) = self.name_without(&labels)? {
            bail!(
                "none of the chosen ops and dtypes goes with {name}; `ulpfuzz list` shows what each op takes"
            );
        }
        Ok(labels)
    }

    fn dtypes(&self) -> Result<Vec<Dtype>> {
        words(&self.dtype).map(str::parse).collect()
    }

    fn op_names(&self) -> Result<Vec<OpName>> {
        let chosen: Vec<_> = words(&self.op).collect();
        if self.limits.formula.is_some() {
            ensure!(
                chosen.len() <= 1,
                "with --ref, --op gives the formula one name"
            );
            return Ok(vec![chosen.first().unwrap_or(&FORMULA).parse()?]);
        }
        if chosen.is_empty() {
            ensure!(
                self.limits.signature.is_none(),
                "--signature is that of a formula; give one with --ref"
            );
            return Ok(reference::default_names());
        }
        let chosen = chosen
            .into_iter()
            .map(reference::names_for)
            .collect::<Result<Vec<_>>>()?
            .concat();
        let mut names = reference::selectable_names();
        names.retain(|name| chosen.contains(name));
        Ok(names)
    }

    /// Whether `--op` or `--ref` says what to compute.
    pub fn names_a_reference(&self) -> bool {
        words(&self.op).next().is_some() || self.limits.formula.is_some()
    }

    pub fn filter(&self) -> Result<LabelFilter> {
        let mut names: Vec<_> = words(&self.op).flat_map(names_meant_by).collect();
        if self.limits.formula.is_some() && names.is_empty() {
            names.push(OpName::known(FORMULA));
        }
        Ok(LabelFilter {
            names: self.names_a_reference().then_some(names),
            dtypes: self.dtypes()?,
        })
    }

    /// The first op, family or dtype that is named, and that none of these labels has.
    pub fn name_without(&self, labels: &[Label]) -> Result<Option<&str>> {
        if let Some(word) = words(&self.op).find(|word| !stands_for_any(word, labels)) {
            return Ok(Some(word));
        }
        let mut dtypes = words(&self.dtype).zip(self.dtypes()?);
        Ok(dtypes
            .find(|&(_, dtype)| !labels.iter().any(|label| label.dtype == dtype))
            .map(|(word, _)| word))
    }

    /// The words of `--op` that stand for any of these labels.
    pub fn op_names_among(&self, labels: &[Label]) -> Vec<String> {
        words(&self.op)
            .filter(|word| stands_for_any(word, labels))
            .map(String::from)
            .collect()
    }

    pub(super) fn named(&self, label: Label, kernel: Option<&Kernel>) -> Named {
        let origin = kernel
            .and_then(|kernel| kernel.origin.as_ref())
            .filter(|origin| !origin.is_library());
        Named {
            own_kernel: origin.is_some(),
            own_file: origin.is_some_and(|origin| origin.file().is_some()),
            built_in: kernel.is_some_and(|kernel| self.kernels.names().contains(&kernel.name)),
            op: words(&self.op)
                .any(|word| reference::names_for(word).is_ok_and(|names| names == [label.op])),
            dtype: words(&self.dtype).next().is_some() || self.limits.signature.is_some(),
        }
    }

    /// The limits, with a framework's own semantics as the default.
    pub fn effective_limits(&self) -> Limits {
        let framework = self.kernels.framework.as_ref();
        let semantics = self
            .limits
            .semantics
            .or(framework.map(Framework::semantics));
        Limits {
            semantics,
            ..self.limits.clone()
        }
    }

    /// Fails if the kernels and the reference do not go together.
    pub(super) fn check(&self) -> Result<()> {
        let has_own = self.kernels.has_own();
        ensure!(
            self.names_a_reference() || !has_own,
            "say with --op or --ref what your kernel is meant to compute"
        );
        ensure!(
            has_own || self.kernels.build_options() == Default::default(),
            "-I, -D, --bind, --set, --groups and --group-elements are for your own kernel; \
             give one with --kernel or --expr"
        );
        let names_a_function = self.kernels.framework.is_some() && words(&self.op).next().is_some();
        ensure!(
            self.limits.formula.is_none() || has_own || names_a_function,
            "a formula has no built-in kernel; give one with --kernel or --expr"
        );
        Ok(())
    }
}

/// The labels that `--op`, `--ref` and `--dtype` do not rule out.
pub struct LabelFilter {
    /// `None` allows every op.
    names: Option<Vec<OpName>>,
    dtypes: Vec<Dtype>,
}

impl LabelFilter {
    pub fn allows(&self, label: Label) -> bool {
        let names = self.names.as_ref();
        names.is_none_or(|names| names.contains(&label.op))
            && (self.dtypes.is_empty() || self.dtypes.contains(&label.dtype))
    }

    pub fn names_dtypes(&self) -> bool {
        !self.dtypes.is_empty()
    }
}

/// The names that a word of `--op` can mean: those that ulpfuzz knows, and a user's formula of that
/// name.
pub fn names_meant_by(word: &str) -> Vec<OpName> {
    let mut names = reference::names_for(word).unwrap_or_default();
    names.extend(
        word.parse::<OpName>()
            .ok()
            .filter(|name| !names.contains(name)),
    );
    names
}

fn stands_for_any(word: &str, labels: &[Label]) -> bool {
    let names = names_meant_by(word);
    labels.iter().any(|label| names.contains(&label.op))
}
