//! What the user named and a command did not test. While there is any, the command has not done what was asked.

use std::collections::BTreeSet;

use super::{Summary, Tested};
use crate::corpus::{Finding, TestedDtype};
use crate::device::Refusal;
use crate::reference::Label;

/// Which parts of a kernel's choice the user named, and did not leave to a default or a family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Named {
    /// It is the user's own kernel.
    pub own_kernel: bool,
    /// It is the user's own, and in a file, whose text can change under one name.
    pub own_file: bool,
    /// It is a built-in kernel, chosen by its name.
    pub built_in: bool,
    pub op: bool,
    pub dtype: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    /// The device, the kernel or the contract has no place for the dtype.
    DoesNotFit,
    /// It should have run, and a compiler refused it or it crashed.
    Failed,
    NotReached,
}

/// One kernel on one label.
struct Item<'a> {
    label: Label,
    kernel: Option<&'a str>,
    named: Named,
    /// `None` if it was tested.
    obstacle: Option<(Obstacle, String)>,
    was_tested_before: bool,
}

impl Item<'_> {
    /// The things named that it is part of, each with whether it is at fault if no other part was tested.
    fn names(&self) -> Vec<(String, bool)> {
        let Label { op, dtype } = self.label;
        let Named {
            own_kernel,
            built_in,
            ..
        } = self.named;
        let kernel = self.kernel.unwrap_or_default();
        let obstacle = self.obstacle.as_ref().map(|(obstacle, _)| *obstacle);
        let was_reached = obstacle != Some(Obstacle::NotReached);
        let must_run = match obstacle {
            None => false,
            Some(Obstacle::DoesNotFit) => {
                own_kernel && (self.named.dtype || self.was_tested_before)
            }
            Some(Obstacle::Failed) => self.named != Named::default(),
            Some(Obstacle::NotReached) => own_kernel,
        };
        let names = [
            (must_run, format!("{op} {dtype} {kernel}"), true),
            (own_kernel, format!("{op} {kernel}"), true),
            (
                built_in && self.named.dtype,
                format!("{kernel} on {dtype}"),
                was_reached,
            ),
            (built_in, kernel.to_owned(), true),
            (
                self.named.op && self.named.dtype,
                format!("{op} {dtype}"),
                was_reached,
            ),
            (self.named.op, op.to_string(), was_reached),
            (self.named.dtype, dtype.to_string(), true),
        ];
        names
            .into_iter()
            .filter(|(is_named, ..)| *is_named)
            .map(|(_, name, at_fault)| (name, at_fault))
            .collect()
    }
}

impl Summary {
    /// A line for each thing that was named and not tested. A crash that `fails` the command already says enough.
    pub fn untested(
        &self,
        before: &BTreeSet<TestedDtype>,
        fails: impl Fn(&Finding) -> bool,
    ) -> Vec<String> {
        self.describe(&self.items(before, &fails))
    }

    /// The same for work that is under way, where a kernel that has not had its turn may yet get it.
    pub fn untestable(&self, before: &BTreeSet<TestedDtype>) -> Vec<String> {
        let mut items = self.items(before, &|_| true);
        for item in &mut items {
            item.obstacle
                .take_if(|(obstacle, _)| *obstacle == Obstacle::NotReached);
        }
        self.describe(&items)
    }

    fn describe(&self, items: &[Item]) -> Vec<String> {
        let tested = items.iter().filter(|item| item.obstacle.is_none());
        let covered: BTreeSet<_> = tested.flat_map(Item::names).map(|(name, _)| name).collect();
        let mut lines = Vec::new();
        let mut reported = BTreeSet::new();
        for item in items {
            let Some((obstacle, reason)) = &item.obstacle else {
                continue;
            };
            let mut names = item.names();
            names.retain(|(name, at_fault)| *at_fault && !covered.contains(name));
            let Some((name, _)) = names.first() else {
                continue;
            };
            if reported.contains(name) {
                continue;
            }
            let mut reason = reason.clone();
            if *obstacle == Obstacle::DoesNotFit && item.was_tested_before && !item.named.dtype {
                reason += "; an earlier run tested it, so if that is meant, name the dtypes that it takes";
            }
            lines.push(format!("{name} on {}: {reason}", self.device.key));
            reported.extend(names.into_iter().map(|(name, _)| name));
        }
        lines
    }

    /// The user's kernel files that have run.
    pub fn tested_dtypes(&self) -> BTreeSet<TestedDtype> {
        let ran = self
            .tested
            .iter()
            .filter(|tested| tested.named.own_file && tested.tally.cases > 0);
        ran.map(|tested| self.tested_dtype(tested.contract.label, &tested.kernel))
            .collect()
    }

    fn tested_dtype(&self, label: Label, kernel: &str) -> TestedDtype {
        TestedDtype {
            kernel: kernel.into(),
            op: label.op,
            device: self.device.key.clone(),
            dtype: label.dtype,
        }
    }

    fn items(
        &self,
        before: &BTreeSet<TestedDtype>,
        fails: &impl Fn(&Finding) -> bool,
    ) -> Vec<Item<'_>> {
        let mut items = Vec::new();
        for tested in &self.tested {
            items.push(Item {
                label: tested.contract.label,
                kernel: Some(&tested.kernel),
                named: tested.named,
                obstacle: obstacle(tested, fails),
                was_tested_before: before
                    .contains(&self.tested_dtype(tested.contract.label, &tested.kernel)),
            });
        }
        // Whether a kernel compiles does not depend on the device.
        let compiled: BTreeSet<_> = before
            .iter()
            .map(|each| (each.kernel.as_str(), each.op, each.dtype))
            .collect();
        for left_out in &self.left_out {
            let Label { op, dtype } = left_out.label;
            let kernel = left_out.kernel.as_deref();
            let stopped_compiling = kernel
                .zip(left_out.compile_error.as_ref())
                .filter(|&(kernel, _)| compiled.contains(&(kernel, op, dtype)));
            items.push(Item {
                label: left_out.label,
                kernel,
                named: left_out.named,
                obstacle: Some((
                    Obstacle::DoesNotFit,
                    left_out
                        .compile_error
                        .as_ref()
                        .unwrap_or(&left_out.reason)
                        .clone(),
                )),
                was_tested_before: stopped_compiling.is_some(),
            });
        }
        items
    }
}

fn obstacle(tested: &Tested, fails: &impl Fn(&Finding) -> bool) -> Option<(Obstacle, String)> {
    if let Some(crash) = &tested.stopped_by {
        let reason = format!(
            "the {} {} stopped it; accept that to test the rest",
            crash.class.cause, crash.id
        );
        return (!fails(crash)).then_some((Obstacle::Failed, reason));
    }
    match &tested.unsupported {
        Some(Refusal::Unsupported(reason)) => Some((Obstacle::DoesNotFit, reason.clone())),
        Some(refusal) => Some((Obstacle::Failed, refusal.to_string())),
        None if tested.has_no_answers() => Some((Obstacle::Failed, Tested::NO_ANSWERS.into())),
        None if tested.is_unreached() => Some((Obstacle::NotReached, Summary::NOT_REACHED.into())),
        None => None,
    }
}
