//! Verification by type checking (JVMS 4.10.1): one pass over the code, against the frames that it declares.

use super::stack_map::{DeclaredFrame, StackMap};
use super::{Fault, Result, Value, Verifier};
use crate::classfile::Bci;
use std::fmt::Arguments;

impl Verifier<'_, '_> {
    pub(super) fn check(&mut self, map: &mut StackMap) -> Result {
        self.read_stack_map(map)?;
        let mut frames = map.frames().peekable();
        let mut falls_through = true;
        while falls_through || self.bci.index() < self.code.bytes.len() {
            let (instruction, next) = self.decode()?;
            match frames.next_if(|declared| declared.bci == self.bci) {
                Some(declared) => {
                    if falls_through {
                        self.check_assignable(
                            declared,
                            None,
                            format_args!("Instruction type does not match stack map"),
                        )?;
                    }
                    self.types.budget.spend(declared.locals.len())?;
                    self.frame.reset(declared.locals, declared.stack, declared.this_uninitialized);
                }
                None => require!(falls_through, "Expecting a stack map frame"),
            }
            self.execute_with_handlers(instruction, |this, handler, exception| {
                let phrase = format_args!("Stack map does not match the one at exception handler {}", handler.0);
                this.check_assignable(frame_at(map, handler)?, Some(exception), phrase)
            })?;
            instruction.try_for_each_target(|target| {
                let phrase = format_args!("Inconsistent stackmap frames at branch target {}", target.0);
                self.check_assignable(frame_at(map, target)?, None, phrase)
            })?;
            (falls_through, self.bci) = (instruction.falls_through(), next);
        }
        Ok(())
    }

    /// Checks that the frame is assignable to `declared` (JVMS 4.10.1.4). An `exception` takes the place of its stack.
    fn check_assignable(&mut self, declared: DeclaredFrame, exception: Option<Value>, phrase: Arguments) -> Result {
        let stack = if exception.is_some() { exception.as_slice() } else { &self.frame.stack };
        self.types.budget.spend(declared.locals.len() + stack.len())?;
        if stack.len() != declared.stack.len() {
            let reason =
                format!("The stack has {} slots, and the stack map's has {}", stack.len(), declared.stack.len());
            return Err(Fault::invalid(phrase).because(reason));
        }
        for (part, found, expected) in
            [("locals", &self.frame.locals[..], declared.locals), ("stack", stack, declared.stack)]
        {
            for (index, &expected) in expected.iter().enumerate() {
                let found = found.get(index).copied().unwrap_or(Value::Top);
                if !self.types.is_assignable(found, expected)? {
                    let expected = format!("{} (stack map, {part}[{index}])", self.types.show(expected));
                    return Err(self.mismatch(&phrase.to_string(), found, &expected));
                }
            }
        }
        if self.frame.this_uninitialized && !declared.this_uninitialized {
            return Err(Fault::invalid(phrase).because("'this' is uninitialized, but not in the stack map".into()));
        }
        Ok(())
    }
}

fn frame_at(map: &StackMap, target: Bci) -> Result<DeclaredFrame<'_>> {
    map.at(target)
        .ok_or_else(|| Fault::invalid(format_args!("Expecting a stackmap frame at branch target {}", target.0)))
}
