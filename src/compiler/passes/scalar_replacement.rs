//! Escape analysis and scalar replacement.
//!
//! An object escapes if it is used for anything but a load or a store of one of its own fields, or a frame state. If it
//! does not, no other code can see it. Its allocation goes, and its fields become SSA values, with phis where paths
//! merge. A frame state that names it describes it as a *virtual object*, which deoptimization allocates.

use super::Changed;
use crate::classfile::{Kind, Type};
use crate::compiler::ir::{
    Access, Block, Graph, Op, Order, Place, Replacements, StateId, Value, Values, VirtualObject,
};
use crate::compiler::limits::{self, Budget};
use crate::compiler::liveness::{self, LiveIn};
use crate::metadata::{ARRAY_ELEMENTS, ClassRef, Shape};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

const MAX_ARRAY_LENGTH: i64 = 16;
const MAX_INSTANCE_BYTES: u32 = 512;

struct Candidate {
    class: ClassRef,
    length: u16,
    /// The offsets that are used, each with its type.
    fields: Vec<(u16, Type)>,
}

/// At one program point: for each live removed object, the values of its fields, in the order of `Candidate::fields`.
type Fields = FxHashMap<Value, Values>;

struct Replacer<'g> {
    graph: &'g mut Graph,
    candidates: FxHashMap<Value, Candidate>,
    live_in: LiveIn,
    at_end: SecondaryMap<Block, Fields>,
    /// Each new phi, with its object and the index of its field. Its inputs are filled in once all blocks have been
    /// rewritten, since some come through back edges.
    phis: Vec<(Value, Value, usize)>,
    /// The frame states that already have their virtual objects.
    described: EntitySet<StateId>,
    /// Maps each removed load and store to its value.
    replacements: Replacements,
    budget: Budget,
}

pub fn run(graph: &mut Graph) -> Changed {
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
        replacements: Replacements::default(),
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
        graph.nodes[object].state = None;
    }
    graph.replace(&replacements);
    Ok(true)
}

/// The offset and the type of the field that an operation accesses, if scalar replacement can handle it.
fn field_of(op: Op) -> Option<(u16, Type)> {
    const HEADER_BYTES: u16 = 8;
    let access = match op {
        // A volatile load orders nothing if no other thread can store there.
        Op::Load(access) | Op::Store(access @ Access { order: Order::Plain, .. }) => access,
        _ => return None,
    };
    let offset = u16::try_from(access.offset).ok()?;
    (access.place == Place::Object && offset >= HEADER_BYTES).then_some((offset, access.ty))
}

/// The escape analysis: finds the small allocations that do not escape, and which of their fields are accessed.
fn find_candidates(graph: &Graph) -> FxHashMap<Value, Candidate> {
    let mut candidates = FxHashMap::default();
    for node in graph.all_nodes() {
        let Op::New(class, ..) = graph.op(node) else { continue };
        let length = match graph.nodes[node].inputs.first() {
            Some(&length) => graph.integer(length).filter(|length| (0..=MAX_ARRAY_LENGTH).contains(length)),
            None => {
                (class.layout.shape == Shape::Plain && class.layout.instance_bytes <= MAX_INSTANCE_BYTES).then_some(0)
            }
        };
        if let Some(length) = length {
            candidates.insert(node, Candidate { class, length: length as u16, fields: Vec::new() });
        }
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
        if let Some(input) = block.terminator.input() {
            candidates.remove(&input);
        }
    }
    candidates
}

impl Candidate {
    /// Records an access. False if the object has no field or element of that offset and type, which can happen in dead
    /// code or through `Unsafe`. The object then counts as escaping.
    fn add(&mut self, (offset, ty): (u16, Type)) -> bool {
        let fits = match self.class.element_type() {
            Some(element) => {
                let range = ARRAY_ELEMENTS..ARRAY_ELEMENTS + usize::from(self.length) * element.bytes();
                range.contains(&offset.into())
                    && usize::from(offset).is_multiple_of(element.bytes())
                    && ty == if element == Type::Boolean { Type::Byte } else { element }
            }
            None => {
                let mut fields = self.class.ancestors().flat_map(|class| &class.fields);
                fields.any(|field| !field.is_static() && field.offset.0 == u32::from(offset) && field.ty == ty)
            }
        };
        if fits && !self.fields.contains(&(offset, ty)) {
            self.fields.push((offset, ty));
        }
        fits
    }
}

impl Replacer<'_> {
    /// Removes the block's allocations of candidates, and replaces their accesses.
    fn rewrite(&mut self, block: Block) -> Result<(), &'static str> {
        let mut fields = self.merge(block)?;
        let mut kept = Vec::new();
        for node in std::mem::take(&mut self.graph.blocks[block].nodes) {
            if self.rewrite_node(node, &mut fields) {
                kept.push(node);
                self.describe(self.graph.nodes[node].state, &fields)?;
            }
        }
        self.graph.blocks[block].nodes = kept;
        self.describe(self.graph.blocks[block].terminator.state(), &fields)?;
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
                    *value = self.graph.append(block, Op::Phi, self.candidates[&object].fields[index].1.kind(), &[]);
                    self.phis.push((*value, object, index));
                }
            }
            merged.insert(object, values);
        }
        Ok(merged)
    }

    /// Applies the node's effect to `fields`, and says whether it stays in its block. Replaced loads and stores do
    /// stay, until `Graph::replace` removes them.
    fn rewrite_node(&mut self, node: Value, fields: &mut Fields) -> bool {
        let graph = &mut *self.graph;
        let op = graph.op(node);
        if let Some(candidate) = self.candidates.get(&node) {
            let kinds = candidate.fields.iter().filter_map(|field| field.1.kind());
            fields.insert(node, kinds.map(|kind| graph.number(kind, 0)).collect());
            return false;
        }
        if op == Op::KeepAlive {
            // Keeping a removed object alive means keeping alive the references in its fields.
            let mut inputs = Values::new();
            for input in &graph.nodes[node].inputs {
                let values = fields.get(input).map_or(std::slice::from_ref(input), |values| &values[..]);
                let values = values.iter().map(|&value| self.replacements.resolve(value));
                inputs.extend(values.filter(|&value| graph.kind(value) == Kind::Reference));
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
            let stored = graph.input(node, 1);
            self.replacements.insert(node, stored);
            // A store's dependencies are the type checks on its value. If it has any, record the store itself: it
            // resolves to `stored`, and on the way `Graph::replace` makes the value's users depend on those checks.
            *value = if graph.nodes[node].dependencies.is_empty() { stored } else { node };
        } else {
            self.replacements.insert(node, *value);
        }
        true
    }

    /// Describes the removed objects that a frame state names. Guards that share a state have no store between them, so
    /// the first one's view of the fields is right for all.
    fn describe(&mut self, state: Option<StateId>, fields: &Fields) -> Result<(), &'static str> {
        let Some(state) = state.filter(|&state| self.described.insert(state)) else { return Ok(()) };
        let graph = &mut *self.graph;
        let mut named: Vec<Value> =
            graph.states[state].values().filter(|value| self.candidates.contains_key(value)).collect();
        named.sort_unstable();
        named.dedup();
        for object in named {
            let Candidate { class, length, fields: ref places } = self.candidates[&object];
            self.budget.spend(1 + places.len())?;
            let values = fields[&object].iter().map(|&value| self.replacements.resolve(value));
            let nonzero = places.iter().zip(values).filter(|&(_, value)| graph.op(value) != Op::Number(0));
            let fields = nonzero.map(|(&(offset, ty), value)| (offset, ty, value)).collect();
            graph.states[state].objects.push(VirtualObject { value: object, class, length, fields });
        }
        Ok(())
    }
}
