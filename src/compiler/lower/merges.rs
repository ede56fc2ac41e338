//! Control-flow merges: reconciling where a block's predecessors keep each value, in a register or in a slot.
//!
//! A "register" is a Cranelift value. A reference that is in different ones on different edges becomes a block
//! parameter, as a phi does.

use super::references::{Held, Path};
use super::{Lowering, type_of};
use crate::compiler::ir::{Block, Value};
use crate::compiler::passes::Loop;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir as clif;
use rustc_hash::FxHashSet;

/// A block is cold if its frequency is below this fraction of its loop header's, or of the entry's if that is higher.
const RARE: f32 = 0.01;

impl Lowering<'_, '_> {
    fn is_rare(&self, block: Block) -> bool {
        let trip_count = self.loops.around(block).map_or(1.0, |the_loop| self.graph.blocks[the_loop.header].frequency);
        self.graph.blocks[block].frequency < RARE * trip_count.max(1.0)
    }

    /// The Cranelift block for a successor whose only predecessor is the current block. It inherits the current path.
    pub(super) fn start_of(&mut self, block: Block) -> clif::Block {
        if self.starts[block].is_none() {
            self.starts[block] = Some((self.new_block(self.is_rare(block)), self.path.clone()));
        }
        self.starts[block].as_ref().map(|start| start.0).expect("it has just been made")
    }

    pub(super) fn begin(&mut self, block: Block) {
        (self.block, self.is_cold) = (block, self.is_rare(block));
        match (self.starts[block].take(), self.loops.around(block).filter(|the_loop| the_loop.header == block)) {
            (Some(start), _) => self.resume(start, block),
            (None, Some(the_loop)) => self.begin_loop(the_loop),
            (None, None) => self.merge(block),
        }
    }

    fn resume(&mut self, (lowered, path): (clif::Block, Path), block: Block) {
        self.at.goto_bottom(lowered);
        self.path = path;
        if self.graph.blocks[block].phis.is_empty() {
            self.path.keep(&self.live.at_start[block]);
        }
    }

    fn take_end(&mut self, block: Block) -> (clif::Block, Path) {
        self.ends[block].take().expect("a predecessor comes first")
    }

    /// Jumps to `target` with the inputs that its phis have for this predecessor, and then these references.
    fn pass(&mut self, target: clif::Block, (block, position): (Block, usize), references: &[Value]) {
        let graph = self.graph;
        let inputs = graph.blocks[block].phis.iter().map(|&phi| graph.input(phi, position));
        let arguments: Vec<_> = inputs.chain(references.iter().copied()).map(|value| self.get(value)).collect();
        self.jump(target, &arguments);
    }

    /// The other end of [`Self::pass`].
    fn receive(&mut self, target: clif::Block, block: Block, references: &[Value], path: Path) {
        self.at.goto_bottom(target);
        self.path = path;
        for &phi in &self.graph.blocks[block].phis {
            let parameter = self.at.func.dfg.append_block_param(target, type_of(self.graph.kind(phi)));
            self.define(phi, parameter);
        }
        for &value in references {
            let index = self.path.find(value);
            self.path.held[index].register = Some(self.at.func.dfg.append_block_param(target, clif::types::I64));
        }
    }

    fn merge(&mut self, block: Block) {
        let predecessors = &self.graph.blocks[block].predecessors;
        let ends: Vec<_> = predecessors.iter().map(|&from| self.take_end(from)).collect();
        let is_hot: Vec<bool> = predecessors.iter().map(|&from| self.is_cold || !self.is_rare(from)).collect();
        let (mut path, mut passed) = (Path::default(), Vec::new());
        for &value in &self.live.at_start[block] {
            let all: Vec<Held> = ends.iter().map(|(_, path)| path.held[path.find(value)]).collect();
            let slot = all[0].slot.filter(|_| all.iter().all(|held| held.slot == all[0].slot));
            let register = all[0].register.filter(|_| all.iter().all(|held| held.register == all[0].register));
            // If only cold predecessors lack it in a register, they reload it, and the hot path needs no load.
            let is_at_hand = all.iter().zip(&is_hot).all(|(held, is_hot)| held.register.is_some() || !is_hot)
                && is_hot.contains(&false);
            if register.is_none() && (slot.is_none() || is_at_hand) {
                passed.push(value);
            }
            path.held.push(Held { value, register, slot });
        }
        path.saved = ends[0].1.saved.clone();
        for (slot, saved) in path.saved.iter_mut().enumerate() {
            saved.take_if(|saved| ends.iter().any(|(_, end)| end.save_slot(saved.value) != Some(slot)));
        }
        path.base = ends[0].1.base.filter(|&base| ends.iter().all(|(_, path)| path.base == Some(base)));
        let target = self.new_block(self.is_cold);
        for (position, (end, path)) in ends.into_iter().enumerate() {
            self.at.goto_bottom(end);
            self.path = path;
            self.pass(target, (block, position), &passed);
        }
        self.receive(target, block, &passed, path);
    }

    /// Decides in the preheader where each live reference is at the header, since the back edges are not lowered yet.
    ///
    /// One that the hot blocks use stays in a register, unless they make calls. If the loop has a safepoint, that
    /// register is a block parameter, because the object may move, and all other references are spilled once, here.
    fn begin_loop(&mut self, the_loop: &Loop) {
        let (graph, header) = (self.graph, the_loop.header);
        let (end, path) = self.take_end(the_loop.preheader(graph));
        self.at.goto_bottom(end);
        self.path = path;
        // The nodes of the hot blocks: those that run in at least a quarter of the iterations.
        let common = || {
            the_loop
                .nodes(graph)
                .filter(|&node| 4.0 * graph.blocks[graph.nodes[node].block].frequency >= graph.blocks[header].frequency)
        };
        let has_safepoint = the_loop.nodes(graph).any(|node| graph.op(node).is_safepoint());
        let makes_calls = common().any(|node| graph.op(node).is_full_call());
        let used: FxHashSet<Value> = common().flat_map(|node| graph.nodes[node].inputs.iter().copied()).collect();

        let (live, mut passed) = (self.live.at_start[header].clone(), Vec::new());
        for &value in &live {
            if used.contains(&value) && !makes_calls {
                self.reference(value);
                if has_safepoint {
                    passed.push(value);
                }
            } else if has_safepoint {
                let index = self.path.find(value);
                self.spill(index);
                self.path.held[index].register = None;
            }
        }
        self.block = the_loop.preheader(graph);
        self.save_invariants(the_loop, common().filter(|&node| graph.op(node).is_full_call()));
        self.block = header;
        if makes_calls {
            self.path.base = None;
        } else {
            self.base();
        }
        let (target, mut path) = (self.new_block(self.is_cold), self.path.clone());
        self.pass(target, (header, 0), &passed);
        path.keep(&live);
        path.clear_block_caches();
        self.receive(target, header, &passed, path);
        self.headers.insert(header, (target, passed));
    }

    pub(super) fn jump_back(&mut self, from: Block, header: Block) {
        let (target, passed) = self.headers[&header].clone();
        self.pass(target, (header, self.graph.predecessor_index(header, from)), &passed);
    }
}
