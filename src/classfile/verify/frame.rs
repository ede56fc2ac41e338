//! The types of a method's local variables and operand stack at one place.

use super::Value;
use crate::classfile::Bci;

#[derive(Clone, Default)]
pub struct Frame {
    /// Locals past the end are `Top`. A `long` or `double` is valid only while `High` follows it.
    pub locals: Vec<Value>,
    pub stack: Vec<Value>,
    /// Whether this is a constructor that has not yet called `super()` or `this()`.
    pub this_uninitialized: bool,
    /// The subroutines that every path here is inside of, outermost first.
    pub subroutines: Vec<Subroutine>,
    /// Whether the locals have changed since they were last checked against, or merged into, the exception handlers.
    pub changed: bool,
}

#[derive(Clone)]
pub struct Subroutine {
    pub entry: Bci,
    /// By local variable: whether some path from the entry writes to it.
    pub written: Vec<bool>,
}

impl Frame {
    pub fn reset(&mut self, locals: &[Value], stack: &[Value], this_uninitialized: bool) {
        self.locals.clear();
        self.locals.extend_from_slice(locals);
        self.stack.clear();
        self.stack.extend_from_slice(stack);
        self.subroutines.clear();
        (self.this_uninitialized, self.changed) = (this_uninitialized, true);
    }

    /// About how many slots it takes to copy this frame.
    pub fn size(&self) -> usize {
        let subroutines = self.subroutines.iter().map(|subroutine| 8 + subroutine.written.len());
        self.locals.len() + self.stack.len() + subroutines.sum::<usize>()
    }

    pub fn local(&self, index: usize) -> Value {
        self.locals.get(index).copied().unwrap_or(Value::Top)
    }

    pub fn set_local(&mut self, index: usize, value: Value) {
        if index >= self.locals.len() {
            self.locals.resize(index + 1, Value::Top);
        }
        self.changed |= std::mem::replace(&mut self.locals[index], value) != value;
        for subroutine in &mut self.subroutines {
            self.changed |= subroutine.write(index);
        }
    }

    /// Puts `new` wherever `old` is.
    pub fn replace(&mut self, old: Value, new: Value) {
        for slot in &mut self.stack {
            if *slot == old {
                *slot = new;
            }
        }
        for index in 0..self.locals.len() {
            if self.locals[index] == old {
                self.set_local(index, new);
            }
        }
    }
}

impl Subroutine {
    pub fn writes(&self, local: usize) -> bool {
        self.written.get(local) == Some(&true)
    }

    /// Records a write to `local`. Returns whether it was not recorded before.
    pub fn write(&mut self, local: usize) -> bool {
        if local >= self.written.len() {
            self.written.resize(local + 1, false);
        }
        !std::mem::replace(&mut self.written[local], true)
    }
}
