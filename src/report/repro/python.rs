//! A ten-line script that shows one finding of a framework without ulpfuzz. Writing it runs
//! nothing.

use anyhow::{Result, ensure};

use super::Files;
use crate::corpus::Finding;
use crate::kernel::framework::{SHORT_LENGTH, View, call_length, invocation, number, parameters};
use crate::kernel::{Framework, Plan};
use crate::number::Dtype;
use crate::reference::Signature;
use crate::run::commands::repro::{Passing, by_reference};

pub const SCRIPT: &str = "repro.py";
const KERNEL: &str = "kernel.py";
/// torch.compile imports a function's module by name, so the kernel must be in a real one.
const IMPORT_KERNEL: &str =
    "builtins.xp = xp; import kernel as own; own.xp, kernel = xp, own.kernel";

/// The script and, for a user's kernel, its copy. `None` unless the finding is a framework's.
pub fn files(finding: &Finding) -> Result<Option<Files>> {
    let Some(user) = &finding.user_kernel else {
        return Ok(None);
    };
    let Some(framework) = user.origin.framework() else {
        return Ok(None);
    };
    ensure!(
        !user.origin.is_function(),
        "{} is a function that was given to ulpfuzz.check; its test reproduces the finding",
        user.origin.name()
    );
    let mut files = Vec::new();
    let mut definition = framework.definition(&*finding.contract.reference);
    let mut imports = "sys";
    if user.origin.file().is_some() {
        files.push((KERNEL, user.copy.clone().into()));
        definition = IMPORT_KERNEL.into();
        imports = "builtins, sys";
    }
    let prelude = format!("import {imports}, {}\n{definition}", import_of(framework));
    files.push((SCRIPT, script(finding, framework, &prelude).into()));
    Ok(Some(files))
}

fn import_of(framework: &Framework) -> String {
    let module = framework.module();
    let mut text = format!("{module} as xp");
    if module.starts_with("jax") {
        text += "; import jax; jax.config.update('jax_enable_x64', True)";
    }
    text
}

/// It prints the result in the failing form and in one other, and exits with 1 if the first is
/// wrong.
fn script(finding: &Finding, framework: &Framework, prelude: &str) -> String {
    let signature = finding.contract.signature;
    let example = &finding.examples[0];
    let length = call_length(&Plan::alone(example.form, example.operands));
    let arrays = operand_arrays(finding, framework);
    let lasts = wrong_elements(signature, example.index);
    let expected = signature.outputs().zip(example.expected);
    let expected = join(expected.map(|(dtype, bits)| number(dtype, bits)));
    let slot = example.form.slot(example.operands);
    let call = invocation(&*finding.contract.reference, &slot, "");
    let passing = by_reference(&finding.contract, example.operands);
    let tests: Vec<_> = passing.iter().enumerate().map(test_of).collect();
    let passes = tests.join(" and ");
    let (label, other) = match (framework.compiles(), length) {
        (true, _) => ("eager".into(), length),
        (false, 1) => (format!("length {SHORT_LENGTH}"), SHORT_LENGTH as usize),
        (false, _) => ("length 1".into(), 1),
    };
    format!(
        "# {} on {framework}: {}\n\
         {prelude}\n\
         def call({}): return {call}\n\
         def operands(n): return [{arrays}]\n\
         def last(result): return [{lasts}]\n\
         expected, got = [{expected}], last({}(*operands({length})))\n\
         print('expected', expected, 'length {length}:', got)\n\
         print('{label}:', last(call(*operands({other}))))\n\
         sys.exit(not ({passes}))\n",
        finding.contract.label,
        finding.describe(example),
        parameters(signature),
        framework.wrapped("call"),
    )
}

/// A Python expression for whether one result passes. Unlike `==`, `repr` tells the zeros apart and
/// takes NaN for NaN.
fn test_of((index, passing): (usize, &Passing)) -> String {
    let dtype = passing.dtype;
    let got = format!("got[{index}]");
    let mut alternatives = Vec::new();
    for (least, greatest) in passing.intervals() {
        let is_single = least == greatest;
        let least = number(dtype, least);
        let greatest = number(dtype, greatest);
        alternatives.push(if is_single {
            format!("repr({got}) == repr({least})")
        } else {
            format!("{least} <= {got} <= {greatest}")
        });
    }
    if passing.has_nan() {
        alternatives.push(format!("{got} != {got}"));
    }
    match &alternatives[..] {
        [only] => only.clone(),
        _ => format!("({})", alternatives.join(" or ")),
    }
}

fn operand_arrays(finding: &Finding, framework: &Framework) -> String {
    let example = &finding.examples[0];
    // Only PyTorch takes a device by the name that it prints. A JSON string is a Python string too.
    let placement = match framework.device_in(&finding.history[0].device.key) {
        Some(device) if framework.module() == "torch" && device != "cpu" => {
            format!(", device={}", serde_json::Value::from(device))
        }
        _ => String::new(),
    };
    let mut arrays = Vec::new();
    for (operand, dtype) in finding.contract.signature.inputs().enumerate() {
        let view = View::of(example.form.mode, operand);
        arrays.push(viewed(dtype, example.operands[operand], view, &placement));
    }
    arrays.join(", ")
}

/// `n` elements of one value, as a view of an array that has the filler between them.
fn viewed(dtype: Dtype, bits: u64, view: View, placement: &str) -> String {
    let View { start, stride, .. } = view;
    if start == 0 && stride == 1 {
        return array(dtype, bits, "n", placement);
    }
    let size = format!("{start} + {stride} * n");
    let filler = u64::from_ne_bytes([view.filler; 8]) & dtype.mask();
    let index = format!("xp.arange(-{start}, {stride} * n{placement})");
    format!(
        "xp.where(({index} >= 0) & ({index} % {stride} == 0), {}, {})[{start}::{stride}]",
        array(dtype, bits, &size, placement),
        array(dtype, filler, &size, placement)
    )
}

/// One element of each of `result`'s arrays, as a Python number: the wrong one, or else the last.
fn wrong_elements(signature: Signature, element: Option<u32>) -> String {
    let mut elements = Vec::new();
    for (index, dtype) in signature.outputs().enumerate() {
        let array = match signature.outputs().len() {
            1 => "result".into(),
            _ => format!("result[{index}]"),
        };
        let element = match element {
            Some(element) => format!("min({element}, {array}.shape[0] - 1)"),
            None => "-1".into(),
        };
        let convert = if dtype.is_float() { "float" } else { "int" };
        elements.push(format!("{convert}(xp.reshape({array}, (-1,))[{element}])"));
    }
    elements.join(", ")
}

/// An array that is full of one value. No Python number has a NaN's payload, so that is written as
/// bits.
fn array(dtype: Dtype, bits: u64, size: &str, placement: &str) -> String {
    let name = dtype.long_name;
    if dtype.has_nan_payload(bits) {
        let word = dtype.sign_extend(bits);
        format!(
            "xp.full(({size},), {word}, dtype=xp.int{}{placement}).view(xp.{name})",
            dtype.bits
        )
    } else {
        format!(
            "xp.full(({size},), {}, dtype=xp.{name}{placement})",
            number(dtype, bits)
        )
    }
}

fn join(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
