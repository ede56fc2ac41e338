//! Loop analysis: finds the natural loop of each header, from its back edges.

use crate::compiler::ir::{Block, Graph, Op, StateId, Value};
use crate::compiler::limits::{self, Budget};
use crate::metadata::ProfileFlags;
use cranelift_codegen::entity::{EntitySet, SecondaryMap};

pub struct Loops {
    /// Inner loops come before the loops around them.
    pub all: Vec<Loop>,
    innermost: SecondaryMap<Block, Option<u32>>,
}

pub struct Loop {
    pub header: Block,
    /// Sorted by number, so the header is first. Includes the blocks of inner loops.
    pub blocks: Vec<Block>,
    pub has_inner_loop: bool,
    /// The nearest common dominator of the back edges' sources: the last block that every iteration passes through.
    last_common: Block,
}

impl Loops {
    pub fn of(graph: &Graph) -> Result<Loops, &'static str> {
        let mut budget = Budget::new(limits::NODES_IN_LOOPS);
        let mut loops = Loops { all: Vec::new(), innermost: SecondaryMap::new() };
        for (header, data) in graph.blocks.iter().rev() {
            let mut work: Vec<Block> = data.predecessors.iter().copied().filter(|&from| from >= header).collect();
            let Some(last_common) = work.iter().copied().reduce(|a, b| graph.common_dominator(a, b)) else { continue };
            let (mut blocks, mut is_in) = (vec![header], EntitySet::new());
            is_in.insert(header);
            while let Some(block) = work.pop() {
                if is_in.insert(block) {
                    budget.spend(1 + graph.blocks[block].nodes.len())?;
                    blocks.push(block);
                    work.extend(&graph.blocks[block].predecessors);
                }
            }
            blocks.sort_unstable();
            let has_inner_loop = blocks.iter().any(|&block| loops.innermost[block].is_some());
            for &block in &blocks {
                loops.innermost[block].get_or_insert(loops.all.len() as u32);
            }
            loops.all.push(Loop { header, blocks, has_inner_loop, last_common });
        }
        Ok(loops)
    }

    /// The innermost loop that has the block.
    pub fn around(&self, block: Block) -> Option<&Loop> {
        self.innermost[block].map(|index| &self.all[index as usize])
    }
}

impl Loop {
    pub fn contains(&self, block: Block) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }

    pub fn is_invariant(&self, graph: &Graph, value: Value) -> bool {
        !self.contains(graph.nodes[value].block)
    }

    pub fn nodes<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = Value> + 'g {
        self.blocks.iter().flat_map(|&block| graph.blocks[block].nodes.iter().copied())
    }

    /// The block that leads into the loop.
    pub fn preheader(&self, graph: &Graph) -> Block {
        graph.blocks[self.header].predecessors[0]
    }

    /// The frame state before the loop.
    pub fn state(&self, graph: &Graph) -> StateId {
        let nodes = &graph.blocks[self.preheader(graph)].nodes;
        let marker = nodes.iter().rfind(|&&node| graph.op(node) == Op::Preheader);
        marker.and_then(|&node| graph.nodes[node].state).expect("the builder marks each preheader")
    }

    pub fn flags(&self, graph: &Graph) -> ProfileFlags {
        graph.blocks[self.header].loop_flags.expect("a back edge leads to a loop header")
    }

    /// Whether every iteration passes through the block.
    pub fn always_runs(&self, graph: &Graph, block: Block) -> bool {
        graph.dominates(block, self.last_common)
    }
}
