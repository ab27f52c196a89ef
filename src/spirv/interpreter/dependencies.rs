//! What each value of a run was made from.
//!
//! A whole shader computes many elements, and reads values that it then throws away. This graph
//! tells which part of a run one result is about.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::spirv::stop::Undefined;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

impl NodeId {
    fn index(self) -> usize {
        self.0 as usize
    }
}

struct Node {
    /// Positions in the graph's list of sources.
    sources: Range<u32>,
    /// The invocation that made it, counted in the order in which they started.
    thread: u32,
    /// Positions in the trace.
    steps: Range<u32>,
    /// Whether it was made from a value that was known by then to be undefined.
    is_tainted: bool,
}

/// Forks that one computation made.
struct Forked {
    node: NodeId,
    depths: Range<usize>,
}

#[derive(Default)]
pub struct Dependencies {
    nodes: Vec<Node>,
    sources: Vec<NodeId>,
    /// Sources of which a node may use nothing.
    possible_sources: FxHashMap<NodeId, Vec<NodeId>>,
    /// By thread, the conditions on which it branched. A way not taken leaves no other mark.
    conditions: FxHashMap<u32, Vec<NodeId>>,
    /// The conditions that can change what another invocation sees.
    shared_conditions: Vec<NodeId>,
    undefined: FxHashMap<NodeId, Undefined>,
    doubts: FxHashMap<NodeId, &'static str>,
    forked: Vec<Forked>,
}

/// The part of a run on which some results depend.
#[derive(Default)]
pub struct Slice {
    /// Positions in the trace.
    pub steps: Vec<Range<usize>>,
    /// The first undefined value that is certain to reach them.
    pub undefined: Option<Undefined>,
    /// Something in it that a conformant device may do otherwise than the run did.
    pub doubt: Option<&'static str>,
    /// The depths of the forks that cannot change them.
    pub idle_forks: Vec<Range<usize>>,
}

/// Which results each value is for.
pub struct Relevance {
    /// Those that have a part in the chosen results.
    pub threads: FxHashSet<u32>,
    /// By node.
    may_reach_chosen: Vec<bool>,
    reaches_any: Vec<bool>,
}

impl Relevance {
    pub fn is_for_others(&self, node: NodeId) -> bool {
        self.reaches_any[node.index()] && !self.may_reach_chosen[node.index()]
    }
}

impl Dependencies {
    pub fn add(&mut self, thread: u32, sources: &[NodeId], steps: Range<usize>) -> NodeId {
        let first = self.sources.len() as u32;
        self.sources.extend(sources);
        self.nodes.push(Node {
            sources: first..self.sources.len() as u32,
            thread,
            steps: steps.start as u32..steps.end as u32,
            is_tainted: sources.iter().any(|&source| self.is_tainted(source)),
        });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn add_possible_sources(&mut self, node: NodeId, sources: Vec<NodeId>) {
        self.possible_sources.insert(node, sources);
    }

    pub fn add_condition(&mut self, thread: u32, condition: NodeId, steers_others: bool) {
        if steers_others {
            self.shared_conditions.push(condition);
        } else {
            self.conditions.entry(thread).or_default().push(condition);
        }
    }

    pub fn add_forks(&mut self, node: NodeId, depths: Range<usize>) {
        if !depths.is_empty() {
            self.forked.push(Forked { node, depths });
        }
    }

    /// It may be long after the value was made: a read races with a write that is yet to run.
    pub fn set_undefined(&mut self, node: NodeId, why: Undefined) {
        self.nodes[node.index()].is_tainted = true;
        self.undefined.insert(node, why);
    }

    /// `what` completes "the interpreter cannot bound".
    pub fn set_doubt(&mut self, node: NodeId, what: &'static str) {
        self.doubts.insert(node, what);
    }

    pub fn is_tainted(&self, node: NodeId) -> bool {
        self.nodes[node.index()].is_tainted
    }

    /// The conditions that any thread decided.
    pub fn all_conditions(&self) -> impl Iterator<Item = NodeId> {
        self.conditions.values().flatten().copied()
    }

    /// For these results, and others that only may matter.
    pub fn slice(&self, results: &[NodeId], possible: &[NodeId]) -> Slice {
        let certain = self.certain_sources(results);
        let included = self.all_sources([results, possible, &self.shared_conditions].concat());
        let mut slice = Slice::default();
        for (index, node) in self.nodes.iter().enumerate() {
            if !included[index] {
                continue;
            }
            let id = NodeId(index as u32);
            if !node.steps.is_empty() {
                slice
                    .steps
                    .push(node.steps.start as usize..node.steps.end as usize);
            }
            slice.doubt = slice.doubt.or(self.doubts.get(&id).copied());
            match self.undefined.get(&id) {
                Some(&why) if certain[index] => slice.undefined = slice.undefined.or(Some(why)),
                Some(_) => slice.doubt = Some("a choice that an undefined value makes"),
                None => {}
            }
        }
        for Forked { node, depths } in &self.forked {
            // A fork may pick an operand's value, which then holds for its other users too.
            let mut touched = self.sources_of(*node).iter().chain([node]);
            if !touched.any(|own| included[own.index()]) {
                slice.idle_forks.push(depths.clone());
            }
        }
        slice
    }

    pub fn relevance(&self, chosen: &[NodeId], all_results: &[NodeId]) -> Relevance {
        let may_reach_chosen = self.all_sources([chosen, &self.shared_conditions].concat());
        let nodes = self.nodes.iter().zip(&may_reach_chosen);
        let threads = nodes.filter_map(|(node, &is_source)| is_source.then_some(node.thread));
        Relevance {
            threads: threads.collect(),
            may_reach_chosen,
            reaches_any: self.certain_sources(all_results),
        }
    }

    fn sources_of(&self, node: NodeId) -> &[NodeId] {
        let Range { start, end } = self.nodes[node.index()].sources;
        &self.sources[start as usize..end as usize]
    }

    /// By node, whether the results are computed from it.
    fn certain_sources(&self, results: &[NodeId]) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        let mut pending = results.to_vec();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reached[node.index()], true) {
                pending.extend(self.sources_of(node));
            }
        }
        reached
    }

    /// By node, whether another value of it could change any of these.
    fn all_sources(&self, mut pending: Vec<NodeId>) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        let mut conditions = self.conditions.clone();
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut reached[node.index()], true) {
                continue;
            }
            pending.extend(self.sources_of(node));
            pending.extend(self.possible_sources.get(&node).into_iter().flatten());
            let thread = self.nodes[node.index()].thread;
            pending.extend(conditions.remove(&thread).into_iter().flatten());
        }
        reached
    }
}
