//! The graph's loops.

use crate::compiler::ir::{Block, ExitId, Graph, Op, Value};
use crate::compiler::limits::{self, Budget};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};

pub struct Loops {
    /// Each comes before the loops around it.
    pub all: Vec<Loop>,
    innermost: SecondaryMap<Block, Option<u32>>,
}

pub struct Loop {
    pub head: Block,
    /// In order, the head first.
    pub blocks: Vec<Block>,
    pub has_inner_loop: bool,
    /// The last block that every iteration passes through on its way to a back edge.
    last_common: Block,
}

impl Loops {
    pub fn of(graph: &Graph) -> Result<Loops, &'static str> {
        let mut budget = Budget::new(limits::NODES_IN_LOOPS);
        let mut loops = Loops { all: Vec::new(), innermost: SecondaryMap::new() };
        for (head, data) in graph.blocks.iter().rev() {
            let mut work: Vec<Block> = data.predecessors.iter().copied().filter(|&from| from >= head).collect();
            let Some(last_common) = work.iter().copied().reduce(|a, b| graph.common_dominator(a, b)) else { continue };
            let (mut blocks, mut is_in) = (vec![head], EntitySet::new());
            is_in.insert(head);
            while let Some(block) = work.pop() {
                if is_in.insert(block) {
                    budget.spend(1 + graph.blocks[block].nodes.len())?;
                    blocks.push(block);
                    work.extend(&graph.blocks[block].predecessors);
                }
            }
            blocks.sort_unstable();
            let has_inner_loop = blocks.iter().any(|&block| loops.innermost[block].is_some());
            blocks.iter().for_each(|&block| _ = loops.innermost[block].get_or_insert(loops.all.len() as u32));
            loops.all.push(Loop { head, blocks, has_inner_loop, last_common });
        }
        Ok(loops)
    }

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
    pub fn before(&self, graph: &Graph) -> Block {
        graph.blocks[self.head].predecessors[0]
    }

    /// The exit to the state before the loop.
    pub fn exit(&self, graph: &Graph) -> ExitId {
        let mut ops = graph.blocks[self.before(graph)].nodes.iter().rev().map(|&node| graph.op(node));
        ops.find_map(|op| if let Op::BeforeLoop(exit) = op { Some(exit) } else { None })
            .expect("the builder has put one there")
    }

    /// Whether every round passes through the block.
    pub fn always_runs(&self, graph: &Graph, block: Block) -> bool {
        graph.dominates(block, self.last_common)
    }
}
