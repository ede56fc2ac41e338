//! Safepoints: putting the live references and the frame state where the VM can read them, and slow paths.
//!
//! References are spilled: see `references`. Each primitive of the frame state is *saved*: stored in a slot of its own,
//! while the code goes on using its register. An SSA value never changes, so one store serves all later safepoints for
//! as long as it keeps the slot.

use super::references::{Held, SPILL_BYTES};
use super::{Call, Lowering, TRUSTED};
use crate::classfile::Kind;
use crate::compiler::ir::{Block, Op, ScopeId, StateId, Value};
use crate::compiler::passes::Loop;
use crate::compiler::runtime::{self, SlowPathFn};
use crate::metadata::compiled::{FrameMap, Source};
use crate::thread::{POLLS, offsets};
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use std::collections::BTreeSet;

/// A primitive that is in a save slot.
#[derive(Clone, Copy)]
pub struct Saved {
    pub value: Value,
    /// The header of the loop that saved it in its preheader. Inside that loop, the slot must not be reused.
    pinned_by: Option<Block>,
}

/// A call into the VM on a cold path. If it throws, it deoptimizes its caller, so no exception check follows it.
pub struct SlowPath {
    pub function: SlowPathFn,
    pub arguments: [Option<clif::Value>; 2],
    pub scope: ScopeId,
}

impl Lowering<'_, '_> {
    pub(super) fn poll(&mut self, node: Value) {
        let (is_clear, function, scope): (_, SlowPathFn, _) = match self.graph.op(node) {
            Op::Enter(scope) => {
                let (frame, limit) =
                    (self.at.ins().get_frame_pointer(I64), self.thread_load(I64, offsets::FRAME_LIMIT));
                (self.at.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, frame, limit), runtime::enter, scope)
            }
            Op::AfterNative(scope) => {
                // One load reads both the pending exception and the flag.
                const { assert!(offsets::HAS_INVALID_FRAME == offsets::PENDING + 4) };
                let both = self.thread_load(I64, offsets::PENDING);
                (self.at.ins().icmp_imm_u(IntCC::Equal, both, 0), runtime::after_native, scope)
            }
            Op::Poll(scope) => {
                let requests = self.thread_load(I32, offsets::REQUESTS);
                let polls = self.at.ins().band_imm_u(requests, i64::from(POLLS));
                (self.at.ins().icmp_imm_u(IntCC::Equal, polls, 0), runtime::poll, scope)
            }
            _ => unreachable!("it is a poll"),
        };
        let rare = self.new_block(true);
        self.continue_if(is_clear, rare, &[]);
        self.join_slow_path(node, None, rare, SlowPath { function, arguments: [None; 2], scope });
    }

    /// Stores what outlives the node where the VM can find it, and describes the call that comes next.
    pub(super) fn before_safepoint(&mut self, node: Value, scope: ScopeId) -> Call {
        self.path.keep(&self.live.across[&node]);
        (0..self.path.held.len()).for_each(|index| self.spill(index));
        self.path.held.iter_mut().for_each(|held| held.register = None);
        self.path.clear_block_caches();
        // After a slow path the code goes on with the fast path's record of the save slots, so only a call on the fast
        // path may reuse one.
        let may_evict = self.graph.op(node).is_full_call();
        let deopt_point = self.graph.nodes[node].state.map(|state| self.save_state(state, may_evict));
        let roots = self.path.held.iter().filter_map(|held| Some((self.out.spills, held.slot?))).collect();
        Call { scope, roots, deopt_point, is_inline: false }
    }

    fn primitives_of(&self, state: StateId) -> impl Iterator<Item = Value> + use<'_> {
        let inputs = self.graph.state_inputs(state);
        inputs.filter(|&value| !self.graph.is_constant(value) && self.graph.kind(value) != Kind::Reference)
    }

    /// Saves the state's primitives, and gives its deoptimization point. Its references have been spilled.
    fn save_state(&mut self, state: StateId, may_evict: bool) -> u16 {
        let needed: BTreeSet<Value> = self.primitives_of(state).collect();
        if may_evict {
            self.evict_all_but(&needed);
        }
        // Even with nothing to save, the area needs its first word, where lazy deoptimization keeps the return address.
        self.reserve_save_slots(0);
        for &value in &needed {
            self.save(value);
        }
        let (graph, path) = (self.graph, std::mem::take(&mut self.path));
        // The casts to `u16` are harmless: the backend refuses a frame that is large enough to overflow them.
        let point = self.describe(state, &mut |value| match graph.kind(value) {
            Kind::Reference => {
                Source::Spilled((path.held[path.find(value)].slot.expect("it has been spilled") / SPILL_BYTES) as u16)
            }
            _ => Source::Saved(path.save_slot(value).expect("it has been saved") as u16),
        });
        self.path = path;
        point
    }

    fn is_pinned(&self, saved: Saved) -> bool {
        saved.pinned_by.and_then(|header| self.loops.around(header)).is_some_and(|it| it.contains(self.block))
    }

    fn evict_all_but(&mut self, needed: &BTreeSet<Value>) {
        for slot in 0..self.path.saved.len() {
            if self.path.saved[slot].is_some_and(|saved| !needed.contains(&saved.value) && !self.is_pinned(saved)) {
                self.path.saved[slot] = None;
            }
        }
    }

    fn save(&mut self, value: Value) {
        if self.path.save_slot(value).is_some() {
            return;
        }
        let slots = &mut self.path.saved;
        let slot = slots.iter().position(Option::is_none).unwrap_or(slots.len());
        slots.resize(slots.len().max(slot + 1), None);
        slots[slot] = Some(Saved { value, pinned_by: None });
        self.reserve_save_slots(slot + 1);
        let lowered = self.get(value);
        let address = self.at.ins().stack_addr(I64, self.out.saves, FrameMap::save_offset(slot) as i32);
        self.at.ins().store(TRUSTED, lowered, address, 0);
    }

    fn reserve_save_slots(&mut self, count: usize) {
        let size = &mut self.at.func.sized_stack_slots[self.out.saves].size;
        *size = (FrameMap::save_offset(count) as u32).max(*size);
    }

    /// In a preheader: saves the invariant values that these calls of the loop need, so that no iteration has to.
    /// Whatever is saved at the header must still be so at each back edge, so it is pinned, and the rest is forgotten.
    pub(super) fn save_invariants(&mut self, the_loop: &Loop, calls: impl Iterator<Item = Value>) {
        let states = calls.filter_map(|call| self.graph.nodes[call].state);
        let primitives = states.flat_map(|state| self.primitives_of(state));
        let needed: BTreeSet<Value> = primitives.filter(|&value| the_loop.is_invariant(self.graph, value)).collect();
        self.evict_all_but(&needed);
        for &value in &needed {
            self.save(value);
        }
        for slot in 0..self.path.saved.len() {
            if let Some(saved) = self.path.saved[slot].filter(|&saved| !self.is_pinned(saved)) {
                self.path.saved[slot] = Some(Saved { pinned_by: Some(the_loop.header), ..saved });
            }
        }
    }

    /// Ends a node's fast path here, builds its slow path in `rare`, and joins the two. Gives `result` merged with the
    /// slow path's result. The slow path spills the live references and reloads them afterwards. It starts from
    /// `self.path`, so nothing may have been loaded into or spilled from that since the first branch to `rare`.
    pub(super) fn join_slow_path(
        &mut self,
        node: Value,
        result: Option<clif::Value>,
        rare: clif::Block,
        slow_path: SlowPath,
    ) -> Option<clif::Value> {
        self.path.keep(&self.live.across[&node]);
        self.path.clear_block_caches();
        let (mut after, join) = (self.path.clone(), self.new_block(self.is_cold));
        let in_registers: Vec<Held> = after.held.iter().copied().filter(|held| held.register.is_some()).collect();
        self.jump(join, &in_registers.iter().filter_map(|held| held.register).chain(result).collect::<Vec<_>>());

        self.at.goto_bottom(rare);
        let was_cold = std::mem::replace(&mut self.is_cold, true);
        let call = self.before_safepoint(node, slow_path.scope);
        self.call_slow_path(slow_path.function, slow_path.arguments, call);
        let mut reloaded: Vec<_> = in_registers.iter().map(|held| self.reference(held.value)).collect();
        if result.is_some() {
            reloaded.push(self.thread_load(I64, offsets::OPERAND));
        }
        self.jump(join, &reloaded);

        self.at.goto_bottom(join);
        let mut parameter = || self.at.func.dfg.append_block_param(join, I64);
        after.held.iter_mut().filter_map(|held| held.register.as_mut()).for_each(|register| *register = parameter());
        let result = result.map(|_| parameter());
        (self.path, self.is_cold) = (after, was_cold);
        result
    }
}
