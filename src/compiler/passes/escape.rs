//! Doing without the objects that nothing else can see. Their fields become values, and an exit that needs such an
//! object says how to make it.

use crate::classfile::{Kind, Type};
use crate::compiler::ir::{Access, Alias, Block, ExitId, Graph, Op, Place, Unallocated, Value, Values};
use crate::compiler::limits::{self, Budget};
use crate::compiler::liveness::{self, LiveIn};
use crate::metadata::{ClassRef, Shape};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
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

/// The values of the fields of each removed object that is live at some point, in the order of its candidate's.
type Fields = FxHashMap<Value, Values>;

struct Replacer<'g> {
    graph: &'g mut Graph,
    candidates: FxHashMap<Value, Candidate>,
    live_in: LiveIn,
    at_end: SecondaryMap<Block, Fields>,
    /// Each phi that has been made, with its object and the index of its field. It gets its inputs last.
    phis: Vec<(Value, Value, usize)>,
    described: EntitySet<ExitId>,
    /// What each load has become.
    replacements: FxHashMap<Value, Value>,
    budget: Budget,
}

/// Says whether it removed any.
pub fn remove_allocations(graph: &mut Graph) -> Result<bool, &'static str> {
    let candidates = find_candidates(graph);
    if candidates.is_empty() {
        return Ok(false);
    }
    let mut replacer = Replacer {
        live_in: liveness::live_in(graph, |value| candidates.contains_key(&value), |_, _| {})?,
        graph,
        candidates,
        at_end: SecondaryMap::new(),
        phis: Vec::new(),
        described: EntitySet::new(),
        replacements: FxHashMap::default(),
        budget: Budget::new(limits::LIVE_VALUES),
    };
    for block in replacer.graph.blocks.keys() {
        replacer.rewrite(block)?;
    }
    let Replacer { candidates, at_end, phis, replacements, .. } = replacer;
    for (phi, object, index) in phis {
        let predecessors = &graph.blocks[graph.nodes[phi].block].predecessors;
        graph.nodes[phi].inputs = predecessors.iter().map(|&from| at_end[from][&object][index]).collect();
    }
    for object in candidates.into_keys() {
        graph.nodes[object].op = Op::Virtual;
        graph.nodes[object].inputs.clear();
    }
    graph.replace(&replacements);
    Ok(true)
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

impl Replacer<'_> {
    /// Removes the block's allocations of candidates and their accesses. Its predecessors come first, but for back edges.
    fn rewrite(&mut self, block: Block) -> Result<(), &'static str> {
        let mut fields = self.merge(block)?;
        let mut kept = Vec::new();
        for node in std::mem::take(&mut self.graph.blocks[block].nodes) {
            if self.rewrite_node(node, &mut fields) {
                kept.push(node);
                self.describe(self.graph.op(node).exit(), &fields)?;
            }
        }
        self.graph.blocks[block].nodes = kept;
        self.describe(self.graph.blocks[block].end.exit(), &fields)?;
        self.at_end[block] = fields;
        Ok(())
    }

    /// The fields at the start of a block. One gets a phi unless all predecessors are known to agree on it.
    fn merge(&mut self, block: Block) -> Result<Fields, &'static str> {
        let predecessors = self.graph.blocks[block].predecessors.clone();
        let mut merged = Fields::default();
        for &object in &self.live_in[block] {
            let mut values = self.at_end[predecessors[0]][&object].clone();
            self.budget.spend(values.len() * predecessors.len())?;
            for (index, value) in values.iter_mut().enumerate() {
                let agrees = |&from: &Block| from < block && self.at_end[from][&object][index] == *value;
                if !predecessors.iter().all(agrees) {
                    *value = self.graph.append(block, Op::Phi, Some(self.graph.kind(*value)), &[]);
                    self.phis.push((*value, object, index));
                }
            }
            merged.insert(object, values);
        }
        Ok(merged)
    }

    /// Says whether the node stays.
    fn rewrite_node(&mut self, node: Value, fields: &mut Fields) -> bool {
        let graph = &mut *self.graph;
        let op = graph.op(node);
        if let Some(candidate) = self.candidates.get(&node) {
            let kinds = candidate.fields.iter().filter_map(|field| field.1.kind());
            fields.insert(node, kinds.map(|kind| graph.number(kind, 0)).collect());
            return false;
        }
        if op == Op::KeepAlive {
            // What a removed object would have kept alive takes its place.
            let mut inputs = Values::new();
            for input in &graph.nodes[node].inputs {
                let values = fields.get(input).map_or(std::slice::from_ref(input), |values| &values[..]);
                inputs.extend(values.iter().copied().filter(|&value| graph.kind(value) == Kind::Reference));
            }
            graph.nodes[node].inputs = inputs;
            return !graph.nodes[node].inputs.is_empty();
        }
        let Some(object) = graph.nodes[node].inputs.first().filter(|input| self.candidates.contains_key(input)) else {
            return true;
        };
        let index = self.candidates[object].fields.iter().position(|&field| Some(field) == field_of(op));
        let values = fields.get_mut(object).expect("an object that is used is live");
        let value = &mut values[index.expect("a candidate's only uses are its fields")];
        if let Op::Store(_) = op {
            *value = graph.input(node, 1);
        } else {
            self.replacements.insert(node, *value);
        }
        false
    }

    /// Has an exit say how to make the removed objects that it names. The guards that share an exit have no store between
    /// them, so the first one's view of the fields is right for all.
    fn describe(&mut self, exit: Option<ExitId>, fields: &Fields) -> Result<(), &'static str> {
        let Some(exit) = exit.filter(|&exit| self.described.insert(exit)) else { return Ok(()) };
        let graph = &mut *self.graph;
        let mut named: Vec<Value> =
            graph.exits[exit].values().filter(|value| self.candidates.contains_key(value)).collect();
        named.sort_unstable();
        named.dedup();
        for object in named {
            let Candidate { class, length, fields: ref places } = self.candidates[&object];
            self.budget.spend(1 + places.len())?;
            let set = places.iter().zip(&fields[&object]).filter(|(_, value)| graph.op(**value) != Op::Number(0));
            let fields = set.map(|(&(offset, ty), &value)| (offset, ty, value)).collect();
            graph.exits[exit].objects.push(Unallocated { value: object, class, length, fields });
        }
        Ok(())
    }
}
