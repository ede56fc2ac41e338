//! What can be improved only once the whole graph is there.

mod counted;
mod escape;
mod hoist;
mod loops;
mod tidy;

use super::ir::{Access, Alias, Callee, Graph, Op};
use crate::metadata::Moves;
pub use loops::{Loop, Loops};

/// An object that is held only by another goes in the round after that one.
const ESCAPE_ROUNDS: usize = 8;

pub fn optimize(graph: &mut Graph, removes_allocations: bool) -> Result<Loops, &'static str> {
    tidy::simplify(graph);
    tidy::remove_unused(graph);
    for _ in 0..if removes_allocations { ESCAPE_ROUNDS } else { 0 } {
        if !escape::remove_allocations(graph)? {
            break;
        }
        tidy::simplify(graph);
        tidy::remove_unused(graph);
    }
    let loops = Loops::of(graph)?;
    for inner_first in &loops.all {
        hoist::hoist_invariants(graph, inner_first);
        counted::remove_checks(graph, inner_first);
        // The loop may have lost its poll.
        if inner_first
            .nodes(graph)
            .any(|node| matches!(graph.op(node), Op::Load(Access { alias: Alias::Scoped(_), .. })))
        {
            hoist::hoist_invariants(graph, inner_first);
        }
        if inner_first.nodes(graph).any(|node| {
            matches!(graph.op(node), Op::Call(Callee::C | Callee::Foreign(Moves { is_critical: false, .. }), _))
                && inner_first.always_runs(graph, graph.nodes[node].block)
        }) {
            // Coming back from C is a poll.
            graph.blocks[inner_first.head].nodes.retain(|&node| !matches!(graph.nodes[node].op, Op::Poll(..)));
        }
    }

    let calls_java = graph
        .blocks
        .values()
        .flat_map(|block| &block.nodes)
        .any(|&node| matches!(graph.op(node), Op::Call(Callee::Java, _)));
    let is_needless = |op| matches!(op, Op::BeforeLoop(_)) || matches!(op, Op::Enter(_)) && !calls_java;
    graph.blocks.values_mut().for_each(|block| block.nodes.retain(|&node| !is_needless(graph.nodes[node].op)));
    tidy::remove_unused(graph);
    Ok(loops)
}
