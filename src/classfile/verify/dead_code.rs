//! Code that inference proves dead, but that a pass without types would follow: a handler whose range is never reached,
//! and what comes after a `jsr` that never returns.
//!
//! Compilers did emit both, so they are allowed, and their types are not checked. But they are translated like the rest,
//! so they have to keep the stack within bounds, and to agree on its shape with any code that they lead into.

use super::{Frame, Marks, Result, Verifier};
use crate::classfile::flow::References;
use crate::classfile::{Bci, Instruction};
use rustc_hash::FxHashMap;

/// For each slot of the operand stack, whether it holds a reference.
type StackShape = Vec<bool>;

fn shape(frame: &Frame) -> StackShape {
    frame.stack.iter().map(|slot| slot.is_address()).collect()
}

impl Verifier<'_, '_> {
    /// `live` has the frames that inference found, and `calls` each live `jsr` with the instruction after it.
    pub(super) fn dead_code<'c>(
        &mut self,
        live: &FxHashMap<Bci, Frame>,
        calls: impl Iterator<Item = &'c (Bci, Bci)>,
    ) -> Result {
        let mut work: Vec<(Bci, StackShape)> =
            self.code.handlers().map(|handler| (handler.target, vec![true])).collect();
        work.extend(calls.map(|&(jsr, next)| (next, shape(&live[&jsr]))));
        let mut dead = FxHashMap::default();
        while let Some((start, stack)) = work.pop() {
            self.bci = start;
            match live.get(&start).map(shape).or_else(|| dead.insert(start, stack.clone())) {
                Some(known) => require!(known == stack, "Unreachable code leads here with another operand stack"),
                None => self.dead_block(stack, &mut work)?,
            }
        }
        Ok(())
    }

    fn dead_block(&mut self, stack: StackShape, work: &mut Vec<(Bci, StackShape)>) -> Result {
        let mut state = References { locals: Vec::new(), stack };
        while let Some((instruction, next)) = self.code.instruction(self.bci) {
            if let Instruction::Invoke(_, method) = instruction {
                self.types.budget.spend(self.pool.member(method).descriptor.0.len())?;
            }
            require!(instruction.stack_effect(self.pool).0 <= state.stack.len(), "Operand stack underflow");
            state.apply(&instruction, self.pool);
            let address: &[bool] = if let Instruction::Jsr(_) = instruction { &[true] } else { &[] };
            require!(state.stack.len() + address.len() <= self.code.max_stack.into(), "Operand stack overflow");
            instruction.try_for_each_target(|target| {
                require!(self.is_instruction(target.index()), "Illegal target of jump or branch");
                work.push((target, [&state.stack, address].concat()));
                self.types.budget.keep(state.stack.len())
            })?;
            if !instruction.falls_through() {
                break;
            }
            if self.marked(next.index(), Marks::JOIN) {
                self.types.budget.keep(state.stack.len())?;
                work.push((next, state.stack));
                break;
            }
            self.bci = next;
        }
        Ok(())
    }
}
