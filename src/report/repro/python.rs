//! A ten-line script that shows one finding of a framework without ulpfuzz. Writing it runs nothing.

use crate::corpus::Finding;
use crate::kernel::Framework;
use crate::kernel::framework::{invocation, number, parameters};
use crate::number::Dtype;
use crate::number::lanes::LANES;

pub const SCRIPT: &str = "repro.py";
const KERNEL: &str = "kernel.py";

/// The script and, for a user's kernel, its copy. `None` unless the finding is a framework's.
pub fn files(finding: &Finding) -> Option<Vec<(&'static str, Vec<u8>)>> {
    let user = finding.user_kernel.as_ref()?;
    let copy = user
        .origin
        .file()
        .map(|_| (KERNEL, user.copy.clone().into()));
    let script = script(finding, user.origin.framework()?, copy.is_some());
    Some([(SCRIPT, script.into())].into_iter().chain(copy).collect())
}

/// It prints the result in the failing form and in one other, and exits with 1 if the first is wrong.
fn script(finding: &Finding, framework: &Framework, has_kernel_file: bool) -> String {
    let (signature, example) = (finding.contract.signature, &finding.examples[0]);
    let (mode, module) = (example.form.mode, framework.module());
    let length = if mode.length == 0 {
        LANES
    } else {
        mode.length.into()
    };
    let (imports, definition) = match has_kernel_file {
        // torch.compile imports a function's module by name, so the kernel must be in a real one.
        true => (
            "builtins, sys",
            "builtins.xp = xp; import kernel as own; own.xp, kernel = xp, own.kernel".into(),
        ),
        false => ("sys", framework.definition(&*finding.contract.reference)),
    };
    let wide = if module.starts_with("jax") {
        "; import jax; jax.config.update('jax_enable_x64', True)"
    } else {
        ""
    };
    // Only PyTorch takes a device by the name that it prints. A JSON string is a Python string too.
    let device = framework
        .device_in(&finding.history[0].device.key)
        .filter(|&device| module == "torch" && device != "cpu");
    let placement = device
        .map(|device| format!(", device={}", serde_json::Value::from(device)))
        .unwrap_or_default();
    let arrays = join(
        signature
            .inputs()
            .zip(example.operands)
            .map(|(dtype, bits)| {
                let size = if mode.strided { "2 * n" } else { "n" };
                array(dtype, bits, size, &placement)
            }),
    );
    let lasts = join(signature.outputs().enumerate().map(|(index, dtype)| {
        let part = if signature.outputs().len() == 1 {
            String::new()
        } else {
            format!("[{index}]")
        };
        format!(
            "{}(xp.reshape(result{part}, (-1,))[-1])",
            if dtype.is_float() { "float" } else { "int" }
        )
    }));
    let expected = join(
        signature
            .outputs()
            .zip(example.expected)
            .map(|(dtype, bits)| number(dtype, bits)),
    );
    let call = invocation(
        &*finding.contract.reference,
        mode,
        &example.form.slot(example.operands),
        "",
    );
    let (label, other) = match (framework.compiles(), length) {
        (true, _) => ("eager".into(), length),
        (false, 1) => (format!("length {LANES}"), LANES),
        (false, _) => ("length 1".into(), 1),
    };
    format!(
        "# {} on {framework}: {}\n\
         import {imports}, {module} as xp{wide}\n\
         {definition}\n\
         def call({}): return {call}\n\
         def operands(n): return [{arrays}]\n\
         def last(result): return [{lasts}]\n\
         expected, got = [{expected}], last({}(*operands({length})))\n\
         print('expected', expected, 'length {length}:', got)\n\
         print('{label}:', last(call(*operands({other}))))\n\
         sys.exit(repr(got) != repr(expected))\n",
        finding.contract.label,
        finding.describe(example),
        parameters(signature),
        framework.wrapped("call"),
    )
}

/// An array that is full of one value. No Python number has a NaN's payload, so that is written as bits.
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
