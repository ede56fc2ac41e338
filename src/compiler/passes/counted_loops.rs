//! Counted loops: finding the induction variable, and testing its range once, in the preheader.
//!
//! A counted loop steps an `int`, or a `long` within the range of `int`, by a constant towards an invariant limit.

use super::Loop;
use crate::classfile::{Kind, Operator, Type};
use crate::compiler::ir::{Block, FrameState, Graph, Op, StateId, Terminator, Test, Value};
use crate::metadata::ProfileFlags;
use crate::metadata::compiled::DeoptReason;

pub struct InductionVariable {
    pub phi: Value,
    step: i64,
    limit: Value,
    /// Whether the loop still runs when the variable is at the limit.
    is_inclusive: bool,
    /// A block, and an index into its nodes. At every point that this one dominates, the variable has passed the loop's
    /// exit test, and so is within its range.
    pub tested: (Block, usize),
}

/// Builds loop predicates: guards in the preheader, each of which replaces a check in every iteration.
pub struct Predicates<'g> {
    pub graph: &'g mut Graph,
    block: Block,
    state: StateId,
    /// The induction variable's least and greatest values, as `long`s. If the least is greater, the loop does not run.
    pub least: Value,
    pub greatest: Value,
}

impl InductionVariable {
    pub fn find(graph: &Graph, the_loop: &Loop) -> Option<InductionVariable> {
        graph.blocks[the_loop.header].phis.iter().find_map(|&phi| InductionVariable::of(graph, the_loop, phi))
    }

    fn of(graph: &Graph, the_loop: &Loop, phi: Value) -> Option<InductionVariable> {
        let (&next, others) = graph.nodes[phi].inputs[1..].split_first()?;
        let is_stepped = graph.op(next) == Op::Binary(Operator::Add) && graph.input(next, 0) == phi;
        if !is_stepped || others.iter().any(|&other| other != next) {
            return None;
        }
        let step = graph.integer(graph.input(next, 1)).filter(|&step| step != 0 && i32::try_from(step).is_ok())?;

        // The loop goes on while `(test != 0) == continues_if`.
        let with_test = |test: Value, continues_if: bool, tested| {
            let (Op::Compare(Test::Less), &[left, right]) = (graph.op(test), &graph.nodes[test].inputs[..]) else {
                return None;
            };
            // It goes on while `low < high`, or, if the test is negated, while `low <= high`.
            let (low, high) = if continues_if { (left, right) } else { (right, left) };
            let (variable, limit) = if step > 0 { (low, high) } else { (high, low) };
            let is_counted = variable == phi && the_loop.is_invariant(graph, limit);
            is_counted.then_some(InductionVariable { phi, step, limit, is_inclusive: !continues_if, tested })
        };
        for &block in the_loop.blocks.iter().filter(|&&block| the_loop.always_runs(graph, block)) {
            for (index, &node) in graph.blocks[block].nodes.iter().enumerate() {
                if let Op::Guard(expected) = graph.op(node)
                    && let Some(found) = with_test(graph.input(node, 0), expected, (block, index))
                {
                    return Some(found);
                }
            }
            if let Terminator::Branch(test, [yes, no]) = graph.blocks[block].terminator
                && the_loop.contains(yes) != the_loop.contains(no)
            {
                let inside = if the_loop.contains(yes) { yes } else { no };
                if let Some(found) = with_test(test, inside == yes, (inside, 0)) {
                    return Some(found);
                }
            }
        }
        None
    }
}

impl<'g> Predicates<'g> {
    /// Computes the variable's range, and guards against its overflowing.
    pub fn new(graph: &'g mut Graph, the_loop: &Loop, variable: &InductionVariable) -> Predicates<'g> {
        let (block, state, initial) = (the_loop.preheader(graph), the_loop.state(graph), graph.input(variable.phi, 0));
        let mut this = Predicates { graph, block, state, least: initial, greatest: initial };
        let (first, limit) = (this.widen(initial), this.widen(variable.limit));
        let last = this.add(limit, if variable.is_inclusive { 0 } else { -variable.step.signum() });
        (this.least, this.greatest) = if variable.step > 0 { (first, last) } else { (last, first) };
        if this.graph.kind(variable.phi) == Kind::Long {
            this.require_int(first);
            this.require_int(limit);
        }
        // The step after the last iteration must not overflow. With an exclusive limit and a step of 1 or -1 it cannot.
        if variable.is_inclusive || variable.step.abs() > 1 {
            let beyond = this.add(last, variable.step);
            this.require_int(beyond);
        }
        this
    }

    /// Deoptimizes if `is_wrong` is nonzero, and sets `flags` in the loop's profile.
    pub fn guard_against(&mut self, is_wrong: Value, flags: ProfileFlags) {
        if self.graph.integer(is_wrong) != Some(0) && self.find(Op::Guard(false), &[is_wrong]).is_none() {
            let reason = DeoptReason::FailedSpeculation(flags);
            let state = self.graph.states.push(FrameState { reason, ..self.graph.states[self.state].clone() });
            self.graph.append_guard(self.block, is_wrong, false, state);
        }
    }

    /// Deoptimizes unless the `long` is within the range of `int`: that is, unless `value + 2^31` fits in 32 bits.
    fn require_int(&mut self, value: Value) {
        let (from_least, all) = (self.add(value, 1 << 31), self.long(u32::MAX.into()));
        let is_outside = self.node(Op::Compare(Test::Below), Kind::Int, &[all, from_least]);
        self.guard_against(is_outside, ProfileFlags::RANGE_PREDICATE_FAILED);
    }

    /// Local value numbering: an equal node among the last few of the preheader.
    fn find(&self, op: Op, inputs: &[Value]) -> Option<Value> {
        const SEARCHED: usize = 64;
        let mut recent = self.graph.blocks[self.block].nodes.iter().rev().take(SEARCHED).copied();
        recent.find(|&node| self.graph.op(node) == op && *self.graph.nodes[node].inputs == *inputs)
    }

    fn node(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let existing = self.find(op, inputs).or_else(|| self.graph.fold(op, kind, inputs));
        existing.unwrap_or_else(|| self.graph.append(self.block, op, Some(kind), inputs))
    }

    /// Of two `long`s.
    pub fn binary(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        self.node(Op::Binary(operator), Kind::Long, &[left, right])
    }

    pub fn less(&mut self, left: Value, right: Value) -> Value {
        self.node(Op::Compare(Test::Less), Kind::Int, &[left, right])
    }

    /// `greatest - least`, which is negative if the loop does not run.
    pub fn span(&mut self) -> Value {
        self.binary(Operator::Sub, self.greatest, self.least)
    }

    pub fn long(&mut self, value: i64) -> Value {
        self.graph.number(Kind::Long, value)
    }

    pub fn widen(&mut self, value: Value) -> Value {
        match self.graph.kind(value) {
            Kind::Long => value,
            _ => self.node(Op::Convert(Type::Long), Kind::Long, &[value]),
        }
    }

    pub fn add(&mut self, mut value: Value, mut amount: i64) -> Value {
        if self.graph.op(value) == Op::Binary(Operator::Add)
            && let Some(earlier) = self.graph.integer(self.graph.input(value, 1))
        {
            (value, amount) = (self.graph.input(value, 0), amount.wrapping_add(earlier));
        }
        let amount = self.long(amount);
        self.binary(Operator::Add, value, amount)
    }
}
