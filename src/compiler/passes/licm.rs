//! Loop-invariant code motion (LICM).
//!
//! A node moves to the preheader if its inputs and its dependencies are outside the loop. The dependencies are the
//! checks that make a load or a division safe, so it is as safe there, even if the loop would never have reached it. A
//! load also needs that nothing in the loop can change its memory.
//!
//! Hoisting a guard is a speculation, since it may fail where the loop would not have reached it. It then deoptimizes
//! to the state before the loop, and the next compilation leaves that loop's guards alone.

use super::{Changed, Loop, Loops};
use crate::compiler::ir::{Access, Alias, Block, Graph, Op, Order, Terminator};
use crate::metadata::ProfileFlags;
use crate::metadata::compiled::DeoptReason;
use rustc_hash::FxHashSet;

/// A block that runs in a smaller share of the iterations keeps its nodes.
const COMMON: f32 = 0.2;

/// What a loop does to memory.
struct Effects {
    has_barrier: bool,
    has_safepoint: bool,
    stored: FxHashSet<Alias>,
}

pub fn run(graph: &mut Graph) -> Changed {
    let mut has_changed = false;
    for inner_first in &Loops::of(graph)?.all {
        has_changed |= hoist(graph, inner_first);
    }
    Ok(has_changed)
}

fn hoist(graph: &mut Graph, the_loop: &Loop) -> bool {
    let (preheader, state) = (the_loop.preheader(graph), the_loop.state(graph));
    let effects = Effects::of(graph, the_loop);
    let may_hoist_guards = !the_loop.flags(graph).contains(ProfileFlags::HOISTED_GUARD_FAILED);
    let least_frequency = COMMON * graph.blocks[the_loop.header].frequency;
    let count = graph.blocks[preheader].nodes.len();

    // An invariant guard is not hoisted from behind an invariant branch or guard that stays in the loop. That test may
    // be what protects it, so in the preheader it could fail on every entry. These blocks end behind such a test.
    let mut ends_behind_test = FxHashSet::default();
    for &block in &the_loop.blocks {
        let leads_behind_test = |from: &Block| match graph.blocks[*from].terminator {
            Terminator::Branch(value, _) | Terminator::Table(value, _) if the_loop.is_invariant(graph, value) => true,
            _ => ends_behind_test.contains(from),
        };
        let mut forward_edges = graph.blocks[block].predecessors.iter().filter(|&&from| from < block);
        let mut is_behind_test = block != the_loop.header && forward_edges.all(leads_behind_test);
        let is_common = graph.blocks[block].frequency >= least_frequency;

        for node in std::mem::take(&mut graph.blocks[block].nodes) {
            let data = &graph.nodes[node];
            let is_invariant = data.inputs.iter().chain(&data.dependencies).all(|&it| the_loop.is_invariant(graph, it));
            let is_guard = matches!(data.op, Op::Guard(_));
            let can_move = match data.op {
                Op::Guard(_) => {
                    may_hoist_guards && !is_behind_test && graph.reason(node) != Some(DeoptReason::Expected)
                }
                Op::Load(access) => effects.preserve(access),
                op => op.is_pure(),
            };
            let moves = is_invariant && is_common && can_move;
            is_behind_test |= is_invariant && !moves && (is_guard || !is_common);
            if moves && is_guard {
                graph.nodes[node].state = Some(state);
            }
            graph.nodes[node].block = if moves { preheader } else { block };
            graph.blocks[graph.nodes[node].block].nodes.push(node);
        }
        if is_behind_test {
            ends_behind_test.insert(block);
        }
    }
    graph.blocks[preheader].nodes.len() != count
}

impl Effects {
    fn of(graph: &Graph, the_loop: &Loop) -> Effects {
        let mut effects = Effects { has_barrier: false, has_safepoint: false, stored: FxHashSet::default() };
        for op in the_loop.nodes(graph).map(|node| graph.op(node)) {
            effects.has_barrier |= op.is_barrier();
            effects.has_safepoint |= op.is_safepoint();
            if let Op::Store(access) = op {
                effects.stored.insert(access.alias);
            }
        }
        effects
    }

    /// Whether a load from an invariant address gives the same value in every iteration.
    fn preserve(&self, load: Access) -> bool {
        match load.alias {
            _ if load.order != Order::Plain => false,
            Alias::Immutable | Alias::CurrentThread => true,
            // A constructor that the loop calls may set a final field, but only of an object that the loop has made.
            Alias::Final(_) => !self.stored.contains(&load.alias),
            Alias::Field(_) | Alias::Element(_) => !self.has_barrier && !self.stored.contains(&load.alias),
            Alias::Scoped(field) => {
                !self.has_barrier && !self.has_safepoint && !self.stored.contains(&Alias::Field(field))
            }
            Alias::Untracked | Alias::Any => false,
        }
    }
}
