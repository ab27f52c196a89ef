//! Which buffer or parameter of a user's module is which operand or result, by `--bind`.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::elements::{Elements, Wanted, best_fit, holds};
use super::inference;
use super::options::{assignment, path};
use super::parameters::{self, Settings};
use crate::number::Dtype;
use crate::reference::{OPERAND_NAMES, Signature};
use crate::spirv::{Interface, Parameter, StorageBuffer};

pub const RESULT_NAMES: [&str; 2] = ["out", "out2"];
const PACKED: &str = ":packed";

#[derive(Debug)]
pub enum OperandSource {
    Elements(Elements),
    /// One value for the whole dispatch.
    Parameter(Parameter),
}

#[derive(Debug)]
pub struct Roles {
    pub operands: Vec<OperandSource>,
    pub results: Vec<Elements>,
}

impl Roles {
    /// `bind` has a `ROLE=PLACE` for every operand and result, or is empty.
    pub fn new(
        interface: &Interface,
        signature: Signature,
        bind: &[String],
        settings: &Settings,
    ) -> Result<Self> {
        let roles = match bind {
            [] => inference::infer(interface, signature, settings),
            _ => Self::bound(interface, signature, bind),
        };
        roles.map_err(|error| {
            let mut message = format!("{error:#}. It has these storage buffers:");
            for buffer in &interface.buffers {
                message += &format!("\n  {buffer}");
            }
            anyhow!(message)
        })
    }

    fn bound(interface: &Interface, signature: Signature, bind: &[String]) -> Result<Self> {
        let operand_names = &OPERAND_NAMES[..signature.arity()];
        let result_names = &RESULT_NAMES[..signature.outputs().len()];
        let places = Places::parse(bind, &[operand_names, result_names].concat())?;
        let mut roles = Self {
            operands: Vec::new(),
            results: Vec::new(),
        };
        for (name, dtype) in operand_names.iter().zip(signature.inputs()) {
            let place = places.of(name)?;
            let source = operand(interface, place, dtype);
            let source = source.with_context(|| format!("--bind {name}={place}"))?;
            roles.operands.push(source);
        }
        for (name, dtype) in result_names.iter().zip(signature.outputs()) {
            let place = places.of(name)?;
            let elements = result(interface, place, dtype);
            let elements = elements.with_context(|| format!("--bind {name}={place}"))?;
            roles.results.push(elements);
        }
        roles.check_overlaps()?;
        Ok(roles)
    }

    /// Those of the operands that lie in buffers.
    pub fn operand_elements(&self) -> impl Iterator<Item = &Elements> {
        self.operands.iter().filter_map(|source| match source {
            OperandSource::Elements(elements) => Some(elements),
            OperandSource::Parameter(_) => None,
        })
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.operands.iter().filter_map(|source| match source {
            OperandSource::Elements(_) => None,
            OperandSource::Parameter(parameter) => Some(parameter),
        })
    }

    pub fn all_elements(&self) -> impl Iterator<Item = &Elements> {
        self.operand_elements().chain(&self.results)
    }

    /// Only a result may lie where something else does, and then exactly on an operand.
    pub fn check_overlaps(&self) -> Result<()> {
        let operand_count = self.operand_elements().count();
        let all: Vec<_> = self.all_elements().collect();
        for (index, later) in all.iter().enumerate() {
            for (earlier_index, earlier) in all[..index].iter().enumerate() {
                let is_in_place = earlier_index < operand_count
                    && index >= operand_count
                    && earlier.layout == later.layout;
                ensure!(
                    is_in_place || !earlier.layout.overlaps(&later.layout),
                    "--bind puts two things in the same bytes of `{}`; only a result may replace an operand, of its own width",
                    later.buffer.label()
                );
            }
        }
        let parameters: Vec<_> = self.parameters().collect();
        for (index, later) in parameters.iter().enumerate() {
            ensure!(
                !parameters[..index].iter().any(|earlier| earlier.is(later)),
                "--bind puts two operands in `{}`",
                later.label()
            );
        }
        Ok(())
    }
}

/// Each role that `--bind` names, with its place.
struct Places(Vec<(String, String)>);

impl Places {
    fn parse(bind: &[String], roles: &[&str]) -> Result<Self> {
        let mut places = Vec::new();
        for text in bind {
            let (role, place) = assignment(text).with_context(|| format!("--bind {text}"))?;
            ensure!(
                roles.contains(&role.as_str()),
                "--bind {text}: the operands and results are {}",
                roles.join(", ")
            );
            places.push((role, path(place)));
        }
        Ok(Self(places))
    }

    fn of(&self, role: &str) -> Result<&str> {
        match self.0.iter().rfind(|(name, _)| name == role) {
            Some((_, place)) => Ok(place),
            None => bail!("--bind does not say where `{role}` is"),
        }
    }
}

fn operand(interface: &Interface, place: &str, dtype: Dtype) -> Result<OperandSource> {
    let Some(named) = NamedBuffer::find(interface, place)? else {
        return parameter(interface, place, dtype).map(OperandSource::Parameter);
    };
    let is_read = named.views.iter().any(|view| view.usage.loaded);
    let is_written = named.views.iter().any(|view| view.usage.stored);
    ensure!(is_read || !is_written, "the code only writes that buffer");
    named
        .elements(interface, dtype)
        .map(OperandSource::Elements)
}

fn result(interface: &Interface, place: &str, dtype: Dtype) -> Result<Elements> {
    let named = NamedBuffer::find(interface, place)?.context("the module has no such buffer")?;
    let is_written = named.views.iter().any(|view| view.usage.stored);
    ensure!(is_written, "the code never writes that buffer");
    named.elements(interface, dtype)
}

fn parameter(interface: &Interface, name: &str, dtype: Dtype) -> Result<Parameter> {
    let parameter = parameters::find(interface, name).context("the module has no such buffer")?;
    ensure!(
        parameter.offset.is_some(),
        "a specialization constant cannot be an operand; give it one value with both --set and --fix"
    );
    ensure!(parameter.is_used, "the code never reads that block");
    ensure!(
        holds(parameter.dtype, dtype),
        "it holds {}, which does not fit {dtype}",
        parameter.dtype
    );
    Ok(parameter)
}

/// A binding, and perhaps one member of its items.
struct NamedBuffer<'a> {
    /// All the blocks on the binding.
    views: Vec<&'a StorageBuffer>,
    member: &'a str,
    is_packed: bool,
}

impl<'a> NamedBuffer<'a> {
    /// `place` is `BINDING`, `SET:BINDING` or a name, and then perhaps `.MEMBER` and `:packed`.
    fn find(interface: &'a Interface, place: &'a str) -> Result<Option<Self>> {
        let unpacked = place.strip_suffix(PACKED);
        let place = unpacked.unwrap_or(place);
        let dots = place.rmatch_indices('.').map(|(position, _)| position);
        for end in [place.len()].into_iter().chain(dots) {
            let Some(slot) = slot(interface, &place[..end])? else {
                continue;
            };
            return Ok(Some(Self {
                views: interface.views(slot),
                member: place[end..].trim_start_matches('.'),
                is_packed: unpacked.is_some(),
            }));
        }
        Ok(None)
    }

    fn elements(&self, interface: &Interface, dtype: Dtype) -> Result<Elements> {
        let wanted = Wanted {
            dtype,
            member: self.member,
            is_bound: true,
            is_packed: self.is_packed,
        };
        best_fit(interface, &self.views, wanted).with_context(|| {
            format!(
                "that is no array of a type that fits {dtype}; choose the --dtype that it computes"
            )
        })
    }
}

/// The set and binding that a number or name stands for. `None` if no array has it.
fn slot(interface: &Interface, name: &str) -> Result<Option<(u32, u32)>> {
    let mut slots = Vec::new();
    for buffer in interface.buffers.iter().filter(|it| it.array.is_some()) {
        let (set, binding) = buffer.slot();
        let is_numbered = name == binding.to_string() || name == format!("{set}:{binding}");
        if is_numbered || buffer.is_named(name) {
            slots.push((set, binding));
        }
    }
    slots.dedup();
    match slots[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        [first, second, ..] => bail!(
            "`{name}` is both {}:{} and {}:{}; write one of those",
            first.0,
            first.1,
            second.0,
            second.1
        ),
    }
}
