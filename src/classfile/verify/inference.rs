//! Verification by type inference (JVMS 4.10.2), for classes without stack maps.
//!
//! A subroutine is analysed once, for all its callers. After it returns, the locals that it wrote have their types at
//! the `ret`, and the others have their types from before the `jsr`. Unlike the specification, we also require that it
//! leave the operand stack as deep as it was, with references in the same slots, so that later passes can step over a
//! `jsr`.

use super::frame::{Frame, Subroutine};
use super::{Fault, Marks, Result, Value, Verifier};
use crate::classfile::{Bci, Instruction};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

#[derive(Default)]
struct DataFlow {
    /// The frame at each merge point that has been reached.
    frames: FxHashMap<Bci, Frame>,
    /// The worklist: merge points whose frames have changed since their blocks were last analysed.
    pending: BTreeSet<Bci>,
    /// By subroutine: each `jsr` to it that has been reached, with the instruction after.
    callers: FxHashMap<Bci, BTreeSet<(Bci, Bci)>>,
    /// By subroutine: its one `ret`.
    exits: FxHashMap<Bci, Bci>,
}

impl Verifier<'_, '_> {
    pub(super) fn infer(&mut self) -> Result {
        for index in 0..self.marks.len() {
            let inside = self.marked(index, Marks::JOIN) && !self.marked(index, Marks::BOUNDARY);
            require!(!inside, "Illegal target of jump or branch");
        }
        let mut flow = DataFlow::default();
        self.merge_into(&mut flow, Bci(0), None)?;
        // Take blocks in bytecode order, so that all paths into a merge point tend to arrive before it is analysed.
        let mut start = Bci(0);
        while let Some(&next) = flow.pending.range(start..).next().or(flow.pending.first()) {
            start = next;
            flow.pending.remove(&start);
            self.block(&mut flow, start)?;
        }
        self.dead_code(&flow.frames, flow.callers.values().flatten())
    }

    fn block(&mut self, flow: &mut DataFlow, start: Bci) -> Result {
        self.frame.clone_from(&flow.frames[&start]);
        (self.bci, self.frame.changed) = (start, true);
        self.types.budget.spend(self.frame.size())?;
        loop {
            let (instruction, next) = self.decode()?;
            self.types.budget.spend(16)?;
            self.execute_with_handlers(instruction, |this, handler, exception| {
                this.merge_into(flow, handler, Some(exception))
            })?;
            match instruction {
                Instruction::Jsr(entry) => return self.call_subroutine(flow, entry, next),
                Instruction::Ret(local) => return self.leave_subroutine(flow, local),
                _ => instruction.try_for_each_target(|target| self.merge_into(flow, target, None))?,
            }
            if !instruction.falls_through() {
                return Ok(());
            }
            if self.marked(next.index(), Marks::JOIN) {
                return self.merge_into(flow, next, None);
            }
            self.bci = next;
        }
    }

    /// Merges the frame into the one at `target`. An `exception` takes the place of its stack.
    fn merge_into(&mut self, flow: &mut DataFlow, target: Bci, exception: Option<Value>) -> Result {
        require!(self.is_instruction(target.index()), "Illegal target of jump or branch");
        let frame = &*self.frame;
        let stack = if exception.is_some() { exception.as_slice() } else { &frame.stack };
        let Some(known) = flow.frames.get_mut(&target) else {
            self.types.budget.keep(frame.size())?;
            flow.frames.insert(target, Frame { stack: stack.into(), ..frame.clone() });
            flow.pending.insert(target);
            return Ok(());
        };
        self.types.budget.spend(8 + frame.size() + known.size())?;
        require!(
            stack.len() == known.stack.len(),
            "Inconsistent stack height {} != {}",
            stack.len(),
            known.stack.len()
        );
        let mut changed = frame.this_uninitialized && !known.this_uninitialized;
        known.this_uninitialized |= frame.this_uninitialized;
        for (known, &new) in known.stack.iter_mut().zip(stack) {
            let merged = self.types.merge(*known, new)?;
            if merged == Value::Top {
                let reason = format!("Type {} meets {} at {}", self.types.show(new), self.types.show(*known), target.0);
                return Err(Fault::invalid(format_args!("Mismatched stack types")).because(reason));
            }
            changed |= std::mem::replace(known, merged) != merged;
        }
        for (index, known) in known.locals.iter_mut().enumerate() {
            let merged = self.types.merge(*known, frame.local(index))?;
            changed |= std::mem::replace(known, merged) != merged;
        }
        if merge_subroutines(&mut known.subroutines, &frame.subroutines) || changed {
            flow.pending.insert(target);
        }
        Ok(())
    }

    fn call_subroutine(&mut self, flow: &mut DataFlow, entry: Bci, next: Bci) -> Result {
        require!(self.frame.subroutines.iter().all(|active| active.entry != entry), "Recursive call to jsr entry");
        flow.callers.entry(entry).or_default().insert((self.bci, next));
        // Analyse the `ret` again: the code after this call depends on the frame here, even if the subroutine's frames
        // do not change.
        flow.pending.extend(flow.exits.get(&entry));
        self.frame.subroutines.push(Subroutine { entry, written: Vec::new() });
        self.merge_into(flow, entry, None)
    }

    fn leave_subroutine(&mut self, flow: &mut DataFlow, local: u16) -> Result {
        let address = self.frame.local(local.into());
        let Value::ReturnAddress(entry) = address else {
            return Err(self.mismatch("Bad local variable type", address, "returnAddress"));
        };
        let Some(depth) = self.frame.subroutines.iter().position(|active| active.entry == entry) else {
            return Err(Fault::invalid(format_args!("Illegal return from subroutine")));
        };
        require!(*flow.exits.entry(entry).or_insert(self.bci) == self.bci, "Multiple returns to single jsr");
        let exit = self.frame.clone();
        self.frame.subroutines.truncate(depth);
        for (jsr, next) in flow.callers.get(&entry).cloned().unwrap_or_default() {
            let caller = &flow.frames[&jsr];
            self.types.budget.spend(8 + caller.size() + exit.size())?;
            let shapes = [caller, &exit].map(|frame| frame.stack.iter().map(|slot| slot.is_address()));
            require!(shapes[0].clone().eq(shapes[1].clone()), "Subroutine changes the shape of the operand stack");
            let after = |index| match caller.local(index) {
                _ if exit.subroutines[depth].writes(index) => exit.local(index),
                // The subroutine may have initialized the object through another reference to it.
                Value::Uninitialized(_) => Value::Top,
                kept => kept,
            };
            self.frame.locals = (0..caller.locals.len().max(exit.locals.len())).map(after).collect();
            self.merge_into(flow, next, None)?;
        }
        Ok(())
    }
}

/// Keeps the subroutines that both paths are in, with the writes of either. Tells whether anything changed.
fn merge_subroutines(known: &mut Vec<Subroutine>, mut new: &[Subroutine]) -> bool {
    let count = known.len();
    let mut changed = false;
    known.retain_mut(|known| {
        let Some(position) = new.iter().position(|new| new.entry == known.entry) else { return false };
        for local in (0..new[position].written.len()).filter(|&local| new[position].writes(local)) {
            changed |= known.write(local);
        }
        new = &new[position + 1..];
        true
    });
    changed || known.len() != count
}
