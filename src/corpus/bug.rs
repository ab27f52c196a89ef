//! A bug: the findings that one change would fix.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Example, Finding, Outcome, Status, short_hash};
use crate::device::Stage;
use crate::generate::complexity;
use crate::kernel::Origin;
use crate::reference::{Cause, Severity};
use crate::triage::{Culprit, Verdict};

/// Rounding errors add up over many lines, and which of them decides a case is luck. A scaled
/// error below this is taken to be of that kind.
const GROSS_ERROR: f64 = 1.0 / 32.0;

#[derive(Clone, Debug)]
pub struct Bug<'a> {
    pub id: String,
    /// The plainest first. Never empty.
    pub findings: Vec<&'a Finding>,
    pub verdict: Verdict,
    /// The worst among the findings that are not fixed, if there are any.
    pub severity: Severity,
    /// `new` if any finding is, and `fixed` if all are.
    pub status: Status,
}

impl<'a> Bug<'a> {
    /// Every finding goes to one bug. The worst bug comes first.
    pub fn group(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Self> {
        let mut by_id = BTreeMap::<_, Vec<_>>::new();
        for finding in findings {
            by_id.entry(finding.bug_id()).or_default().push(finding);
        }
        let bugs = by_id
            .into_iter()
            .map(|(id, findings)| Self::new(id, findings));
        let mut bugs: Vec<_> = bugs.collect();
        bugs.sort_by_cached_key(|bug| {
            let plainest = bug.plainest();
            let example = &plainest.examples[0];
            // What users can mend in their own kernel comes before what is their device's.
            let is_theirs = bug.verdict.belongs_to_kernel() && plainest.user_kernel.is_some();
            (
                Reverse(bug.severity),
                Reverse(is_theirs),
                bug.verdict,
                example.region,
                complexity(plainest.contract.signature, example.operands),
            )
        });
        bugs
    }

    fn new(id: String, mut findings: Vec<&'a Finding>) -> Self {
        findings.sort_by_cached_key(|&finding| obscurity(finding));
        let statuses = findings.iter().map(|finding| finding.status);
        let mut bug = Self {
            id,
            verdict: findings[0].class.verdict,
            severity: Severity::Edge,
            status: statuses.min().unwrap_or(Status::New),
            findings,
        };
        bug.severity = bug.worst().severity();
        bug
    }

    /// The finding whose first example best shows the bug.
    pub fn plainest(&self) -> &'a Finding {
        self.findings[0]
    }

    /// The finding with the worst case.
    pub fn worst(&self) -> &'a Finding {
        let mut worst = self.plainest();
        for &finding in &self.findings {
            let counts = finding.status != Status::Fixed || self.status == Status::Fixed;
            if counts && finding.badness() > worst.badness() {
                worst = finding;
            }
        }
        worst
    }

    /// With the values of the plainest example.
    pub fn culprit(&self) -> Option<&'a Culprit> {
        self.plainest().culprit.as_ref()
    }

    /// What goes wrong, in a few words.
    pub fn title(&self) -> String {
        match self.culprit() {
            Some(culprit) => culprit.fault.clone(),
            None => self.plainest().class.cause.meaning().into(),
        }
    }

    /// The device that has it; `None` if it goes with the kernel to every device.
    pub fn device(&self) -> Option<&'a str> {
        self.plainest().scope()
    }

    /// Why it was accepted. A new bug has none, though some of its findings may.
    pub fn note(&self) -> Option<&'a str> {
        if self.status == Status::New {
            return None;
        }
        let mut notes = self.findings.iter().filter_map(|each| each.note.as_deref());
        notes.find(|note| !note.is_empty())
    }

    /// Why it is new again.
    pub fn reopened(&self) -> Option<&'a str> {
        let mut findings = self.findings.iter();
        findings.find_map(|finding| finding.reopened.as_deref())
    }

    /// The findings of built-in kernels that show nothing more than plainer ones do: no greater
    /// severity and, for an accusation, no other version of the driver.
    pub fn spare_findings(&self) -> Vec<&'a Finding> {
        let mut kept: Vec<&Finding> = Vec::new();
        let mut spare = Vec::new();
        for &finding in &self.findings {
            let stands_in = |other: &&Finding| {
                let has_version = other.outcome_on(finding.last_failure()) == Some(Outcome::Fails);
                other.status == Status::Known
                    && other.severity() >= finding.severity()
                    && (has_version || !self.verdict.is_accusation())
            };
            if finding.user_kernel.is_some() || finding.is_crash_or_hang() {
                continue;
            } else if kept.iter().any(stands_in) {
                spare.push(finding);
            } else {
                kept.push(finding);
            }
        }
        spare
    }

    /// Whether it is something that Vulkan lets a device do, met in built-in kernels. There is
    /// then nothing to fix, only something to know.
    pub fn is_legal_behaviour(&self) -> bool {
        let is_legal = matches!(self.verdict, Verdict::Permitted | Verdict::Undefined);
        is_legal && self.plainest().user_kernel.is_none()
    }
}

/// Less is plainer: a grave error on small numbers, in a common dtype and the plain form.
fn obscurity(finding: &Finding) -> impl Ord + use<'_> {
    let example = &finding.examples[0];
    let signature = finding.contract.signature;
    let is_accusation = finding.class.verdict.is_accusation();
    (
        finding.status == Status::Fixed,
        finding.culprit.is_none(),
        Reverse(finding.severity_of(example)),
        example.region,
        is_accusation && finding.kernel != crate::kernel::INSTRUCTION,
        Reverse(finding.severity()),
        signature.input(0).bits != 32,
        complexity(signature, example.operands),
        signature.outputs().len(),
        finding.order(),
    )
}

impl Finding {
    /// The compiler under test that is to blame, if one is.
    pub fn stage(&self) -> Option<Stage> {
        let named = self.culprit.as_ref().and_then(|culprit| culprit.stage);
        // Older findings name none, and know of no front ends.
        (self.class.verdict == Verdict::Compiler).then(|| named.unwrap_or(Stage::Optimiser))
    }

    pub fn bug_id(&self) -> String {
        match &self.filed_under {
            Some(id) => id.clone(),
            None => short_hash(&self.bug_key()),
        }
    }

    /// All that the findings of one bug share. `docs/bugs.md` has the rules.
    fn bug_key(&self) -> String {
        let verdict = self.class.verdict;
        let mut key = format!("bug\n{verdict}\n{}", self.scope().unwrap_or_default());
        let culprit = self.culprit.as_ref().filter(|_| !self.is_crash_or_hang());
        if self.stage() == Some(Stage::FrontEnd) {
            key += "\nfront end";
        }
        let program = self.contract.reference.program();
        let Some(culprit) = culprit else {
            // A built-in kernel is a few instructions, so its unexplained results go together.
            let is_built_in = self.user_kernel.is_none();
            if verdict == Verdict::Unexplained && is_built_in && !self.is_crash_or_hang() {
                return format!("{key}\n{}", self.kernel_and_op());
            }
            if let Some(program) = program {
                return format!("{key}\n{}\n{}", program.pattern(), self.class.cause);
            }
            // With no experiment to go by, only the look of the results tells faults apart.
            return format!("{key}\n{}\n{}", self.kernel_and_op(), self.class.cause);
        };
        if verdict != Verdict::Kernel {
            key += &format!("\n{}", culprit.fault);
        }
        let is_about_device =
            verdict.is_accusation() || (verdict != Verdict::Kernel && self.user_kernel.is_none());
        let place = match (&culprit.instruction, &culprit.location) {
            // A generated program's pattern is in the fault's words.
            _ if program.is_some() => return key,
            (None, _) if is_about_device && !verdict.is_accusation() => return key,
            (None, _) => self.kernel_and_op(),
            (Some(_), _) if is_about_device => return key,
            (Some(instruction), None) => format!("{}\n{instruction}", self.kernel_and_op()),
            (Some(_), Some(location)) => format!("{}\n{}", self.kernel, location.identity()),
        };
        format!("{key}\n{place}")
    }

    fn kernel_and_op(&self) -> String {
        let origin = self.user_kernel.as_ref().map(|user| &user.origin);
        let options = origin.map(Origin::fingerprint).unwrap_or_default();
        let formula = self.contract.limits.formula.as_deref().unwrap_or_default();
        let formula: String = formula.split_whitespace().collect();
        format!(
            "{}{options}\n{}{formula}",
            self.kernel, self.contract.label.op
        )
    }

    pub fn has_same_culprit(&self, other: &Finding) -> bool {
        self.bug_key() == other.bug_key()
    }

    /// For two findings of one kernel and class: whether they are to be kept apart.
    pub fn needs_another_fix(&self, other: &Finding) -> bool {
        let are_comparable = self.culprit.is_some() && other.culprit.is_some();
        let either_matters = self.class.verdict.is_accusation()
            || self.is_gross(self.worst_example())
            || other.is_gross(other.worst_example());
        are_comparable && either_matters && !self.has_same_culprit(other)
    }

    /// Whether an example is too wrong for rounding errors that have added up.
    pub fn is_gross(&self, example: &Example) -> bool {
        let badness = self.badness_of(example);
        let is_large = self.class.cause != Cause::Inaccurate || badness.error.scaled >= GROSS_ERROR;
        badness.severity == Severity::Wrong && is_large
    }
}
