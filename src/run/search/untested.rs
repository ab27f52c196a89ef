//! What the user named and a command did not test. While there is any, the command has not done
//! what was asked.

use std::collections::BTreeSet;

use super::named::Named;
use super::summary::{Summary, Tested};
use super::work::LeftOut;
use crate::corpus::{Finding, TestedDtype};
use crate::device::Refusal;
use crate::reference::Label;

#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    /// The device, the kernel or the contract has no place for the dtype.
    DoesNotFit,
    /// It should have run, and a compiler refused it or it crashed.
    Failed,
    NotReached,
}

/// One kernel on one label.
struct WorkItem<'a> {
    label: Label,
    kernel: Option<&'a str>,
    named: Named,
    /// With the reason to print. `None` if it was tested.
    obstacle: Option<(Obstacle, String)>,
    was_tested_before: bool,
}

impl WorkItem<'_> {
    fn obstacle(&self) -> Option<Obstacle> {
        self.obstacle.as_ref().map(|&(obstacle, _)| obstacle)
    }

    /// Whether it is not enough that some other part of what was named has run.
    fn must_run_itself(&self) -> bool {
        let named = self.named;
        match self.obstacle() {
            None => false,
            Some(Obstacle::DoesNotFit) => {
                named.own_kernel && (named.dtype || self.was_tested_before)
            }
            Some(Obstacle::Failed) => named != Named::default(),
            Some(Obstacle::NotReached) => named.own_kernel,
        }
    }

    /// The things named that it is part of, the narrowest first. Some part of each must be tested.
    /// A short run is not expected to reach every op, though, so an item whose turn never came
    /// answers for fewer of them.
    fn names(&self) -> Vec<String> {
        let Label { op, dtype } = self.label;
        let kernel = self.kernel.unwrap_or_default();
        let named = self.named;
        let was_reached = self.obstacle() != Some(Obstacle::NotReached);
        let mut names = Vec::new();
        if self.must_run_itself() {
            names.push(format!("{op} {dtype} {kernel}"));
        }
        if named.own_kernel {
            names.push(format!("{op} {kernel}"));
        }
        if named.built_in && named.dtype && was_reached {
            names.push(format!("{kernel} on {dtype}"));
        }
        if named.built_in {
            names.push(kernel.to_owned());
        }
        if named.op && named.dtype && was_reached {
            names.push(format!("{op} {dtype}"));
        }
        if named.op && was_reached {
            names.push(op.to_string());
        }
        if named.dtype {
            names.push(dtype.to_string());
        }
        names
    }

    /// `None` if it was tested.
    fn reason(&self) -> Option<String> {
        let (obstacle, reason) = self.obstacle.as_ref()?;
        let mut reason = reason.clone();
        if *obstacle == Obstacle::DoesNotFit && self.was_tested_before && !self.named.dtype {
            reason +=
                "; an earlier run tested it, so if that is meant, name the dtypes that it takes";
        }
        Some(reason)
    }
}

impl Summary {
    /// A line for each thing that was named and not tested. A crash that `fails` the command
    /// already says enough.
    pub fn untested(
        &self,
        before: &BTreeSet<TestedDtype>,
        fails: impl Fn(&Finding) -> bool,
    ) -> Vec<String> {
        self.describe(&self.items(before, &fails))
    }

    /// The same for work that is under way, where a kernel that has not had its turn may yet get
    /// it.
    pub fn untestable(&self, before: &BTreeSet<TestedDtype>) -> Vec<String> {
        let mut items = self.items(before, &|_| true);
        for item in &mut items {
            if item.obstacle() == Some(Obstacle::NotReached) {
                item.obstacle = None;
            }
        }
        self.describe(&items)
    }

    fn describe(&self, items: &[WorkItem]) -> Vec<String> {
        let tested = items.iter().filter(|item| item.obstacle.is_none());
        let covered: BTreeSet<_> = tested.flat_map(WorkItem::names).collect();
        let mut lines = Vec::new();
        let mut reported = BTreeSet::new();
        for item in items {
            let Some(reason) = item.reason() else {
                continue;
            };
            let mut missing = item.names();
            missing.retain(|name| !covered.contains(name));
            if let Some(narrowest) = missing.first()
                && !reported.contains(narrowest)
            {
                lines.push(format!("{narrowest} on {}: {reason}", self.device.key));
                reported.extend(missing);
            }
        }
        lines
    }

    /// The user's kernel files that have run.
    pub fn tested_dtypes(&self) -> BTreeSet<TestedDtype> {
        self.tested
            .iter()
            .filter(|tested| tested.named.own_file && tested.tally.cases > 0)
            .map(|tested| self.tested_dtype(tested))
            .collect()
    }

    fn tested_dtype(&self, tested: &Tested) -> TestedDtype {
        let Label { op, dtype } = tested.contract.label;
        TestedDtype {
            kernel: tested.kernel.clone(),
            op,
            device: self.device.key.clone(),
            dtype,
        }
    }

    fn items(
        &self,
        before: &BTreeSet<TestedDtype>,
        fails: &impl Fn(&Finding) -> bool,
    ) -> Vec<WorkItem<'_>> {
        let mut items = Vec::new();
        for tested in &self.tested {
            items.push(WorkItem {
                label: tested.contract.label,
                kernel: Some(&tested.kernel),
                named: tested.named,
                obstacle: obstacle(tested, fails),
                was_tested_before: before.contains(&self.tested_dtype(tested)),
            });
        }
        for left_out in &self.left_out {
            let reason = left_out.compile_error.as_ref().unwrap_or(&left_out.reason);
            items.push(WorkItem {
                label: left_out.label,
                kernel: left_out.kernel.as_deref(),
                named: left_out.named,
                obstacle: Some((Obstacle::DoesNotFit, reason.clone())),
                was_tested_before: has_stopped_compiling(left_out, before),
            });
        }
        items
    }
}

/// Whether a kernel compiles does not depend on the device, so an earlier run on any counts.
fn has_stopped_compiling(left_out: &LeftOut, before: &BTreeSet<TestedDtype>) -> bool {
    let (Some(kernel), Some(_)) = (&left_out.kernel, &left_out.compile_error) else {
        return false;
    };
    let Label { op, dtype } = left_out.label;
    before
        .iter()
        .any(|earlier| earlier.kernel == *kernel && earlier.op == op && earlier.dtype == dtype)
}

fn obstacle(tested: &Tested, fails: &impl Fn(&Finding) -> bool) -> Option<(Obstacle, String)> {
    if let Some(crash) = &tested.stopped_by {
        let reason = format!(
            "the {} {} stopped it; accept that to test the rest",
            crash.class.cause, crash.id
        );
        return (!fails(crash)).then_some((Obstacle::Failed, reason));
    }
    match &tested.refusal {
        Some(Refusal::Unsupported(reason)) => Some((Obstacle::DoesNotFit, reason.clone())),
        Some(Refusal::Rejected(reason) | Refusal::Excluded(reason)) => {
            Some((Obstacle::Failed, reason.clone()))
        }
        None if tested.has_no_answers() => Some((Obstacle::Failed, Tested::NO_ANSWERS.into())),
        None if tested.is_unreached() => Some((Obstacle::NotReached, Summary::NOT_REACHED.into())),
        None if tested.named.own_kernel => Some((Obstacle::Failed, tested.rejected_form.clone()?)),
        None => None,
    }
}
