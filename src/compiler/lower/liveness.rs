//! Which references are still needed where. Constants do not count, since they can be loaded again.

use crate::classfile::Kind;
use crate::compiler::ir::{Access, Alias, Block, Graph, Op, Value};
use cranelift_codegen::entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub struct Liveness {
    /// At the start of each block, without its own phis. Both are sorted.
    pub at_start: SecondaryMap<Block, Vec<Value>>,
    /// Across each safepoint, which its exit's values are too.
    pub across: FxHashMap<Value, Vec<Value>>,
}

impl Liveness {
    pub fn of(graph: &Graph) -> Liveness {
        let is_tracked = |value: Value| graph.nodes[value].kind == Some(Kind::Reference) && !graph.is_constant(value);
        let for_each_use_at_end = |block: Block, visit: &mut dyn FnMut(Value)| {
            graph.for_each_use_at_end(block, &mut *visit);
            if let [target] = *graph.blocks[block].end.successors() {
                let position = graph.blocks[target].predecessors.iter().position(|&from| from == block).unwrap_or(0);
                graph.blocks[target].phis.iter().for_each(|&phi| visit(graph.input(phi, position)));
            }
        };

        let mut uses = Vec::new();
        for (block, data) in &graph.blocks {
            let mut add =
                |value| uses.extend((is_tracked(value) && graph.nodes[value].block != block).then_some((value, block)));
            for &node in &data.nodes {
                graph.for_each_use(node, &mut add);
                owners(graph, node).for_each(&mut add);
            }
            for_each_use_at_end(block, &mut add);
        }
        uses.sort_unstable();
        let (mut at_start, mut work) = (SecondaryMap::<Block, Vec<Value>>::new(), Vec::new());
        for (value, block) in uses {
            work.push(block);
            while let Some(block) = work.pop() {
                if block != graph.nodes[value].block && at_start[block].last() != Some(&value) {
                    at_start[block].push(value);
                    work.extend(&graph.blocks[block].predecessors);
                }
            }
        }

        let mut across = FxHashMap::default();
        for (block, data) in
            graph.blocks.iter().filter(|(_, data)| data.nodes.iter().any(|&node| graph.op(node).is_safepoint()))
        {
            let add = |live: &mut Vec<Value>, value| {
                if let (true, Err(index)) = (is_tracked(value), live.binary_search(&value)) {
                    live.insert(index, value);
                }
            };
            let mut live = Vec::new();
            data.end.successors().iter().flat_map(|&next| &at_start[next]).for_each(|&value| add(&mut live, value));
            for_each_use_at_end(block, &mut |value| add(&mut live, value));
            for &node in data.nodes.iter().rev() {
                live.retain(|&value| value != node);
                graph
                    .op(node)
                    .exit()
                    .inspect(|&exit| graph.exits[exit].values().for_each(|value| add(&mut live, value)));
                if graph.op(node).is_safepoint() {
                    across.insert(node, live.clone());
                }
                graph.nodes[node]
                    .inputs
                    .iter()
                    .copied()
                    .chain(owners(graph, node))
                    .for_each(|value| add(&mut live, value));
            }
        }
        Liveness { at_start, across }
    }
}

/// The objects whose classes a node reads, having got there by their IDs. They keep those classes loaded.
fn owners(graph: &Graph, node: Value) -> impl Iterator<Item = Value> {
    let is_link =
        |value: Value| matches!(graph.op(value), Op::ClassAddress | Op::Load(Access { alias: Alias::Fixed, .. }));
    let reads = is_link(node) || matches!(graph.op(node), Op::IsSubtype(_) | Op::CanStore | Op::Selected(_));
    graph.nodes[node].inputs.iter().filter(move |_| reads).filter_map(move |&input| {
        let id = std::iter::successors(Some(input), |&value| is_link(value).then(|| graph.input(value, 0))).last()?;
        (graph.op(id) == Op::ClassId).then(|| graph.input(id, 0))
    })
}
