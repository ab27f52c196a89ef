//! A likely launch of a whole shader, for a person to check. Unlike `inference`, it goes by names
//! and habit, so nothing is ever run on it unasked.

use super::parameters::find;
use super::roles::RESULT_NAMES;
use crate::number::Dtype;
use crate::reference::OPERAND_NAMES;
use crate::spirv::{Interface, Parameter, StorageBuffer};

/// Words in the name of a parameter that is the number of elements.
const COUNT_WORDS: [&str; 14] = [
    "n", "ne", "count", "size", "len", "length", "total", "num", "numel", "elements", "elems",
    "width", "cols", "w",
];
/// The same for one that is 1 when the elements lie in a single row.
const STRIDE_WORDS: [&str; 2] = ["stride", "step"];
const OUTER_WORDS: [&str; 8] = [
    "height", "rows", "h", "depth", "d", "channels", "c", "batch",
];

/// The values of `run`'s options.
pub struct LaunchGuess {
    pub operands: Vec<Dtype>,
    pub results: Vec<Dtype>,
    pub bind: Vec<String>,
    pub set: Vec<String>,
    pub groups: String,
    /// The parameters for which there is no guess, and which are then zero.
    pub unset: Vec<String>,
}

impl LaunchGuess {
    pub fn new(interface: &Interface, group_size: [u64; 3]) -> Self {
        let operands = data_buffers(interface, |buffer| buffer.usage.loaded);
        let results = data_buffers(interface, |buffer| buffer.usage.stored);
        let mut bind = Vec::new();
        for (roles, buffers) in [(&OPERAND_NAMES[..], &operands), (&RESULT_NAMES, &results)] {
            for (role, buffer) in roles.iter().zip(buffers) {
                bind.push(format!("{role}={}", place(interface, buffer)));
            }
        }
        let per_item = results.first().map_or(1, |it| per_item(interface, it));
        let dtype = |buffer: &&StorageBuffer| dtype(interface, buffer);
        let mut guess = Self {
            operands: operands.iter().filter_map(dtype).collect(),
            results: results.iter().filter_map(dtype).collect(),
            bind,
            set: Vec::new(),
            groups: String::new(),
            unset: Vec::new(),
        };
        let mut parameters: Vec<_> = interface.parameters.iter().collect();
        parameters.retain(|parameter| parameter.is_used && parameter.offset.is_some());
        let is_measured = results.iter().chain(&operands).any(|it| it.usage.measured);
        guess.set_parameters(interface, &parameters, per_item, is_measured);
        let has_rows = parameters.iter().any(|it| has_word(it, &OUTER_WORDS));
        let invocations = if has_rows {
            group_size[0]
        } else {
            group_size.into_iter().fold(1, u64::saturating_mul)
        };
        guess.groups = share_of_n(invocations.saturating_mul(per_item));
        guess
    }

    fn set_parameters(
        &mut self,
        interface: &Interface,
        parameters: &[&Parameter],
        per_item: u64,
        is_measured: bool,
    ) {
        let is_integer = |parameter: &Parameter| !parameter.dtype.is_float();
        let mut integers = parameters.iter().filter(|it| is_integer(it));
        let has_named_count = integers.clone().any(|it| has_word(it, &COUNT_WORDS));
        let unnamed_count = integers.next().filter(|_| !has_named_count && !is_measured);
        for parameter in parameters {
            let label = unambiguous_name(interface, parameter);
            let is_count = has_word(parameter, &COUNT_WORDS)
                || unnamed_count.is_some_and(|count| count.is(parameter));
            let is_one = has_word(parameter, &STRIDE_WORDS) || has_word(parameter, &OUTER_WORDS);
            if is_integer(parameter) && is_one {
                self.set.push(format!("{label}=1"));
            } else if is_integer(parameter) && is_count {
                self.set.push(format!("{label}={}", share_of_n(per_item)));
            } else {
                self.unset.push(label);
            }
        }
    }
}

/// The plainest name by which `--set` finds this parameter and no other.
fn unambiguous_name(interface: &Interface, parameter: &Parameter) -> String {
    let label = parameter.label();
    let mut names = vec![label.to_string()];
    if !parameter.block.is_empty() {
        names.push(format!("{}.{label}", parameter.block));
    }
    names.retain(|name| find(interface, name).is_ok_and(|found| found.is(parameter)));
    names.first().unwrap_or(&parameter.address).clone()
}

/// One block for each binding: that with the narrowest items, since a shader which has it beside
/// vectors counts in those. An array of fixed length beside others of none holds constants.
fn data_buffers(
    interface: &Interface,
    is_meant: fn(&StorageBuffer) -> bool,
) -> Vec<&StorageBuffer> {
    let is_open = |buffer: &StorageBuffer| buffer.array.as_ref().is_some_and(|it| it.len.is_none());
    let has_open = interface.buffers.iter().any(is_open);
    let mut buffers: Vec<_> = interface.buffers.iter().collect();
    buffers.retain(|it| is_meant(it) && it.array.is_some() && is_open(it) == has_open);
    buffers.sort_by_key(|buffer| (buffer.slot(), buffer.array.as_ref().map(|it| it.stride)));
    buffers.dedup_by_key(|buffer| buffer.slot());
    buffers
}

fn place(interface: &Interface, buffer: &StorageBuffer) -> String {
    let (set, binding) = buffer.slot();
    let is_in_one_set = interface.slots().iter().all(|slot| slot.0 == set);
    if is_in_one_set {
        binding.to_string()
    } else {
        format!("{set}:{binding}")
    }
}

fn dtype(interface: &Interface, buffer: &StorageBuffer) -> Option<Dtype> {
    let scalar = buffer.array.as_ref()?.fields[0].dtype;
    let is_packed = interface.packs_halves && scalar == Dtype::U32;
    Some(if is_packed { Dtype::F16 } else { scalar })
}

/// The elements in one item of a buffer's array.
fn per_item(interface: &Interface, buffer: &StorageBuffer) -> u64 {
    let (Some(array), Some(dtype)) = (&buffer.array, dtype(interface, buffer)) else {
        return 1;
    };
    let per_scalar = array.fields[0].dtype.bits / dtype.bits;
    array.fields.len() as u64 * u64::from(per_scalar)
}

fn share_of_n(divisor: u64) -> String {
    match divisor {
        1 => "n".into(),
        _ => format!("ceil(n/{divisor})"),
    }
}

/// Words end at `_`, `.` and a capital, as in `elementCount`. One letter counts only as a whole name.
fn has_word(parameter: &Parameter, words: &[&str]) -> bool {
    let mut name = String::new();
    for character in parameter.name.chars() {
        if character.is_uppercase() && name.ends_with(char::is_lowercase) {
            name.push('_');
        }
        name.push(character);
    }
    let name = name.to_lowercase();
    let mut own = name.split(['_', '.']);
    words.contains(&name.as_str()) || own.any(|word| word.len() > 1 && words.contains(&word))
}
