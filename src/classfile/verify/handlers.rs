//! Which exception handlers an instruction can lead to, and with what frame.

use super::{Marks, Result, Value, Verifier};
use crate::classfile::{Bci, Instruction};

impl Verifier<'_, '_> {
    /// Executes `instruction`. For each handler that covers it, calls `throw` with the handler and the exception's type,
    /// unless that handler has already seen the same local variables.
    #[inline]
    pub(super) fn execute_with_handlers(
        &mut self,
        instruction: Instruction,
        mut throw: impl FnMut(&mut Self, Bci, Value) -> Result,
    ) -> Result {
        if self.code.handlers().len() == 0 {
            return self.execute(instruction);
        }
        if self.frame.changed || self.marked(self.bci.index(), Marks::TRY) {
            self.each_handler(&mut throw)?;
        }
        let uninitialized = self.frame.this_uninitialized;
        self.execute(instruction)?;
        // If a constructor throws, its object can be neither used nor constructed again. So a handler must accept the
        // frames both before and after the call. If the object is `this`, the handler may not return normally.
        if self.frame.changed && matches!(instruction, Instruction::Invoke(..)) {
            let after = std::mem::replace(&mut self.frame.this_uninitialized, uninitialized);
            self.each_handler(&mut throw)?;
            self.frame.this_uninitialized = after;
        }
        Ok(())
    }

    fn each_handler(&mut self, throw: &mut impl FnMut(&mut Self, Bci, Value) -> Result) -> Result {
        self.frame.changed = false;
        self.types.budget.spend(self.code.handlers().len())?;
        for handler in self.code.handlers() {
            if handler.covers(self.bci) {
                let exception = self.catch_type(handler.class)?;
                throw(self, handler.target, exception)?;
            }
        }
        Ok(())
    }
}
