//! Constant folding, algebraic simplification, and removal of redundant phis.
//!
//! A pure node is replaced by what [`Graph::fold`] finds it equal to. A phi whose inputs are all one value, or the phi
//! itself, is replaced by that value: it reaches the block on every path, so its definition dominates the phi.

use crate::compiler::ir::{Graph, Op, Replacements, Value};

pub fn run(graph: &mut Graph) -> bool {
    let mut has_changed = false;
    loop {
        let (mut replacements, mut has_removed_phi) = (Replacements::default(), false);
        for block in graph.blocks.keys() {
            let data = &graph.blocks[block];
            for node in data.phis.iter().chain(&data.nodes).copied().collect::<Vec<_>>() {
                if let Some(equal) = simplified(graph, node, &replacements) {
                    replacements.insert(node, equal);
                    has_removed_phi |= graph.op(node) == Op::Phi;
                }
            }
        }
        has_changed |= graph.replace(&replacements);
        // Removing a phi can make an earlier one redundant, through a back edge. That takes another sweep.
        if !has_removed_phi {
            return has_changed;
        }
    }
}

fn simplified(graph: &mut Graph, node: Value, replacements: &Replacements) -> Option<Value> {
    let op = graph.op(node);
    if op == Op::Phi {
        let mut inputs = replacements.inputs(graph, node);
        inputs.retain(|input| *input != node);
        return inputs.first().copied().filter(|first| inputs.iter().all(|input| input == first));
    }
    if !op.is_pure() {
        return None;
    }
    let inputs = replacements.inputs(graph, node);
    graph.fold(op, graph.kind(node), &inputs)
}
