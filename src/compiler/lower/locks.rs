//! The inline fast paths of an uncontended `monitorenter` and `monitorexit`. They follow `thread::monitor`'s protocol.

use super::safepoints::SlowPath;
use super::{Lowering, TRUSTED};
use crate::compiler::ir::{ScopeId, StateId, Value};
use crate::compiler::runtime;
use crate::heap::Mark;
use crate::thread::offsets;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};

/// The size of a lock-list entry. Its low half is the reference. Its high half is 1 (`OUTERMOST`) in the entry that
/// locked the object, and 0 in a recursive one.
const ENTRY: i64 = 8;
const OUTERMOST: i64 = 1 << 32;

impl Lowering<'_, '_> {
    fn mark_address(&mut self, reference: clif::Value) -> clif::Value {
        let object = self.decode(reference);
        self.at.ins().iadd_imm_u(object, 4)
    }

    /// A compare-and-swap of the mark word from `old` to `new`. Branches to `otherwise` if it fails.
    fn change_mark(&mut self, address: clif::Value, old: clif::Value, new: clif::Value, otherwise: clif::Block) {
        let found = self.at.ins().atomic_cas(TRUSTED, address, old, new);
        let is_changed = self.at.ins().icmp(IntCC::Equal, found, old);
        self.continue_if(is_changed, otherwise, &[]);
    }

    pub(super) fn lock(&mut self, node: Value, scope: ScopeId) {
        let reference = self.get(self.graph.input(node, 0));
        let (address, rare, push) = (self.mark_address(reference), self.new_block(true), self.new_block(self.is_cold));
        let (top, end) = (self.thread_load(I64, offsets::LOCKS_TOP), self.thread_load(I64, offsets::LOCKS_END));
        let has_room = self.at.ins().icmp(IntCC::NotEqual, top, end);
        self.continue_if(has_room, rare, &[]);
        // If the newest entry is for this object, the lock is recursive and only needs another entry. Any other
        // recursive lock fails the compare-and-swap below, and takes the slow path.
        let last = self.at.ins().uload32(TRUSTED, top, -ENTRY as i32);
        let is_another = self.at.ins().icmp(IntCC::NotEqual, last, reference);
        self.continue_if(is_another, push, &[reference]);

        let mark = self.at.ins().load(I32, TRUSTED, address, 0);
        let unlocked = self.at.ins().band_imm_u(mark, i64::from(!Mark::LOCKED));
        let locked = self.at.ins().bor_imm_u(mark, i64::from(Mark::LOCKED));
        self.change_mark(address, unlocked, locked, rare);
        let outermost = self.at.ins().bor_imm_u(reference, OUTERMOST);
        self.jump(push, &[outermost]);

        self.at.goto_bottom(push);
        let entry = self.at.func.dfg.append_block_param(push, I64);
        self.at.ins().store(TRUSTED, entry, top, 0);
        let top = self.at.ins().iadd_imm_u(top, ENTRY);
        self.thread_store(top, offsets::LOCKS_TOP);
        self.join_slow_path(
            node,
            None,
            rare,
            SlowPath { function: runtime::lock, arguments: [Some(reference), None], scope },
        );
    }

    pub(super) fn unlock(&mut self, object: Value, state: Option<StateId>) {
        let reference = self.get(object);
        let (address, rare) = (self.mark_address(reference), self.new_block(true));
        let (pop, done) = (self.new_block(self.is_cold), self.new_block(self.is_cold));
        let top = self.thread_load(I64, offsets::LOCKS_TOP);
        let entry = self.at.ins().load(I64, TRUSTED, top, -ENTRY as i32);
        // A recursive entry is just popped. If the newest entry is for another object, the slow path searches the list.
        let is_not_inner = self.at.ins().icmp(IntCC::NotEqual, entry, reference);
        self.continue_if(is_not_inner, pop, &[]);
        let outermost = self.at.ins().bor_imm_u(reference, OUTERMOST);
        let is_outermost = self.at.ins().icmp(IntCC::Equal, entry, outermost);
        self.continue_if(is_outermost, rare, &[]);

        let mark = self.at.ins().load(I32, TRUSTED, address, 0);
        // The expected value has `CONTENDED` clear, so a contended unlock takes the slow path, which wakes a thread.
        let uncontended = self.at.ins().band_imm_u(mark, i64::from(!Mark::CONTENDED));
        let unlocked = self.at.ins().band_imm_u(mark, i64::from(!(Mark::CONTENDED | Mark::LOCKED)));
        self.change_mark(address, uncontended, unlocked, rare);
        self.jump(pop, &[]);

        self.at.goto_bottom(pop);
        let top = self.at.ins().iadd_imm_s(top, -ENTRY);
        self.thread_store(top, offsets::LOCKS_TOP);
        self.jump(done, &[]);

        self.at.goto_bottom(rare);
        let has_failed = self.compute_in_slow_path(runtime::unlock, reference, None);
        let otherwise = state.map_or(done, |state| self.deopt_block(state));
        self.at.ins().brif(has_failed, otherwise, &[], done, &[]);
        self.at.goto_bottom(done);
    }
}
