//! How many workgroups a user's module is dispatched with.

use anyhow::{Context, Result, ensure};

use super::options;
use super::parameters::to_bits;
use crate::kernel::BuildOptions;
use crate::number::Dtype;
use crate::reference::{Shape, SizeExpression};

/// A dispatch may have so many invocations, or a whole workgroup for each element if that is more.
const MAX_INVOCATIONS: u128 = 1 << 24;

#[derive(Debug)]
pub struct Grid {
    /// Those of `--groups`. With none, workgroups along x cover the elements.
    axes: Vec<SizeExpression>,
    /// The invocations in a workgroup, along x, y and z.
    pub group_size: [usize; 3],
    /// The elements that one workgroup is taken to handle.
    pub group_elements: usize,
}

impl Grid {
    pub fn new(options: &BuildOptions, group_size: [usize; 3]) -> Result<Self> {
        let group_elements = match options.group_elements {
            Some(elements) => elements.get().into(),
            None => group_size.iter().product(),
        };
        Ok(Self {
            axes: options::groups(&options.groups)?,
            group_size,
            group_elements,
        })
    }

    pub fn invocations_in_group(&self) -> usize {
        self.group_size.iter().product()
    }

    /// Whether `--groups` gives it.
    pub fn is_given(&self) -> bool {
        !self.axes.is_empty()
    }

    /// Whether `--groups` gives it for any size.
    pub fn is_given_by_size(&self) -> bool {
        self.axes.iter().any(SizeExpression::depends_on_length)
    }

    pub fn groups(&self, shape: Shape) -> Result<[u32; 3]> {
        let elements = shape.elements();
        let mut groups = [elements.div_ceil(self.group_elements) as u32, 1, 1];
        for (count, axis) in groups.iter_mut().zip(&self.axes) {
            let value = axis.evaluate(shape);
            let bits = value.and_then(|value| to_bits(Dtype::U32, &value));
            *count = bits.with_context(|| format!("--groups {axis}, with n = {elements}"))? as u32;
        }
        let total: u128 = groups.map(u128::from).iter().product();
        let invocations = total * self.invocations_in_group() as u128;
        ensure!(
            invocations <= MAX_INVOCATIONS || total <= elements as u128,
            "--groups gives {total} workgroups with n = {elements}, which is more than the limit of \
             {MAX_INVOCATIONS} invocations"
        );
        Ok(groups)
    }
}
