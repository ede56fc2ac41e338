//! The profiling operations that a translation adds for the compiler.

use super::control::Jump;
use super::{Tier, Translator, UNUSED};
use crate::classfile::{Bci, Instruction};
use crate::interpreter::ops::{moves, profile};
use crate::metadata::{Profile, TypeProfile};
use crate::settings::options;

#[derive(Default)]
pub(super) struct Counting {
    pub starts: Vec<(Bci, u32)>,
    /// The offset of the operation that counts a cold method's calls.
    call: u32,
    /// The last loop head that a cold method counts, and the offset after that operation.
    head: Option<(Bci, u32)>,
}

impl Translator<'_> {
    fn profile(&self) -> Option<&'static Profile> {
        if let Tier::Recording(profile) | Tier::Resumable(profile) = self.tier { Some(profile) } else { None }
    }

    pub(super) fn records(&self) -> bool {
        self.profile().is_some()
    }

    pub(super) fn count_call(&mut self) {
        match self.tier {
            Tier::Plain | Tier::Stepped(_) => {}
            Tier::Cold => {
                self.counting.call = self.out.offset();
                self.emit(profile::COLD_CALL, UNUSED, UNUSED, options().compiler.warm());
                self.out.word(0);
            }
            // Only a method's own code may have its first operation patched.
            Tier::Recording(_) | Tier::Resumable(_) => self.emit(moves::NOP, UNUSED, UNUSED, 0),
        }
    }

    /// At the start of a block, which may be the head of a loop.
    pub(super) fn count_iteration(&mut self) {
        if let Some(entry_point) = self.profile().and_then(|profile| profile.loop_at(self.bci)) {
            self.emit(profile::WARM_LOOP, UNUSED, UNUSED, self.stack.len() as u32);
            self.out.pointer(entry_point);
            if matches!(self.tier, Tier::Recording(_)) {
                self.counting.starts.push((self.bci, self.out.offset()));
            }
        } else if self.count_cold_iteration(self.bci) {
            self.counting.head = Some((self.bci, self.out.offset()));
        }
    }

    /// At the start of the body of an inverted loop, whose back edge skips the header `head`.
    pub(super) fn count_inverted_iteration(&mut self, head: Bci) {
        self.count_cold_iteration(head);
    }

    fn count_cold_iteration(&mut self, head: Bci) -> bool {
        let counts = matches!(self.tier, Tier::Cold) && self.targets.loop_headers.binary_search(&head).is_ok();
        if counts {
            self.emit(profile::COLD_LOOP, UNUSED, UNUSED, options().compiler.warm());
            self.out.word(u64::from(self.counting.call) << 32 | u64::from(head.0));
        }
        counts
    }

    /// The start of the current block, if it is eligible for loop inversion:
    /// the test being translated is all that it does.
    pub(super) fn turnable_block(&self) -> Option<Bci> {
        // The iteration counter moves to the loop body, so no other jump may target that.
        let can_move =
            |&(_, offset): &(Bci, u32)| offset == self.out.offset() && self.targets.target_depth(self.next).is_none();
        self.empty_block.or(self.counting.head.filter(can_move).map(|(head, _)| head)).filter(|_| !self.records())
    }

    /// Records that a resumable translation can start here.
    pub(super) fn mark_start(&mut self) {
        if matches!(self.tier, Tier::Resumable(_)) {
            self.counting.starts.push((self.bci, self.out.offset()));
        }
    }

    /// Emits the profiling that comes before an instruction.
    pub(super) fn watch(&mut self, instruction: &Instruction) {
        let Some(profile) = self.profile() else { return };
        if TypeProfile::are_recorded(instruction) {
            let object = self.register(instruction.stack_effect(self.pool).0);
            self.emit(profile::CLASS, object, UNUSED, 0);
            self.out.pointer(profile.types(self.bci));
        }
    }

    pub(super) fn count_falling_through(&mut self) {
        if let Some(profile) = self.profile() {
            self.out.op(profile::jump(false), UNUSED, UNUSED, 24);
            self.out.pointer(&profile.counters(self.bci)[1]);
        }
    }

    /// Routes each jump that has a counter through a counting operation at the end of the code.
    pub(super) fn count_jumps(&mut self) {
        let Some(profile) = self.profile() else { return };
        for jump in &mut self.jumps {
            let (bci, row) = jump.origin;
            let Some(counter) = profile.counters(bci).get(row) else { continue };
            let from = self.out.offset();
            self.out.words[jump.operand as usize / 8] |= u64::from(from - jump.from) << (jump.operand % 8 * 8);
            self.out.op(profile::jump(jump.target <= bci), UNUSED, UNUSED, 0);
            self.out.pointer(counter);
            *jump = Jump { from, operand: from + 12, ..*jump };
        }
    }
}
