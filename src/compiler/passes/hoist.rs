//! Moving out of a loop what is the same in every round.
//!
//! A guard that moves is a guess, since the loop might never have come to it. A load or a division is safe only after
//! the tests that lead to it. Those are as invariant as its inputs, so it moves if no invariant test has stayed behind.

use super::Loop;
use crate::classfile::Operator;
use crate::compiler::ir::{Alias, Block, Graph, Op, Terminator};
use crate::metadata::ProfileFlags;
use crate::metadata::compiled::DeoptReason;
use rustc_hash::FxHashSet;

/// A block that runs in a smaller share of the rounds keeps its nodes.
const COMMON: f32 = 0.2;

pub fn hoist_invariants(graph: &mut Graph, the_loop: &Loop) {
    let (preheader, state, header) = (the_loop.preheader(graph), the_loop.state(graph), &graph.blocks[the_loop.header]);
    let (moves_guards, least) = (!header.flags.contains(ProfileFlags::HOISTED_GUARD_FAILED), COMMON * header.frequency);
    let ops = || the_loop.nodes(graph).map(|node| graph.op(node));
    let (has_barrier, has_safepoint) = (ops().any(Op::is_barrier), ops().any(Op::is_safepoint));
    let stored: FxHashSet<Alias> =
        ops().filter_map(|op| if let Op::Store(access) = op { Some(access.alias) } else { None }).collect();
    // A constructor that is called could be what sets a final field, but only of an object that the loop has made.
    let is_unchanged = |alias| match alias {
        Alias::Immutable => true,
        Alias::Final(_) => !stored.contains(&alias),
        Alias::Field(_) | Alias::Element(_) => !has_barrier && !stored.contains(&alias),
        Alias::Scoped(field) => !has_barrier && !has_safepoint && !stored.contains(&Alias::Field(field)),
        Alias::Untracked | Alias::Any => false,
    };

    // The blocks at whose end some invariant test is in force that is still in the loop.
    let mut pinned = FxHashSet::default();
    for &block in &the_loop.blocks {
        let is_held = |from: &Block| {
            pinned.contains(from)
                || matches!(graph.blocks[*from].terminator, Terminator::Branch(value, _) | Terminator::Table(value, _) if the_loop.is_invariant(graph, value))
        };
        // Where paths meet, each may have had a test of its own.
        let mut is_pinned = block != the_loop.header
            && graph.blocks[block].predecessors.iter().filter(|&&from| from < block).all(is_held);
        let is_common = graph.blocks[block].frequency >= least;
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        nodes.retain(|&node| {
            if !graph.nodes[node].inputs.iter().all(|&input| the_loop.is_invariant(graph, input)) {
                return true;
            }
            let moves = is_common
                && match graph.op(node) {
                    Op::Guard(_, own) => {
                        !is_pinned && moves_guards && graph.states[own].reason != DeoptReason::Expected
                    }
                    Op::Load(access) => !is_pinned && is_unchanged(access.alias),
                    Op::Binary(Operator::Div | Operator::Rem) | Op::CanStore => !is_pinned,
                    op => op.is_pure(),
                };
            if let Op::Guard(is_set, _) = graph.op(node) {
                is_pinned |= !moves;
                graph.nodes[node].op = if moves { Op::Guard(is_set, state) } else { graph.op(node) };
            }
            // What stays behind would make the tests of it look as if they varied.
            is_pinned |= !moves && !is_common;
            if moves {
                graph.nodes[node].block = preheader;
                graph.blocks[preheader].nodes.push(node);
            }
            !moves
        });
        graph.blocks[block].nodes = nodes;
        if is_pinned {
            pinned.insert(block);
        }
    }
}
