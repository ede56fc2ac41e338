//! The liveness of references, for stack maps. Constants do not count, since they can be loaded again.

use crate::classfile::Kind;
use crate::compiler::ir::{Access, Alias, Graph, Op, Value};
use crate::compiler::limits::{self, Budget};
use crate::compiler::liveness::{self, LiveIn};
use rustc_hash::FxHashMap;

pub struct Liveness {
    pub at_start: LiveIn,
    /// The references that are live across each safepoint, including those of its frame state. They are sorted.
    pub across: FxHashMap<Value, Vec<Value>>,
}

impl Liveness {
    /// Refuses a graph whose live values, of all kinds, would cost register allocation too much.
    pub fn of(graph: &Graph) -> Result<Liveness, &'static str> {
        let mut at_start = liveness::live_in(graph, |_| true, |node, visit| owners(graph, node).for_each(visit))?;
        let mut budget = Budget::new(limits::LIVE_VALUES);
        for (block, data) in &graph.blocks {
            let branches = |node: &&Value| graph.nodes[**node].state.is_some() || graph.op(**node).is_safepoint();
            budget
                .spend((at_start[block].len() + data.phis.len()) * (1 + data.nodes.iter().filter(branches).count()))?;
            at_start[block].retain(|&value| graph.kind(value) == Kind::Reference);
        }

        let add = |live: &mut Vec<Value>, value: Value| {
            if graph.nodes[value].kind == Some(Kind::Reference)
                && !graph.is_constant(value)
                && let Err(index) = live.binary_search(&value)
            {
                live.insert(index, value);
            }
        };
        let mut across = FxHashMap::default();
        for (block, data) in &graph.blocks {
            if !data.nodes.iter().any(|&node| graph.op(node).is_safepoint()) {
                continue;
            }
            let mut live = Vec::new();
            data.terminator
                .successors()
                .iter()
                .flat_map(|&next| &at_start[next])
                .for_each(|&value| add(&mut live, value));
            liveness::for_each_use_on_leaving(graph, block, |value| add(&mut live, value));
            for &node in data.nodes.iter().rev() {
                live.retain(|&value| value != node);
                if let Some(state) = graph.nodes[node].state {
                    graph.state_inputs(state).for_each(|value| add(&mut live, value));
                }
                if graph.op(node).is_safepoint() {
                    across.insert(node, live.clone());
                }
                for value in graph.nodes[node].inputs.iter().copied().chain(owners(graph, node)) {
                    add(&mut live, value);
                }
            }
        }
        Ok(Liveness { at_start, across })
    }
}

/// The objects whose class records a node reads. A class ID or a class's address is not a GC root, so the object that
/// it came from must stay live up to the node, or the class could be unloaded at a safepoint in between.
fn owners(graph: &Graph, node: Value) -> impl Iterator<Item = Value> {
    let is_link =
        |value: Value| matches!(graph.op(value), Op::ClassAddress | Op::Load(Access { alias: Alias::Immutable, .. }));
    let reads = is_link(node) || matches!(graph.op(node), Op::IsSubtype(_) | Op::CanStore | Op::Selected(_));
    graph.nodes[node].inputs.iter().filter(move |_| reads).filter_map(move |&input| {
        let id = std::iter::successors(Some(input), |&value| is_link(value).then(|| graph.input(value, 0))).last()?;
        (graph.op(id) == Op::ClassId).then(|| graph.input(id, 0))
    })
}
