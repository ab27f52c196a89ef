//! Which buffer is which operand or result when there is no `--bind`. A wrong mapping would look
//! like wrong arithmetic, so one that is not certain is refused.

use anyhow::{Context, Result, ensure};

use super::elements::{Elements, Wanted, best_fit};
use super::parameters::Settings;
use super::roles::{OperandSource, Roles};
use crate::number::Dtype;
use crate::reference::Signature;
use crate::spirv::{Interface, StorageBuffer};

/// The blocks on one binding that the code uses.
#[derive(Clone)]
struct Candidate<'a>(Vec<&'a StorageBuffer>);

impl Candidate<'_> {
    fn is_read(&self) -> bool {
        self.0.iter().any(|view| view.usage.loaded)
    }

    fn is_written(&self) -> bool {
        self.0.iter().any(|view| view.usage.stored)
    }

    fn has_open_array(&self) -> bool {
        let mut arrays = self.0.iter().filter_map(|view| view.array.as_ref());
        arrays.any(|array| array.len.is_none())
    }

    fn elements(&self, interface: &Interface, dtype: Dtype) -> Result<Elements> {
        let wanted = Wanted {
            dtype,
            member: "",
            is_bound: false,
            is_packed: false,
        };
        best_fit(interface, &self.0, wanted).with_context(|| {
            format!(
                "`{}` is not a plain array of {dtype}; choose the --op and --dtype that it computes, \
                 or say with --bind that it holds members or packed values",
                self.0[0].label()
            )
        })
    }
}

pub fn infer(interface: &Interface, signature: Signature, settings: &Settings) -> Result<Roles> {
    let ordered = in_order(candidates(interface, settings), signature)?;
    let (operands, results) = ordered.split_at(signature.arity());
    let mut roles = Roles {
        operands: Vec::new(),
        results: Vec::new(),
    };
    for (candidate, dtype) in operands.iter().zip(signature.inputs()) {
        let elements = candidate.elements(interface, dtype)?;
        roles.operands.push(OperandSource::Elements(elements));
    }
    for (candidate, dtype) in results.iter().zip(signature.outputs()) {
        roles.results.push(candidate.elements(interface, dtype)?);
    }
    roles.check_overlaps()?;
    Ok(roles)
}

/// The bindings that hold data. An array holds constants if `--set` fills it, or if it has a fixed
/// length and others do not.
fn candidates<'a>(interface: &'a Interface, settings: &Settings) -> Vec<Candidate<'a>> {
    let mut candidates = Vec::new();
    for slot in interface.slots() {
        let mut views = interface.views(slot);
        let is_set = views.iter().any(|view| settings.fills_array(view));
        views.retain(|view| view.usage.is_any() && view.array.is_some());
        if !is_set && !views.is_empty() {
            candidates.push(Candidate(views));
        }
    }
    if candidates.iter().any(Candidate::has_open_array) {
        candidates.retain(Candidate::has_open_array);
    }
    candidates
}

/// The operands' bindings and then the results'.
fn in_order(candidates: Vec<Candidate>, signature: Signature) -> Result<Vec<Candidate>> {
    let arity = signature.arity();
    let result_count = signature.outputs().len();
    if let [only] = &candidates[..]
        && arity + result_count == 2
        && only.is_read()
        && only.is_written()
    {
        return Ok(vec![only.clone(), only.clone()]);
    }
    ensure!(
        candidates.len() == arity + result_count,
        "it needs {arity} buffer(s) for operands and {result_count} more for results; \
         say which is which with --bind, or choose the --op that it computes"
    );
    // A buffer that is both read and written can be either, so it takes whichever role is left.
    let never_written = candidates.iter().filter(|it| !it.is_written()).count();
    let is_result = |it: &Candidate| it.is_written() && (never_written == arity || !it.is_read());
    let (results, operands): (Vec<_>, Vec<_>) = candidates.into_iter().partition(is_result);
    ensure!(
        results.len() == result_count,
        "it is not certain which buffers are the results; say so with --bind"
    );
    // Qualifiers that differ among the operands, or among the results, may have been meant to order
    // them.
    let is_ordered = |list: &[Candidate]| list.is_sorted_by_key(|it| it.0[0].declared);
    ensure!(
        is_ordered(&operands) && is_ordered(&results),
        "its bindings and its qualifiers put the buffers in different orders; \
         say which is which with --bind"
    );
    Ok([operands, results].concat())
}
