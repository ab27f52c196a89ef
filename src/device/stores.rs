//! Finds the invocations of a dispatch that store to some bytes.
//!
//! A small dispatch is run whole. In a large one, where invocations store nearly always rises or
//! falls with their index, so bisection finds the right neighbourhood.

use std::collections::HashMap;
use std::rc::Rc;

use crate::kernel::DispatchContents;
use crate::spirv::{Footprint, Grid, Interpreter, Invocation, OrStop, Place, Stop, Store};

/// A dispatch of at most so many interpreter steps is always run whole.
const FEW_STEPS: u64 = 1_000_000;
/// A search gives up after so many.
const MAX_STEPS: u64 = 12_000_000;
/// Once it has met a store to a neighbouring element, it goes on for so many steps or so many
/// units, whichever is more.
const NEARBY_STEPS: u64 = 400_000;
const NEARBY_UNITS: u64 = 8;
/// A look at all of a dispatch's stores ends after so many.
const GLANCE_STEPS: u64 = 50_000;
/// It remembers so many stores.
const MAX_REMEMBERED: usize = 1 << 18;
/// A store within so many bytes of a place is of a neighbouring element.
const NEIGHBOURHOOD: usize = 64;

/// These invocations of a dispatch, for the interpreter.
pub fn invocation(
    contents: &DispatchContents,
    subgroup_size: u32,
    indices: Vec<u64>,
) -> Invocation<'_> {
    let mut inputs = Vec::new();
    for buffer in &contents.buffers {
        inputs.push((buffer.binding, &buffer.bytes[..buffer.size]));
    }
    Invocation {
        indices,
        grid: Some(Grid {
            groups: contents.groups,
            subgroup_size,
        }),
        inputs,
        push: &contents.push,
        has_rivals: false,
    }
}

/// An invocation that stores to a place. In a module whose invocations cooperate, the first of a
/// workgroup stands for all.
#[derive(Clone, Copy)]
pub struct Writer {
    pub index: u64,
    pub store: Store,
}

#[derive(Clone, Default)]
pub struct Writers {
    /// By index.
    pub found: Vec<Writer>,
    /// Whether every invocation was run.
    pub is_complete: bool,
    /// Whether one of those that were run stores a neighbouring element.
    saw_neighbour: bool,
    /// Why the first invocation that did not finish stopped. It may have stored anywhere.
    pub stop: Option<Stop>,
}

impl Writers {
    /// For a module that cannot be searched.
    pub fn stopped(stop: Stop) -> Self {
        Self {
            stop: Some(stop),
            ..Self::default()
        }
    }

    pub fn indices(&self) -> Vec<u64> {
        let mut indices: Vec<_> = self.found.iter().map(|writer| writer.index).collect();
        indices.dedup();
        indices
    }

    /// If none was found, why that does not show that there is none.
    pub fn doubt_about_absence(&self) -> Option<Stop> {
        let is_settled = self.is_complete || self.saw_neighbour;
        let too_large = || Stop::Unmodelled("the stores of so large a dispatch".into());
        self.stop.clone().or((!is_settled).then(too_large))
    }

    fn note(&mut self, index: u64, footprint: &Footprint, places: &[Place]) {
        for &place in places {
            let mut stores = footprint.stores.iter().rev();
            let last = stores.find(|store| store.place.overlaps(place));
            self.found
                .extend(last.map(|&store| Writer { index, store }));
            self.saw_neighbour |= footprint.stores.iter().any(|store| {
                store.place.binding == place.binding
                    && store.place.offset.abs_diff(place.offset) <= NEIGHBOURHOOD
            });
        }
        if self.stop.is_none() {
            self.stop.clone_from(&footprint.stop);
        }
    }

    fn cover(&self, places: &[Place]) -> bool {
        let is_stored =
            |&place: &Place| self.found.iter().any(|own| own.store.place.overlaps(place));
        places.iter().all(is_stored)
    }
}

/// How long a search of a large dispatch goes on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Effort {
    UntilFound,
    /// It looks for further invocations that store to the same places.
    ToTheLimit,
}

/// The side from which stores approach a place as invocations' indices rise.
#[derive(Clone, Copy)]
enum Direction {
    Rising,
    Falling,
}

impl Direction {
    /// How many bytes the nearest store on that side is short of the place.
    fn shortfall(self, footprint: &Footprint, place: Place) -> Option<usize> {
        let places = footprint.stores.iter().map(|store| store.place);
        let shortfalls = places
            .filter(|own| own.binding == place.binding)
            .filter_map(|own| match self {
                Direction::Rising => place.offset.checked_sub(own.offset),
                Direction::Falling => own.end().checked_sub(place.end()),
            });
        shortfalls.min()
    }
}

/// It runs one unit at a time: an invocation, or a workgroup if invocations cooperate.
pub struct StoreSearch {
    contents: DispatchContents,
    subgroup_size: u32,
    units: u64,
    invocations_per_unit: u64,
    /// By unit.
    footprints: HashMap<u64, Rc<Footprint>>,
    remembered_stores: usize,
}

impl StoreSearch {
    pub fn new(
        interpreter: &Interpreter,
        contents: DispatchContents,
        subgroup_size: u32,
    ) -> OrStop<Self> {
        let per_group = interpreter.invocations_per_group()? as u64;
        let counts = contents.groups.into_iter().map(u64::from);
        let invocations = counts.fold(per_group, u64::saturating_mul);
        let invocations_per_unit = if interpreter.cooperates() {
            per_group
        } else {
            1
        };
        Ok(Self {
            contents,
            subgroup_size,
            units: invocations / invocations_per_unit,
            invocations_per_unit,
            footprints: HashMap::new(),
            remembered_stores: 0,
        })
    }

    pub fn writers(
        &mut self,
        interpreter: &Interpreter,
        places: &[Place],
        effort: Effort,
    ) -> Writers {
        let mut writers = Writers {
            is_complete: true,
            ..Writers::default()
        };
        let (1.., Some(&place)) = (self.units, places.first()) else {
            return writers;
        };
        let steps_per_unit = self.footprint(interpreter, 0).steps;
        let is_small = self.units.saturating_mul(steps_per_unit) <= FEW_STEPS;
        let stops_early = effort == Effort::UntilFound && !is_small;
        let guess = if is_small {
            0
        } else {
            self.guess(interpreter, place)
        };
        let mut steps_left = MAX_STEPS;
        for unit in outwards(guess, self.units) {
            let is_hopeless = matches!(writers.stop, Some(Stop::Unmodelled(_))) && !is_small;
            if steps_left == 0 || is_hopeless || (stops_early && writers.cover(places)) {
                writers.is_complete = false;
                break;
            }
            let footprint = self.footprint(interpreter, unit);
            writers.note(unit * self.invocations_per_unit, &footprint, places);
            steps_left = steps_left.saturating_sub(footprint.steps);
            if stops_early && writers.saw_neighbour {
                steps_left = steps_left.min(NEARBY_STEPS.max(NEARBY_UNITS * steps_per_unit));
            }
        }
        writers.found.sort_by_key(|writer| writer.index);
        writers
    }

    /// The first that passes the test, among those of the dispatch's first units. One that is
    /// undefined or cannot be followed ends the search.
    pub fn first_store(
        &mut self,
        interpreter: &Interpreter,
        test: impl Fn(&Store) -> bool,
    ) -> Option<Store> {
        let mut steps = 0;
        for unit in 0..self.units {
            let footprint = self.footprint(interpreter, unit);
            if footprint.stop.is_some() {
                break;
            }
            if let Some(&store) = footprint.stores.iter().find(|store| test(store)) {
                return Some(store);
            }
            steps += footprint.steps;
            if steps > GLANCE_STEPS {
                break;
            }
        }
        None
    }

    /// The unit that seems to store nearest to the place.
    fn guess(&mut self, interpreter: &Interpreter, place: Place) -> u64 {
        let directions = [Direction::Rising, Direction::Falling].into_iter();
        let guesses = directions.filter_map(|direction| self.bisect(interpreter, place, direction));
        guesses.min().map_or(0, |(_, unit)| unit)
    }

    /// The last unit that has not passed the place, after its shortfall. One that has passed it has
    /// no store short of it, or in a loop over the buffer only one from the round before.
    fn bisect(
        &mut self,
        interpreter: &Interpreter,
        place: Place,
        direction: Direction,
    ) -> Option<(usize, u64)> {
        let mut least = direction.shortfall(&self.footprint(interpreter, 0), place)?;
        let mut low = 0;
        let mut high = self.units;
        while high - low > 1 && least > 0 {
            let middle = low.midpoint(high);
            match direction.shortfall(&self.footprint(interpreter, middle), place) {
                Some(shortfall) if shortfall <= least => {
                    least = shortfall;
                    low = middle;
                }
                _ => high = middle,
            }
        }
        Some((least, low))
    }

    fn footprint(&mut self, interpreter: &Interpreter, unit: u64) -> Rc<Footprint> {
        if let Some(known) = self.footprints.get(&unit) {
            return known.clone();
        }
        let indices = vec![unit * self.invocations_per_unit];
        let invocation = invocation(&self.contents, self.subgroup_size, indices);
        let footprint = Rc::new(interpreter.footprint(&invocation));
        if self.remembered_stores > MAX_REMEMBERED {
            self.footprints.clear();
            self.remembered_stores = 0;
        }
        self.remembered_stores += footprint.stores.len() + 1;
        self.footprints.insert(unit, footprint.clone());
        footprint
    }
}

/// The numbers below `end`, by their distance from `start`.
fn outwards(start: u64, end: u64) -> impl Iterator<Item = u64> {
    (0..end).flat_map(move |distance| {
        let above = Some(start + distance).filter(|&above| above < end);
        above.into_iter().chain(start.checked_sub(distance + 1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::BoundBuffer;
    use crate::testing::{WholeShader, word};

    const ELEMENTS: usize = (1 << 21) + 5;

    /// In `body`, `i` counts the invocations, and `n` is the number of elements.
    fn writers(groups: [u32; 3], body: &str, element: usize) -> Writers {
        let body = format!(
            "uint n = {ELEMENTS}, width = 64 * gl_NumWorkGroups.x;
             uint i = gl_GlobalInvocationID.y * width + gl_GlobalInvocationID.x;
             {body}"
        );
        let shader = WholeShader::new("local_size_x = 64", "", &body);
        let buffer = BoundBuffer {
            binding: word(0).binding,
            bytes: vec![0; 4 * ELEMENTS],
            size: 4 * ELEMENTS,
        };
        let contents = DispatchContents {
            groups,
            push: Vec::new(),
            buffers: vec![buffer],
        };
        let interpreter = shader.interpreter();
        let mut search = StoreSearch::new(&interpreter, contents, 8).unwrap();
        search.writers(&interpreter, &[word(element)], Effort::UntilFound)
    }

    #[test]
    fn the_writer_is_found_among_millions() {
        let element = 1_234_567;
        let by_fours = "for (uint k = 0; k < 4; k++) dst[i / 64 * 256 + k * 64 + t] = 0;";
        let strided = "for (; i < n; i += width) dst[i] = 0;";
        for (groups, body, index) in [
            ([32_769, 1, 1], "if (i < n) dst[i] = 0;", element),
            ([32, 1025, 1], "if (i < n) dst[i] = 0;", element),
            (
                [32_769, 1, 1],
                "if (i < n) dst[n - 1 - i] = 0;",
                ELEMENTS - 1 - element,
            ),
            ([8193, 1, 1], by_fours, element / 256 * 64 + element % 64),
            ([1024, 1, 1], strided, element % 65_536),
            ([32_769, 1, 1], "barrier(); dst[i] = 0;", element / 64 * 64),
        ] {
            assert_eq!(
                writers(groups, body, element).indices(),
                [index as u64],
                "{body}"
            );
        }
    }

    #[test]
    fn a_write_past_the_end_has_a_writer() {
        let found = writers([32_769, 1, 1], "if (i <= n) dst[i] = 0;", ELEMENTS);
        assert_eq!(found.indices(), [ELEMENTS as u64]);
    }

    #[test]
    fn an_element_that_is_left_out_has_none() {
        let found = writers([32_768, 1, 1], "if (i < n) dst[i] = 0;", 1 << 21);
        assert!(found.found.is_empty());
        assert_eq!(found.doubt_about_absence(), None);
    }
}
