//! The forms in which a bug shows, in plain words.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::corpus::{Bug, Finding};
use crate::kernel::{Feed, Form, Mode};
use crate::reference::OPERAND_NAMES;
use crate::report::text::some_of;

const STRICT: &str = "strict float controls";
const LISTED_LENGTHS: usize = 4;

/// Something that is true of some forms.
struct Condition {
    text: String,
    holds: Box<dyn Fn(&Form) -> bool>,
}

impl Condition {
    fn new(text: impl Display, holds: impl Fn(&Form) -> bool + 'static) -> Self {
        Self {
            text: format!("only {text}"),
            holds: Box::new(holds),
        }
    }
}

/// As in `only when b is a constant`. `None` if it fails in every form.
pub fn of_bug(bug: &Bug) -> Option<String> {
    of_findings(&bug.findings)
}

pub fn of_finding(finding: &Finding) -> Option<String> {
    of_findings(&[finding])
}

/// The plainest finding comes first.
fn of_findings(findings: &[&Finding]) -> Option<String> {
    let failing: BTreeSet<_> = findings.iter().copied().flat_map(failing).collect();
    let plainest = findings[0];
    let form = plainest.examples[0].form;
    let mut passing = passing(plainest);
    passing.retain(|form| !failing.contains(form));

    // A condition is named if every failure meets it, and it explains a pass that is still open.
    let mut needed = Vec::new();
    for Condition { text, holds } in candidates(&failing, form.arity) {
        if failing.iter().all(&holds) && !passing.iter().all(&holds) {
            passing.retain(&holds);
            needed.push(text);
        }
    }
    if !needed.is_empty() {
        return Some(needed.join(", and "));
    }
    if !failing.iter().any(is_plain) {
        return Some(format!("seen {}", form.in_words()));
    }
    let exception = passing.iter().find(|form| !is_plain(form))?;
    Some(format!("the simplest case passes {}", exception.in_words()))
}

/// Every form in which the finding has been seen.
fn failing(finding: &Finding) -> Vec<Form> {
    let mut forms = expand(&finding.forms.fails, finding);
    let examples = finding.examples.iter().chain(&finding.worst);
    forms.extend(examples.map(|example| example.form));
    forms
}

/// The forms in which its first example passes.
pub fn passing(finding: &Finding) -> Vec<Form> {
    expand(&finding.forms.passes, finding)
}

fn expand(names: &[String], finding: &Finding) -> Vec<Form> {
    let arity = finding.contract.signature.arity();
    let forms = names.iter().flat_map(|name| Form::named(name, arity));
    forms.collect()
}

fn is_plain(form: &Form) -> bool {
    form.mode == Mode::default() && !form.has_constants()
}

/// The most telling first. Constants are tried only on scalars of the default length, for one, so a
/// failure that needs a constant also meets the conditions on those.
fn candidates(failing: &BTreeSet<Form>, arity: usize) -> Vec<Condition> {
    let lengths: BTreeSet<_> = failing.iter().map(|form| form.mode.length).collect();
    let operands = || OPERAND_NAMES.into_iter().enumerate().take(arity);
    let mut conditions = Vec::new();
    if !lengths.contains(&0) {
        // Only some lengths are tried, so this cannot say "only".
        let text = format!("seen {}, and not at every length", at_lengths(&lengths));
        let holds = Box::new(move |form: &Form| lengths.contains(&form.mode.length));
        conditions.push(Condition { text, holds });
    }
    conditions.extend([
        Condition::new("on strided arrays", |form| form.mode.stride > 0),
        Condition::new("on 4-vectors", |form| form.mode.vector),
    ]);
    for (index, name) in operands() {
        let is_scalar = move |form: &Form| form.feeds[index] == Feed::Scalar;
        let is_constant = move |form: &Form| form.feeds[index].is_constant();
        conditions.extend([
            Condition::new(format!("when {name} is a scalar"), is_scalar),
            Condition::new(format!("when {name} is a constant"), is_constant),
        ]);
    }
    conditions.extend([
        Condition::new("when an operand is a constant", |form| form.has_constants()),
        Condition::new(format!("with {STRICT}"), |form| form.mode.strict),
        Condition::new(format!("without {STRICT}"), |form| !form.mode.strict),
        Condition::new("with maintenance8", |form| form.mode.maintenance8),
        Condition::new("without maintenance8", |form| !form.mode.maintenance8),
    ]);
    for (index, name) in operands() {
        let varies = move |form: &Form| !form.feeds[index].is_constant();
        let text = format!("when {name} is not a constant");
        conditions.push(Condition::new(text, varies));
    }
    conditions
}

fn at_lengths(lengths: &BTreeSet<u32>) -> String {
    let words: Vec<_> = lengths.iter().map(u32::to_string).collect();
    match &words[..] {
        [only] => format!("at length {only}"),
        _ => format!("at lengths {}", some_of(&words, LISTED_LENGTHS)),
    }
}
