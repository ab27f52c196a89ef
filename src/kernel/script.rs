//! A short Python script that shows one wrong result of a framework, and needs nothing of ulpfuzz.

use super::framework::{invocation, number, parameters};
use super::{Form, Framework};
use crate::number::lanes::LANES;
use crate::op::{Operands, Results, Signature};

/// The file beside the script that holds a user's own kernel.
pub const KERNEL_FILE: &str = "kernel.py";

pub struct Script<'a> {
    pub framework: &'a Framework,
    /// The key of the device on which it failed.
    pub device: &'a str,
    /// Whether the kernel is in [`KERNEL_FILE`], and not the framework's own function.
    pub has_kernel_file: bool,
    pub signature: Signature,
    pub form: Form,
    pub operands: Operands,
    pub expected: Results,
}

impl Script<'_> {
    /// It prints the result in the failing form, at another length and uncompiled, and exits with 1 if the first is wrong.
    pub fn text(&self) -> String {
        let Self { framework, signature, form, operands, .. } = *self;
        let length = if form.mode.length == 0 { LANES } else { form.mode.length.into() };
        let function =
            format!("lambda {}: {}", parameters(signature), invocation(signature, form.mode, &form.slot(operands), ""));
        let definition = match self.has_kernel_file {
            true => format!(
                "kernel = runpy.run_path(pathlib.Path(__file__).with_name('{KERNEL_FILE}').as_posix(), {{'xp': xp}})['kernel']"
            ),
            false => framework.definition(signature),
        };
        let (size, placement) = (if form.mode.strided { "2 * n" } else { "n" }, self.placement());
        let arrays = signature.inputs().zip(operands).map(|(dtype, bits)| {
            format!("xp.full(({size},), {}, dtype=xp.{}{placement})", number(dtype, bits), dtype.long_name)
        });
        let expected = signature.outputs().zip(self.expected).map(|(dtype, bits)| number(dtype, bits));
        let results = if signature.outputs().len() == 1 { "[f(*operands(n))]" } else { "f(*operands(n))" };
        let kinds = signature.outputs().map(|dtype| if dtype.is_float() { "float" } else { "int" });
        let other = if length == 1 { LANES } else { 1 };
        let lines = [
            format!(
                "import {}sys, {} as xp",
                if self.has_kernel_file { "pathlib, runpy, " } else { "" },
                framework.module()
            ),
            definition,
            format!("def operands(n): return [{}]", join(arrays)),
            format!(
                "def last(f, n): return [t(xp.reshape(r, (-1,))[-1]) for t, r in zip([{}], {results})]",
                join(kinds)
            ),
            format!("call = {function}"),
            format!("expected, got = [{}], last({}, {length})", join(expected), framework.wrapped("call")),
            format!("print('expected', expected, '\\nlength {length}:', got)"),
            match framework.compiles() {
                true => format!("print('eager:', last(call, {length}))"),
                false => format!("print('length {other}:', last(call, {other}))"),
            },
            "sys.exit(repr(got) != repr(expected))".into(),
        ];
        let jax = "import os; os.environ.setdefault('JAX_ENABLE_X64', '1')\n";
        format!("{}{}\n", if framework.module().starts_with("jax") { jax } else { "" }, lines.join("\n"))
    }

    /// Only PyTorch both reads a device back from its name and starts on the CPU. A JSON string is Python's too.
    fn placement(&self) -> String {
        match self.framework.device_in(self.device) {
            Some(device) if self.framework.module() == "torch" && device != "cpu" => {
                format!(", device={}", serde_json::Value::from(device))
            }
            _ => String::new(),
        }
    }
}

fn join(parts: impl Iterator<Item = impl ToString>) -> String {
    parts.map(|part| part.to_string()).collect::<Vec<_>>().join(", ")
}
