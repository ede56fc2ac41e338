//! The operand stack during translation: where each slot's value really is.

use super::{Translator, UNUSED};
use crate::classfile::{Instruction, Kind, Shuffle};
use crate::interpreter::ops::moves;
use crate::thread::Register;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    /// In the slot's own register. Also the second slot of a `long` or a `double`, which holds nothing.
    Own,
    /// In a local variable, or in the register of a slot further down.
    Copy(Register),
    Constant(u64),
}

/// Only this many of the lowest slots can be deferred, since `Site::deferred` has one bit for each.
const DEFERRABLE: usize = u16::BITS as usize;

/// A `depth` counts from the top of the stack, where 1 is the last slot.
impl Translator<'_> {
    pub(super) fn own(&self, slot: usize) -> Register {
        Register::new(self.frame.stack + slot as u16)
    }

    pub(super) fn local(&self, kind: Kind, local: u16) -> Register {
        Register::new(local + self.frame.reference_locals.filter(|_| kind == Kind::Reference).unwrap_or(0))
    }

    pub(super) fn deferred(&self) -> u16 {
        self.stack
            .iter()
            .take(DEFERRABLE)
            .rev()
            .fold(0, |bits, &operand| bits << 1 | u16::from(operand != Operand::Own))
    }

    pub(super) fn push(&mut self, operand: Operand, kind: Kind) {
        let slot = self.stack.len();
        self.stack.push(operand);
        if kind.slots() == 2 {
            self.stack.push(Operand::Own);
        }
        if slot >= DEFERRABLE {
            self.settle(slot..slot + 1);
        }
    }

    fn assign(&mut self, to: Register, slot: usize) {
        match self.stack[slot] {
            Operand::Own => self.emit(moves::MOVE, to, self.own(slot), 0),
            Operand::Copy(from) => self.emit(moves::MOVE, to, from, 0),
            Operand::Constant(bits) => match u32::try_from(bits) {
                Ok(narrow) => self.emit(moves::CONSTANT, to, UNUSED, narrow),
                Err(_) => {
                    self.emit(moves::WIDE_CONSTANT, to, UNUSED, 0);
                    self.out.word(bits);
                }
            },
        }
    }

    /// Puts the values of these slots in their own registers.
    pub(super) fn settle(&mut self, slots: Range<usize>) {
        for slot in slots {
            if self.stack[slot] != Operand::Own {
                self.assign(self.own(slot), slot);
                self.stack[slot] = Operand::Own;
            }
        }
    }

    /// A register that holds the value at `depth`.
    pub(super) fn register(&mut self, depth: usize) -> Register {
        let slot = self.stack.len() - depth;
        if let Operand::Copy(register) = self.stack[slot] {
            return register;
        }
        self.settle(slot..slot + 1);
        self.own(slot)
    }

    /// The value at `depth`, if it is an integer or null constant that fits 32 bits.
    pub(super) fn immediate(&self, depth: usize, kind: Kind) -> Option<i32> {
        match (self.stack[self.stack.len() - depth], kind) {
            (Operand::Constant(bits), Kind::Int | Kind::Reference) => Some(bits as i32),
            (Operand::Constant(bits), Kind::Long) => (bits as i64).try_into().ok(),
            _ => None,
        }
    }

    /// Whether the slot is a deferred load of a local variable that storing a `kind` in `local` would overwrite.
    fn depends_on(&self, slot: usize, kind: Kind, local: u16) -> bool {
        let first = self.local(kind, local).index();
        matches!(self.stack[slot], Operand::Copy(from) if usize::from(from.index().wrapping_sub(first)) < kind.slots())
    }

    /// Emits the deferred loads of a local variable that is about to change.
    /// The top `pops` slots are being consumed, and are skipped.
    pub(super) fn protect(&mut self, kind: Kind, local: u16, pops: usize) {
        for slot in 0..self.stack.len() - pops {
            if self.depends_on(slot, kind, local) {
                self.settle(slot..slot + 1);
            }
        }
    }

    /// The register for the result of an instruction that pops `pops` slots. If the next instruction is a store, this
    /// is its local variable, and the store is consumed.
    pub(super) fn result(&mut self, pops: usize) -> Register {
        let Some((Instruction::Store(kind, local), next)) = self.peek() else {
            return self.own(self.stack.len() - pops);
        };
        self.protect(kind, local, pops);
        self.next = next;
        self.local(kind, local)
    }

    /// Pops an instruction's operands, and pushes its result unless [`Self::result`] chose a local variable.
    pub(super) fn finish(&mut self, pops: usize, result: Option<(Register, Kind)>) {
        self.stack.truncate(self.stack.len() - pops);
        if let Some((_, kind)) = result.filter(|(register, _)| register.index() >= self.frame.stack) {
            self.push(Operand::Own, kind);
        }
    }

    pub(super) fn store(&mut self, kind: Kind, local: u16) {
        self.protect(kind, local, kind.slots());
        self.assign(self.local(kind, local), self.stack.len() - kind.slots());
        self.finish(kind.slots(), None);
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle) {
        let pops = usize::from(shuffle.pops);
        let top = self.stack.len();
        let base = top - pops;
        match shuffle.pushes {
            [] => self.stack.truncate(base),
            [0, ..] => {
                for slot in base..top {
                    let copy =
                        if self.stack[slot] == Operand::Own { Operand::Copy(self.own(slot)) } else { self.stack[slot] };
                    self.push(copy, Kind::Int);
                }
            }
            // The rest move everything up and copy the top values underneath. `swap` then drops the top one.
            pushes => {
                self.settle(base..top);
                let inserted = (pushes.len() - pops).max(1);
                let up = (base..top).rev().map(|slot| (slot + inserted, slot));
                for (to, from) in up.chain((0..inserted).map(|index| (base + index, top + index))) {
                    self.emit(moves::MOVE, self.own(to), self.own(from), 0);
                }
                self.stack.resize(base + pushes.len(), Operand::Own);
            }
        }
    }
}
