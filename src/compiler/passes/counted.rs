//! Loops that count an `int`, or a `long` in its range, towards a limit. One test before the loop stands for a range check in every round, and
//! another for the poll, if the loop is short.

use super::Loop;
use crate::classfile::{Kind, Operator, Type};
use crate::compiler::ir::{Block, Callee, End, Exit, Graph, Op, Test, Value};
use crate::metadata::Notes;
use crate::metadata::compiled::Reason;
use std::collections::BTreeSet;

/// How far a loop without a poll may count.
const SHORT: i64 = 1 << 20;
const SHORT_WITH_CALLS: i64 = 1 << 12;
/// A loop that usually has fewer rounds keeps its range checks.
const WORTHWHILE: f32 = 3.0;
/// Each check that moves adds several nodes to the block before the loop.
const MOST_CHECKS: usize = 128;

struct Counter {
    phi: Value,
    step: i64,
    limit: Value,
    /// Whether the loop still runs when the counter is at the limit.
    is_inclusive: bool,
    /// The test has passed in the blocks that this one dominates, and in it from this node on.
    tested: (Block, usize),
}

/// A guard that the counter times a scale, plus an offset, is below a length.
struct RangeCheck {
    guard: Value,
    scale: i64,
    offset: Option<Value>,
    length: Value,
}

/// Adds nodes to the block before a loop.
struct Before<'g> {
    graph: &'g mut Graph,
    block: Block,
}

pub fn remove_checks(graph: &mut Graph, the_loop: &Loop) {
    let Some(counter) = graph.blocks[the_loop.head].phis.iter().find_map(|&phi| Counter::of(graph, the_loop, phi))
    else {
        return;
    };
    let (head, block, exit) = (&graph.blocks[the_loop.head], the_loop.before(graph), the_loop.exit(graph));
    let is_worthwhile = head.frequency >= WORTHWHILE * graph.blocks[block].frequency;
    let checks = if is_worthwhile && !head.notes.contains(Notes::OUT_OF_RANGE) {
        counter.range_checks(graph, the_loop)
    } else {
        Vec::new()
    };
    // Even a leaf can take long, as a copy of a large array does.
    let calls = || {
        the_loop
            .nodes(graph)
            .filter_map(|node| if let Op::Call(callee, _) = graph.op(node) { Some(callee) } else { None })
    };
    let is_plain =
        !the_loop.has_inner_loop && calls().all(|callee| matches!(callee, Callee::Foreign(moves) if moves.is_brief));
    let short = if calls().next().is_some() { SHORT_WITH_CALLS } else { SHORT };
    let poll = head.nodes.iter().copied().find(|&node| matches!(graph.op(node), Op::Poll(..)));
    let poll = poll.filter(|_| is_plain && !head.notes.intersects(Notes::RAN_LONG | Notes::OUT_OF_RANGE));
    if checks.is_empty() && poll.is_none() {
        return;
    }

    // The counter's least and greatest values, as `long`s. If the least is greater, the loop does not run.
    let mut before = Before { graph, block };
    let (first, limit) = (before.widen(before.graph.input(counter.phi, 0)), before.widen(counter.limit));
    let last = before.add(limit, if counter.is_inclusive { 0 } else { -counter.step.signum() });
    let (least, greatest) = if counter.step > 0 { (first, last) } else { (last, first) };
    let mut wrong = Vec::new();
    if before.graph.kind(counter.phi) == Kind::Long {
        wrong.extend([first, limit].map(|end| before.is_no_int(end)));
    }
    if counter.is_inclusive || counter.step.abs() > 1 {
        let beyond = before.add(last, counter.step);
        wrong.push(before.is_no_int(beyond));
    }
    let guard = |before: &mut Before, is_wrong: Value, notes| {
        let exit = Exit { reason: Reason::Guess(notes), ..before.graph.exits[exit].clone() };
        let exit = before.graph.exits.push(exit);
        if before.graph.integer(is_wrong) != Some(0) {
            before.graph.append(block, Op::Guard(false, exit), None, &[is_wrong]);
        }
    };
    // Each of these is negative if something is out of range.
    let mut margins = BTreeSet::new();
    for &RangeCheck { scale, offset, length, .. } in &checks {
        let scale = before.long(scale);
        let ends = [least, greatest].map(|end| before.node(Op::Binary(Operator::Mul), Kind::Long, &[end, scale]));
        let [low, high] = ends.map(|end| match offset {
            Some(offset) => {
                let offset = before.widen(offset);
                before.node(Op::Binary(Operator::Add), Kind::Long, &[end, offset])
            }
            None => end,
        });
        let (length, high) = (before.widen(length), before.add(high, 1));
        for margin in [low, before.node(Op::Binary(Operator::Sub), Kind::Long, &[length, high])] {
            if before.graph.integer(margin).is_none_or(|known| known < 0) {
                margins.insert(margin);
            }
        }
    }
    let span = before.node(Op::Binary(Operator::Sub), Kind::Long, &[greatest, least]);
    if let Some(margins) = margins.into_iter().reduce(|a, b| before.node(Op::Binary(Operator::Or), Kind::Long, &[a, b]))
    {
        let (ones, zero) = (before.long(-1), before.long(0));
        let runs = before.node(Op::Binary(Operator::Xor), Kind::Long, &[span, ones]);
        let both = before.node(Op::Binary(Operator::And), Kind::Long, &[margins, runs]);
        wrong.push(before.node(Op::Compare(Test::Less), Kind::Int, &[both, zero]));
    }
    wrong.into_iter().for_each(|is_wrong| guard(&mut before, is_wrong, Notes::OUT_OF_RANGE));
    if poll.is_some() {
        let short = before.long(short);
        let is_long = before.node(Op::Compare(Test::Less), Kind::Int, &[short, span]);
        guard(&mut before, is_long, Notes::RAN_LONG);
    }
    for node in checks.iter().map(|check| check.guard).chain(poll) {
        graph.remove(node);
    }
}

impl Counter {
    fn of(graph: &Graph, the_loop: &Loop, phi: Value) -> Option<Counter> {
        let (next, others) = graph.nodes[phi].inputs[1..].split_first()?;
        let is_stepped = graph.op(*next) == Op::Binary(Operator::Add) && graph.input(*next, 0) == phi;
        let is_counter =
            is_stepped && matches!(graph.kind(phi), Kind::Int | Kind::Long) && others.iter().all(|other| other == next);
        let step = is_counter
            .then(|| graph.integer(graph.input(*next, 1)))?
            .filter(|&step| step != 0 && i32::try_from(step).is_ok())?;
        let counter = |test: Value, stays_if: bool, tested| {
            let inputs = Some(&graph.nodes[test].inputs).filter(|_| graph.op(test) == Op::Compare(Test::Less))?;
            // Where the test has to fail, it says that the second is at most the first.
            let [low, high] = if stays_if { [inputs[0], inputs[1]] } else { [inputs[1], inputs[0]] };
            let (counted, limit) = if step > 0 { (low, high) } else { (high, low) };
            (counted == phi && the_loop.is_invariant(graph, limit)).then_some(Counter {
                phi,
                step,
                limit,
                is_inclusive: !stays_if,
                tested,
            })
        };
        the_loop.blocks.iter().filter(|&&block| the_loop.always_runs(graph, block)).find_map(|&block| {
            let by_guard =
                graph.blocks[block].nodes.iter().enumerate().find_map(|(index, &node)| match graph.op(node) {
                    Op::Guard(is_set, _) => counter(graph.input(node, 0), is_set, (block, index)),
                    _ => None,
                });
            by_guard.or_else(|| match graph.blocks[block].end {
                End::Branch(test, targets) if targets.iter().any(|&target| !the_loop.contains(target)) => {
                    let stays_if = the_loop.contains(targets[0]);
                    counter(test, stays_if, (targets[usize::from(!stays_if)], 0))
                }
                _ => None,
            })
        })
    }

    /// What a `long` is the counter times, if that is small enough not to overflow.
    fn scale_of(&self, graph: &Graph, value: Value) -> Option<i64> {
        let is_counter = |value| {
            value == self.phi || graph.op(value) == Op::Convert(Type::Long) && graph.input(value, 0) == self.phi
        };
        match graph.op(value) {
            _ if is_counter(value) => Some(1),
            Op::Binary(operator) if is_counter(graph.input(value, 0)) => {
                match (operator, graph.integer(graph.input(value, 1))?) {
                    (Operator::Shl, distance @ 0..30) => Some(1 << distance),
                    (Operator::Mul, factor @ 1..0x4000_0000) => Some(factor),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn range_checks(&self, graph: &Graph, the_loop: &Loop) -> Vec<RangeCheck> {
        let is_covered =
            |block: &&Block| graph.dominates(self.tested.0, **block) && the_loop.always_runs(graph, **block);
        let nodes =
            |&block: &Block| &graph.blocks[block].nodes[if block == self.tested.0 { self.tested.1 } else { 0 }..];
        let check = |&guard: &Value| {
            let Op::Guard(true, exit) = graph.op(guard) else { return None };
            let test = Some(graph.input(guard, 0)).filter(|&test| graph.op(test) == Op::Compare(Test::Below))?;
            let (index, length) = (graph.input(test, 0), graph.input(test, 1));
            let (scale, offset) = match (graph.op(index), &graph.nodes[index].inputs[..]) {
                _ if graph.kind(index) == Kind::Long => (self.scale_of(graph, index)?, None),
                _ if index == self.phi => (1, None),
                (Op::Binary(Operator::Add), &[counter, offset] | &[offset, counter]) if counter == self.phi => {
                    (1, Some(offset))
                }
                _ => return None,
            };
            let is_invariant = offset.into_iter().chain([length]).all(|value| the_loop.is_invariant(graph, value));
            (is_invariant && graph.exits[exit].reason != Reason::Expected).then_some(RangeCheck {
                guard,
                scale,
                offset,
                length,
            })
        };
        the_loop.blocks.iter().filter(is_covered).flat_map(nodes).filter_map(check).take(MOST_CHECKS).collect()
    }
}

impl Before<'_> {
    fn node(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let is_same = |&node: &Value| self.graph.op(node) == op && *self.graph.nodes[node].inputs == *inputs;
        let earlier = self.graph.blocks[self.block].nodes.iter().rev().take(64).copied().find(is_same);
        earlier
            .or_else(|| self.graph.fold(op, kind, inputs))
            .unwrap_or_else(|| self.graph.append(self.block, op, Some(kind), inputs))
    }

    fn long(&mut self, value: i64) -> Value {
        self.graph.number(Kind::Long, value)
    }

    fn widen(&mut self, value: Value) -> Value {
        if self.graph.kind(value) == Kind::Long {
            value
        } else {
            self.node(Op::Convert(Type::Long), Kind::Long, &[value])
        }
    }

    fn is_no_int(&mut self, value: Value) -> Value {
        let (from_least, all) = (self.add(value, 1 << 31), self.long(u32::MAX.into()));
        self.node(Op::Compare(Test::Below), Kind::Int, &[all, from_least])
    }

    fn add(&mut self, mut value: Value, mut amount: i64) -> Value {
        if let (Op::Binary(Operator::Add), &[base, earlier]) =
            (self.graph.op(value), &self.graph.nodes[value].inputs[..])
            && let Some(earlier) = self.graph.integer(earlier)
        {
            (value, amount) = (base, amount.wrapping_add(earlier));
        }
        let amount = self.long(amount);
        self.node(Op::Binary(Operator::Add), Kind::Long, &[value, amount])
    }
}
