//! Doing without the objects that nothing else can see. Their fields become values, and an exit that needs such an
//! object says how to make it.

use crate::classfile::{Kind, Type};
use crate::compiler::ir::{Access, Alias, Block, ExitId, Graph, Op, Place, Unallocated, Value, Values};
use crate::metadata::{ClassRef, Shape};
use rustc_hash::FxHashMap;

/// Of an array, and in bytes of an instance.
const LONGEST: i64 = 16;
const LARGEST: u32 = 512;

struct Candidate {
    class: ClassRef,
    length: u16,
    /// The offsets that are used, each with its type.
    fields: Vec<(u16, Type)>,
}

/// Says whether it removed any.
pub fn remove_allocations(graph: &mut Graph) -> bool {
    let mut candidates: Vec<_> = find_candidates(graph).into_iter().collect();
    candidates.sort_unstable_by_key(|candidate| candidate.0);
    let mut replacements = FxHashMap::default();
    candidates.iter().for_each(|(object, candidate)| dissolve(graph, *object, candidate, &mut replacements));
    graph.replace(&replacements);
    !candidates.is_empty()
}

fn field_of(op: Op) -> Option<(u16, Type)> {
    let (Op::Load(access) | Op::Store(access)) = op else { return None };
    let Access { place: Place::Object, offset, ty, alias } = access else { return None };
    // The header has the identity hash. A volatile load orders nothing if no other thread can store there.
    ((alias != Alias::Unknown || matches!(op, Op::Load(_))) && offset >= 8).then_some((u16::try_from(offset).ok()?, ty))
}

fn find_candidates(graph: &Graph) -> FxHashMap<Value, Candidate> {
    let mut candidates = FxHashMap::default();
    for &node in graph.blocks.values().flat_map(|block| &block.nodes) {
        let Op::New(class, ..) = graph.op(node) else { continue };
        let length = match graph.nodes[node].inputs.first() {
            Some(&length) => graph.integer(length).filter(|length| (0..=LONGEST).contains(length)),
            None => (class.layout.shape == Shape::Plain && class.layout.instance_bytes <= LARGEST).then_some(0),
        };
        candidates.extend(length.map(|length| (node, Candidate { class, length: length as u16, fields: Vec::new() })));
    }
    for block in graph.blocks.values() {
        for &node in block.phis.iter().chain(&block.nodes) {
            for (position, input) in graph.nodes[node].inputs.iter().enumerate() {
                let Some(candidate) = candidates.get_mut(input).filter(|_| graph.op(node) != Op::KeepAlive) else {
                    continue;
                };
                let is_kept =
                    field_of(graph.op(node)).filter(|_| position == 0).is_some_and(|field| candidate.add(field));
                if !is_kept {
                    candidates.remove(input);
                }
            }
        }
        block.end.input().map(|input| candidates.remove(&input));
    }
    candidates
}

impl Candidate {
    /// False for an access that does not fit, as can be on a path that never runs.
    fn add(&mut self, (offset, ty): (u16, Type)) -> bool {
        let fits = match self.class.element_type() {
            Some(element) => {
                let range = crate::metadata::ARRAY_ELEMENTS
                    ..crate::metadata::ARRAY_ELEMENTS + usize::from(self.length) * element.bytes();
                range.contains(&offset.into())
                    && usize::from(offset).is_multiple_of(element.bytes())
                    && ty == if element == Type::Boolean { Type::Byte } else { element }
            }
            None => {
                let mut fields = self.class.ancestors().flat_map(|class| &class.fields);
                fields.any(|field| !field.is_static() && field.offset.0 == u32::from(offset) && field.ty == ty)
            }
        };
        self.fields.extend((fits && !self.fields.contains(&(offset, ty))).then_some((offset, ty)));
        fits
    }
}

/// Follows the fields' values through all the blocks that come after the allocation.
fn dissolve(graph: &mut Graph, object: Value, candidate: &Candidate, replacements: &mut FxHashMap<Value, Value>) {
    let kinds: Vec<_> = candidate.fields.iter().filter_map(|field| field.1.kind()).collect();
    let (home, zeros) =
        (graph.nodes[object].block, kinds.iter().map(|&kind| graph.number(kind, 0)).collect::<Values>());
    let (mut at_end, mut merges) = (FxHashMap::<Block, Values>::default(), Vec::new());
    for block in graph.blocks.keys().skip_while(|&block| block != home) {
        let mut fields = match graph.blocks[block].predecessors[..] {
            _ if block == home => zeros.clone(),
            _ if !at_end.contains_key(&graph.blocks[block].dominator) => continue,
            [only] => at_end[&only].clone(),
            _ => {
                let predecessors = graph.blocks[block].predecessors.clone();
                let column = |index: usize| {
                    predecessors.iter().map(|from| at_end.get(from).map(|fields| fields[index])).collect::<Vec<_>>()
                };
                let merged = |(index, &kind)| match column(index) {
                    all if all.iter().all(|value| *value == all[0]) => {
                        all[0].expect("the first predecessor comes earlier")
                    }
                    _ => merges.push_mut((block, index, graph.append(block, Op::Phi, Some(kind), &[]))).2,
                };
                kinds.iter().enumerate().map(merged).collect()
            }
        };
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        nodes.retain(|&node| {
            let op = graph.op(node);
            if op == Op::KeepAlive {
                // What the object would have kept alive takes its place.
                let inputs = &mut graph.nodes[node].inputs;
                if inputs.contains(&object) {
                    inputs.retain(|input| *input != object);
                    inputs.extend(kinds.iter().zip(&fields).filter(|it| *it.0 == Kind::Reference).map(|it| *it.1));
                }
                return !inputs.is_empty();
            }
            if node == object || graph.nodes[node].inputs.first() == Some(&object) {
                let index = field_of(op).and_then(|field| candidate.fields.iter().position(|&other| other == field));
                match (op, index) {
                    (Op::Load(_), Some(index)) => _ = replacements.insert(node, fields[index]),
                    (Op::Store(_), Some(index)) => fields[index] = graph.input(node, 1),
                    _ => {}
                }
                return false;
            }
            op.exit().inspect(|&exit| describe(graph, exit, object, candidate, &fields));
            true
        });
        graph.blocks[block].nodes = nodes;
        graph.blocks[block].end.exit().inspect(|&exit| describe(graph, exit, object, candidate, &fields));
        at_end.insert(block, fields);
    }
    for (block, index, phi) in merges {
        graph.nodes[phi].inputs = graph.blocks[block].predecessors.iter().map(|from| at_end[from][index]).collect();
    }
}

/// The guards that share an exit have no store between them, so the first one's view of the fields is right for all.
fn describe(graph: &mut Graph, exit: ExitId, object: Value, candidate: &Candidate, values: &[Value]) {
    if graph.exits[exit].values().any(|value| value == object) {
        let fields = candidate.fields.iter().zip(values).filter(|(_, value)| graph.op(**value) != Op::Number(0));
        let fields = fields.map(|(&(offset, ty), &value)| (offset, ty, value)).collect();
        graph.exits[exit].objects.push(Unallocated {
            value: object,
            class: candidate.class,
            length: candidate.length,
            fields,
        });
    }
}
