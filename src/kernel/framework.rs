//! Array frameworks, and the Python that calls their functions in each form.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, ensure};
use serde::Serialize;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{Mode, Plan, Slot};
use crate::number::{Dtype, Kind};
use crate::reference::{OPERAND_NAMES, Reference, Semantics, Signature};

/// Long enough to hide the cost of a call.
const PLAIN_LENGTH: usize = 1 << 14;
/// Whole vectors too, for where there are few cases.
pub const SHORT_LENGTH: u32 = 256;
/// Repeated, it is a finite number in every dtype, and far from any simple one.
const FIRST_FILLER: u8 = 0xdb;
const TORCH_COMPILE: &str = "torch-compile";
/// The functions that PyTorch has in `torch.nn.functional`.
const TORCH_FUNCTIONAL: [&str; 10] = [
    "softplus",
    "silu",
    "gelu",
    "relu",
    "leaky_relu",
    "elu",
    "selu",
    "mish",
    "hardswish",
    "hardsigmoid",
];
/// Every framework takes a plain number on the right of an operator, and elsewhere only some do.
const OPERATORS: [&str; 19] = [
    "floor_divide",
    "remainder",
    "divmod",
    "trunc_divide",
    "fmod",
    "ceil_divide",
    "divide",
    "add",
    "subtract",
    "multiply",
    "pow",
    "left_shift",
    "right_shift",
    "equal",
    "not_equal",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
];

/// `torch-compile`, or the name of a module. Nothing else parses, so it is safe to write into
/// Python.
#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Framework(String);

/// Python that defines a function `kernel`. It sees the framework's module as `xp`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Python {
    pub path: String,
    pub text: String,
    /// Whether the user named it in this command. What only a corpus names is never run.
    pub given: bool,
}

/// Where an operand's elements lie in a larger array.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct View {
    pub start: usize,
    pub stride: usize,
    /// Every byte of the other elements. A kernel that reads them gets no operand, nor the same value
    /// from two arrays.
    pub filler: u8,
}

impl View {
    pub fn of(mode: Mode, operand: usize) -> Self {
        let extra_stride = if mode.mixed_strides { operand } else { 0 };
        Self {
            start: mode.offset.into(),
            stride: usize::from(mode.stride.max(1)) + extra_stride,
            filler: FIRST_FILLER - operand as u8,
        }
    }
}

impl Framework {
    pub fn compiles(&self) -> bool {
        self.0 == TORCH_COMPILE
    }

    pub fn module(&self) -> &str {
        if self.compiles() { "torch" } else { &self.0 }
    }

    pub fn semantics(&self) -> Semantics {
        match self.module() {
            "torch" => Semantics::Torch,
            "numpy" | "jax.numpy" | "cupy" | "dpnp" => Semantics::Numpy,
            _ => Semantics::ArrayApi,
        }
    }

    /// `model` tells apart accelerators that every machine calls by the same name, such as
    /// `cuda:0`.
    pub fn device_key(&self, device: &str, model: Option<&str>) -> String {
        match model {
            Some(model) => format!("{self} ({device}, {model})"),
            None => format!("{self} ({device})"),
        }
    }

    /// The device's name in a key that [`Self::device_key`] has made.
    pub fn device_in<'a>(&self, key: &'a str) -> Option<&'a str> {
        key.strip_prefix(&self.0)?
            .strip_prefix(" (")?
            .strip_suffix(')')?
            .split(", ")
            .next()
    }

    /// The framework's own function as a kernel. If it has none, calling this raises.
    pub fn library(&self, reference: &dyn Reference) -> Python {
        let text = format!(
            "{}\nFORMS = ['scalar', 'strided']\n",
            self.definition(reference)
        );
        Python {
            path: format!("<{self}>"),
            text,
            given: true,
        }
    }

    /// The function `kernel`, which calls the framework's function of the reference's name.
    pub fn definition(&self, reference: &dyn Reference) -> String {
        let operands = parameters(reference.signature());
        let result = reference.signature().output(0).long_name;
        let name = reference.label().op;
        let body = match (&*name, self.module() == "torch") {
            (_, true) if name.starts_with("to_") => format!("a.to(xp.{result})"),
            (_, false) if name.starts_with("to_") => format!("xp.astype(a, xp.{result})"),
            ("left_shift" | "right_shift", _) => format!("xp.bitwise_{name}(a, b)"),
            ("trunc_divide", true) => "xp.div(a, b, rounding_mode='trunc')".into(),
            ("divmod", true) => "xp.floor_divide(a, b), xp.remainder(a, b)".into(),
            ("equal", true) => "xp.eq(a, b)".into(),
            ("gelu_tanh", true) => "xp.nn.functional.gelu(a, approximate='tanh')".into(),
            ("log_sigmoid", true) => "xp.nn.functional.logsigmoid(a)".into(),
            (name, true) if TORCH_FUNCTIONAL.contains(&name) => {
                format!("xp.nn.functional.{name}(a)")
            }
            _ => format!("xp.{name}({operands})"),
        };
        format!("def kernel({operands}): return {body}")
    }

    /// A function from arrays with a row for each slot of the plan to a list of the slots' results.
    pub fn call(&self, reference: &dyn Reference, plan: &Plan) -> String {
        let calls = plan.slots.iter().enumerate();
        let calls: Vec<_> = calls
            .map(|(row, slot)| invocation(reference, slot, &format!("[{row}, ...]")))
            .collect();
        self.wrapped(&format!(
            "lambda {}: [{}]",
            parameters(reference.signature()),
            calls.join(", ")
        ))
    }

    /// With `fullgraph`, what cannot be compiled raises and does not quietly run eagerly.
    pub fn wrapped(&self, function: &str) -> String {
        if self.compiles() {
            format!("xp.compile({function}, dynamic=True, fullgraph=True)")
        } else {
            function.into()
        }
    }
}

/// How many elements each array has in one call of the kernel.
pub fn call_length(plan: &Plan) -> usize {
    match plan.mode.length {
        0 if plan.has_constants() => SHORT_LENGTH as usize,
        0 => PLAIN_LENGTH,
        length => length as usize,
    }
}

pub fn parameters(signature: Signature) -> String {
    OPERAND_NAMES[..signature.arity()].join(", ")
}

/// One call of `kernel`, on the arrays that the operands' names give when `row` is put after them.
pub fn invocation(reference: &dyn Reference, slot: &Slot, row: &str) -> String {
    let signature = reference.signature();
    let is_operator = OPERATORS.contains(&&*reference.label().op);
    let mut arguments = Vec::new();
    for (index, dtype) in signature.inputs().enumerate() {
        let array = format!("{}{row}", OPERAND_NAMES[index]);
        let bits = slot.constants[index];
        let value = number(dtype, bits);
        arguments.push(match slot.feeds[index].is_constant() {
            true if is_operator && index == 1 && fits_python_scalar(dtype, bits) => value,
            true => format!("xp.full_like({array}[0], {value})"),
            false => array,
        });
    }
    format!("kernel({})", arguments.join(", "))
}

/// A framework may read a Python integer as an int64 before it looks at the other operand, and JAX
/// without its 64-bit types as an int32. Refusing a larger one is no fault.
fn fits_python_scalar(dtype: Dtype, bits: u64) -> bool {
    dtype.kind != Kind::Unsigned || dtype.bits < 32 || bits < dtype.sign_bit()
}

/// The value as a Python number: exact, but for a NaN's payload.
pub fn number(dtype: Dtype, bits: u64) -> String {
    if !dtype.is_float() {
        return dtype.ordinal(bits).to_string();
    }
    let value = dtype.to_f64(bits);
    if value.is_finite() {
        return format!("{value:?}");
    }
    let sign = if bits & dtype.sign_bit() == 0 {
        ""
    } else {
        "-"
    };
    let word = if value.is_nan() { "nan" } else { "inf" };
    format!("float('{sign}{word}')")
}

impl fmt::Display for Framework {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl FromStr for Framework {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_identifier = |part: &str| {
            part.starts_with(|c: char| !c.is_ascii_digit())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        ensure!(
            text == TORCH_COMPILE || text.split('.').all(is_identifier),
            "write torch, {TORCH_COMPILE}, or the name of an array module, such as numpy or jax.numpy"
        );
        Ok(Self(text.into()))
    }
}
