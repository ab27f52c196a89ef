//! The values that `--set` gives to a module's push constants, uniforms and specialization
//! constants.

use anyhow::{Context, Result, bail};
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, Word};

use crate::number::Dtype;
use crate::spirv::{Interface, Parameter};

pub struct ParameterValues<'a> {
    interface: &'a Interface,
    /// In the order given, so that the last for a parameter wins.
    settings: Vec<Setting<'a>>,
}

struct Setting<'a> {
    parameter: &'a Parameter,
    /// `None` stands for the number of elements, until that is known.
    bits: Option<u64>,
}

impl<'a> ParameterValues<'a> {
    /// Each text is `NAME=VALUE`.
    pub fn parse(interface: &'a Interface, texts: &[String]) -> Result<Self> {
        let mut settings = Vec::new();
        for text in texts {
            settings.push(parse(interface, text).with_context(|| format!("--set {text}"))?);
        }
        Ok(Self {
            interface,
            settings,
        })
    }

    pub fn awaits_element_count(&self) -> bool {
        self.settings.iter().any(|setting| setting.bits.is_none())
    }

    pub fn set_element_count(&mut self, count: usize) {
        for Setting { parameter, bits } in &mut self.settings {
            bits.get_or_insert(parameter.dtype.nearest(count as f64));
        }
    }

    fn known(&self) -> impl Iterator<Item = (&'a Parameter, u64)> {
        let settings = self.settings.iter();
        settings.filter_map(|setting| Some((setting.parameter, setting.bits?)))
    }

    /// Makes each value its specialization constant's default, which a compiler under test then
    /// sees too.
    pub fn specialize(&self, module: &mut Module) {
        for (parameter, bits) in self.known().filter(|(known, _)| known.offset.is_none()) {
            for global in &mut module.types_global_values {
                if global.result_id == Some(parameter.id) {
                    *global = with_default(global, parameter.dtype, bits);
                }
            }
        }
    }

    /// The bytes of a push constant or uniform block.
    pub fn block(&self, variable: Word) -> Vec<u8> {
        let mut size = 0;
        for parameter in &self.interface.parameters {
            if let Some(offset) = parameter.offset.filter(|_| parameter.id == variable) {
                size = size.max(offset + parameter.dtype.storage_bytes());
            }
        }
        let mut bytes = vec![0; size.next_multiple_of(16)];
        for (parameter, bits) in self.known().filter(|(known, _)| known.id == variable) {
            let offset = parameter.offset.unwrap_or(0);
            let width = parameter.dtype.storage_bytes();
            bytes[offset..][..width].copy_from_slice(&bits.to_le_bytes()[..width]);
        }
        bytes
    }

    /// The names of the parameters that are left at zero or their default.
    pub fn unset(&self) -> Vec<String> {
        let is_unset = |parameter: &&Parameter| {
            let mut settings = self.settings.iter();
            !settings.any(|setting| std::ptr::eq(setting.parameter, *parameter))
        };
        self.interface
            .parameters
            .iter()
            .filter(is_unset)
            .map(label)
            .collect()
    }
}

fn label(parameter: &Parameter) -> String {
    if parameter.name.is_empty() {
        parameter.address.clone()
    } else {
        parameter.name.clone()
    }
}

fn parse<'a>(interface: &'a Interface, text: &str) -> Result<Setting<'a>> {
    let (name, value) = text.split_once('=').context("write NAME=VALUE")?;
    let parameter = find(interface, name.trim())?;
    let bits = match value.trim() {
        "n" => None,
        "true" if parameter.dtype == Dtype::BOOL => Some(1),
        "false" if parameter.dtype == Dtype::BOOL => Some(0),
        number => Some(parameter.dtype.parse(number)?),
    };
    Ok(Setting { parameter, bits })
}

fn find<'a>(interface: &'a Interface, name: &str) -> Result<&'a Parameter> {
    let is_named = |parameter: &&Parameter| label(parameter) == name || parameter.address == name;
    let named: Vec<_> = interface.parameters.iter().filter(is_named).collect();
    match named[..] {
        [only] => Ok(only),
        [first, second, ..] => bail!(
            "`{name}` is both {} and {}; write one of those",
            first.address,
            second.address
        ),
        [] => {
            let known: Vec<_> = interface.parameters.iter().map(label).collect();
            bail!(
                "the module has no parameter `{name}`, only [{}]",
                known.join(", ")
            )
        }
    }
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
