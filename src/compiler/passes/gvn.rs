//! Global value numbering (GVN), based on dominators.
//!
//! A pure node is replaced by an earlier one with the same operation and inputs, if that one's block dominates its own.
//! The earlier node has then run on every path here, and a pure operation gives the same result each time.

use super::RECENT;
use crate::classfile::Kind;
use crate::compiler::ir::{Block, Graph, Op, Replacements, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The nodes that compute each pure expression. They are added in the order of the graph.
#[derive(Default)]
pub struct ValueTable(FxHashMap<(Op, Kind, Values), SmallVec<[Value; 1]>>);

impl ValueTable {
    /// The node that computes the expression for `block`. If there is none, it is the one that `make` gives.
    pub fn find_or_insert(
        &mut self,
        graph: &mut Graph,
        block: Block,
        expression: (Op, Kind, Values),
        make: impl FnOnce(&mut Graph) -> Value,
    ) -> Value {
        let earlier = self.0.entry(expression).or_default();
        let found = earlier.iter().rev().take(RECENT).find(|&&node| graph.dominates(graph.nodes[node].block, block));
        if let Some(&node) = found {
            return node;
        }
        let node = make(graph);
        earlier.push(node);
        node
    }
}

pub fn run(graph: &mut Graph) -> bool {
    let (mut table, mut replacements) = (ValueTable::default(), Replacements::default());
    for node in graph.all_nodes().filter(|&node| graph.op(node).is_pure()).collect::<Vec<_>>() {
        let expression = (graph.op(node), graph.kind(node), replacements.inputs(graph, node));
        let first = table.find_or_insert(graph, graph.nodes[node].block, expression, |_| node);
        if first != node {
            replacements.insert(node, first);
        }
    }
    graph.replace(&replacements)
}
