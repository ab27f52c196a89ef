//! The values that `--set` gives to a module's push constants, uniforms, constant buffers and
//! specialization constants.

use anyhow::{Context, Result, bail};
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, Word};
use rug::Rational;
use rug::float::Round;

use super::options::assignment;
use crate::number::{Dtype, to_odd};
use crate::reference::{Shape, SizeExpression};
use crate::spirv::{Interface, Parameter, StorageBuffer};

/// Enough for rounding to odd before any format's own rounding.
const WORKING_PRECISION: u32 = 64;

/// In the order given, so that the last for a parameter wins.
#[derive(Debug)]
pub struct Settings(Vec<Setting>);

#[derive(Debug)]
struct Setting {
    text: String,
    parameter: Parameter,
    value: Value,
}

#[derive(Debug)]
enum Value {
    Bits(u64),
    Expression(SizeExpression),
}

/// The bits of each setting at one size.
pub struct ParameterValues<'a>(Vec<(&'a Parameter, u64)>);

impl Settings {
    /// Each text is `NAME=VALUE`.
    pub fn parse(interface: &Interface, texts: &[String]) -> Result<Self> {
        let mut settings = Vec::new();
        for text in texts {
            let setting = Setting::parse(interface, text);
            settings.push(setting.with_context(|| format!("--set {text}"))?);
        }
        Ok(Self(settings))
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.0.iter().map(|setting| &setting.parameter)
    }

    /// Whether any is an item of this buffer's array.
    pub fn fills_array(&self, buffer: &StorageBuffer) -> bool {
        self.parameters()
            .any(|parameter| buffer.has_item(parameter))
    }

    /// Those that tell the module something of its size.
    pub fn sized_parameters(&self) -> impl Iterator<Item = &Parameter> {
        let sized = self.0.iter().filter(|setting| match &setting.value {
            Value::Bits(_) => false,
            Value::Expression(expression) => expression.depends_on_length(),
        });
        sized.map(|setting| &setting.parameter)
    }

    pub fn values(&self, shape: Shape) -> Result<ParameterValues<'_>> {
        let mut values = Vec::new();
        for setting in &self.0 {
            let context = || format!("--set {}, with n = {}", setting.text, shape.elements());
            let bits = setting.bits(shape).with_context(context)?;
            values.push((&setting.parameter, bits));
        }
        Ok(ParameterValues(values))
    }
}

impl Setting {
    fn parse(interface: &Interface, text: &str) -> Result<Self> {
        let (name, written) = assignment(text)?;
        let parameter = find(interface, &name)?;
        let dtype = parameter.dtype;
        let value = match written {
            "true" if dtype == Dtype::BOOL => Value::Bits(1),
            "false" if dtype == Dtype::BOOL => Value::Bits(0),
            _ if let Ok(bits) = dtype.parse(written) => Value::Bits(bits),
            _ => Value::Expression(written.parse()?),
        };
        Ok(Self {
            text: text.into(),
            parameter,
            value,
        })
    }

    fn bits(&self, shape: Shape) -> Result<u64> {
        match &self.value {
            Value::Bits(bits) => Ok(*bits),
            Value::Expression(expression) => {
                to_bits(self.parameter.dtype, &expression.evaluate(shape)?)
            }
        }
    }
}

/// A float is rounded once. An integer must be exact.
pub fn to_bits(dtype: Dtype, value: &Rational) -> Result<u64> {
    if let Some(format) = dtype.format() {
        return Ok(format.round_real(&to_odd(WORKING_PRECISION, value), Round::Nearest));
    }
    if !value.is_integer() {
        bail!("{value} is a fraction, and a whole number is needed; round it with ceil or floor");
    }
    let (least, greatest) = dtype.finite_ordinals();
    match value.numer().to_i128() {
        Some(whole) if (least..=greatest).contains(&whole) => Ok(dtype.at_ordinal(whole)),
        _ => bail!("it does not fit {dtype}, which holds whole numbers from {least} to {greatest}"),
    }
}

impl ParameterValues<'_> {
    pub fn is_same_as(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        pairs.all(|((_, own), (_, theirs))| own == theirs)
    }

    /// Makes each value its specialization constant's default, which a compiler under test then
    /// sees too.
    pub fn specialize(&self, module: &mut Module) {
        for &(parameter, bits) in &self.0 {
            if parameter.offset.is_some() {
                continue;
            }
            for global in &mut module.types_global_values {
                if global.result_id == Some(parameter.id) {
                    *global = with_default(global, parameter.dtype, bits);
                }
            }
        }
    }

    /// The bytes of a block that has these variables, up to the last that is set.
    pub fn block(&self, variables: &[Word]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for &(parameter, bits) in &self.0 {
            if let Some(offset) = parameter.offset
                && variables.contains(&parameter.id)
            {
                let end = parameter.end();
                bytes.resize(bytes.len().max(end), 0);
                bytes[offset..end].copy_from_slice(&bits.to_le_bytes()[..end - offset]);
            }
        }
        bytes
    }
}

/// The parameter with this name or address. One that the code uses comes before one that it does
/// not.
pub fn find(interface: &Interface, name: &str) -> Result<Parameter> {
    let mut named = interface.parameters.clone();
    named.retain(|parameter| parameter.is_named(name));
    let buffers = interface.buffers.iter();
    named.extend(buffers.filter_map(|buffer| buffer.item_parameter(name)));
    if named.iter().any(|parameter| parameter.is_used) {
        named.retain(|parameter| parameter.is_used);
    }
    match &named[..] {
        [only] => Ok(only.clone()),
        [first, second, ..] => bail!(
            "`{name}` is both {} and {}; write one of those",
            first.address,
            second.address
        ),
        [] => bail!(
            "the module has no parameter `{name}`, only [{}], and the items of its buffers, as in NAME.0",
            labels(interface).join(", ")
        ),
    }
}

fn labels(interface: &Interface) -> Vec<&str> {
    interface.parameters.iter().map(Parameter::label).collect()
}

/// The same specialization constant with another default.
fn with_default(constant: &Instruction, dtype: Dtype, bits: u64) -> Instruction {
    let opcode = match dtype {
        Dtype::BOOL if bits == 0 => Op::SpecConstantFalse,
        Dtype::BOOL => Op::SpecConstantTrue,
        _ => Op::SpecConstant,
    };
    let operands = match dtype {
        Dtype::BOOL => Vec::new(),
        _ if dtype.bits == 64 => vec![Operand::LiteralBit64(bits)],
        _ if dtype.is_float() => vec![Operand::LiteralBit32(bits as u32)],
        // A narrow signed integer is extended with its sign.
        _ => vec![Operand::LiteralBit32(dtype.ordinal(bits) as u32)],
    };
    Instruction::new(opcode, constant.result_type, constant.result_id, operands)
}
