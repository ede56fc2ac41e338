//! Dead-code elimination, by mark and sweep.
//!
//! Nodes with side effects and terminators are live, and so is all that they or their frame states use or depend on.
//! Nothing can observe the rest.

use crate::compiler::ir::{Graph, Value};
use cranelift_codegen::entity::EntitySet;

pub fn run(graph: &mut Graph) -> bool {
    let mut live = EntitySet::<Value>::with_capacity(graph.nodes.len());
    let mut work: Vec<Value> = graph.all_nodes().filter(|&node| !graph.op(node).is_removable()).collect();
    for block in graph.blocks.keys() {
        graph.for_each_terminator_use(block, |value| work.push(value));
    }
    while let Some(node) = work.pop() {
        if live.insert(node) {
            graph.for_each_use(node, |value| work.push(value));
            work.extend(&graph.nodes[node].dependencies);
        }
    }

    let mut has_changed = false;
    for list in graph.blocks.values_mut().flat_map(|block| [&mut block.phis, &mut block.nodes]) {
        let count = list.len();
        list.retain(|&node| live.contains(node));
        has_changed |= list.len() != count;
    }
    has_changed
}
