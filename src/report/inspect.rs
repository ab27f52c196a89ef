//! A whole shader's interface, and an entry of ulpfuzz.toml for it. All but the entry is a comment,
//! so the whole text can be appended to that file.

use serde_json::{Value, json};

use crate::kernel::LaunchGuess;
use crate::number::Dtype;
use crate::run::commands::inspect::Inspection;

pub fn render(inspection: &Inspection) -> String {
    let interface = &inspection.interface;
    let [x, y, z] = inspection.group_size;
    let mut summary = format!("Workgroup: {x} by {y} by {z}\nBuffers:\n");
    for buffer in &interface.buffers {
        summary += &format!("  {buffer}\n");
    }
    if !interface.parameters.is_empty() {
        summary += "Constants:\n";
    }
    for parameter in &interface.parameters {
        summary += &format!("  {parameter}\n");
    }
    commented(&summary) + "\n" + &entry(inspection)
}

pub fn json(inspection: &Inspection) -> Value {
    let mut buffers = Vec::new();
    for buffer in &inspection.interface.buffers {
        let (set, binding) = buffer.slot();
        let array = buffer.array.as_ref();
        buffers.push(json!({
            "set": set,
            "binding": binding,
            "name": buffer.name,
            "type": array.map(ToString::to_string),
            "length": array.and_then(|array| array.len),
            "read": buffer.usage.loaded,
            "written": buffer.usage.stored,
        }));
    }
    let mut constants = Vec::new();
    for parameter in &inspection.interface.parameters {
        constants.push(json!({
            "name": parameter.name,
            "address": parameter.address,
            "type": parameter.dtype.name,
        }));
    }
    json!({
        "workgroup": inspection.group_size,
        "buffers": buffers,
        "constants": constants,
        "entry": entry(inspection),
    })
}

fn entry(inspection: &Inspection) -> String {
    let guess = &inspection.guess;
    let given = |name| inspection.options.get(name).unwrap_or_default();
    let mut text = format!("[[kernel]]\n{}", key("file", given("kernel")));
    for name in ["frontend", "entry", "include", "define"] {
        text += &key(name, given(name));
    }
    text += "# Say what it computes with one of these.\n# op = \"\"\n# ref = \"\"\n";
    text += &types(guess);
    text += "# These are guesses: compare them with your host code.\n";
    text += &key("bind", &guess.bind);
    text += &key("set", &guess.set);
    text += &key("groups", std::slice::from_ref(&guess.groups));
    if !guess.unset.is_empty() {
        text += &commented(&format!("Left at zero: {}", guess.unset.join(", ")));
    }
    text
}

/// An op takes the operands' dtype. A formula needs all the types, unless they are the same.
fn types(guess: &LaunchGuess) -> String {
    let Some(first) = guess.operands.first() else {
        return String::new();
    };
    let dtype = key("dtype", &[first.to_string()]);
    let are_all_first = |dtypes: &[Dtype]| dtypes.iter().all(|dtype| dtype == first);
    if are_all_first(&guess.operands) && are_all_first(&guess.results) {
        return dtype;
    }
    let list = |dtypes: &[Dtype]| Vec::from_iter(dtypes.iter().map(|dtype| dtype.name)).join(",");
    let signature = format!("{}->{}", list(&guess.operands), list(&guess.results));
    let signature = key("signature", &[signature]);
    if are_all_first(&guess.operands) {
        format!("{dtype}# With `ref`, give this in place of `dtype`.\n# {signature}")
    } else {
        signature
    }
}

/// A line of TOML, or nothing for no value.
fn key(name: &str, values: &[String]) -> String {
    match values {
        [] => String::new(),
        [only] => format!("{name} = {}\n", toml::Value::from(only.as_str())),
        _ => format!("{name} = {}\n", toml::Value::from(values.to_vec())),
    }
}

fn commented(text: &str) -> String {
    text.lines().flat_map(|line| ["# ", line, "\n"]).collect()
}
