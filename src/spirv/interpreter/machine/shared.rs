//! A workgroup's shared memory, and the races in it.

use rspirv::dr::Operand;
use rspirv::spirv::{Op, StorageClass, Word};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Machine;
use super::layout::Location;
use super::memory::{Accessor, PAST_ARRAY};
use crate::spirv::collective::Collective;
use crate::spirv::interpreter::dependencies::NodeId;
use crate::spirv::interpreter::ordering::{Access, AccessOrder};
use crate::spirv::interpreter::value::{Pointer, Storage, Value};
use crate::spirv::query::globals;
use crate::spirv::stop::{OrStop, Stop, Undefined};

const UNWRITTEN: &str = "for shared memory that was never written";
const RACE: &str = "for shared memory that another invocation writes with no barrier between";
/// A number remembers so many writes that nothing orders. Of two, one is another invocation's.
const MAX_WRITES: usize = 2;

#[derive(Default)]
pub struct SharedMemory {
    /// By variable and offset.
    cells: FxHashMap<(Word, usize), Cell>,
    pub order: AccessOrder,
}

/// One number.
#[derive(Default)]
struct Cell {
    value: Option<Value>,
    /// The last writes, from the earliest.
    writes: SmallVec<[Access; MAX_WRITES]>,
    /// The reads since then.
    reads: Vec<Read>,
    /// Set while it may hold either of two writes' values.
    race: Option<Undefined>,
}

struct Read {
    access: Access,
    reader: Accessor,
    /// That of the value which it gave.
    node: NodeId,
}

impl SharedMemory {
    pub fn new(invocations: usize, subgroup_size: usize) -> Self {
        Self {
            cells: FxHashMap::default(),
            order: AccessOrder::new(invocations, subgroup_size),
        }
    }
}

impl Machine<'_, '_> {
    pub(super) fn initialise_shared_memory(&mut self) -> OrStop<()> {
        let module = self.module;
        for declaration in globals(&module.source, Op::Variable) {
            if let [Operand::StorageClass(StorageClass::Workgroup), _] = declaration.operands[..]
                && let Some(variable) = declaration.result_id
            {
                let whole = self.locate(&Pointer::to(variable, Storage::Shared))?;
                let contents = self.operand(declaration, 1)?.clone();
                self.scatter(whole, &contents, |machine, location, _, value| {
                    let cell = machine.shared.cells.entry((variable, location.offset));
                    cell.or_default().value = Some(value);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn load_shared(&mut self, pointer: &Pointer, reader: Accessor) -> OrStop<Value> {
        self.build(self.locate(pointer)?, &mut |machine, location, _| {
            machine.read_cell(pointer.variable, location, reader)
        })
    }

    fn read_cell(&mut self, variable: Word, location: Location, reader: Accessor) -> OrStop<Value> {
        if location.is_out_of_bounds {
            return self.undefined_value(location.type_id, reader.undefined(PAST_ARRAY));
        }
        let key = (variable, location.offset);
        let access = self.access(reader);
        let SharedMemory { cells, order } = &mut self.shared;
        let cell = cells.entry(key).or_default();
        let races = cell.writes.iter().any(|&write| order.races(write, access));
        let race = cell.race.or(races.then(|| reader.undefined(RACE)));
        let value = match cell.value.clone() {
            Some(value) => self.tracked(value),
            None => self.undefined_value(location.type_id, reader.undefined(UNWRITTEN))?,
        };
        if let Some(node) = value.node() {
            if let Some(why) = race {
                self.set_undefined(node, why);
            }
            self.shared.cells.entry(key).or_default().reads.push(Read {
                access,
                reader,
                node,
            });
        }
        Ok(value)
    }

    pub(super) fn store_shared(
        &mut self,
        pointer: &Pointer,
        value: &Value,
        writer: Accessor,
    ) -> OrStop<()> {
        let whole = self.locate(pointer)?;
        if whole.is_out_of_bounds {
            return Err(Stop::Undefined(writer.undefined(PAST_ARRAY)));
        }
        self.scatter(whole, value, |machine, location, _, value| {
            machine.write_cell((pointer.variable, location.offset), value, writer);
            Ok(())
        })
    }

    fn write_cell(&mut self, key: (Word, usize), value: Value, writer: Accessor) {
        let access = self.access(writer);
        let SharedMemory { cells, order } = &mut self.shared;
        let cell = cells.entry(key).or_default();
        for read in cell.reads.drain(..) {
            if let Some(dependencies) = &mut self.dependencies
                && order.races(read.access, access)
            {
                dependencies.set_undefined(read.node, read.reader.undefined(RACE));
            }
        }
        cell.writes.retain(|write| !order.precedes(*write, access));
        let races = cell.writes.iter().any(|&write| order.races(write, access));
        // Whichever of two equal writes wins, nobody can tell.
        let is_same = cell.value.as_ref().map(Value::scalar) == Some(value.scalar());
        if !races {
            cell.race = None;
        } else if !is_same {
            cell.race = Some(writer.undefined(RACE));
        }
        if cell.writes.len() == MAX_WRITES {
            cell.writes.remove(0);
        }
        cell.writes.push(access);
        cell.value = Some(value);
    }

    fn access(&self, accessor: Accessor) -> Access {
        let is_atomic = Collective::of(accessor.opcode) == Some(Collective::Atomic);
        self.shared.order.access(self.thread.local_index, is_atomic)
    }
}
