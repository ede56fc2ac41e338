//! Folding what has become constant, and removing what nothing needs.

use crate::compiler::ir::{Graph, Op, Value};
use cranelift_codegen::entity::EntitySet;
use rustc_hash::FxHashMap;

pub fn simplify(graph: &mut Graph) {
    loop {
        let mut replacements = FxHashMap::<Value, Value>::default();
        let mut has_removed_phi = false;
        for block in graph.blocks.keys() {
            let data = &graph.blocks[block];
            for node in data.phis.iter().chain(&data.nodes).copied().collect::<Vec<_>>() {
                let current = |value| {
                    std::iter::successors(Some(value), |value| replacements.get(value).copied()).last().unwrap_or(value)
                };
                let (op, kind, mut inputs) = (graph.op(node), graph.nodes[node].kind, graph.nodes[node].inputs.clone());
                inputs.iter_mut().for_each(|input| *input = current(*input));
                let same = match op {
                    Op::Phi => {
                        inputs.retain(|input| *input != node);
                        inputs.first().copied().filter(|first| inputs.iter().all(|input| input == first))
                    }
                    // A guard has no uses, so anything may stand for it.
                    Op::Guard(is_set, _) => {
                        graph.integer(inputs[0]).filter(|&number| (number != 0) == is_set).map(|_| inputs[0])
                    }
                    _ => kind.filter(|_| op.is_pure()).and_then(|kind| graph.fold(op, kind, &inputs)),
                };
                has_removed_phi |= op == Op::Phi && same.is_some();
                replacements.extend(same.map(|same| (node, same)));
            }
        }
        graph.replace(&replacements);
        if !has_removed_phi {
            return;
        }
    }
}

pub fn remove_unused(graph: &mut Graph) {
    let (mut needed, mut work) = (EntitySet::<Value>::with_capacity(graph.nodes.len()), Vec::new());
    for (block, data) in &graph.blocks {
        work.extend(data.nodes.iter().filter(|&&node| !graph.op(node).is_removable()));
        graph.for_each_terminator_use(block, |value| work.push(value));
    }
    while let Some(node) = work.pop() {
        if needed.insert(node) {
            graph.for_each_use(node, |value| work.push(value));
        }
    }
    for block in graph.blocks.values_mut() {
        [&mut block.phis, &mut block.nodes].into_iter().for_each(|list| list.retain(|&node| needed.contains(node)));
    }
}
