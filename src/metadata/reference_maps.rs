//! Which of a frame's registers hold references. Computed when a collection first meets the method on a stack.

use super::{FrameLayout, Method, Site};
use crate::classfile::flow::References;
use crate::classfile::{Instruction, Type};

pub(super) struct ReferenceMaps {
    arguments: Box<[u16]>,
    /// A row of bits for each site.
    bits: Box<[u64]>,
    row_words: usize,
    /// For each site, the register where a call's arguments start.
    operands: Box<[u16]>,
}

impl ReferenceMaps {
    pub fn of(method: &Method, frame: &FrameLayout, sites: &[Site]) -> ReferenceMaps {
        let mut locals: Vec<bool> = method.argument_slots().map(|ty| ty == Type::Reference).collect();
        let arguments = (0..).zip(&locals).filter_map(|(register, &is)| is.then_some(register)).collect();
        let row_words = usize::from(frame.end).div_ceil(64);
        let mut bits = vec![0; row_words * sites.len()].into_boxed_slice();
        let mut operands = vec![frame.end; sites.len()].into_boxed_slice();

        if let Some(code) = method.bytecode().filter(|_| !sites.is_empty()) {
            let pool = method.version().pool();
            // A second set of local variables starts where the first ends.
            locals.resize(frame.reference_locals.unwrap_or(code.max_locals).into(), false);
            let mut order: Vec<usize> = (0..sites.len()).collect();
            order.sort_by_key(|&index| sites[index].bci);
            let mut order = order.into_iter().peekable();
            References::trace(&code, pool, locals, |bci, state| {
                // Sites in code that cannot be reached are passed over.
                while order.next_if(|&index| sites[index].bci < bci).is_some() {}
                while let Some(index) = order.next_if(|&index| sites[index].bci == bci) {
                    let row = &mut bits[index * row_words..][..row_words];
                    for register in registers(frame, state, sites[index].deferred) {
                        row[register / 64] |= 1 << (register % 64);
                    }
                    if let Some((call @ Instruction::Invoke(..), _)) = code.instruction(bci) {
                        operands[index] = frame.stack + (state.stack.len() - call.stack_effect(pool).0) as u16;
                    }
                }
            });
        }
        ReferenceMaps { arguments, bits, row_words, operands }
    }

    pub fn on_entry(&self, visit: impl FnMut(u16)) {
        self.arguments.iter().copied().for_each(visit);
    }

    pub fn in_native(&self, frame: &FrameLayout, visit: impl FnMut(u16)) {
        self.arguments.iter().copied().chain(frame.class).chain(frame.lock).for_each(visit);
    }

    pub fn at_site(&self, site: usize, calling: bool, mut visit: impl FnMut(u16)) {
        let end = if calling { self.operands[site] } else { u16::MAX };
        for (index, &word) in self.bits[site * self.row_words..][..self.row_words].iter().enumerate() {
            let mut word = word;
            while word != 0 {
                let register = (64 * index) as u16 + word.trailing_zeros() as u16;
                if register < end {
                    visit(register);
                }
                word &= word - 1;
            }
        }
    }
}

fn registers(frame: &FrameLayout, state: &References, deferred: u16) -> impl Iterator<Item = usize> {
    let locals = state.locals.iter().enumerate().filter_map(|(local, &is)| match frame.reference_locals {
        Some(first) => Some(usize::from(first) + local),
        None => is.then_some(local),
    });
    let in_register = move |slot: usize| slot >= 16 || deferred >> slot & 1 == 0;
    let stack = state.stack.iter().enumerate().filter(move |&(slot, &is)| is && in_register(slot));
    locals.chain(frame.lock.map(usize::from)).chain(stack.map(|(slot, _)| usize::from(frame.stack) + slot))
}
