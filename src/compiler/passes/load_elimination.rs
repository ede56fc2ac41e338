//! Redundant-load elimination and store-to-load forwarding, by a forward analysis of available values.
//!
//! A plain load is replaced by the value that every path to it has last loaded from that place or stored there. The
//! Java memory model allows that unless a synchronization action lies between, so a barrier forgets all that is not
//! final. A store forgets what it may overwrite, and a loop header is treated as a barrier.

use crate::compiler::ir::{Access, Alias, Block, Graph, Op, Place, Replacements, Value, Values};
use cranelift_codegen::entity::SecondaryMap;

/// How many values a path remembers.
const CAPACITY: usize = 48;

/// What memory is known to hold at some point.
#[derive(Clone, Default)]
pub struct AvailableValues(Vec<Available>);

#[derive(Clone)]
struct Available {
    access: Access,
    /// The inputs that give the address.
    address: Values,
    value: Value,
    /// The load or the store that made the value available.
    source: Value,
}

impl AvailableValues {
    fn entry(&self, access: Access, address: &[Value]) -> Option<&Available> {
        self.0.iter().find(|known| known.access == access && *known.address == *address)
    }

    pub fn find(&self, access: Access, address: &[Value]) -> Option<Value> {
        self.entry(access, address).map(|known| known.value)
    }

    pub fn record_load(&mut self, access: Access, address: &[Value], load: Value) {
        self.push(Available { access, address: address.into(), value: load, source: load });
    }

    pub fn record_store(&mut self, graph: &Graph, access: Access, address: &[Value], (store, value): (Value, Value)) {
        self.0.retain(|known| known.access.alias != access.alias || are_disjoint(graph, known, access, address));
        self.push(Available { access, address: address.into(), value, source: store });
    }

    fn push(&mut self, available: Available) {
        if self.0.len() == CAPACITY {
            self.0.remove(0);
        }
        self.0.push(available);
    }

    /// Forgets all that a barrier may change: everything but final fields and the current thread.
    pub fn forget_mutable(&mut self) {
        self.0.retain(|known| matches!(known.access.alias, Alias::Final(_) | Alias::CurrentThread));
    }

    /// Keeps what `other` knows too, for a merge.
    pub fn intersect(&mut self, other: &AvailableValues) {
        self.0.retain(|known| other.find(known.access, &known.address) == Some(known.value));
    }
}

/// Whether two accesses of one alias class are certain to touch different memory.
fn are_disjoint(graph: &Graph, known: &Available, access: Access, address: &[Value]) -> bool {
    if (known.access.place, access.place) == (Place::Object, Place::Object) && known.access.offset != access.offset {
        return true;
    }
    // Values are numbered in the order that the builder makes them, and a new object cannot alias one that was defined
    // before it. Phis are excluded, since a loop header's phi is made before the values that flow into it.
    let is_newer =
        |new: Value, old: Value| matches!(graph.op(new), Op::New(..)) && new > old && graph.op(old) != Op::Phi;
    is_newer(address[0], known.address[0]) || is_newer(known.address[0], address[0])
}

pub fn run(graph: &mut Graph) -> bool {
    let mut at_end = SecondaryMap::<Block, AvailableValues>::new();
    let mut replacements = Replacements::default();
    for block in graph.blocks.keys() {
        let mut available = at_start(graph, block, &at_end);
        for node in graph.blocks[block].nodes.clone() {
            match graph.op(node) {
                Op::Load(access) if access.is_tracked() => {
                    let address = replacements.inputs(graph, node);
                    let Some(known) = available.entry(access, &address) else {
                        available.record_load(access, &address, node);
                        continue;
                    };
                    // A store depends on the checks that proved its value's type. `replace` passes them on from this
                    // load to its users.
                    let checks = graph.nodes[known.source].dependencies.clone();
                    graph.add_dependencies(node, &checks);
                    replacements.insert(node, known.value);
                }
                Op::Store(access) if access.is_tracked() => {
                    let mut address = replacements.inputs(graph, node);
                    let value = address.pop().expect("a store has a value");
                    available.record_store(graph, access, &address, (node, value));
                }
                op if op.is_barrier() => available.forget_mutable(),
                _ => {}
            }
        }
        at_end[block] = available;
    }
    graph.replace(&replacements)
}

fn at_start(graph: &Graph, block: Block, at_end: &SecondaryMap<Block, AvailableValues>) -> AvailableValues {
    let Some((&first, others)) = graph.blocks[block].predecessors.split_first() else { return Default::default() };
    let mut available = at_end[first].clone();
    for &from in others {
        if from < block {
            available.intersect(&at_end[from]);
        } else {
            available.forget_mutable();
        }
    }
    available
}
