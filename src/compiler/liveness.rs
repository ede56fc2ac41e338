//! Live-variable analysis on SSA form: each use is followed back through the predecessors to its definition.

use super::ir::{Block, Graph, Value};
use super::limits::{self, Budget};
use cranelift_codegen::entity::SecondaryMap;

/// For each block, the values that are live at its start, without its own phis. They are sorted.
pub type LiveIn = SecondaryMap<Block, Vec<Value>>;

/// Visits what a block's terminator uses, and the inputs that it gives to its successor's phis.
pub fn for_each_use_on_leaving(graph: &Graph, block: Block, mut visit: impl FnMut(Value)) {
    graph.for_each_terminator_use(block, &mut visit);
    if let [target] = *graph.blocks[block].terminator.successors()
        && !graph.blocks[target].phis.is_empty()
    {
        let position = graph.predecessor_index(target, block);
        for &phi in &graph.blocks[target].phis {
            visit(graph.input(phi, position));
        }
    }
}

/// Computes the live-in sets of the values for which `is_tracked` holds. `implied` visits what a node keeps alive
/// besides its inputs and its frame state.
pub fn live_in(
    graph: &Graph,
    is_tracked: impl Fn(Value) -> bool,
    implied: impl Fn(Value, &mut dyn FnMut(Value)),
) -> Result<LiveIn, &'static str> {
    let mut uses = Vec::new();
    for (block, data) in &graph.blocks {
        let mut add = |value| {
            if !graph.is_constant(value) && graph.nodes[value].block != block && is_tracked(value) {
                uses.push((value, block));
            }
        };
        for &node in &data.nodes {
            graph.for_each_use(node, &mut add);
            implied(node, &mut add);
        }
        for_each_use_on_leaving(graph, block, &mut add);
    }
    // Taking one value at a time keeps each set sorted, and makes its last element tell whether the block is visited.
    uses.sort_unstable();

    let (mut live_in, mut work, mut budget) = (LiveIn::new(), Vec::new(), Budget::new(limits::LIVE_VALUES));
    for (value, block) in uses {
        work.push(block);
        while let Some(block) = work.pop() {
            if block != graph.nodes[value].block && live_in[block].last() != Some(&value) {
                budget.spend(1)?;
                live_in[block].push(value);
                work.extend(&graph.blocks[block].predecessors);
            }
        }
    }
    Ok(live_in)
}
