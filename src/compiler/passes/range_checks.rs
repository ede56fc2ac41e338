//! Range-check elimination, by loop predication.
//!
//! In a counted loop, an index of the form `variable * scale + offset` is monotonic. If it is in bounds at both ends of
//! the variable's range, it is in bounds in every iteration, so one predicate in the preheader replaces the check. The
//! predicate computes in `long`s, which cannot overflow. It may fail for a loop that would have ended early; the next
//! compilation then keeps that loop's checks.

use super::counted_loops::{InductionVariable, Predicates};
use super::{Changed, Loop, Loops};
use crate::classfile::{Kind, Operator, Type};
use crate::compiler::ir::{Graph, Op, Replacements, Test, Value};
use crate::metadata::ProfileFlags;
use crate::metadata::compiled::DeoptReason;
use std::collections::BTreeSet;

/// A loop that usually has fewer iterations keeps its checks.
const MIN_TRIP_COUNT: f32 = 3.0;
/// Each check that goes adds several nodes to the preheader.
const MAX_CHECKS: usize = 128;

/// A guard that `variable * scale + offset` is below `length`, unsigned.
struct RangeCheck {
    guard: Value,
    scale: i64,
    offset: Option<Value>,
    length: Value,
}

pub fn run(graph: &mut Graph) -> Changed {
    let mut replacements = Replacements::default();
    for the_loop in &Loops::of(graph)?.all {
        let entries = graph.blocks[the_loop.preheader(graph)].frequency;
        if graph.blocks[the_loop.header].frequency < MIN_TRIP_COUNT * entries
            || the_loop.flags(graph).contains(ProfileFlags::RANGE_PREDICATE_FAILED)
        {
            continue;
        }
        let Some(variable) = InductionVariable::find(graph, the_loop) else { continue };
        let checks = find_checks(graph, the_loop, &variable);
        if checks.is_empty() {
            continue;
        }
        predicate(Predicates::new(graph, the_loop, &variable), &checks);
        for check in checks {
            // The predicate covers only the indices of iterations that pass the loop's exit test. So the accesses now
            // depend on an anchor in the check's block, which keeps them from being hoisted out of the loop.
            let anchor = graph.anchor(graph.nodes[check.guard].block);
            replacements.insert(check.guard, anchor);
        }
    }
    Ok(graph.replace(&replacements))
}

/// The range checks that run in every iteration, after the loop's exit test on the induction variable.
fn find_checks(graph: &Graph, the_loop: &Loop, variable: &InductionVariable) -> Vec<RangeCheck> {
    let (tested_block, tested_index) = variable.tested;
    let mut checks = Vec::new();
    for &block in &the_loop.blocks {
        if graph.dominates(tested_block, block) && the_loop.always_runs(graph, block) {
            let nodes = &graph.blocks[block].nodes[if block == tested_block { tested_index } else { 0 }..];
            checks.extend(nodes.iter().filter_map(|&node| as_range_check(graph, the_loop, variable.phi, node)));
        }
    }
    checks.truncate(MAX_CHECKS);
    checks
}

fn as_range_check(graph: &Graph, the_loop: &Loop, variable: Value, guard: Value) -> Option<RangeCheck> {
    if graph.op(guard) != Op::Guard(true) || graph.reason(guard) == Some(DeoptReason::Expected) {
        return None;
    }
    let test = graph.input(guard, 0);
    let (Op::Compare(Test::Below), &[index, length]) = (graph.op(test), &graph.nodes[test].inputs[..]) else {
        return None;
    };
    let (scale, offset) = match (graph.op(index), &graph.nodes[index].inputs[..]) {
        _ if graph.kind(index) == Kind::Long => (scale_of(graph, variable, index)?, None),
        _ if index == variable => (1, None),
        (Op::Binary(Operator::Add), &[term, offset] | &[offset, term]) if term == variable => (1, Some(offset)),
        _ => return None,
    };
    let is_invariant = offset.into_iter().chain([length]).all(|value| the_loop.is_invariant(graph, value));
    is_invariant.then_some(RangeCheck { guard, scale, offset, length })
}

/// Matches a `long` index of the form `variable * scale`, and returns the scale. That must be below 2^30, so that the
/// product cannot overflow.
fn scale_of(graph: &Graph, variable: Value, index: Value) -> Option<i64> {
    let is_variable =
        |value| value == variable || graph.op(value) == Op::Convert(Type::Long) && graph.input(value, 0) == variable;
    match graph.op(index) {
        _ if is_variable(index) => Some(1),
        Op::Binary(operator) if is_variable(graph.input(index, 0)) => {
            match (operator, graph.integer(graph.input(index, 1))?) {
                (Operator::Shl, distance @ 0..30) => Some(1 << distance),
                (Operator::Mul, factor @ 1..0x4000_0000) => Some(factor),
                _ => None,
            }
        }
        _ => None,
    }
}

fn predicate(mut predicates: Predicates, checks: &[RangeCheck]) {
    // Each check has two margins, `lowest` and `length - (highest + 1)`. One is negative exactly if some index is out
    // of bounds, so their bitwise OR has the sign bit set if any check would fail.
    let mut margins = BTreeSet::new();
    for &RangeCheck { scale, offset, length, .. } in checks {
        let scale = predicates.long(scale);
        let [lowest, highest] = [predicates.least, predicates.greatest].map(|end| {
            let scaled = predicates.binary(Operator::Mul, end, scale);
            let Some(offset) = offset else { return scaled };
            let offset = predicates.widen(offset);
            predicates.binary(Operator::Add, scaled, offset)
        });
        let (length, needed) = (predicates.widen(length), predicates.add(highest, 1));
        for margin in [lowest, predicates.binary(Operator::Sub, length, needed)] {
            if predicates.graph.integer(margin).is_none_or(|known| known < 0) {
                margins.insert(margin);
            }
        }
    }
    let Some(margins) = margins.into_iter().reduce(|a, b| predicates.binary(Operator::Or, a, b)) else { return };

    // `margins & !span` is negative if some margin is negative and the loop runs at all, so one guard tests both.
    let (span, ones, zero) = (predicates.span(), predicates.long(-1), predicates.long(0));
    let runs = predicates.binary(Operator::Xor, span, ones);
    let both = predicates.binary(Operator::And, margins, runs);
    let is_out_of_bounds = predicates.less(both, zero);
    predicates.guard_against(is_out_of_bounds, ProfileFlags::RANGE_PREDICATE_FAILED);
}
