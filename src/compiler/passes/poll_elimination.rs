//! Safepoint-poll elimination.
//!
//! A thread must reach a poll within a bounded time. A poll is redundant where another is certain to come soon:
//!
//! - in a loop that calls C in every iteration, since the return from C is a poll;
//! - in an innermost counted loop, once a predicate has shown that its trip count is small;
//! - at the start of a method that calls no Java. That poll is also the stack-overflow check, which can go too: the
//!   slack below the stack's limit has room for such a frame.

use super::counted_loops::{InductionVariable, Predicates};
use super::{Changed, Loop, Loops};
use crate::compiler::ir::{Callee, Graph, Op};
use crate::metadata::{Moves, ProfileFlags};

/// The widest range of the induction variable for which a loop loses its poll. The second limit is for a loop with
/// critical calls that the program has declared brief.
const MAX_SPAN: i64 = 1 << 20;
const MAX_SPAN_WITH_CALLS: i64 = 1 << 12;

pub fn run(graph: &mut Graph) -> Changed {
    let mut has_changed = false;
    for the_loop in &Loops::of(graph)?.all {
        let poll = graph.blocks[the_loop.header].nodes.iter().copied().find(|&it| matches!(graph.op(it), Op::Poll(_)));
        if let Some(poll) = poll
            && (always_calls_c(graph, the_loop) || bound_trip_count(graph, the_loop))
        {
            graph.remove(poll);
            has_changed = true;
        }
    }
    let enter = graph.all_nodes().find(|&node| matches!(graph.op(node), Op::Enter(_)));
    if let Some(enter) = enter
        && !graph.all_nodes().any(|node| matches!(graph.op(node), Op::Call(Callee::Java, _)))
    {
        graph.remove(enter);
        has_changed = true;
    }
    Ok(has_changed)
}

fn always_calls_c(graph: &Graph, the_loop: &Loop) -> bool {
    the_loop.nodes(graph).any(|node| {
        matches!(graph.op(node), Op::Call(Callee::C | Callee::Foreign(Moves { is_critical: false, .. }), _))
            && the_loop.always_runs(graph, graph.nodes[node].block)
    })
}

/// Adds a predicate that the loop is short, and says whether it could.
fn bound_trip_count(graph: &mut Graph, the_loop: &Loop) -> bool {
    let failures = ProfileFlags::TRIP_COUNT_EXCEEDED | ProfileFlags::RANGE_PREDICATE_FAILED;
    if the_loop.has_inner_loop || the_loop.flags(graph).intersects(failures) {
        return false;
    }
    let mut max_span = MAX_SPAN;
    for node in the_loop.nodes(graph) {
        match graph.op(node) {
            Op::Call(Callee::Foreign(Moves { is_brief: true, .. }), _) => max_span = MAX_SPAN_WITH_CALLS,
            // Even a leaf can take long, as a copy of a large array does.
            Op::Call(..) => return false,
            _ => {}
        }
    }
    let Some(variable) = InductionVariable::find(graph, the_loop) else { return false };
    let mut predicates = Predicates::new(graph, the_loop, &variable);
    let (max_span, span) = (predicates.long(max_span), predicates.span());
    let is_long = predicates.less(max_span, span);
    predicates.guard_against(is_long, ProfileFlags::TRIP_COUNT_EXCEEDED);
    true
}
