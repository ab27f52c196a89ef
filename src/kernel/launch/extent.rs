//! The numbers of elements at which a user's module can be dispatched.

use anyhow::{Context, Result};

use super::LaunchRule;
use crate::reference::Shape;

/// About how many elements a dispatch has in a form with no length.
const PLAIN_ELEMENTS: usize = 1 << 15;
/// The same if an operand is one value for a whole dispatch, so that it takes many values.
const PLAIN_ELEMENTS_WITH_SHARED_OPERAND: usize = 1 << 11;
/// Past 65,535 workgroups of 64, where many libraries fold a dispatch into a second axis.
const MAX_ELEMENTS: usize = (1 << 22) + (1 << 16);
/// `--groups` must be sound up to here.
const LEAST_MAX_ELEMENTS: usize = 1024;
/// Every expression is tried at these sizes before anything runs.
const CHECKED_SIZES: [usize; 7] = [1, 2, 3, 4, 5, 7, 101];
/// What Vulkan guarantees along each axis.
const PORTABLE_GROUPS: [u32; 3] = [65535; 3];

impl LaunchRule {
    /// Every size is a multiple of this. A module that cannot know its size gets whole workgroups.
    pub fn step(&self) -> usize {
        if self.knows_size() || self.grid.is_given_by_size() {
            return 1;
        }
        self.only_size().unwrap_or(self.grid.group_elements)
    }

    /// The size that a dispatch covers, if nothing about it can change.
    fn only_size(&self) -> Option<usize> {
        let grid = &self.grid;
        if !grid.is_given() || grid.is_given_by_size() || self.knows_size() {
            return None;
        }
        let groups = grid.groups(Shape::flat(1)).ok()?;
        let total: usize = groups.map(|count| count as usize).iter().product();
        Some((total * grid.group_elements).max(1))
    }

    /// Fails for an expression that has no fitting value at some ordinary size.
    pub(super) fn check_sizes(&self) -> Result<()> {
        for size in CHECKED_SIZES {
            let elements = size.next_multiple_of(self.step());
            if self.has_room_for(elements) {
                self.dimensions(Shape::flat(elements))?;
            }
        }
        self.grid.groups(Shape::flat(LEAST_MAX_ELEMENTS))?;
        Ok(())
    }

    /// The size in a form with no length: whole workgroups, and the same on every device.
    pub fn plain_size(&self) -> Result<usize> {
        if let Some(only) = self.only_size() {
            return Ok(only);
        }
        let wanted = match self.roles.parameters().next() {
            Some(_) => PLAIN_ELEMENTS_WITH_SHARED_OPERAND,
            None => PLAIN_ELEMENTS,
        };
        let group = self.grid.group_elements;
        let whole_groups = wanted.next_multiple_of(group * self.widest_item());
        let size = self.greatest_size_up_to(whole_groups, PORTABLE_GROUPS);
        // If the least size does not suit every device, the device says so.
        let size = size.unwrap_or(self.step());
        let has_room = self.has_room_for(size);
        has_room
            .then_some(size)
            .context("its arrays are shorter than one workgroup; give it its size with --set")
    }

    /// On a device that takes so many workgroups along each axis.
    pub fn greatest_size(&self, most_groups: [u32; 3]) -> usize {
        let most = self.only_size().unwrap_or(MAX_ELEMENTS);
        let size = self.greatest_size_up_to(most, most_groups);
        size.unwrap_or(self.step())
    }

    fn greatest_size_up_to(&self, most: usize, most_groups: [u32; 3]) -> Option<usize> {
        let step = self.step();
        let fits = |steps: usize| self.fits(steps * step, most_groups);
        if fits(most / step) {
            return Some(most / step * step);
        }
        let steps = first_where(1, most / step, |steps| !fits(steps)) - 1;
        (steps > 0).then_some(steps * step)
    }

    fn fits(&self, elements: usize, most_groups: [u32; 3]) -> bool {
        if elements == 0 || !self.has_room_for(elements) {
            return false;
        }
        let Ok(dimensions) = self.dimensions(Shape::flat(elements)) else {
            return false;
        };
        let mut axes = dimensions.groups.iter().zip(most_groups);
        axes.all(|(&count, most)| count <= most)
    }

    fn has_room_for(&self, elements: usize) -> bool {
        let mut capacities = self.bindings.iter().filter_map(|it| it.fixed_capacity());
        capacities.all(|capacity| elements <= capacity)
    }

    /// The sizes up to `most` after which a vector or a workgroup is full, or the dispatch starts or
    /// stops growing along an axis.
    pub fn boundaries(&self, most: usize) -> Vec<usize> {
        let grid = &self.grid;
        let vector = self.widest_item();
        let invocations = grid.invocations_in_group();
        let mut boundaries = vec![vector, grid.group_size[0], invocations];
        boundaries.extend([invocations * vector, grid.group_elements]);
        for axis in 0..3 {
            let count = |elements| Some(grid.groups(Shape::flat(elements)).ok()?[axis]);
            let first = count(1);
            let last = count(most);
            if first == last {
                continue;
            }
            let growth = first_where(1, most, |elements| count(elements) != first);
            boundaries.push(growth - 1);
            let end_of_growth = first_where(1, most, |elements| count(elements) == last);
            if end_of_growth + 2 * growth < most && most - end_of_growth > most / 128 {
                boundaries.push(end_of_growth - 1);
            }
        }
        boundaries.retain(|boundary| (2..=most).contains(boundary));
        boundaries.sort_unstable();
        boundaries.dedup();
        boundaries
    }
}

/// The least number in `low..=high` with a property that `high` has, and that no number loses by
/// growing.
fn first_where(mut low: usize, mut high: usize, has_property: impl Fn(usize) -> bool) -> usize {
    while low < high {
        let middle = low.midpoint(high);
        if has_property(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}
