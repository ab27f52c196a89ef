//! How a user's module is launched at any size.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rspirv::spirv::Word;

use super::buffers::Binding;
use super::grid::Grid;
use super::parameters::Settings;
use super::roles::{OperandSource, Roles};
use super::{Launch, LaunchBuffer, OperandPlace};
use crate::kernel::BuildOptions;
use crate::reference::{Shape, Signature};
use crate::spirv::{Interface, Parameter};

/// Of all the buffers of one dispatch.
const MAX_BYTES: usize = 64 << 20;
/// Vulkan asks for a multiple of this.
const PUSH_ALIGNMENT: usize = 4;

#[derive(Debug)]
pub struct LaunchRule {
    pub grid: Grid,
    /// The parameters that are left at zero or their default.
    pub unset: Vec<String>,
    pub(in crate::kernel) bindings: Vec<Binding>,
    pub(in crate::kernel) settings: Settings,
    pub(super) roles: Roles,
    push: Option<Word>,
    push_bytes: usize,
    /// Whether nothing says how many elements a workgroup handles.
    is_guessed: bool,
}

/// The numbers that one size of dispatch has.
pub(super) struct Dimensions {
    pub groups: [u32; 3],
    /// The elements that each buffer has room for.
    capacity: usize,
    push: Vec<u8>,
    buffers: Vec<LaunchBuffer>,
}

impl LaunchRule {
    pub(in crate::kernel) fn new(
        interface: &Interface,
        signature: Signature,
        options: &BuildOptions,
        settings: Settings,
        group_size: [usize; 3],
    ) -> Result<Self> {
        let roles = Roles::new(interface, signature, &options.bind, &settings)?;
        check_set_apart(&roles, &settings)?;
        let bindings = Binding::all(interface, &roles);
        let grid = Grid::new(options, group_size)?;
        let push_bytes = interface.push.map_or(0, |push| interface.block_bytes(push));
        let rule = Self {
            is_guessed: !grid.is_given() && options.group_elements.is_none(),
            grid,
            unset: unset(interface, &roles, &bindings, &settings),
            bindings,
            settings,
            roles,
            push: interface.push,
            push_bytes: push_bytes.next_multiple_of(PUSH_ALIGNMENT),
        };
        rule.check_sizes()?;
        Ok(rule)
    }

    /// Whether the module is told its size, or measures it.
    pub fn knows_size(&self) -> bool {
        self.settings.sized_parameters().next().is_some()
            || self.bindings.iter().any(Binding::tells_size)
    }

    /// Whether a specialization constant changes with the size, so that each size is a pipeline.
    pub fn is_compiled_per_size(&self) -> bool {
        let mut parameters = self.settings.sized_parameters();
        parameters.any(|parameter| parameter.offset.is_none())
    }

    /// Whether an operand or result is only bits in a buffer of unsigned integers.
    pub fn reinterprets(&self) -> bool {
        let mut elements = self.roles.all_elements();
        elements.any(|elements| elements.is_reinterpreted)
    }

    /// Whether the code loads from a result's buffer.
    pub fn loads_results(&self) -> bool {
        let mut results = self.roles.results.iter();
        results.any(|elements| elements.buffer.usage.loaded)
    }

    /// What the module calls the buffer of an operand or result that has this binding.
    pub fn buffer_name(&self, binding: u32) -> String {
        let mut all = self.roles.all_elements();
        let elements = all.find(|elements| elements.layout.binding == binding);
        elements.map(|it| it.buffer.label()).unwrap_or_default()
    }

    pub(super) fn widest_item(&self) -> usize {
        let widths = self.bindings.iter().map(Binding::widest_item);
        widths.max().unwrap_or(1)
    }

    pub fn launch(self: &Arc<Self>, shape: Shape) -> Result<Launch> {
        let dimensions = self.dimensions(shape)?;
        let operands = self.roles.operands.iter();
        let results = self.roles.results.iter();
        Ok(Launch {
            elements: shape.elements(),
            result_elements: shape.elements(),
            capacity: dimensions.capacity,
            groups: dimensions.groups,
            operands: operands.map(|source| self.place_of(source)).collect(),
            results: results.map(|elements| elements.layout).collect(),
            push: dimensions.push,
            buffers: dimensions.buffers,
            rule: self.clone(),
        })
    }

    fn place_of(&self, source: &OperandSource) -> OperandPlace {
        let parameter = match source {
            OperandSource::Elements(elements) => return OperandPlace::Elements(elements.layout),
            OperandSource::Parameter(parameter) => parameter,
        };
        let mut bindings = self.bindings.iter();
        let binding = bindings.find(|binding| binding.variables.contains(&parameter.id));
        OperandPlace::Shared {
            binding: binding.map(|binding| binding.number),
            bytes: parameter.offset.unwrap_or(0)..parameter.end(),
        }
    }

    pub(super) fn dimensions(&self, shape: Shape) -> Result<Dimensions> {
        let groups = self.grid.groups(shape)?;
        let values = self.settings.values(shape)?;
        let capacity = self.capacity(shape)?;
        let mut push = values.block(self.push.as_slice());
        push.resize(self.push_bytes, 0);
        let mut buffers = Vec::new();
        for binding in &self.bindings {
            let constants = values.block(&binding.variables);
            buffers.push(LaunchBuffer {
                binding: binding.number,
                size: binding.size(capacity, constants.len()),
                constants,
            });
        }
        let bytes: usize = buffers.iter().map(|buffer| buffer.size.bound).sum();
        ensure!(
            bytes <= MAX_BYTES,
            "with n = {} its buffers take more than the limit of {MAX_BYTES} bytes",
            shape.elements()
        );
        Ok(Dimensions {
            groups,
            capacity,
            push,
            buffers,
        })
    }

    /// The elements that the module may touch. They are whole vectors only if nothing tells it that
    /// the last vector is cut short.
    fn capacity(&self, shape: Shape) -> Result<usize> {
        let elements = shape.elements();
        if self.is_guessed && !self.knows_size() {
            // An invocation may handle one element, or a whole vector.
            return Ok(elements * self.widest_item());
        }
        let padded = elements.next_multiple_of(self.widest_item());
        if padded == elements {
            return Ok(elements);
        }
        let values = self.settings.values(shape)?;
        let padded_values = self.settings.values(Shape::flat(padded));
        let is_told = !padded_values.is_ok_and(|padded_values| padded_values.is_same_as(&values));
        let is_measurable = |binding: &Binding| {
            binding.tells_size() && binding.size(elements, 0).bound != binding.size(padded, 0).bound
        };
        let can_tell = is_told || self.bindings.iter().any(is_measurable);
        Ok(if can_tell { elements } else { padded })
    }
}

/// Fails if `--set` gives a value to what holds an operand or result.
fn check_set_apart(roles: &Roles, settings: &Settings) -> Result<()> {
    for parameter in settings.parameters() {
        let is_operand = roles.parameters().any(|operand| operand.is(parameter));
        let mut data = roles.all_elements();
        let is_element = data.any(|elements| elements.buffer.has_item(parameter));
        ensure!(
            !is_operand && !is_element,
            "`{}` holds an operand or result, so --set cannot give it a value; pin an operand with --fix",
            parameter.label()
        );
    }
    Ok(())
}

fn unset(
    interface: &Interface,
    roles: &Roles,
    bindings: &[Binding],
    settings: &Settings,
) -> Vec<String> {
    let given: Vec<&Parameter> = settings.parameters().chain(roles.parameters()).collect();
    let mut names = Vec::new();
    for parameter in &interface.parameters {
        if parameter.is_used && !given.iter().any(|other| other.is(parameter)) {
            names.push(parameter.label().into());
        }
    }
    for array in bindings.iter().flat_map(Binding::constant_arrays) {
        if !settings.fills_array(array) {
            names.push(format!("{}.0", array.label()));
        }
    }
    names
}
