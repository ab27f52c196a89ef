//! The structure of a module's control flow: where invocations that have parted meet again.

use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Op, StorageClass, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use super::collective::Collective;
use super::module::Module;
use super::query::{globals, id, ids};

/// A block's place in its function.
#[derive(Clone, Copy, Default)]
pub struct BlockFlow {
    /// Its rank in structured order, in which a selection or loop is a run of blocks that starts
    /// with its header and is followed by its merge block.
    pub rank: usize,
    /// The rank at which the ways out of this block have met again.
    pub merge_rank: usize,
    pub is_loop_header: bool,
    /// Whether the way that it branches can change what another invocation sees.
    pub steers_others: bool,
}

/// By label.
pub type Flow = FxHashMap<Word, BlockFlow>;

pub fn analyse(module: &Module) -> Flow {
    let effects = Effects::of(module);
    let mut flow = Flow::default();
    for function in &module.source.functions {
        let ordered = Ordered::new(function);
        let is_visible = |block: &&Block| effects.are_visible_in(block);
        let visible: Vec<_> = ordered.blocks.iter().map(is_visible).collect();
        let is_function_visible = visible.contains(&true);
        // Where each construct that is open at this block ends.
        let mut merge_ranks = vec![ordered.blocks.len()];
        for (rank, block) in ordered.blocks.iter().enumerate() {
            merge_ranks.retain(|&merge_rank| merge_rank > rank);
            let merge = merge_instruction(block);
            let own_merge_rank = merge.and_then(|merge| ordered.rank(id(merge, 0).ok()?));
            merge_ranks.extend(own_merge_rank);
            let steers_others = match own_merge_rank {
                Some(end) if ordered.is_closed(rank, end) => visible[rank + 1..end].contains(&true),
                _ => is_function_visible,
            };
            let block_flow = BlockFlow {
                rank,
                merge_rank: merge_ranks[merge_ranks.len() - 1],
                is_loop_header: merge.is_some_and(|merge| merge.class.opcode == Op::LoopMerge),
                steers_others,
            };
            flow.extend(block.label_id().map(|label| (label, block_flow)));
        }
    }
    flow
}

fn merge_instruction(block: &Block) -> Option<&Instruction> {
    let mut instructions = block.instructions.iter().rev();
    instructions.find(|own| matches!(own.class.opcode, Op::SelectionMerge | Op::LoopMerge))
}

/// A function's blocks in structured order.
struct Ordered<'a> {
    blocks: Vec<&'a Block>,
    /// By label.
    ranks: FxHashMap<Word, usize>,
}

impl<'a> Ordered<'a> {
    /// Reverses a post-order that visits a header's merge block and continue target first.
    fn new(function: &'a Function) -> Self {
        let labelled = |block: &'a Block| Some((block.label_id()?, block));
        let mut unvisited: FxHashMap<_, _> = function.blocks.iter().filter_map(labelled).collect();
        let entry = function.blocks.first().and_then(Block::label_id);
        let mut path = Vec::from_iter(entry.and_then(|label| unvisited.remove(&label)));
        let mut blocks = Vec::new();
        while let Some(&block) = path.last() {
            let exits = merge_instruction(block).into_iter();
            let mut successors = exits.chain(block.instructions.last()).flat_map(ids);
            match successors.find_map(|label| unvisited.remove(&label)) {
                Some(successor) => path.push(successor),
                None => blocks.extend(path.pop()),
            }
        }
        blocks.reverse();
        let labels = blocks.iter().filter_map(|block| block.label_id());
        let ranks = labels.zip(0..).collect();
        Self { blocks, ranks }
    }

    fn rank(&self, label: Word) -> Option<usize> {
        self.ranks.get(&label).copied()
    }

    /// Whether control leaves the blocks from a header on only forwards, by the merge block.
    fn is_closed(&self, header: usize, merge: usize) -> bool {
        let stays = |branch: &Instruction| {
            let mut targets = ids(branch).filter_map(|label| self.rank(label));
            !matches!(branch.class.opcode, Op::Return | Op::ReturnValue)
                && targets.all(|rank| header < rank && rank <= merge)
        };
        let Some(blocks) = self.blocks.get(header..merge) else {
            return false;
        };
        let mut branches = blocks.iter().filter_map(|block| block.instructions.last());
        header < merge && branches.all(stays)
    }
}

/// Which instructions do something that another invocation can see.
struct Effects<'a> {
    module: &'a Module,
    /// The types of pointers to an invocation's own variables.
    own_pointers: FxHashSet<Word>,
    visible_functions: FxHashSet<Word>,
}

impl<'a> Effects<'a> {
    fn of(module: &'a Module) -> Self {
        let mut own_pointers = FxHashSet::default();
        for pointer in globals(&module.source, Op::TypePointer) {
            if let Some(Operand::StorageClass(StorageClass::Function | StorageClass::Private)) =
                pointer.operands.first()
            {
                own_pointers.extend(pointer.result_id);
            }
        }
        let mut effects = Self {
            module,
            own_pointers,
            visible_functions: FxHashSet::default(),
        };
        // Each round finds the callers of the functions found so far.
        while effects.find_visible_functions() {}
        effects
    }

    /// Says whether there was a new one.
    fn find_visible_functions(&mut self) -> bool {
        let known = self.visible_functions.len();
        for function in &self.module.source.functions {
            if function.blocks.iter().any(|own| self.are_visible_in(own)) {
                self.visible_functions.extend(function.def_id());
            }
        }
        self.visible_functions.len() > known
    }

    fn are_visible_in(&self, block: &Block) -> bool {
        block.instructions.iter().any(|instruction| {
            let target = id(instruction, 0).unwrap_or(0);
            match instruction.class.opcode {
                Op::FunctionCall => self.visible_functions.contains(&target),
                Op::Store | Op::CopyMemory => {
                    let pointer_type = self.module.type_of(target).unwrap_or(0);
                    !self.own_pointers.contains(&pointer_type)
                }
                opcode => Collective::of(opcode).is_some(),
            }
        })
    }
}
