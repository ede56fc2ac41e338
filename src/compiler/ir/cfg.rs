//! The control-flow graph: adding blocks, dominators, and restoring the invariants after an edit.
//!
//! To remove an edge, a pass changes a block's terminator. To add one, it also appends to the target's predecessors and
//! to the inputs of its phis. Then it calls [`Graph::rebuild_cfg`].

use super::{Block, BlockData, ENTRY, Graph, Terminator};
use cranelift_codegen::entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The graph is reducible, so a block's immediate dominator follows from its forward edges alone. That lets the tree
/// grow as the builder adds blocks.
#[derive(Default)]
pub(super) struct DominatorTree(PrimaryMap<Block, TreeNode>);

#[derive(Clone, Copy)]
struct TreeNode {
    parent: Block,
    depth: u32,
    /// An ancestor further up. These form a skew-binary skip list, so any ancestor is a logarithmic number of steps
    /// away.
    skip: Block,
}

impl DominatorTree {
    /// Adds the next block. Its back edges are ignored.
    fn push(&mut self, predecessors: &[Block]) {
        let forward = predecessors.iter().copied().filter(|&from| self.0.is_valid(from));
        let node = match forward.reduce(|a, b| self.common_ancestor(a, b)) {
            None => TreeNode { parent: ENTRY, depth: 0, skip: ENTRY },
            Some(parent) => {
                let first = self.0[parent];
                let second = self.0[first.skip];
                let has_equal_skips = first.depth - second.depth == second.depth - self.0[second.skip].depth;
                TreeNode { parent, depth: first.depth + 1, skip: if has_equal_skips { second.skip } else { parent } }
            }
        };
        self.0.push(node);
    }

    /// The deepest of `block` and its ancestors whose depth is at most `depth`.
    fn ancestor_at(&self, mut block: Block, depth: u32) -> Block {
        while self.0[block].depth > depth {
            let TreeNode { skip, parent, .. } = self.0[block];
            block = if self.0[skip].depth >= depth { skip } else { parent };
        }
        block
    }

    fn common_ancestor(&self, a: Block, b: Block) -> Block {
        let depth = self.0[a].depth.min(self.0[b].depth);
        let (mut a, mut b) = (self.ancestor_at(a, depth), self.ancestor_at(b, depth));
        while a != b {
            let (first, second) = (self.0[a], self.0[b]);
            (a, b) = if first.skip == second.skip { (first.parent, second.parent) } else { (first.skip, second.skip) };
        }
        a
    }
}

impl Graph {
    /// Adds a block. The caller makes it a successor of its predecessors.
    pub fn block(&mut self, predecessors: &[Block], frequency: f32) -> Block {
        self.dominators.push(predecessors);
        self.blocks.push(BlockData {
            phis: Vec::new(),
            nodes: Vec::new(),
            terminator: Terminator::Open,
            predecessors: predecessors.into(),
            frequency,
            loop_flags: None,
        })
    }

    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        self.dominators.common_ancestor(a, b)
    }

    /// A block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.dominators.ancestor_at(block, self.dominators.0[dominator].depth) == dominator
    }

    /// Which of a phi's inputs belongs to the edge from `from`.
    pub fn predecessor_index(&self, block: Block, from: Block) -> usize {
        self.blocks[block].predecessors.iter().position(|&other| other == from).expect("it is a predecessor")
    }

    /// Drops unreachable blocks and the phi inputs of removed edges, numbers the blocks again, and computes their
    /// dominators.
    pub fn rebuild_cfg(&mut self) {
        self.drop_dead_edges();
        let order = self.topological_order();
        let mut numbers = SecondaryMap::with_default(ENTRY);
        for (number, &block) in (0..).zip(&order) {
            numbers[block] = Block(number);
        }

        let mut old: Vec<_> = std::mem::take(&mut self.blocks).into_iter().map(|(_, data)| Some(data)).collect();
        let mut placed = EntitySet::new();
        self.dominators = DominatorTree::default();
        for block in order {
            let mut data = old[block.0 as usize].take().expect("the order has each block once");
            let successors = match &mut data.terminator {
                Terminator::Jump(target) => std::slice::from_mut(target),
                Terminator::Branch(_, targets) => targets,
                Terminator::Table(_, targets) => &mut targets[..],
                _ => &mut [],
            };
            for neighbour in successors.iter_mut().chain(&mut data.predecessors) {
                *neighbour = numbers[*neighbour];
            }
            for &node in &data.nodes {
                placed.insert(node);
            }
            self.dominators.push(&data.predecessors);
            self.blocks.push(data);
        }
        for node in self.nodes.values_mut() {
            node.block = numbers[node.block];
            // Drop the dependencies on guards and anchors that are no longer in any block.
            node.dependencies.retain(|dependency| placed.contains(*dependency));
        }
    }

    /// Keeps the predecessors that are reachable and still lead to their block.
    fn drop_dead_edges(&mut self) {
        let (mut edges, mut reached, mut work) = (FxHashSet::default(), EntitySet::new(), vec![ENTRY]);
        while let Some(block) = work.pop() {
            for &successor in self.blocks[block].terminator.successors() {
                edges.insert((block, successor));
                if reached.insert(successor) {
                    work.push(successor);
                }
            }
        }
        for (block, data) in &mut self.blocks {
            let is_live: Vec<bool> = data.predecessors.iter().map(|&from| edges.contains(&(from, block))).collect();
            for &phi in &data.phis {
                let mut is_live = is_live.iter();
                self.nodes[phi].inputs.retain(|_| is_live.next() == Some(&true));
            }
            data.predecessors.retain(|from| edges.contains(&(*from, block)));
        }
    }

    /// Kahn's algorithm over the forward edges. Blocks keep their present order wherever they can.
    fn topological_order(&self) -> Vec<Block> {
        let (mut order, mut arrived) = (Vec::new(), SecondaryMap::<Block, usize>::new());
        let mut ready = BinaryHeap::from([Reverse(ENTRY)]);
        while let Some(Reverse(block)) = ready.pop() {
            order.push(block);
            for &successor in self.blocks[block].terminator.successors() {
                let data = &self.blocks[successor];
                arrived[successor] += 1;
                // Only loop headers have `loop_flags`. A header's one forward edge is from its preheader.
                if arrived[successor] == if data.loop_flags.is_some() { 1 } else { data.predecessors.len() } {
                    ready.push(Reverse(successor));
                }
            }
        }
        order
    }
}
